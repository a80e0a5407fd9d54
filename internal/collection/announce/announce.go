// Package announce does what follows the commit of a change: the derived files, the upload, and the publisher's
// commands. The conditional write of versions.json decides which catalog has a number, and one that loses makes
// its version again on top of the winner's.
package announce

import (
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/rebase"
	"portolan/internal/collection/upload"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/hook"
	"portolan/internal/remote/mirror"
)

// PostAdd brings a collection's derived files and its remote in step with its head. Its error
// matches backend.ErrPostAdd.
func PostAdd(ctx context.Context, ws *workspace.Workspace, batch backend.Batch) error {
	if !ws.Public() {
		return nil
	}
	err := ws.Hooks.Exclusively(ctx, batch.Collection, func() error {
		if err := derive.Refresh(ctx, ws, batch.Collection); err != nil {
			return err
		}
		return upload.AfterChange(ctx, ws, batch.Collection, mirror.Options{})
	})
	return hook.Stands(batch, err)
}

// Change runs PostAdd and the publisher's commands after a change to a collection. jobs are
// those that changed it, whose results it corrects if they lose their numbers.
func Change(ctx context.Context, ws *workspace.Workspace, batch backend.Batch, jobs ...*publish.Job) error {
	const attempts = 100
	err := PostAdd(ctx, ws, batch)
	for range attempts {
		jobs = published(jobs)
		if !errors.Is(err, upload.ErrDiverged) || len(jobs) == 0 {
			break
		}
		r := &rebase.Rebase{Jobs: jobs}
		failure := reclaim(ctx, ws, batch.Collection, r)
		if errors.Is(failure, rebase.ErrNotOnlyOurs) {
			break
		}
		if failure != nil {
			return fault.Errorf(backend.ErrPostAdd, "%s is at %s in this catalog, but another publisher has that number, "+
				"and %w; run 'portolan sync --rebase'", batch.Collection, batch.Version, failure)
		}
		batch = jobs[len(jobs)-1].Batch()
		err = PostAdd(ctx, ws, batch)
		if r.Refusal != nil {
			return r.Refusal
		}
	}
	if !ws.Public() {
		return err
	}
	var versions []backend.Batch
	for _, j := range published(jobs) {
		versions = append(versions, j.Batch())
	}
	if r, inRound := ctx.Value(roundKey{}).(*round); inRound && err == nil {
		r.versions = append(r.versions, versions)
		return nil
	}
	return afterPublish(ctx, ws, versions, err)
}

func published(jobs []*publish.Job) []*publish.Job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *publish.Job) bool { return !j.Result.Published })
}

func hasCommands(ws *workspace.Workspace) bool {
	commands, _ := ws.Config.Commands(config.PostPublish) // Running them reports what is wrong with them.
	return len(commands) > 0
}

// afterPublish runs the commands for each of a collection's new versions, until something has failed.
func afterPublish(ctx context.Context, ws *workspace.Workspace, versions []backend.Batch, failure error) error {
	for _, batch := range versions {
		if failure == nil {
			failure = ws.Hooks.PostPublish(ctx, batch)
		} else if hasCommands(ws) {
			ws.Warnf("the post-publish commands were not run for %s %s, and will not be", batch.Collection, batch.Version)
		}
	}
	return failure
}

// reclaim makes the versions of jobs that have lost their numbers again, after the winner's.
func reclaim(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, r *rebase.Rebase) error {
	remote, err := ws.NeedRemote(ctx)
	if err != nil {
		return err
	}
	r.Rules, err = contents.RulesOf(ws.Config, id) // The upload has just taken in the remote's gates.
	if err != nil {
		return err
	}
	return ws.Hooks.Exclusively(ctx, id, func() error {
		_, err := catchup.Adopt(ctx, ws, remote.Store, id, catchup.Options{Rebase: r, Unasked: true})
		if err != nil {
			return err
		}
		for job, again := range r.Redone {
			job.Result, job.Renumbered = again.Result, true
			job.Outcome.Head = again.Outcome.Head
			// Both ends move, so that what a colleague changed does not pass for this job's work.
			job.Outcome.Before, job.Outcome.After = again.Outcome.Before, again.Outcome.After
		}
		return nil
	})
}
