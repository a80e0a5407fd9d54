package release

import (
	"cmp"
	"context"
	"slices"

	"portolan/internal/collection/increment"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/records"
	"portolan/internal/review/canon"
	"portolan/internal/review/rowset"
)

// This file releases an engine's writes as new states of the incremental assets. Each asset that
// changed is handed on as a whole export, of which the plan stores only the difference.

// set is an incremental asset, with the table's files that now have its rows.
type set struct {
	state.Asset
	files  []*dataFile
	stayed int64 // So many of its rows are still there.
}

// gatherSets deals with the incremental assets, and returns the files that are none of theirs. If there is
// such an asset, the engine's own files go to the one that lost the most rows, or else to the largest.
func (g *gathering) gatherSets(ctx context.Context, files []*dataFile) (others []*dataFile, err error) {
	var sets []*set
	owners := map[string]*set{}
	for _, a := range g.Base.Assets {
		if a.Set == nil {
			continue
		}
		sets = append(sets, &set{Asset: a})
		for _, piece := range a.Set.Pieces {
			owners[piece.Key] = sets[len(sets)-1]
		}
	}
	if sets == nil {
		return files, nil
	}

	var written []*dataFile
	stored := g.Base.Assets.TableKeys()
	for _, f := range files {
		key, _ := g.Head.Key(f.FilePath())
		s := owners[key]
		switch {
		case s != nil:
			s.files, s.stayed = append(s.files, f), s.stayed+f.live()
		case stored[key]:
			others = append(others, f)
		default:
			written = append(written, f)
		}
	}
	heir := slices.MaxFunc(sets, func(a, b *set) int {
		return cmp.Or(cmp.Compare(a.Rows-a.stayed, b.Rows-b.stayed), cmp.Compare(a.Rows, b.Rows))
	})
	heir.files = append(heir.files, written...)
	g.covered = true // The heir is always exported, and so has all the table's columns.

	for _, s := range sets {
		for _, f := range s.files {
			g.writes.Rows += f.live()
		}
		if s != heir && s.stayed == s.Rows && g.keepsColumns(g.Base.Shapes[s.Shape]) {
			continue
		}
		if err := g.export(ctx, s); err != nil {
			return nil, err
		}
	}
	return others, nil
}

// export adds an input with a set's rows, as a reader of the table sees them.
func (g *gathering) export(ctx context.Context, s *set) error {
	path, err := g.table.rewrite(ctx, s.files...)
	if err != nil {
		return err
	}
	rows, err := rowset.Local(ctx, path)
	if err != nil {
		return err
	}
	described := rowset.Described{Set: new(rowset.Set), Fields: columns.Clone(rows.Fields)}
	described.Meanings, err = increment.MeaningsIn(ctx, rows)
	if err != nil {
		return err
	}
	columns.InheritUnits(described.Fields, g.table.fields)
	columns.InheritSettled(described.Fields, g.Base.Shapes[s.Shape])
	g.renewCovering(&described, s.Asset)

	s.SourceSHA256 = "" // No file has those rows.
	read := func(ctx context.Context, emit func([]canon.Value) error) error {
		return canon.Read(ctx, rows, described.Fields, func(_ int64, values []canon.Value) error { return emit(values) })
	}
	in, err := g.increments.Export(ctx, s.Asset, described, read)
	if err != nil {
		return err
	}
	g.inputs = append(g.inputs, in)
	return nil
}

// renewCovering has an asset's covering worked out afresh, because an engine leaves it stale or empty.
func (g *gathering) renewCovering(described *rowset.Described, a state.Asset) {
	shape := g.Base.Shapes[a.Shape]
	was, is := columns.Primary(shape), columns.Primary(described.Fields)
	count := len(described.Fields)
	if was == nil || is == nil || a.Set.Meanings[was.Name]["covering"] == nil {
		return
	}
	name := is.Name
	described.Fields = slices.DeleteFunc(described.Fields, func(f columns.Field) bool {
		old := columns.Find(shape, f.Name)
		return old != nil && old.Covering
	})
	if len(described.Fields) == count { // The engine has dropped or renamed it.
		return
	}
	if described.Meanings[name] == nil {
		described.Meanings[name] = records.Geometry{}
	}
	described.Meanings[name]["covering"] = a.Set.Meanings[was.Name]["covering"]
}
