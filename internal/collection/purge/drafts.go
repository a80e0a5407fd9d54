package purge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// This file follows a purge onto a catalog's own branches, which whoever purged could not see.

// leavePurged takes every branch off the purged versions, and off the purged files.
func leavePurged(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	if ws.Ref == nil {
		return nil
	}
	branches, err := ws.Ref.Branches(ctx)
	if err != nil {
		return err
	}
	leave := func() error {
		for _, branch := range branches {
			if err := branch.LeavePurged(ctx, id); err != nil {
				return err
			}
		}
		return nil
	}
	if err := leave(); err != nil {
		return err
	}
	err = ws.Attempts(ctx, id, ws.Main.Load, func(main *state.Head) error {
		return purgeDrafts(ctx, ws.Main, main, branches)
	})
	if err != nil {
		return err
	}
	return leave()
}

// purgeDrafts purges the pre-releases that have a purged file. A branch that is at one first
// gets a pre-release without that file, so that its other work is kept.
func purgeDrafts(ctx context.Context, ws *workspace.Workspace, main *state.Head, branches []tables.Ref) error {
	files := main.Marks.PurgedFiles()
	if len(files) == 0 || !slices.ContainsFunc(main.Shared.Issued.Kept(), isDraft) {
		return nil
	}
	versions, err := everyVersion(ctx, ws, main)
	if err != nil {
		return err
	}
	for _, v := range versions {
		if !isDraft(v.Entry) { // a release has only what was let back in
			for _, sign := range signsOf(v.assets, nil) {
				delete(files, sign)
			}
		}
	}
	var marks ledger.Marks
	for _, v := range versions {
		names, reason := Tainted(v.assets, files)
		if len(names) > 0 {
			marks = append(marks, ledger.Mark{Action: ledger.Purge, Snapshot: v.Snapshot, Reason: reason})
			ws.Warnf("%s %s has %s, which another catalog has purged, so it is purged too",
				main.ID, v.Version, words.Few(slices.Sorted(maps.Keys(names))))
		}
	}
	if len(marks) == 0 {
		return nil
	}

	for _, ref := range branches {
		branch := ws.OnRef(ref)
		err := branch.Attempts(ctx, main.ID, branch.Load, func(h *state.Head) error {
			return replaceTainted(ctx, branch, h, main, files)
		})
		if err != nil {
			return err
		}
	}
	return ws.Attempts(ctx, main.ID, ws.Load, func(h *state.Head) error {
		_, err := CommitMarks(ctx, ws, h, marks, fmt.Sprintf("Purged the pre-releases of %s that had purged files", h.ID))
		return err
	})
}

func isDraft(e ledger.Entry) bool { return e.Branch != "" }

// Tainted returns the names of the assets that are among the purged files, and why one was purged.
func Tainted(assets state.Assets, files map[string]string) (names map[string]bool, reason string) {
	names = map[string]bool{}
	for _, a := range assets {
		for _, hash := range a.Hashes() {
			if a.PartOf == "" && files[hash] != "" {
				names[a.Name], reason = true, files[hash]
			}
		}
	}
	return names, reason
}

// replaceTainted gives a branch the default branch's assets in place of its purged ones.
func replaceTainted(ctx context.Context, ws *workspace.Workspace, h, main *state.Head, files map[string]string) error {
	start, err := ws.Start(ctx, h)
	if err != nil {
		return err
	}
	names, _ := Tainted(start.Base.Assets, files)
	if len(names) == 0 {
		return nil
	}
	opts := backend.PublishOptions{Message: state.MessageOf(h.Current), Force: true}
	job, err := publish.NewJob(ws, h.ID, opts)
	if err != nil {
		return err
	}
	defer job.Files.Tidy(ctx)
	job.Rules, err = contents.RulesOf(ws.Config, h.ID)
	if err != nil {
		return err
	}

	var change *publish.Change
	if main.Current != nil {
		change, err = merge.Change(ctx, start, main, names)
	}
	_, clash := errors.AsType[merge.Clash](err)
	if clash || main.Current == nil {
		job.Options.Removed = slices.Sorted(maps.Keys(names))
		change, err = job.FromFiles(ctx, ws, h, nil)
	}
	if err != nil {
		return err
	}
	change.Options = job.Options
	change.Former = &publish.Former{Head: h, Entry: h.EntryOf(h.Current), Author: state.AuthorOf(h.Current)}
	_, err = job.Make(ctx, ws, change)
	return err
}
