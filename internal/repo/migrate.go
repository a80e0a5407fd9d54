package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/engine"
	"portolan/internal/fault"
	"portolan/internal/layout"
	"portolan/internal/output"
	"portolan/internal/tables"
)

// Migrate makes the collections of an Iceberg-backend catalog the first commit of a
// graph, and returns them. No data is copied. If it is cut short, calling it again
// finishes the job.
func Migrate(ctx context.Context, opts backend.Options) (ids []backend.CollectionID, err error) {
	r, err := open(ctx, opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.settleIn(ctx, opts.DryRun); err != nil {
		return nil, err
	}
	settings := r.Main.Config()
	old, _, err := tables.Open(ctx, settings.Root, settings.Iceberg(), opts.DryRun, r.openStore())
	if err != nil {
		return nil, err
	}
	if ids, err = old.List(ctx); err == nil && !opts.DryRun {
		err = r.takeOver(ctx, old, ids)
	}
	slices.Sort(ids)
	if err := errors.Join(err, old.Close()); err != nil || opts.DryRun {
		return ids, err
	}
	if err := cmp.Or(settings.Ensure(Name), settings.Set(config.Backend, Name)); err != nil {
		return nil, err
	}
	// An engine that opened the old database would see this moment for ever.
	if err := os.Rename(r.path(layout.Database), r.path(layout.Database+".migrated")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	r.Main.RefreshMoved(ctx, ids)
	return ids, nil
}

func (r *Repo) takeOver(ctx context.Context, old tables.Catalog, ids []backend.CollectionID) error {
	// No table is closed until all are known to be sound.
	for _, id := range ids {
		if t, err := old.Load(ctx, id); err != nil {
			return err
		} else if t != nil && t.Frozen != nil {
			return t.Frozen
		}
	}
	return r.Main.Together(ctx, false, func(stage *engine.Stage) error {
		w := stage.Tx.(*work)
		for _, id := range ids {
			s, err := w.state(ctx, id)
			if err != nil {
				return err
			} else if s.books.Closed != "" {
				continue
			} else if s.table != nil || len(s.books.Issued) > 0 {
				return fault.Errorf(backend.ErrConflict, "both backends have a collection %q, so nothing was moved; give one of them a folder of its own", id)
			}
			t, metadata, err := engine.HandOver(ctx, old, id)
			if err == nil && t != nil {
				err = w.importTable(ctx, id, t.Files, metadata)
			}
			if err != nil {
				return err
			} else if t != nil {
				s.books.Closed = r.Relative(t.MetadataLocation)
			}
		}
		w.notes = []string{fmt.Sprintf("Took over %s from the iceberg backend", output.Count(len(w.changes()), "collection"))}
		return nil
	})
}
