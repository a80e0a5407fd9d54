package webmap

import (
	"bytes"
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"portolan/internal/base/parallel"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// mostFiles is the most that one sample opens.
const mostFiles = 32

// Source is a file to take rows from.
type Source struct {
	dataset.File
	Large *Large // Large is nil for a file that is small enough to be read through.
}

// Large is a file that has an excerpt in its sketch, unless an earlier release stored it.
type Large struct {
	Sketch func() ([]byte, error)
	IsNear func() bool // IsNear reports whether it can be read through without a download.
}

// Row is a sampled feature, whose long values are cut short.
type Row struct {
	Shape  []byte
	Values []featurediff.Property

	file    int
	number  int64
	thinned bool
	lot     float64
}

// Geometry implements [featurediff.Feature].
func (r Row) Geometry() []byte { return r.Shape }

// Properties implements [featurediff.Feature].
func (r Row) Properties() []featurediff.Property { return r.Values }

// shownFields returns the columns whose values are shown, and then the main geometry if there is one.
func shownFields(all []columns.Field) []columns.Field {
	isShape := func(f columns.Field) bool { return f.Geometry != nil }
	fields := slices.DeleteFunc(featurediff.Visible(all), isShape)
	fields = fields[:min(len(fields), mostValues)]
	primary := columns.Primary(all)
	if primary != nil {
		fields = append(fields, *primary)
	}
	return fields
}

// SampleRows returns about so many live rows, in an order in which any start is a fair sample. It reads
// a few files at most, and of a large one only the excerpt.
func SampleRows(ctx context.Context, all []columns.Field, files []Source, most int64) ([]Row, error) {
	shares := sharesOf(files, most)
	if len(shares) > mostFiles {
		var chosen []Source
		for _, i := range parquetfile.Spread(int64(len(shares)), mostFiles) {
			chosen = append(chosen, shares[i].Source)
		}
		shares = sharesOf(chosen, most)
	}
	fields := shownFields(all)
	err := parallel.Each(ctx, 4, shares, func(ctx context.Context, s *share) error { return s.read(ctx, fields) })
	var rows []Row
	for _, s := range shares {
		rows = append(rows, s.rows...)
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(a.lot, b.lot) })
	return rows, err
}

// share is a file's part of a sample.
type share struct {
	Source
	place  int
	wanted int64
	rows   []Row
}

func sharesOf(files []Source, most int64) (shares []*share) {
	var total, before int64
	for _, f := range files {
		total += f.Live()
	}
	most = min(most, total)
	for _, f := range files {
		wanted := (before+f.Live())*most/max(1, total) - before*most/max(1, total)
		before += f.Live()
		if wanted > 0 {
			shares = append(shares, &share{Source: f, place: len(shares), wanted: wanted})
		}
	}
	return shares
}

func (s *share) read(ctx context.Context, fields []columns.Field) error {
	if s.Large != nil {
		sketch, err := s.Large.Sketch()
		if err != nil {
			return err
		}
		err = canon.ReadExcerpt(ctx, s.File, sketch, fields, s.wanted, s.visitor(fields))
		if err != nil || len(s.rows) > 0 {
			s.drawLots()
			return err
		}
	}
	live, err := s.LiveRows(ctx)
	if err != nil {
		return err
	}
	among := int64(live.GetCardinality())
	if s.Large != nil && !s.Large.IsNear() {
		among = min(among, s.wanted)
	}
	picks := parquetfile.Spread(among, s.wanted)
	for i, rank := range picks {
		row, _ := live.Select(uint32(rank)) // The rank is below the count.
		picks[i] = int64(row)
	}
	next := func(row int64) (int64, bool) {
		at, _ := slices.BinarySearch(picks, row)
		return picks[min(at, len(picks)-1)], at < len(picks)
	}
	err = canon.ReadSome(ctx, s.File, fields, next, s.visitor(fields))
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(s.rows), func(i, j int) { s.rows[i], s.rows[j] = s.rows[j], s.rows[i] })
	s.drawLots()
	return err
}

// drawLots ranks rows that are in random order, so that they mix fairly with other files'.
func (s *share) drawLots() {
	for i := range s.rows {
		s.rows[i].lot = float64(i) / float64(s.Live())
	}
}

func (s *share) visitor(fields []columns.Field) canon.Visit {
	s.rows = make([]Row, 0, s.wanted)
	return func(number int64, values []canon.Value) error {
		row := Row{file: s.place, number: number, Values: make([]featurediff.Property, 0, len(values))}
		for i, v := range values {
			if fields[i].Geometry == nil {
				text := words.Clip(canon.Text(v, &fields[i]), previewValueBytes)
				row.Values = append(row.Values, featurediff.Property{Name: fields[i].Name, Text: text, Null: v == nil})
				continue
			}
			// A shape may later get several times an equal share of the vertices.
			row.Shape, row.thinned = wkb.Thin(v, max(leastVertices, previewVertices/int(s.wanted)*16))
			row.Shape = bytes.Clone(row.Shape)
			row.thinned = row.thinned || (s.Large != nil && wkb.MayBeThinned(v))
		}
		s.rows = append(s.rows, row)
		return nil
	}
}
