// Package facade shows either backend to engines in one way: as lines of history,
// each a tree of namespaces, tables and views.
package facade

import (
	"context"
	"iter"

	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
	"portolan/internal/repo"
	"portolan/internal/repo/clients"
)

// Catalog is what a server offers.
type Catalog struct {
	Main      *workspace.Workspace // Main is on the default branch.
	Warehouse string
	Repo      *repo.Repo // Repo is nil on the iceberg backend.

	// At returns a ref as it is now.
	At func(ctx context.Context, ref string) (Line, error)

	follower
}

// Releaser returns what makes releases in the catalog.
func (c *Catalog) Releaser() clients.Releaser { return clients.Releaser{Main: c.Main, Repo: c.Repo} }

// Line is a ref as it was at one moment. Locations are absolute.
type Line interface {
	// Ref returns the ref, whose hash is empty on the iceberg backend.
	Ref() graph.Ref

	// Writable returns why Commit would refuse any change, or nil.
	Writable(ctx context.Context) error

	// Content returns what a key holds, or nil.
	Content(ctx context.Context, key graph.Key) (*graph.Content, error)

	// Table reads the table that Content has returned for a key.
	Table(ctx context.Context, key graph.Key, writer admit.Writer) (*tables.Table, error)

	// Children yields what is directly in a namespace, in order, from a key on.
	Children(ctx context.Context, namespace, from graph.Key) iter.Seq2[graph.Entry, error]

	// Commit makes all the operations or none. It returns tables.ErrRace if one of
	// their keys has changed since the moment, and a graph.Error for other refusals.
	Commit(ctx context.Context, meta graph.Meta, writer admit.Writer, operations []graph.Operation) error
}
