package derive

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/rowset"
	"portolan/internal/site/webmap"
)

// This file makes the map of what a version changed. A release has that nearly for nothing: it has
// just compared the rows, or has stored those that differ. Other maps are made within an allowance.

// A version's page says these in place of a map, or beside it.
const (
	parentGone   = "The version before this one is no longer kept, so there is no map of what changed."
	afterPurge   = "Features have been purged since, so there is no map of what changed."
	notCompared  = "No map of what changed was made for this version. The command portolan diff draws one."
	onlyNewRows  = "The former rows were not at hand, so changed features show as added, and removed ones do not show."
	allowedBytes = 128 << 20
	leastBytes   = 256 << 10 // Each comparison counts as at least this much.
)

// allowance counts the stored bytes that one writing of the pages has compared.
type allowance struct{ spent atomic.Int64 }

func (a *allowance) allows(size int64) bool {
	return size <= allowedBytes && a.spent.Add(max(size, leastBytes)) <= allowedBytes
}

// compared is a map that a publish has left for the pages.
type compared struct {
	pair string
	data []byte
}

func pairOf(from, to *state.Record) string {
	return digest.Bytes(fmt.Appendf(nil, "%q %q", from.Assets.Identities(), to.Assets.Identities()))
}

// Compare compares a planned version with the one that it follows, and keeps a map for its page.
func Compare(ctx context.Context, ws *workspace.Workspace, from, to *contents.Version, key []string,
) (featurediff.Result, error) {
	found, data, err := mapChanges(ctx, from.Rows(), to.Rows(), newChanges(from.Record, to.Record, key), "")
	if err == nil {
		ws.Compared.Store(from.Head.ID, compared{pairOf(from.Record, to.Record), data})
	}
	return found, err
}

func newChanges(from, to *state.Record, key []string) *webmap.Changes {
	opts := webmap.Options{Key: key, Before: placingOf(from), After: placingOf(to), Room: webmap.VersionRoom}
	if from.Extent == nil { // A side with nothing to draw must not put the other on a plane.
		opts.Before = opts.After
	} else if to.Extent == nil {
		opts.After = opts.Before
	}
	return webmap.NewChanges(opts)
}

func mapChanges(ctx context.Context, from, to dataset.Set, changes *webmap.Changes, note string,
) (featurediff.Result, []byte, error) {
	opts := featurediff.Options{
		Key: changes.Key, Visit: changes.Add, Sample: int64(2 * changes.Room.Features), Vertices: webmap.HeldVertices,
	}
	found, err := featurediff.Compare(ctx, from, to, opts)
	if err != nil {
		return found, nil, err
	}
	data, err := changes.JSON(found.Added+found.Removed+found.Changed, note)
	return found, data, err
}

func noMap(note string) ([]byte, error) { return webmap.NewChanges(webmap.Options{}).JSON(0, note) }

func (v *viewer) changes(ctx context.Context, version backend.Version) ([]byte, error) {
	entry := v.entries[version.SnapshotID]
	if entry.Parent != 0 && !v.entries[entry.Parent].Kept() {
		return noMap(parentGone)
	}
	key, err := v.ws.Config.Key(v.h.ID)
	if err != nil {
		return nil, err
	}
	var sides []*contents.Version
	for _, snapshot := range []int64{entry.Parent, entry.Snapshot} {
		if snapshot == 0 {
			continue
		}
		side, err := v.open(ctx, snapshot)
		if err != nil {
			return nil, err
		}
		defer side.Close()
		if v.mayHavePurged(side, snapshot) {
			return noMap(afterPurge)
		}
		sides = append(sides, side)
	}
	if len(sides) == 1 {
		return v.allAdded(ctx, sides[0], key)
	}
	left, _ := v.ws.Compared.Load(v.h.ID)
	kept, _ := left.(compared)
	if kept.pair == pairOf(sides[0].Record, sides[1].Record) {
		v.ws.Compared.Delete(v.h.ID)
		return kept.data, nil
	}
	return v.compare(ctx, sides[0], sides[1], key)
}

// mayHavePurged reports whether a version's files can have a purged feature. Only those of an
// incremental asset can lose one.
func (v *viewer) mayHavePurged(version *contents.Version, snapshot int64) bool {
	bans := v.h.Marks.Bans()
	isOlder := len(bans) > 0 && v.entries[snapshot].Created <= bans[len(bans)-1].At
	isWhole := func(a state.Asset) bool { return a.Tabular && a.Set == nil }
	return v.isErasing() || (isOlder && slices.ContainsFunc(version.Record.Assets, isWhole))
}

// allAdded maps a first version.
func (v *viewer) allAdded(ctx context.Context, version *contents.Version, key []string) ([]byte, error) {
	if v.ws.Lazy() && !v.differing(ctx, nil, version, false).isHere {
		return noMap(notCompared)
	}
	changes := newChanges(version.Record, version.Record, key)
	rows, err := v.sample(ctx, version, int64(changes.Room.Features))
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		if err := changes.Add(featurediff.Change{Kind: featurediff.Added, After: row}); err != nil {
			return nil, err
		}
	}
	return changes.JSON(version.Record.Rows(), "")
}

func (v *viewer) compare(ctx context.Context, from, to *contents.Version, key []string) ([]byte, error) {
	for _, note := range []string{"", onlyNewRows} {
		d := v.differing(ctx, from, to, note != "")
		if !d.isHere || !v.allows(d.size) {
			continue
		}
		_, data, err := mapChanges(ctx, d.from, d.to, newChanges(from.Record, to.Record, key), note)
		if errors.Is(err, backend.ErrInvalid) && key != nil { // The key may be newer than the versions.
			_, data, err = mapChanges(ctx, d.from, d.to, newChanges(from.Record, to.Record, nil), note)
		}
		return data, err
	}
	return noMap(notCompared)
}

// difference is the files that must be read to compare two versions.
type difference struct {
	from, to dataset.Set
	size     int64
	isHere   bool
}

// differing takes the stored step of an incremental asset in place of all its rows. One that lacks the
// rows that went serves only if partly is true. from may be nil.
func (v *viewer) differing(ctx context.Context, from, to *contents.Version, partly bool) difference {
	d := difference{to: dataset.Set{Fields: to.Record.Fields}, isHere: true}
	var before state.Assets
	if from != nil {
		d.from.Fields, before = from.Record.Fields, from.Record.Assets
	}
	add := func(set *dataset.Set, files []dataset.File, pieces ...rowset.Piece) {
		set.Files = append(set.Files, files...)
		for _, p := range pieces {
			d.size += p.Size
			d.isHere = d.isHere && v.isHere(ctx, p.Key)
		}
	}
	settled := map[string]bool{}
	for _, a := range to.Record.Assets {
		old, _ := before.Find(a.Name)
		stepped := a.Set != nil && a.Set.Step != nil && a.Set.Step.From == old.SHA256 &&
			(partly || a.Set.Step.GoneRows == 0 || a.Set.Step.Removed != nil)
		settled[a.Name] = stepped || a.Identity() == old.Identity()
		switch {
		case !settled[a.Name]:
			add(&d.to, to.Glance([]state.Asset{a}).Files, a.DataFiles()...)
		case a.Identity() != old.Identity():
			for set, p := range map[*dataset.Set]*rowset.Piece{&d.from: a.Set.Step.Removed, &d.to: a.Set.Step.Added} {
				if p != nil {
					add(set, []dataset.File{to.Set(a).DataOf(*p)}, *p)
				}
			}
		}
	}
	for _, a := range before {
		if !settled[a.Name] {
			add(&d.from, from.Glance([]state.Asset{a}).Files, a.DataFiles()...)
		}
	}
	return d
}
