package team

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/repo"
)

// This file deals with the history that a catalog has apart from a team's.

func exists(root, name string) bool {
	_, err := os.Stat(filepath.Join(root, name))
	return err == nil
}

// hasHistory reports whether a catalog that is in no team has any table, commit or ref of its own.
func hasHistory(ctx context.Context, settings *config.Config, opts backend.Options) (bool, error) {
	if !config.Exists(settings.Root) {
		return false, nil
	}
	folder := workspace.NewFolder(repo.Name, settings, opts)
	defer folder.Warehouse.Close()
	if settings.Get(config.Backend) != repo.Name {
		return hasTables(ctx, folder, settings.Iceberg())
	}
	has, err := hasTables(ctx, folder, nil)
	if err != nil || has {
		return has, err
	}
	r, err := repo.Connect(ctx, settings, opts)
	if err != nil {
		return false, err
	}
	has, err = hasCommits(ctx, r.Graph)
	return has, errors.Join(err, r.Close())
}

func hasTables(ctx context.Context, f *workspace.Folder, properties map[string]string) (bool, error) {
	catalog, _, err := tables.Open(ctx, f.Config.Root, properties, true, f.OpenStore)
	if err != nil {
		return false, err
	}
	defer catalog.Close()
	if all, isSQL := catalog.(tables.Directory); isSQL {
		entries, err := all.Entries(ctx, "")
		return len(entries) > 0, err
	}
	ids, err := catalog.List(ctx)
	return len(ids) > 0, err
}

func hasCommits(ctx context.Context, g *graph.Graph) (bool, error) {
	hashes, err := g.Hashes(ctx, "")
	if err != nil {
		return false, err
	}
	refs, err := g.Refs(ctx)
	return len(hashes) > 0 || len(refs) > 1, err
}

// dropOwnHistory deletes the graph and the warehouse in a member's folder once the team has them, since no
// purge would reach them. It refuses any that the team does not have.
func (m *Member) dropOwnHistory(ctx context.Context) error {
	root := m.Main.Config.Root
	hidden, moved := false, false
	var err error
	if exists(root, layout.Database) {
		hidden, err = hasTables(ctx, m.Main.Folder, nil)
	}
	if err == nil && !hidden && exists(root, layout.Graph) {
		hidden, moved, err = m.lookAtOwnGraph(ctx)
	}
	switch {
	case err != nil:
		return err
	case hidden:
		return fault.Errorf(backend.ErrConflict, "%s has a history of its own, which its team does not have; take "+
			"team and format_version out of %s, and join the team in a new folder", root, m.Main.Path(layout.Config))
	case !moved || m.dryRun:
		return nil
	}
	// The graph goes last, because it is what says that there is still something to delete.
	for _, name := range []string{layout.Warehouse, layout.Graph, layout.Graph + "-wal", layout.Graph + "-shm"} {
		if err := os.RemoveAll(m.Main.Path(name)); err != nil {
			m.Main.Warnf("a copy of what was moved to the team is still here, and the next command tries again: %v", err)
			break
		}
	}
	return nil
}

func (m *Member) lookAtOwnGraph(ctx context.Context) (hidden, moved bool, err error) {
	own := graphstore.SQLite(m.Main.Path(layout.Graph))
	defer own.Close()
	g, err := graph.Open(ctx, own)
	if err != nil {
		return false, false, err
	}
	closed, err := repo.ReadTeam(ctx, &g.View)
	if err != nil || closed.ID == m.Team.ID {
		return false, err == nil, err
	}
	hidden, err = hasCommits(ctx, g)
	return hidden, false, err
}
