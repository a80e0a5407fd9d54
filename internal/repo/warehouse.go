package repo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/graph/kv"
	"portolan/internal/remote/store"
	"portolan/internal/repo/sharednote"
)

// Commits name files relative to the warehouse, but Iceberg metadata cannot. Commits
// never change, so in a warehouse that has moved each metadata file gets a twin when
// it is first read.

// Warehouse returns the location below which tables are kept.
func (r *Repo) Warehouse() string { return r.warehouse }

// Relative returns a location as a commit stores it.
func (r *Repo) Relative(at string) string {
	if key, inside := location.Within(at, r.warehouse); inside && !IsAbsolute(key) {
		return key
	}
	return at
}

// Absolute is the reverse of Relative.
func (r *Repo) Absolute(stored string) string {
	if IsAbsolute(stored) {
		return stored
	}
	return r.warehouse + "/" + stored
}

// IsAbsolute reports whether a location that a commit stores is outside the warehouse.
func IsAbsolute(stored string) bool {
	return strings.HasPrefix(stored, "/") || strings.Contains(stored, ":/")
}

func (r *Repo) openStore() tables.OpenStore { return r.Main.OpenStore }

// AsStored reads a table as it was written, with its files where they are now.
func (r *Repo) AsStored(ctx context.Context, id backend.CollectionID, stored string) (_ *tables.Table, err error) {
	t := &tables.Table{ID: id, MetadataLocation: r.Absolute(stored)}
	t.Metadata, err = r.openStore().Metadata(ctx, t.MetadataLocation)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Errorf(backend.ErrDamaged,
			"the metadata of %s is missing (%v); restore that file from a backup, or set iceberg.warehouse to where it is",
			id, err)
	}
	if err != nil {
		return nil, err
	}
	if err := r.unabridge(ctx, t); err != nil {
		return nil, err
	}
	folder := fence.Folder(t.Metadata)
	_, there := location.Within(t.MetadataLocation, folder)
	if !there && !IsAbsolute(stored) && strings.HasSuffix(folder, "/"+layout.TableFolder(stored)) {
		folder = r.Absolute(layout.TableFolder(stored))
	}
	t.Files, err = r.Main.OpenStore(ctx, folder)
	return t, err
}

// ReadTable reads a table as it can be used now: at the warehouse's location, and
// without the versions that have been pruned since.
func (r *Repo) ReadTable(
	ctx context.Context, id backend.CollectionID, stored string, b *sharednote.Note,
) (*tables.Table, error) {
	t, err := r.AsStored(ctx, id, stored)
	if err != nil {
		return nil, err
	}
	if err := dropGone(t, b); err != nil {
		return nil, err
	}
	_, inPlace := location.Within(t.Files.Location("x"), fence.Folder(t.Metadata))
	if inPlace || IsAbsolute(stored) {
		return t, nil
	}
	twin := *t
	twin.MetadataLocation = relocate.Key(t.MetadataLocation, t.Files.Location(""))
	twin.Metadata, err = r.openStore().Metadata(ctx, twin.MetadataLocation)
	if errors.Is(err, fs.ErrNotExist) {
		twin.Metadata, err = r.writeTwin(ctx, t, layout.MetadataKey(twin.MetadataLocation))
	}
	if err != nil { // it can still be read, through Files
		t.Frozen = fmt.Errorf("%s cannot be changed while it names its old folder: %w", id, err)
		return t, ctx.Err()
	}
	return &twin, dropGone(&twin, b)
}

func (r *Repo) writeTwin(ctx context.Context, t *tables.Table, twinKey string) (table.Metadata, error) {
	if r.frozen != nil {
		return nil, r.frozen
	}
	unlock, err := durable.Lock(ctx, r.path(layout.Locks+"/relocate.lock"))
	if err != nil {
		return nil, err
	}
	defer unlock()
	job := relocate.Job{From: t.Files, To: t.Files, NewLocation: t.Files.Location("")}
	job.Present, err = t.Files.List(ctx, "")
	if err != nil {
		return nil, err
	}
	// A prune may have taken an engine's snapshot that this older state still lists.
	var expired []int64
	for _, s := range t.Metadata.Snapshots() {
		key, _ := location.Within(s.ManifestList, fence.Folder(t.Metadata))
		if _, there := job.Present[key]; !there && !state.IsVersion(&s) {
			expired = append(expired, s.SnapshotID)
		}
	}
	metadata, err := table.UpdateTableMetadata(t.Metadata, []table.Update{
		table.NewRemoveSnapshotsUpdate(expired, false),
	}, "")
	if err != nil {
		return nil, err
	}
	data, err := json.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	data, err = job.Metadata(ctx, data)
	if err != nil {
		return nil, err
	}
	err = store.Write(ctx, t.Files, twinKey, data, store.PutOptions{ContentType: "application/json", Immutable: true})
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(data)
}

// dropGone takes the pruned and the purged versions out of a table in memory.
func dropGone(t *tables.Table, b *sharednote.Note) (err error) {
	if err := DropPurged(t, b); err != nil {
		return err
	}
	gone := b.Gone()
	maps.DeleteFunc(gone, func(snapshot int64, _ ledger.Entry) bool { return t.Metadata.SnapshotByID(snapshot) == nil })
	if len(gone) == 0 {
		return nil
	}
	var updates []table.Update
	if main := t.Metadata.CurrentSnapshot(); main != nil && gone[main.SnapshotID].Version != "" {
		updates = append(updates, table.NewRemoveSnapshotRefUpdate(table.MainBranch))
	}
	updates = append(updates, table.NewRemoveSnapshotsUpdate(slices.Sorted(maps.Keys(gone)), false))
	t.Metadata, err = table.UpdateTableMetadata(t.Metadata, updates, "")
	return err
}

// CheckKept refuses a collection at a commit whose version is no longer kept.
func CheckKept(b *sharednote.Note, id backend.CollectionID, c *graph.Content, at graph.Hash) error {
	if entry, gone := b.Gone()[c.Release]; gone {
		return fault.Errorf(tables.ErrPruned, "%w", graph.Errorf(graph.ContentNotFound,
			"%s was at %s in commit %s, and that version was %s; choose a later commit",
			id, entry.Version, at.Short(), entry.State))
	}
	return nil
}

// SettleIn makes a catalog folder that was moved or copied work where it now is.
func (r *Repo) SettleIn(ctx context.Context, readOnly bool) error {
	if readOnly {
		r.frozen = errors.New("open the catalog again to relocate it")
	}
	var home string
	if err := r.Graph.Note(kv.Recent(ctx), homeNote, &home); err != nil {
		return err
	}
	err := r.Graph.Note(kv.Recent(ctx), movedNote, &r.moved)
	r.housed.Store(home != "")
	r.moved = r.moved || (home != "" && home != r.warehouse)
	if err != nil || home == "" || home == r.warehouse || r.server != "" || readOnly {
		return err
	}
	r.frozen = tables.CheckCopied(home, r.warehouse, r.path(layout.Graph))
	if r.frozen != nil {
		return nil
	}
	all, err := sharednote.All(ctx, &r.Graph.View)
	if err != nil {
		return err
	}
	var public []backend.CollectionID
	for id, b := range all {
		if b.Trunk != "" {
			public = append(public, id)
		}
		for _, origin := range b.Origins {
			_, _ = r.ReadTable(ctx, id, origin, b) // whoever needs the table is told what is wrong with it
		}
	}
	derive.RefreshMoved(ctx, r.Main, public)
	// A folder that cannot be written can still be read.
	_ = r.Graph.Update(ctx, func(tx *graph.Tx) error {
		if err := tx.SetNote(homeNote, r.warehouse); err != nil {
			return err
		}
		return tx.SetNote(movedNote, true)
	})
	return ctx.Err()
}

// Frozen returns why a warehouse that has moved cannot be written, or nil.
func (r *Repo) Frozen() error { return r.frozen }
