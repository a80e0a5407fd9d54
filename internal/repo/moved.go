package repo

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/remote/store"
	"portolan/internal/repo/sharednote"
)

// Commits name files relative to the warehouse, but Iceberg metadata cannot. Commits never change,
// so in a warehouse that has moved each metadata file gets a twin when it is first read.

// SettleIn makes a catalog folder that was moved or copied work where it now is.
func (r *Repo) SettleIn(ctx context.Context, readOnly bool) error {
	if readOnly {
		r.frozen = errors.New("open the catalog again to relocate it")
	}
	var home string
	if err := r.Graph.Note(graphstore.Recent(ctx), homeNote, &home); err != nil {
		return err
	}
	err := r.Graph.Note(graphstore.Recent(ctx), movedNote, &r.moved)
	r.housed.Store(home != "")
	r.moved = r.moved || (home != "" && home != r.warehouse)
	if err != nil || home == "" || home == r.warehouse || r.server != "" || readOnly {
		return err
	}
	r.frozen = tables.CheckCopied(home, r.warehouse, r.Main.Path(layout.Graph))
	if r.frozen != nil {
		return nil
	}
	all, err := sharednote.All(ctx, &r.Graph.View)
	if err != nil {
		return err
	}
	var public []backend.CollectionID
	for id, note := range all {
		if note.Trunk != "" {
			public = append(public, id)
		}
		for _, origin := range note.Origins {
			_, _ = r.ReadTable(ctx, id, origin, note) // This writes its twin. Its reader is told of any failure.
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

// writeTwin stores a copy of a table's metadata that names the folder where the table is now.
func (r *Repo) writeTwin(ctx context.Context, t *tables.Table, twinKey string) (table.Metadata, error) {
	if r.frozen != nil {
		return nil, r.frozen
	}
	unlock, err := durable.Lock(ctx, r.Main.Path(layout.Locks+"/relocate.lock"))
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
	err = store.Write(ctx, t.Files, twinKey, data, store.PutOptions{ContentType: mediatype.JSON, Immutable: true})
	if err != nil {
		return nil, err
	}
	return table.ParseMetadataBytes(data)
}
