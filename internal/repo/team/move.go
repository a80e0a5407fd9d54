package team

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/parallel"
	"portolan/internal/catalog/owner"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
	"portolan/internal/repo"
	"portolan/internal/repo/migrate"
	"portolan/internal/repo/sharednote"
)

// This file moves a catalog's history to a team's address. It closes the catalog's graph to writers, copies the
// files, and then copies the graph in one step, which makes the team exist. Nothing is deleted until after that.

// move starts the team with the catalog's own history. It can be called again after any failure.
func (c *Candidate) move(ctx context.Context) (err error) {
	unlock, err := durable.Lock(ctx, filepath.Join(c.settings.Root, layout.Locks, "move.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	if c.settings.Get(config.Backend) != repo.Name && c.team.Team.ID != "" {
		return c.errTaken()
	}
	if c.settings.Get(config.Backend) != repo.Name || exists(c.settings.Root, layout.Database) {
		_, err := migrate.Run(ctx, c.settings, c.opts)
		if err != nil {
			return err
		}
	}
	source, err := repo.Open(ctx, c.settings, c.opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	closed, err := repo.ReadTeam(ctx, &source.Graph.View)
	if err != nil {
		return err
	}
	c.team.Team, err = repo.ReadTeam(ctx, &c.team.Graph.View)
	switch {
	case err != nil:
		return err
	case c.team.Team.ID == "":
		return c.copyAll(ctx, source, closed)
	case c.team.Team.ID != closed.ID:
		return c.errTaken()
	}
	return nil
}

func (c *Candidate) errTaken() error {
	return fault.Errorf(backend.ErrConflict, "%s has a history of its own, and there is a team at %s already, so "+
		"nothing was changed; join the team in a new folder, or move this one to an empty address", c.settings.Root, c.At)
}

// copyAll starts the team. closed is the note that an earlier attempt left in the source, if it did.
func (c *Candidate) copyAll(ctx context.Context, source *repo.Repo, closed repo.Team) error {
	_, err := foldersOf(ctx, source)
	if err != nil { // It is refused before the address is claimed.
		return err
	}
	by, err := source.Main.Sign(ctx)
	if err != nil {
		return err
	}
	held, err := c.claim(ctx, by.Origin)
	switch {
	case err != nil:
		return err
	case held.Mover == "":
		return c.errTaken()
	case held.Mover != by.Origin && held.ID != closed.ID:
		return c.errMoving()
	}
	shared, err := c.sharedValues(ctx, source)
	if err != nil {
		return err
	}
	if err := setClosed(ctx, source, new(c.noteOf(held.ID)), shared); err != nil {
		return err
	}
	if err := c.copyFiles(ctx, source); err != nil {
		tidying, done := store.Linger(ctx)
		defer done()
		return errors.Join(fmt.Errorf("the catalog was not moved, and running this again goes on from here: %w", err),
			setClosed(tidying, source, nil, nil))
	}
	if err := source.CopyTo(ctx, c.team); err != nil {
		return fmt.Errorf("the move is not finished, so run this again: %w", err)
	}
	if source.Warehouse() != tables.OwnWarehouse(c.settings.Root) {
		source.Main.Warnf("the files in %s were copied, and no purge will reach them; delete them when all members have "+
			"joined", source.Warehouse())
	}
	return nil
}

// sharedValues returns what the team starts with. It has a scope for every collection.
func (c *Candidate) sharedValues(ctx context.Context, source *repo.Repo) (map[string]values, error) {
	notes, err := sharednote.All(ctx, &source.Graph.View)
	if err != nil {
		return nil, err
	}
	shared := map[string]values{}
	for id := range notes {
		shared[string(id)] = values{}
	}
	for range 2 { // What was agreed with the remote shows once the remote is among them.
		sheets, err := sheetsOf(c.team.Main.Folder, shared, nil)
		if err != nil {
			return nil, err
		}
		for _, s := range sheets {
			ours, err := s.read()
			if err != nil {
				return nil, err
			}
			shared[s.scope] = shared[s.scope].with(s, ours)
		}
	}
	return shared, nil
}

// setClosed gives a graph the notes of a team, which close it to writers. With no team it opens it again.
func setClosed(ctx context.Context, source *repo.Repo, team *repo.Team, shared map[string]values) error {
	return source.Graph.Update(ctx, func(tx *graph.Tx) error {
		old, err := graph.Notes[values](ctx, &tx.View, repo.MembersNote)
		if err != nil {
			return err
		}
		for scope := range old {
			tx.DeleteNote(repo.MembersNote + scope)
		}
		if team == nil {
			tx.DeleteNote(repo.TeamNote)
			return nil
		}
		return errors.Join(tx.SetNote(repo.TeamNote, team), share(tx, shared))
	})
}

// foldersOf returns the folders in the warehouse that have the catalog's files. It refuses a table that is
// outside, which colleagues might not reach.
func foldersOf(ctx context.Context, source *repo.Repo) ([]string, error) {
	folders := map[string]bool{}
	notes, err := sharednote.All(ctx, &source.Graph.View)
	if err != nil {
		return nil, err
	}
	for id, note := range notes {
		folder := source.Relative(source.Folder(id, note))
		if repo.IsAbsolute(folder) {
			return nil, fault.Errorf(backend.ErrUnsupported, "%s is in %s, outside the warehouse, and cannot be moved; clone "+
				"the remote with --backend nessie, and move that clone", id, folder)
		}
		folders[folder] = true
	}
	if source.Warehouse() == tables.OwnWarehouse(source.Main.Config.Root) {
		return []string{""}, source.Frozen()
	}
	hashes, err := source.Graph.Hashes(ctx, "")
	if err != nil {
		return nil, err
	}
	err = source.Graph.Mark(ctx, map[graph.Hash]bool{}, hashes, func(commit *graph.Commit) error {
		changes, err := source.Graph.Changes(ctx, commit.Parent, commit.Hash)
		for _, change := range changes {
			if change.To != nil && !repo.IsAbsolute(change.To.Metadata) {
				folders[layout.TableFolder(change.To.Metadata)] = true
			}
		}
		return err
	})
	delete(folders, "")
	return slices.Sorted(maps.Keys(folders)), err
}

// copyFiles makes the team's warehouse a copy of the source's. Only data files never change where they are, so
// only those are kept from an earlier attempt.
func (c *Candidate) copyFiles(ctx context.Context, source *repo.Repo) error {
	from, err := source.Main.OpenStore(ctx, source.Warehouse())
	if err != nil {
		return err
	}
	folders, err := foldersOf(ctx, source)
	if err != nil {
		return err
	}
	wanted := map[string]int64{}
	for _, folder := range folders {
		sizes, err := from.List(ctx, folder)
		if err != nil {
			return err
		}
		maps.Copy(wanted, sizes)
	}
	maps.DeleteFunc(wanted, func(key string, _ int64) bool { return durable.IsTemporary(key) || owner.IsClaim(key) })
	to := store.Sub(c.files(), workspace.TeamWarehouse)
	present, err := to.List(ctx, "")
	if err != nil {
		return err
	}
	for key := range present {
		if _, stays := wanted[key]; stays {
			continue
		}
		if err := to.Delete(ctx, key); err != nil {
			return err
		}
	}
	keys := slices.Sorted(maps.Keys(wanted))
	return parallel.Each(ctx, state.FilesAtOnce, keys, func(ctx context.Context, key string) error {
		size, there := present[key]
		if there && size == wanted[key] && strings.Contains(key, "/data/") && !strings.Contains(key, "/metadata/") {
			return nil
		}
		progress := func(done int64) { source.Main.Progress(backend.Progress{Name: key, Done: done, Total: wanted[key]}) }
		opts := store.PutOptions{ContentType: mediatype.Of(key), Immutable: true}
		return store.Copy(ctx, from, store.File{Key: key, Size: wanted[key]}, to, key, opts, progress)
	})
}
