// Package workbook reads one sheet of an Excel workbook. Its cells then go through the rules of CSV.
//
// It reads the XML itself, because the streaming reader of excelize gives neither the types of cells nor
// merged ranges, and takes damage for the end of a sheet.
package workbook

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"portolan/internal/format/csv"
	"portolan/internal/format/rows"
)

// sampleRows is enough rows to find a sheet's header and its geometry.
const sampleRows = 1000

type table struct {
	rows.Table
	grid        *grid
	description rows.Description
}

// Layers returns the names of the visible sheets that have cells.
func Layers(ctx context.Context, path string, opts rows.Options) ([]string, error) {
	b, err := openBook(ctx, path)
	if err != nil {
		return nil, err
	}
	defer b.file.Close()
	err = b.sample(ctx, opts)
	return names(b.sheets, func(s *sheet) bool { return !s.hidden }), err
}

// Open opens the sheet that opts names, or else the only visible one that has geometry.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	b, err := openBook(ctx, path)
	if err != nil {
		return nil, err
	}
	defer b.file.Close()
	if err := b.sample(ctx, opts); err != nil {
		return nil, err
	}
	chosen, err := b.choose(opts)
	if err != nil {
		return nil, err
	}
	if errors.Is(chosen.unplaced, rows.ErrNotData) {
		opts.Notef("sheet %q is a table without geometry: %v", chosen.name, chosen.unplaced)
		opts.Geometry = rows.NoGeometry
	}
	t := new(table)
	t.grid, err = b.readSheet(ctx, chosen, lastRow, opts.Scratch)
	if err != nil {
		return nil, err
	}
	if err := t.open(ctx, b, chosen, opts); err != nil {
		return nil, errors.Join(err, t.Close())
	}
	return t, nil
}

func (t *table) open(ctx context.Context, b *book, chosen *sheet, opts rows.Options) (err error) {
	t.Table, err = csv.OpenGrid(ctx, t.grid, opts)
	if err != nil {
		return chosen.explain(err)
	}
	if t.grid.failures > 0 {
		opts.Notef("cells with an error such as #N/A are null: %d, starting with %s", t.grid.failures, t.grid.firstFailure)
	}
	d := &t.description
	*d = t.Table.Describe()
	d.Layer = chosen.name
	d.OtherLayers = names(b.sheets, func(s *sheet) bool { return s != chosen })
	if len(d.OtherLayers) > 0 { // Only the sheet is published, and not the file.
		return nil
	}
	d.Enclosures.Add("sheet", t.grid.rest.Sum(nil))
	return b.enclose(ctx, chosen, &d.Enclosures)
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return t.grid.close() }

// sample looks for geometry in the first rows of each sheet, and forgets the sheets that are empty.
func (b *book) sample(ctx context.Context, opts rows.Options) error {
	for _, s := range b.sheets {
		g, err := b.readSheet(ctx, s, sampleRows, opts.Scratch)
		if err != nil {
			return err
		}
		s.empty, s.unplaced = g.rows == 0, csv.Locate(ctx, g, opts)
		if err := g.close(); err != nil {
			return err
		}
	}
	b.sheets = slices.DeleteFunc(b.sheets, func(s *sheet) bool { return s.empty })
	return ctx.Err()
}

func (b *book) choose(opts rows.Options) (*sheet, error) {
	if len(b.sheets) == 0 {
		return nil, rows.NotDataf("it has no cells")
	}
	if opts.Layer != "" {
		i := slices.IndexFunc(b.sheets, func(s *sheet) bool { return strings.EqualFold(s.name, opts.Layer) })
		if i < 0 {
			all := names(b.sheets, func(*sheet) bool { return true })
			return nil, rows.Invalidf("it has no sheet %q with cells; give --layer one of %s", opts.Layer, rows.List(all))
		}
		return b.sheets[i], nil
	}
	// A sheet whose geometry is ambiguous counts too, but not one that lacks the columns that were named.
	isPlaced := func(s *sheet) bool {
		return s.unplaced == nil || opts.X+opts.Geometry == "" && !errors.Is(s.unplaced, rows.ErrNotData)
	}
	isCandidate := func(s *sheet) bool { return !s.hidden && isPlaced(s) }
	candidates, hidden := names(b.sheets, isCandidate), names(b.sheets, isPlaced)
	switch {
	case len(candidates) == 1:
		return b.sheets[slices.IndexFunc(b.sheets, isCandidate)], nil
	case len(candidates) > 1:
		return nil, rows.Invalidf("it has %d sheets of features: %s; "+
			"choose one with --layer, or publish each with --all-layers or the whole file with --raw",
			len(candidates), rows.List(candidates))
	case len(hidden) > 0:
		return nil, rows.Invalidf("only hidden sheets have features: %s; "+
			"choose one with --layer, or publish the whole file as it is with --raw", rows.List(hidden))
	}
	return nil, b.sheets[0].explain(b.sheets[0].unplaced)
}

func names(sheets []*sheet, keep func(*sheet) bool) (kept []string) {
	for _, s := range sheets {
		if keep(s) {
			kept = append(kept, s.name)
		}
	}
	return kept
}

func (s *sheet) explain(err error) error {
	if errors.Is(err, rows.ErrNotData) {
		return err
	}
	return fmt.Errorf("sheet %q: %w", s.name, err)
}
