// Package geojson reads GeoJSON: collections, single features and geometries, arrays
// of features, and sequences of them.
package geojson

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
	"portolan/internal/geo/crs"
)

type table struct {
	description rows.Description
	spill       *spill
	count       int
	types       []*infer.Type // by field
	fields      []int         // by column of the spill; -1 for one that is left out
}

// Open parses the whole file, and keeps its features in the scratch folder until Close.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	encoding, err := text.Current(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	opts.Encoding = encoding
	kept, err := newSpill(opts.Scratch)
	if err != nil {
		return nil, err
	}
	f, err := scan(ctx, path, opts, kept, false)
	if errors.Is(err, errSequence) {
		f, err = scan(ctx, path, opts, kept, true)
	}
	if err == nil {
		err = kept.rewind()
	}
	if err != nil {
		_ = kept.close() // The first error says more.
		return nil, err
	}
	return f.table(opts), nil
}

func scan(ctx context.Context, path string, opts rows.Options, kept *spill, sequence bool) (*features, error) {
	source, err := text.Open(ctx, path, opts.Encoding)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	previous := infer.NewPrevious(opts.Previous).Declaring(opts.Declared)
	f := &features{previous: previous, spill: kept, byName: map[string]*column{}}
	f.columns = []*column{{Column: f.previous.Column(idName(opts)), name: "id"}}
	d := document{stream: stream{scanner: &f.scanner, source: source}, features: f}
	d.named = strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".geojson")
	if err := d.explain(d.read(sequence)); err != nil {
		return nil, err
	}
	return f, d.reply.check(f.count)
}

// otherID names the features' own ids where a property has taken "id".
const otherID = "feature_id"

// idName returns the column that most likely held the features' ids in the current version.
func idName(opts rows.Options) string {
	if len(opts.Previous) > 0 && opts.Previous[0].Name == otherID {
		return otherID
	}
	return "id"
}

// arrange returns the table's columns in order, with their final names.
func (f *features) arrange(names *rows.Names, opts rows.Options) []*column {
	ids, kept := f.columns[0], slices.Clone(f.columns)
	twin := f.byName["id"]
	if ids.Empty() {
		kept = kept[1:]
	} else if twin != nil && !f.idsDiffer {
		kept = slices.Delete(kept, twin.index, twin.index+1)
		kept[0] = twin
	} else if twin != nil {
		ids.name = ""
	}
	spellings := make([]string, len(kept))
	for i, c := range kept {
		spellings[i] = c.name
	}
	f.previous.Respell(spellings)
	for i, c := range kept {
		c.name = spellings[i]
		names.Reserve(c.name)
	}
	for _, c := range kept {
		if c == ids && c.name == "" {
			c.name = names.Take(otherID)
			opts.Notef(`the features' ids differ from their "id" property, and are in column %q`, c.name)
		} else if c.name == "" {
			c.name = names.Take("unnamed")
			opts.Notef("a property has no name, and is in column %q", c.name)
		}
	}
	return kept
}

func (f *features) table(opts rows.Options) *table {
	t := &table{spill: f.spill, count: f.count, fields: slices.Repeat([]int{-1}, len(f.columns))}
	var names rows.Names
	var fields []arrow.Field
	t.description = rows.Description{CRS: crs.Default, Enclosures: f.enclosures}
	var habits infer.Habits
	for _, c := range f.columns {
		habits.Learn(c.Column)
	}
	for i, c := range f.arrange(&names, opts) {
		t.fields[c.index] = i
		t.types = append(t.types, c.Decide(c.name, habits, opts))
		fields = append(fields, arrow.Field{Name: c.name, Type: t.types[i].Arrow, Nullable: true})
		t.description.Settle(c.name, t.types[i].Settled)
	}
	t.description.SetColumns(fields, &names)
	if named, declared := f.Report(opts); declared {
		t.description.CRS = named
	}
	if len(f.foreign) > 0 {
		listed := strings.Trim(fmt.Sprintf("%.40q", f.foreign), "[]")
		opts.Notef("members that GeoJSON does not define are not in the table: %s", listed)
	}
	if f.repeated != "" {
		opts.Notef("%s; where that happens, the last value was kept", f.repeated)
	}
	if f.replaced {
		opts.Notef(`some strings have half of a \u surrogate pair, which was read as U+FFFD`)
	}
	return t
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return t.spill.close() }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	batcher := rows.NewBatcher(t.description.Schema, emit)
	defer batcher.Release()
	builders := batcher.Fields()
	shapes := builders[len(t.types)].(*array.BinaryBuilder)
	for row := range t.count {
		values, shape, err := t.spill.next()
		if err != nil {
			return fmt.Errorf("read back feature %d: %w", row+1, err)
		}
		if !t.appendValues(builders, values) {
			return fmt.Errorf("read back feature %d: its scratch file has changed", row+1)
		}
		if len(shape) > 0 {
			shapes.Append(shape)
		} else {
			shapes.AppendNull()
		}
		for _, b := range builders {
			if b.Len() < shapes.Len() {
				b.AppendNull()
			}
		}
		if err := batcher.EndRow(ctx, len(values)+len(shape)); err != nil {
			return err
		}
	}
	return batcher.Flush(ctx)
}

func (t *table) appendValues(builders []array.Builder, values []byte) bool {
	for len(values) > 0 {
		column, v, rest := cutValue(values)
		if i := t.fields[column]; i >= 0 && !t.types[i].Append(builders[i], v.kind, v.text) {
			return false
		}
		values = rest
	}
	return true
}
