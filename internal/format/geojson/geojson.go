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

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
	"portolan/internal/format/text"
	"portolan/internal/geo/crs"
)

// Open parses the whole file, and keeps its features in the scratch folder until Close.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	encoding, err := text.Current(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	opts.Encoding = encoding
	kept, err := spool.Temporary(opts.Scratch)
	if err != nil {
		return nil, err
	}
	f, err := scan(ctx, path, opts, kept, false)
	if errors.Is(err, errSequence) {
		f, err = scan(ctx, path, opts, kept, true)
	}
	if err != nil {
		_ = kept.Close() // The first error says more.
		return nil, err
	}
	return f.table(opts), nil
}

func scan(ctx context.Context, path string, opts rows.Options, kept *spool.File, sequence bool) (*features, error) {
	source, err := text.Open(ctx, path, opts.Encoding)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	previous := infer.NewPrevious(opts.Previous).Declaring(opts.Declared)
	f := &features{previous: previous, kept: kept, byName: map[string]*column{}}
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
func (f *features) arrange(opts rows.Options) []*column {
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
	var names rows.Names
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

func (f *features) table(opts rows.Options) *spool.Table {
	t := spool.NewTable(f.kept, len(f.columns))
	t.CRS, t.Enclosures = crs.Default, f.enclosures
	var habits infer.Habits
	for _, c := range f.columns {
		habits.Learn(c.Column)
	}
	for _, c := range f.arrange(opts) {
		t.Add(c.index, c.name, c.Decide(c.name, habits, opts))
	}
	t.SetColumns(t.Fields)
	if named, declared := f.Report(opts); declared {
		t.CRS = named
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
