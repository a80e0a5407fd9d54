package redact

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/internal/base/digest"
	"portolan/internal/base/mediatype"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/geo"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// rewrite gives a version the next pieces. It also loses its steps, which tell of rows that came and went.
func (e *erasing) rewrite(ctx context.Context, v version) error {
	before, err := v.Record.Encode()
	if err != nil {
		return err
	}
	files := v.Record.Assets.TableKeys()
	var extent *geo.Extent
	for i, a := range v.Record.Assets {
		if a.Set != nil {
			v.Record.Assets[i], err = e.rewriteAsset(ctx, v, a)
			if err != nil {
				return err
			}
		}
		extent = geo.Union(extent, v.Record.Assets[i].Extent)
	}
	if !maps.Equal(files, v.Record.Assets.TableKeys()) {
		v.Record.Rewritten, v.Record.Extent = true, extent
		// The list goes first, because the record is what says that there is still work to do.
		if err := e.relist(ctx, v); err != nil {
			return err
		}
	}
	after, err := v.Record.Encode()
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	key := state.RecordKey(v.Head.Snapshots[v.entry.Snapshot])
	return e.turn.Replace(ctx, v.Head.Table.Files, key, after, mediatype.JSON)
}

func (e *erasing) rewriteAsset(ctx context.Context, v version, a state.Asset) (none state.Asset, err error) {
	old := v.Set(a)
	dead, err := old.DeadRows(ctx)
	if err != nil {
		return none, err
	}
	set := &rowset.Set{Pieces: []rowset.Piece{}, Dead: a.Set.Dead, Meanings: a.Set.Meanings}
	var nextDead rowset.Picks
	lost := rowset.NoPicks(len(dead))
	touched := false
	for i, was := range a.Set.Pieces {
		p := e.pieces[was.Key]
		if err := e.doom(ctx, p); err != nil {
			return none, err
		}
		touched = touched || !p.doomed.IsEmpty()
		lost[i] = roaring.AndNot(p.doomed, dead[i])
		for _, reason := range slices.Sorted(maps.Keys(p.reasons)) {
			if p.reasons[reason].Intersects(lost[i]) && !slices.Contains(strings.Split(v.Record.Redacted, "; "), reason) {
				v.Record.Redacted = strings.TrimPrefix(v.Record.Redacted+"; "+reason, "; ")
			}
		}
		next := p.next
		if p.doomed.IsEmpty() { // Versions may have the hashes of one piece under different keys.
			next = was
		}
		if next.Key != "" {
			nextDead = append(nextDead, p.moved(dead[i]))
			next.DeadRows = int64(nextDead[len(nextDead)-1].GetCardinality())
			set.Pieces = append(set.Pieces, next)
		}
	}
	if touched {
		set.Dead, err = e.storeDead(ctx, v, a.Name, nextDead)
		if err != nil {
			return none, err
		}
	}
	for _, f := range a.Set.Files() {
		if !slices.Contains(set.Files(), f) {
			e.settled[f.Key] = true
		}
	}
	a.Set, a.Size = set, set.Size()
	if lost.Count() == 0 {
		return a, nil
	}
	return measure(ctx, v, a, lost.Of(old.Data()))
}

func (e *erasing) storeDead(ctx context.Context, v version, asset string, dead rowset.Picks) (rowset.File, error) {
	if dead.Count() == 0 {
		return rowset.File{}, nil
	}
	var data bytes.Buffer
	if _, err := dead.WriteTo(&data); err != nil {
		return rowset.File{}, err
	}
	sum := digest.Bytes(data.Bytes())
	if stored, known := e.deadSets[sum]; known {
		return stored, nil
	}
	in, err := e.work.Plain(asset, "dead", func(out io.Writer) error {
		_, err := data.WriteTo(out)
		return err
	})
	if err != nil {
		return rowset.File{}, err
	}
	if err := e.store(ctx, v, in); err != nil {
		return rowset.File{}, err
	}
	e.deadSets[sum] = increment.FileOf(in)
	return e.deadSets[sum], nil
}

// measure gives an asset that has lost rows its new count, digest and extent.
func measure(ctx context.Context, v version, a state.Asset, lost []dataset.File) (none state.Asset, err error) {
	set := v.Set(a)
	for _, f := range lost {
		a.Rows -= f.Live()
	}
	hashes, err := set.Hashes(ctx)
	if err != nil {
		return none, err
	}
	a.SHA256, err = rowset.Digest(ctx, hashes...)
	if err != nil {
		return none, err
	}
	a.Reading = increment.ReadingOf(a.SHA256, set.Described)

	if columns.Primary(set.Fields) == nil || a.Extent == nil {
		return a, nil
	}
	gone, err := survey(ctx, lost, set.Described)
	if err != nil {
		return none, err
	}
	g, all := gone.Extent, a.Extent
	inside := g == nil || (g.MinX > all.MinX && g.MinY > all.MinY && g.MaxX < all.MaxX && g.MaxY < all.MaxY)
	if inside { // No edge of the extent tells where the rows were.
		return a, nil
	}
	left, err := survey(ctx, set.Data(), set.Described)
	if err != nil {
		return none, err
	}
	a.Extent, a.LonLat = left.Extent, left.LonLat()
	return a, nil
}

func survey(ctx context.Context, files []dataset.File, described rowset.Described) (*geo.Survey, error) {
	geometry := columns.Primary(described.Fields)
	s := geo.NewSurvey(geometry.Geometry.CRS)
	s.Edges = described.Edges()
	for _, f := range files {
		err := canon.Read(ctx, f, []columns.Field{*geometry}, func(_ int64, values []canon.Value) error {
			if values[0] == nil {
				return nil
			}
			return s.Add(values[0])
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}
