// Package publish makes a version. Every route to one describes what it asks as a [Change].
// A [Plan] then works out the version and judges it, and applying that commits it. No guard
// and no gate is checked anywhere else, so no route can miss one.
package publish

import (
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
)

// Change is what is asked of a collection, worked out against one head.
type Change struct {
	workspace.Start
	intake.Selection
	Options backend.PublishOptions

	// Always asks for a version even if no asset changes.
	Always bool
	// Wish says that Options.Version gives way to the next number if it cannot be had.
	Wish bool
	// Model has the columns whose order the version follows. Nil means the base's.
	Model []columns.Field

	Basis  *basis.Base // nil if the route has compared the assets itself, as a merge does
	Donor  *Donor      // nil unless assets come from another version
	Writes *Writes     // nil unless it releases what an engine wrote
	Former *Former     // nil unless it makes a version again under another number
}

// Donor is a version on another line of history, whose stored files a change takes.
type Donor struct {
	Head   *state.Head // at that version
	Record *state.Record
	Merged int64 // the snapshot that will count as merged, or zero
}

// Writes is what an engine did to a table.
type Writes struct {
	Snapshot *table.Snapshot
	Rows     int64
	Breaks   []string // those that its columns' names and types do not show
}

// Former is a version that loses its number.
type Former struct {
	Head   *state.Head // has it
	Entry  ledger.Entry
	Author string
}

// Schema returns the columns that the version will have. It returns backend.ErrInvalid if
// the assets cannot be in one table.
func (c *Change) Schema() ([]columns.Field, error) {
	var sources []columns.Source
	shapes := map[int]bool{}
	for _, a := range c.Carried {
		if a.Tabular && !shapes[a.Shape] {
			shapes[a.Shape] = true
			sources = append(sources, columns.Source{Asset: a.Name, Fields: c.Shapes[a.Shape]})
		}
	}
	for _, in := range c.Fresh {
		if in.Fields() != nil {
			sources = append(sources, columns.Source{Asset: in.Name, Fields: in.Fields()})
		}
	}
	model := c.Model
	if model == nil {
		model = c.Base.Fields
	}
	if len(sources) == 0 {
		return columns.Clone(model), nil
	}
	if err := columns.CheckKeys(sources); err != nil {
		return nil, err
	}
	fields, err := columns.Union(sources)
	if err != nil {
		return nil, err
	}
	if len(shapes) > 0 || c.Writes != nil {
		columns.KeepOrder(fields, model)
	}
	columns.KeepPrimary(fields, model, sources)
	return fields, nil
}

// Names returns the names of the version's assets, sorted. It returns backend.ErrInvalid if
// they cannot be in one folder.
func (c *Change) Names() ([]string, error) {
	var names []string
	for _, a := range c.Carried {
		names = append(names, a.Name)
	}
	for _, in := range c.Fresh {
		names = append(names, in.Name)
	}
	slices.Sort(names)
	return names, backend.ValidateAssetSet(names)
}
