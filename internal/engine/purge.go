package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/fault"
	"portolan/internal/layout"
	"portolan/internal/ledger"
	"portolan/internal/mirror"
	"portolan/internal/suggest"
	"portolan/internal/tables"
)

// This file decides what a purge takes, and commits that. erase.go then deletes it.

// purging is what a purge of one head takes.
type purging struct {
	result   backend.PurgeResult
	versions []version // every kept one, on any ref
	named    map[int64]bool

	doomed []assetRecord // the assets that no other version has
	files  []string      // locations that only the named versions need, and perhaps others
}

// version is a kept version and the head that has it.
type version struct {
	*head
	ledger.Entry
	assets []assetRecord
	data   []string // the keys of its data files

	inherited []assetRecord // those of its assets that may be a named, pruned version's
}

// Purge implements backend.Curator.
func (e *Engine) Purge(ctx context.Context, id backend.CollectionID, opts backend.PurgeOptions) (result backend.PurgeResult, err error) {
	if err := opts.Validate(); err != nil {
		return result, err
	}
	if h, err := e.main.load(ctx, id); err != nil {
		return result, err
	} else if len(h.ledger) > 0 || h.shared == nil || len(h.shared.Issued) == 0 { // or else only a branch has the collection
		e = e.main
	}
	load := e.loadIssued
	if theirs, err := e.catchUp(ctx, id, opts.DryRun); errors.Is(err, backend.ErrConflict) {
		e.Warnf("the purge cannot reach the remote yet: %v", err)
	} else if err != nil {
		return result, err
	} else if theirs != nil {
		load = func(context.Context, backend.CollectionID) (*head, error) { return theirs, nil }
	}
	var plan *purging
	err = e.replanning(ctx, id, load, func(h *head) (err error) {
		if plan, err = e.planPurge(ctx, h, opts); err != nil || opts.DryRun {
			return err
		}
		return e.commitPurge(ctx, h, plan, opts)
	})
	if plan != nil {
		result = plan.result
	}
	if err != nil || opts.DryRun {
		return result, err
	}
	e.Warnf("copies outside the catalog and its remote remain: in a bucket's own versioning, in caches and backups, in clones until they sync, and wherever it was pulled")
	return result, e.hooks.Exclusively(ctx, id, func() error { return e.finishPurge(ctx, id, plan) })
}

func (e *Engine) finishPurge(ctx context.Context, id backend.CollectionID, plan *purging) error {
	err := e.erase(ctx, id, plan)
	if e.public() {
		batch := backend.Batch{Collection: id}
		err = errors.Join(err, e.refresh(ctx, batch), e.uploadWith(ctx, id, mirror.Options{Thorough: true}))
	}
	if err != nil {
		return fault.Errorf(backend.ErrPostAdd, "the versions of %s are marked as purged, but not every copy is gone: %w; run the purge again", id, err)
	}
	return nil
}

func (e *Engine) planPurge(ctx context.Context, h *head, opts backend.PurgeOptions) (plan *purging, err error) {
	if h.table.Metadata.Properties()[tables.CommitProperty] != "" && e.ref == nil {
		return nil, fault.Errorf(backend.ErrUnsupported, "the server has branches, whose files cannot be seen from here; run purge in the server's catalog folder")
	}
	plan = &purging{named: map[int64]bool{}}
	issued := h.ledger
	if h.shared != nil {
		issued = slices.Concat(h.shared.Issued, h.ledger)
	}
	if err := plan.choose(h.id, issued, opts); err != nil {
		return nil, err
	}
	if plan.versions, err = e.everyVersion(ctx, h); err != nil {
		return nil, err
	}
	if err := e.traceThePruned(ctx, h, plan, opts.Assets); err != nil {
		return nil, err
	}
	if err := plan.findSharers(h.id, opts.Assets); err != nil {
		return nil, err
	}
	if s := h.survivor(plan.named); s != nil {
		plan.result.Current = summaryOf(s)[versionKey]
	}
	if len(plan.result.SharedWith) > 0 {
		return plan, fault.Errorf(backend.ErrConflict,
			"nothing was purged, because these versions of %s share those files: %s; name them too, or name with --asset the only files that must go",
			h.id, strings.Join(plan.result.SharedWith, " "))
	}
	plan.result.WorkingFiles, err = e.workingCopies(ctx, h, plan.hashes())
	return plan, err
}

// choose takes versions that are pruned or purged already too, to clean up after them.
func (p *purging) choose(id backend.CollectionID, issued ledger.Ledger, opts backend.PurgeOptions) error {
	wanted := map[string]bool{}
	for _, number := range opts.Versions {
		canonical, _ := backend.ParseNumber(number)
		if _, known := issued.Find(cmp.Or(canonical, number)); !known {
			return fault.Errorf(backend.ErrNotFound, "version %s of %s was not found; the nearest that exist: %s", number, id, suggest.Nearest(number, issued.Kept().Numbers()))
		}
		wanted[cmp.Or(canonical, number)] = true
	}
	for _, entry := range issued {
		if !opts.All && !wanted[entry.Version] {
			continue
		}
		if p.named[entry.Snapshot] = true; !slices.Contains(p.result.Purged, entry.Version) {
			p.result.Purged = append(p.result.Purged, entry.Version)
		}
	}
	return nil
}

// everyVersion reads the kept versions of all refs. One that is damaged has what can be read.
func (e *Engine) everyVersion(ctx context.Context, h *head) (all []version, err error) {
	heads, err := e.everyHead(ctx, h)
	if err != nil {
		return nil, err
	}
	seen := map[int64]bool{}
	for _, h := range heads {
		for _, entry := range h.ledger.Kept() {
			if seen[entry.Snapshot] {
				continue
			}
			seen[entry.Snapshot] = true
			v := version{head: h, Entry: entry}
			if v.assets, err = h.assetEntries(ctx, h.snapshots[entry.Snapshot]); err != nil && !errors.Is(err, backend.ErrDamaged) {
				return nil, err
			}
			needs, err := h.filesOf(ctx, func(snapshot int64) bool { return snapshot == entry.Snapshot }, true)
			if err != nil {
				return nil, err
			}
			v.data = slices.DeleteFunc(slices.Collect(maps.Keys(needs)), func(key string) bool { return !isData(key) })
			all = append(all, v)
		}
	}
	return all, nil
}

// everyHead returns h, and then the collection as the other refs have it.
func (e *Engine) everyHead(ctx context.Context, h *head) ([]*head, error) {
	heads := []*head{h}
	if h.shared == nil {
		return heads, nil
	}
	others, err := e.ref.Others(ctx, h.table)
	if err != nil {
		return nil, err
	}
	for _, t := range others.Tables {
		other, err := newHead(h.id, t, nil)
		if err != nil {
			return nil, err
		}
		heads = append(heads, other)
	}
	return heads, nil
}

// traceThePruned finds the files of named versions that are pruned, and so list none. They
// live on in the next kept version, unless that changed them. A version pruned in between
// may have changed them too, which is assumed unless only names them.
func (e *Engine) traceThePruned(ctx context.Context, h *head, plan *purging, only []string) error {
	pruned := func(entry ledger.Entry) bool { return plan.named[entry.Snapshot] && entry.State == ledger.Pruned }
	if slices.ContainsFunc(h.ledger, pruned) {
		e.Warnf("a pruned version's files are known only from the versions that carry them over; look for other copies in %s", e.path(string(h.id)))
	}
	for i, v := range plan.versions {
		between := v.ledger.Line(v.Parent)
		if kept := slices.IndexFunc(between, ledger.Entry.Kept); kept >= 0 {
			between = between[:kept]
		}
		if at := slices.IndexFunc(between, pruned); at < 0 || (at > 0 && len(only) == 0) || len(v.assets) == 0 {
			continue
		}
		about, err := v.version(ctx, v.Entry)
		if err != nil {
			return err
		}
		plan.versions[i].inherited = slices.DeleteFunc(slices.Clone(v.assets), func(a assetRecord) bool { return slices.Contains(about.Changes, a.Name) })
	}
	return nil
}

// marksOf returns what a version's files are known by: their keys, and their contents,
// which may have been stored twice. only, if it is not empty, names the assets that count.
func (v version) marksOf(only []string) (marks []string) {
	if len(only) == 0 || summaryOf(v.snapshots[v.Snapshot])[recordKey] == "" { // the Python tool's files belong to no asset
		marks = slices.Clone(v.data)
	}
	return append(marks, marksOf(v.assets, only)...)
}

func marksOf(assets []assetRecord, only []string) (marks []string) {
	for _, a := range assets {
		if len(only) > 0 && !slices.Contains(only, a.mainName()) {
			continue
		}
		for _, f := range a.files() {
			marks = append(marks, f.Key)
		}
		if a.PartOf == "" && !layout.Generated(a.Name) {
			marks = append(marks, a.SHA256, contentOf(a))
		}
	}
	return marks
}

func (p *purging) findSharers(id backend.CollectionID, only []string) error {
	going, staying, names := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, v := range p.versions {
		for _, mark := range marksOf(v.inherited, only) {
			going[mark] = true
		}
		if !p.named[v.Snapshot] {
			continue
		}
		for _, mark := range v.marksOf(only) {
			going[mark] = true
		}
		for _, a := range v.assets {
			names[a.mainName()] = true
		}
	}
	for _, name := range only {
		if !names[name] && len(names) > 0 {
			return fault.Errorf(backend.ErrNotFound, "those versions of %s have no asset %q; the nearest that they have: %s", id, name, suggest.Nearest(name, slices.Sorted(maps.Keys(names))))
		}
	}
	for _, v := range p.versions {
		if p.named[v.Snapshot] {
			continue
		}
		marks := v.marksOf(nil)
		if slices.ContainsFunc(marks, func(mark string) bool { return going[mark] }) {
			p.result.SharedWith = append(p.result.SharedWith, v.Version)
		}
		for _, a := range v.assets {
			staying[a.SHA256] = true
		}
	}
	for _, v := range p.versions {
		if !p.named[v.Snapshot] {
			continue
		}
		for _, key := range v.data {
			p.files = append(p.files, v.table.Files.Location(key))
		}
		for _, a := range v.assets {
			if !staying[a.SHA256] && (len(only) == 0 || slices.Contains(only, a.mainName())) && !layout.Generated(a.Name) {
				p.doomed, staying[a.SHA256] = append(p.doomed, a), true
			}
		}
	}
	return nil
}

// hashes returns what the doomed assets are known by in a mark.
func (p *purging) hashes() (hashes []string) {
	for _, a := range p.doomed {
		hashes = append(hashes, hashesOf(a)...)
	}
	return slices.Compact(hashes)
}

// survivor returns the version that is current once those snapshots are gone: the nearest
// live one that the current one descends from. It is nil if there is none.
func (h *head) survivor(gone map[int64]bool) *table.Snapshot {
	for _, entry := range h.ledger.Line(h.currentID()) {
		if entry.State == ledger.Live && !gone[entry.Snapshot] {
			return h.snapshots[entry.Snapshot]
		}
	}
	return nil
}

// without returns the updates that take versions out of the table, with what engines wrote
// on top of them or on the way to them.
func (h *head) without(versions map[int64]bool) (updates []table.Update) {
	gone := map[int64]bool{}
	for id, s := range h.snapshots {
		if versions[id] {
			gone[id] = true
			for _, write := range h.writesUpTo(s.ParentSnapshotID) {
				gone[write.SnapshotID] = true
			}
		} else if writes := h.writesUpTo(&id); len(writes) > 0 && writes[0].ParentSnapshotID != nil && versions[*writes[0].ParentSnapshotID] {
			gone[id] = true
		}
	}
	if len(gone) == 0 {
		return nil
	}
	if main := h.table.Metadata.CurrentSnapshot(); main != nil && gone[main.SnapshotID] {
		updates = h.moveMain(h.survivor(gone))
	}
	for name, ref := range h.table.Metadata.Refs() {
		if gone[ref.SnapshotID] && name != table.MainBranch {
			updates = append(updates, table.NewRemoveSnapshotRefUpdate(name))
		}
	}
	return append(updates, table.NewRemoveSnapshotsUpdate(slices.Sorted(maps.Keys(gone)), false))
}

// Forget takes purged versions out of a table in memory. If its current version is one of
// them, the one before becomes current.
func Forget(t *tables.Table, purged map[int64]bool) error {
	h, err := newHead(t.ID, t, nil)
	if err == nil {
		t.Metadata, err = table.UpdateTableMetadata(t.Metadata, h.without(purged), "")
	}
	return err
}

func (e *Engine) commitPurge(ctx context.Context, h *head, plan *purging, opts backend.PurgeOptions) error {
	const mostHashes = 2000
	if err := cmp.Or(h.frozen(), e.checkNotOlder(ctx, h)); err != nil {
		return err
	}
	var marks []ledger.Mark
	already, entries := h.marks.Purged(), h.ledger.BySnapshot()
	for _, snapshot := range slices.Sorted(maps.Keys(plan.named)) {
		if already[snapshot] == "" {
			marks = append(marks, ledger.Mark{Action: ledger.Purge, Snapshot: snapshot, Reason: opts.Reason})
		}
		if entries[snapshot].Held {
			e.Warnf("%s %s was held, and is purged all the same", h.id, entries[snapshot].Version)
		}
	}
	if len(marks) == 0 {
		return nil
	}
	hashes := plan.hashes()
	marks[0].Files, marks[0].Banned = strings.Join(hashes[:min(len(hashes), mostHashes)], " "), len(opts.Assets) > 0
	next := *h
	if plan.named[h.currentID()] {
		var target ledger.Entry
		if next.current = h.survivor(plan.named); next.current != nil {
			target = h.entryOf(next.current)
		}
		next.books = h.rolledBack(target, opts.Reason)
	}
	note := fmt.Sprintf("Purged %s %s", h.id, suggest.Few(plan.result.Purged))
	_, err := e.commit(ctx, h, next.marked(marks...), noteOf(note, opts.Reason), h.without(plan.named)...)
	return err
}
