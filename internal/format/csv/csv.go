// Package csv reads delimited text whose geometry is in two coordinate columns, or in one
// column of WKT, hexadecimal WKB or GeoJSON.
package csv

import (
	"context"
	"io"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

type table struct {
	*survey
	open        func(context.Context) (cursor, error) // starts from the first record
	description rows.Description
	fields      []field
}

// field is where a column of the table comes from. The geometry has no type.
type field struct {
	cell int
	typ  *infer.Type
}

// Open reads the whole file once, to check it and to type its columns.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	encoding, err := text.Current(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	opts.Encoding = encoding
	l, err := sniff(ctx, path, opts)
	switch {
	case err != nil:
		return nil, err
	case l.broken != nil && len(l.sample) == 0 && !l.place.found():
		return nil, l.broken
	case l.header == nil && (len(opts.Previous) > 0 || opts.Geometry != "" || opts.X != ""):
		return nil, rows.Invalidf("the file is empty; copy or export it again")
	case l.header == nil:
		return nil, rows.NotDataf("it is empty")
	case opts.Types != "":
		opts, err = l.useTypes(opts)
	}
	if err != nil {
		return nil, err
	}
	if l.unclear != nil {
		return nil, l.unclear
	}
	return newTable(ctx, l, opts, func(ctx context.Context) (cursor, error) {
		source, err := text.Open(ctx, path, opts.Encoding)
		if err != nil {
			return nil, err
		}
		all := newRecords(source, l.delimiter)
		all.padded = l.padded()
		return textCursor{all, source}, nil
	})
}

// cursor gives the records that are not blank, and then nil. Each is valid until the next.
type cursor interface {
	next() (*record, error)
	io.Closer
}

type textCursor struct {
	*records
	io.Closer
}

func newTable(ctx context.Context, l *layout, opts rows.Options, open func(context.Context) (cursor, error),
) (rows.Table, error) {
	t := &table{open: open, survey: newSurvey(l, opts)}
	previous := infer.NewPrevious(opts.Previous).Declaring(opts.Declared)
	names := new(rows.Names).TakeAll(l.header.texts())
	previous.Respell(names)
	for _, name := range names {
		t.columns = append(t.columns, previous.Column(name))
	}
	if l.place.isShape() {
		t.columns[l.place.axes[0]] = nil
	}
	if err := t.pass(ctx, t.run); err != nil {
		return nil, err
	}
	t.description.Enclosures = t.enclosures
	if err := t.describe(ctx, names, previous); err != nil {
		return nil, err
	}
	return t, nil
}

// pass gives read the file from its start.
func (t *table) pass(ctx context.Context, read func(cursor) error) error {
	all, err := t.open(ctx)
	if err != nil {
		return err
	}
	defer all.Close()
	return read(all)
}

func (t *table) describe(ctx context.Context, names []string, previous infer.Previous) error {
	habits, err := t.habits()
	if err == nil {
		err = t.findTwins(ctx)
	}
	if err != nil {
		return err
	}
	var fields []arrow.Field
	for i, c := range t.columns {
		written := string(t.header.cell(i))
		if written == "" && c != nil && c.Empty() && !previous.Has(names[i]) {
			continue
		}
		if !strings.EqualFold(written, strings.TrimSpace(names[i])) {
			t.opts.Notef("column %d has no name of its own, and was named %q", i+1, names[i])
		}
		if c == nil {
			t.description.Geometry = names[i]
			fields = append(fields, rows.Field(names[i], "binary"))
			t.fields = append(t.fields, field{})
			continue
		}
		typ := c.Decide(names[i], habits, t.opts)
		fields = append(fields, typ.Field(names[i], &t.description))
		t.fields = append(t.fields, field{i, typ})
	}
	t.description.Schema = arrow.NewSchema(fields, nil)
	if t.place.isPair() {
		t.description.SetColumns(fields)
		t.fields = append(t.fields, field{})
	}
	if t.place.found() {
		t.description.CRS, err = t.positions.crs(t.opts)
	}
	return err
}

// habits learns how the file writes numbers, and makes coordinates and their columns agree.
func (t *table) habits() (infer.Habits, error) {
	habits := infer.Habits{Delimiter: t.delimiter}
	habits.Recall(t.opts.Previous)
	for _, c := range t.columns {
		if c != nil {
			habits.Learn(c)
		}
	}
	if !t.place.isPair() {
		return habits, nil
	}
	err := t.positions.settle(&habits, t.opts)
	for n, i := range t.place.axes {
		t.columns[i].Pin(t.positions.axis[n].notation)
	}
	return habits, err
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return nil }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	return rows.Gather(ctx, t.description.Schema, emit, func(batch *rows.Batcher) error {
		return t.eachRow(ctx, func(r *record) error {
			if err := t.appendRow(batch.Fields(), r); err != nil {
				return err
			}
			return batch.EndRow(r.size)
		})
	})
}

// eachRow visits the records that the survey found to be rows.
func (t *table) eachRow(ctx context.Context, visit func(*record) error) error {
	return t.pass(ctx, func(all cursor) error {
		for line := 0; line < t.upTo; {
			r, err := all.next()
			if err != nil {
				return err
			}
			if r == nil {
				return changed(&record{line: line + 1})
			}
			line = r.line
			if line <= t.after || t.isComment(r) {
				continue
			}
			if err := visit(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// findTwins reads the rows once more if a column may spell one number in two ways.
func (t *table) findTwins(ctx context.Context) error {
	var suspects []int
	for i, c := range t.columns {
		if c != nil && c.MayHaveTwins() {
			suspects = append(suspects, i)
		}
	}
	if suspects == nil {
		return nil
	}
	var twins infer.Twins
	return t.eachRow(ctx, func(r *record) error {
		for _, i := range suspects {
			twins.Observe(t.columns[i], r.cell(i), r.line)
		}
		return nil
	})
}

func (t *table) appendRow(builders []array.Builder, r *record) error {
	shape, err := t.positions.shape(r)
	if err != nil {
		return err
	}
	for i, f := range t.fields {
		switch {
		case f.typ == nil:
			rows.AppendBinary(builders[i], shape)
		case f.cell >= len(r.cells):
			builders[i].AppendNull()
		case !f.typ.Append(builders[i], infer.Cell, r.cells[f.cell]):
			return changed(r)
		}
	}
	return nil
}

func changed(r *record) error {
	return rows.Invalidf("line %d changed while the file was being read; try again when it is complete", r.line)
}
