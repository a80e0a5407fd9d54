// Package migrate moves a catalog from the iceberg backend to the nessie backend, and imports
// the history of a Nessie server.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/merge"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// Run makes the collections of an Iceberg-backend catalog the first commit of a
// graph, and returns them. No data is copied. If it is cut short, calling it again
// finishes the job.
func Run(ctx context.Context, settings *config.Config, opts backend.Options) (ids []backend.CollectionID, err error) {
	r, err := repo.Connect(ctx, settings, opts)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if err := r.SettleIn(ctx, opts.DryRun); err != nil {
		return nil, err
	}
	if !opts.DryRun { // A collection that was made meanwhile would be left behind.
		unlock, err := durable.Lock(ctx, filepath.Join(settings.Root, layout.Creating))
		if err != nil {
			return nil, err
		}
		defer unlock()
	}
	old, _, err := tables.Open(ctx, settings.Root, settings.Iceberg(), opts.DryRun, r.Main.OpenStore)
	if err != nil {
		return nil, err
	}
	ids, err = old.List(ctx)
	if err == nil && !opts.DryRun {
		err = takeOver(ctx, r, old, ids)
	}
	slices.Sort(ids)
	err = errors.Join(err, old.Close())
	if err != nil || opts.DryRun {
		return ids, err
	}
	if err := settings.Ensure(repo.Name); err != nil {
		return nil, err
	}
	if err := settings.Set(config.Backend, repo.Name); err != nil {
		return nil, err
	}
	// An engine that opened the old database would see this moment for ever.
	database := filepath.Join(settings.Root, layout.Database)
	err = durable.Rename(database, database+".migrated")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	derive.RefreshMoved(ctx, r.Main, ids)
	return ids, nil
}

func takeOver(ctx context.Context, r *repo.Repo, old tables.Catalog, ids []backend.CollectionID) error {
	return r.OnMain().Together(ctx, false, func(w *repo.Work, _ *merge.Stage) error {
		// No table is closed until all is known to be sound.
		open, err := toTakeOver(ctx, w, old, ids)
		if err != nil {
			return err
		}
		others, err := otherEntries(ctx, w, old.(tables.Directory))
		if err != nil {
			return err
		}
		for _, id := range open {
			t, metadata, err := handOver(ctx, old, id)
			if err != nil {
				return err
			}
			if t == nil {
				continue
			}
			if err := w.ImportTable(ctx, id, t.Files, metadata); err != nil {
				return err
			}
			w.States[id].Note.Closed = r.Relative(t.MetadataLocation)
		}
		changes := w.Changes()
		message := fmt.Sprintf("Took over %s from the iceberg backend", words.Count(len(changes), "collection"))
		w.RecordCommit(ctx, message, append(changes, others...))
		return nil
	})
}

// toTakeOver returns the collections that the graph does not have yet.
func toTakeOver(
	ctx context.Context, w *repo.Work, old tables.Catalog, ids []backend.CollectionID,
) (open []backend.CollectionID, err error) {
	for _, id := range ids {
		s, err := w.State(ctx, id)
		switch {
		case err != nil:
			return nil, err
		case s.Note.Closed != "":
			continue
		case s.Table != nil || len(s.Note.Issued) > 0:
			return nil, fault.Errorf(backend.ErrConflict,
				"both backends have a collection %q, so nothing was moved; give one of them a folder of its own", id)
		}
		t, err := old.Load(ctx, id)
		if err != nil {
			return nil, err
		}
		if t == nil {
			continue
		}
		if err := checkHandOver(t); err != nil {
			return nil, err
		}
		open = append(open, id)
	}
	return open, nil
}

// otherEntries returns what engines have put beside the collections, for a graph
// that has no commits yet.
func otherEntries(ctx context.Context, w *repo.Work, old tables.Directory) (changes []graph.Change, err error) {
	about, err := w.Graph.About(ctx)
	if err != nil || about.Format != 0 {
		return nil, err
	}
	entries, err := old.Entries(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		_, ours := tables.CollectionAt(entry.Key)
		if ours && entry.Content.Is(graph.Table) {
			continue
		}
		c, err := old.Content(ctx, entry.Key)
		if err != nil {
			return nil, err
		}
		if c.Is(graph.Table) {
			metadata, err := tables.OpenStore(w.Main.OpenStore).Metadata(ctx, c.Metadata)
			if err != nil {
				return nil, err
			}
			c = tables.ContentOf(metadata, c.Metadata)
		}
		if c != nil {
			c.ID, c.Metadata = graph.ImpliedNamespace(entry.Key).ID, w.Relative(c.Metadata)
			changes = append(changes, graph.Change{Key: entry.Key, To: c})
		}
	}
	return changes, nil
}
