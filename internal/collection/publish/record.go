package publish

import (
	"encoding/json"
	"slices"

	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/geo"
)

// record returns the version's record. Its fresh assets must have been read, and have their
// stored files in it once they are sealed.
func (p *Plan) record() *state.Record {
	r := &state.Record{
		Fields: p.fields, Breaks: p.breaks, Optimize: p.Selection.Optimize,
		Changes: []string{}, Removed: p.removed, Incremental: p.Selection.Incremental,
		Assets: make(state.Assets, 0, len(p.Carried)+len(p.Fresh)),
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
