// Package repo is a catalog whose tables are in a commit graph. It offers each ref
// as a catalog of tables, and keeps the rules that hold across refs:
// numbers are issued once, and no ref loses a file.
package repo

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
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
	"portolan/internal/graph/kv"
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

	store     kv.Store
	server    string // the shared database without its credentials, or empty
	warehouse string
	author    string

	moved  bool        // metadata files may name another place
	housed atomic.Bool // the graph records where the warehouse is
	frozen error       // why a moved warehouse cannot be written

	expiring atomic.Bool                     // It is set once an engine's table is seen to have expired.
	borrowed atomic.Pointer[map[string]bool] // These are the folders of imported tables, as they were last read.
}

// Open opens a catalog with those settings.
func Open(ctx context.Context, settings *config.Config, opts backend.Options) (*Repo, error) {
	r, err := Connect(ctx, settings, opts)
	if err != nil {
		return nil, err
	}
	about, err := r.Graph.About(kv.Recent(ctx))
	if _, missing := os.Stat(r.path(layout.Database)); err == nil && missing == nil && about.Format == 0 {
		err = fault.Errorf(backend.ErrInvalid,
			"%s keeps its versions with the iceberg backend; 'portolan migrate' moves them to the nessie backend",
			r.Main.Config.Root)
	}
	if err == nil {
		err = r.SettleIn(ctx, opts.DryRun)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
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
	switch {
	case settings.TeamAddress() != "":
		err = r.connectTeam(ctx)
	case place.Kind != "sql":
		return nil, fault.Errorf(backend.ErrUnsupported,
			"the nessie backend keeps its commits in a database of its own, and not in a %s catalog; "+
				"unset iceberg.type and iceberg.uri, or clone the remote with --backend nessie", place.Kind)
	case place.Postgres != "":
		r.server = place.Server()
		r.store, err = kv.Postgres(place.Postgres, r.server)
	case place.Documents != "":
		err = r.connectPacks(ctx, place.Documents)
	default:
		r.store = kv.SQLite(r.path(layout.Graph))
	}
	if err != nil {
		return nil, err
	}
	if r.IsShared() {
		folder.Machines = r
	}
	r.Graph, err = graph.Open(ctx, r.store)
	if err == nil {
		err = r.findTeam(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Close closes the database, and the connections of every workspace.
func (r *Repo) Close() error { return r.Main.Close() }

func (r *Repo) path(relative string) string {
	return filepath.Join(r.Main.Config.Root, filepath.FromSlash(relative))
}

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
