// Package repo is a catalog whose tables are in a commit graph. It offers each ref
// as a catalog of tables, and keeps the rules that hold across refs:
// numbers are issued once, and no ref loses a file.
package repo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
)

// Name is the name of the backend.
const Name = "nessie"

// These notes of the graph say where the warehouse is, and how often refs have moved.
const (
	movesNote = "moves" // It counts the refs that have been made or reset.
	movedNote = "moved" // The warehouse has been somewhere else.
	homeNote  = "home"  // It has the warehouse's location.
)

// FormerNote, with a commit after it, is the graph's note that the default branch was reset from there.
const FormerNote = "former/"

// Repo is safe for concurrent use.
type Repo struct {
	Graph *graph.Graph
	// Main is the workspace on the head of the default branch.
	Main *workspace.Workspace
	// Team has no ID unless the graph is at a team's address.
	Team Team

	store     graphstore.Store
	server    string // This is the shared database without its credentials, or empty.
	warehouse string
	author    string

	moved  bool        // It is set if metadata files may name another warehouse.
	housed atomic.Bool // It is set once the graph records where the warehouse is.
	frozen error       // This is why a warehouse that has moved cannot be written.

	expiring atomic.Bool                     // It is set once an engine's table is seen to have expired.
	borrowed atomic.Pointer[map[string]bool] // These are the folders of imported tables, as they were last read.
}

// Open opens a catalog with those settings.
func Open(ctx context.Context, settings *config.Config, opts backend.Options) (*Repo, error) {
	r, err := Connect(ctx, settings, opts)
	if err != nil {
		return nil, err
	}
	if err := r.checkMigrated(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if err := r.SettleIn(ctx, opts.DryRun); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// checkMigrated refuses an empty graph beside the database of the iceberg backend.
func (r *Repo) checkMigrated(ctx context.Context) error {
	about, err := r.Graph.About(graphstore.Recent(ctx))
	_, missing := os.Stat(r.Main.Path(layout.Database))
	if err != nil || about.Format != 0 || missing != nil {
		return err
	}
	return fault.Errorf(backend.ErrInvalid,
		"%s keeps its versions with the iceberg backend; 'portolan migrate' moves them to the nessie backend",
		r.Main.Config.Root)
}

// Connect is Open without its checks, for a migration. SettleIn must follow it.
func Connect(ctx context.Context, settings *config.Config, opts backend.Options) (*Repo, error) {
	place, err := tables.Locate(settings.Root, settings.Iceberg())
	if err != nil {
		return nil, err
	}
	r := &Repo{warehouse: cmp.Or(strings.TrimSuffix(place.Warehouse, "/"), tables.OwnWarehouse(settings.Root))}
	folder := workspace.NewFolder(Name, settings, opts)
	folder.Main = folder.OnRef(r.OnMain())
	folder.Upgrade = func() { r.fenceTables(ctx) }
	r.Main, r.author = folder.Main, folder.Committer()
	if err := r.connectStore(ctx, place); err != nil {
		return nil, err
	}
	if r.IsShared() {
		folder.Machines = r
	}
	r.Graph, err = graph.Open(ctx, r.store)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	if err := r.findTeam(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close closes the database, and the connections of every workspace.
func (r *Repo) Close() error { return r.Main.Close() }

// At returns the workspace on a ref. If that is a branch, it follows the branch as it moves.
func (r *Repo) At(ref string) (*workspace.Workspace, error) {
	at, err := r.onRef(ref)
	if err != nil {
		return nil, err
	}
	return r.Main.OnRef(at), nil
}

func (r *Repo) onRef(ref string) (*OnRef, error) {
	spec, err := graph.ParseSpec(ref)
	return &OnRef{r, spec}, err
}

// OnMain returns the head of the default branch.
func (r *Repo) OnMain() *OnRef { return &OnRef{r, graph.Spec{Name: backend.DefaultBranch}} }

// Update is the one way in which the graph is written.
func (r *Repo) Update(ctx context.Context, do func(*graph.Tx) error) error {
	err := r.Graph.Update(ctx, func(tx *graph.Tx) error {
		if err := r.checkNotMoved(ctx, tx); err != nil {
			return err
		}
		if !r.housed.Load() {
			if err := tx.SetNote(homeNote, r.warehouse); err != nil {
				return err
			}
		}
		return do(tx)
	})
	if err == nil {
		r.housed.Store(true)
	}
	return err
}

// Signed makes the context's caller a commit's committer, or else this catalog's author. That is also
// the commit's author, unless it has one.
func (r *Repo) Signed(ctx context.Context, meta graph.Meta) graph.Meta {
	meta.Committer = cmp.Or(rights.Of(ctx).Name, r.author)
	if len(meta.Authors) == 0 && meta.Committer != "" {
		meta.Authors = []string{meta.Committer}
	}
	return meta
}

// Top is the namespace of all collections.
var Top = graph.KeyOf(tables.Name)
