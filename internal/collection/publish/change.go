// Package publish makes a version. Every route to one describes what it asks as a [Change].
// A [Plan] then works out the version and judges it, and applying that commits it. No guard
// and no gate is checked anywhere else, so no route can miss one.
package publish

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/geo"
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

	Basis  Basis   // nil if the route has compared the assets itself, as a merge does
	Donor  *Donor  // nil unless assets come from another version
	Writes *Writes // nil unless it releases what an engine wrote
	Former *Former // nil unless it makes a version again under another number
}

// Basis is what a change is based on.
type Basis interface {
	// Conflict says who has changed an asset since, or returns "".
	Conflict(ctx context.Context, start workspace.Start, a state.Asset) (string, error)
	// Origin returns what an export of an incremental asset was made from, or nil if it lacks nobody's work.
	Origin(ctx context.Context, start workspace.Start, export basis.Export) (*basis.Origin, error)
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

// record returns the version's record. Its fresh assets must have been read, and have their
// stored files in it once they are sealed.
func (p *Plan) record() *state.Record {
	r := &state.Record{
		Fields: p.fields, Breaks: p.breaks, Optimize: p.Selection.Optimize,
		Changes: []string{}, Removed: p.removed, Assets: state.Assets{}, Incremental: p.Selection.Incremental,
	}
	shapeIndex := shapeIndexer(r)
	moved := map[int]int{} // carried assets share shapes, and each is looked up only once
	for _, a := range p.Carried {
		if _, known := moved[a.Shape]; a.Tabular && !known {
			moved[a.Shape] = shapeIndex(p.Shapes[a.Shape])
		}
		if a.Tabular {
			a.Shape = moved[a.Shape]
		}
		if d := p.drafts[a.Name]; d != nil {
			a = d.Finished(a)
		}
		r.Assets = append(r.Assets, a)
	}
	reexported := map[string]bool{}
	for _, in := range p.Fresh {
		a := in.Asset()
		if a.Tabular {
			a.Shape = shapeIndex(in.Fields())
		}
		reexported[a.Name] = in.SameRows
		r.Assets = append(r.Assets, a)
	}
	slices.SortFunc(r.Assets, state.ByName)
	for i, a := range r.Assets {
		r.Assets[i].Fetched = p.fetchOf(a)
		old, _ := p.Base.Assets.Find(a.Name)
		if !reexported[a.Name] && old.Identity() != a.Identity() {
			r.Changes = append(r.Changes, a.Name)
		}
		r.Extent = geo.Union(r.Extent, a.Extent)
	}
	return r
}

// shapeIndexer returns a function that finds or adds a shape in r.
func shapeIndexer(r *state.Record) func([]columns.Field) int {
	indexes := map[string]int{}
	return func(shape []columns.Field) int {
		text, _ := json.Marshal(shape) // it holds only strings and booleans
		if _, known := indexes[string(text)]; !known {
			indexes[string(text)] = len(r.Shapes)
			r.Shapes = append(r.Shapes, shape)
		}
		return indexes[string(text)]
	}
}
