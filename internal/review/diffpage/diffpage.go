// Package diffpage writes a diff as one web page that works offline. However many
// changes it is given, it keeps a count of each in a grid and a fair sample in full.
package diffpage

import (
	"embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"slices"

	"portolan/internal/review/featurediff"
	"portolan/internal/site/landing"
	"portolan/internal/site/notes"
)

// mostListed is the most rows in one of the page's tables or lists.
const mostListed = 500

//go:embed *.html *.css *.js
var files embed.FS

var frame = landing.NewFrame(files, "")

// kinds gives each kind its place in arrays, here and in the page's script.
var kinds = [...]featurediff.Kind{featurediff.Added, featurediff.Removed, featurediff.Changed}

// Options says how features are named and placed.
type Options struct {
	Key []string // Key names the key's columns. It is empty if rows were matched by content.

	// Before and After turn a side's coordinates into degrees. Unless both are set, the
	// map is a plane in native coordinates. A result that is not finite is left out.
	Before, After func(x, y float64) (lon, lat float64)
}

// Summary is what is known of a diff once it is complete.
type Summary struct {
	Collection string
	From, To   string // Each is a version's number or a file's name.
	Breaking   bool
	Reasons    []string

	Features        notes.Features
	Schema, Assets  []notes.Item
	Columns         []featurediff.ColumnCount
	GeometryChanged int64
	Warnings        []string
}

// Page gathers changes. It is for one goroutine at a time.
type Page struct {
	key           []string
	before, after *tracer
	samples       [len(kinds)]sample
	backdrop      sample
	grid          grid
	unplaced      int64 // This counts the changes with no geometry that can be drawn.
}

// New returns a page with no changes.
func New(opts Options) *Page {
	if opts.Before == nil || opts.After == nil {
		opts.Before, opts.After = nil, nil
	}
	p := &Page{key: opts.Key, before: newTracer(opts.Before), after: newTracer(opts.After), grid: newGrid()}
	for i := range p.samples {
		p.samples[i] = newSample(uint64(i), featuresPerKind, bytesPerKind)
	}
	p.backdrop = newSample(uint64(len(kinds)), backdropShapes, backdropBytes)
	return p
}

// Add takes one change. It asks for the properties of very few.
func (p *Page) Add(c featurediff.Change) error {
	kind := slices.Index(kinds[:], c.Kind)
	if kind < 0 || (c.Before == nil && c.After == nil) {
		return fmt.Errorf("%q is not a change to a feature", c.Kind)
	}
	at, placed := p.after.anchor(geometryOf(c.After))
	if !placed {
		at, placed = p.before.anchor(geometryOf(c.Before))
	}
	if placed {
		p.grid.add(at, kind)
	} else {
		p.unplaced++
	}
	return p.samples[kind].offer(func() any { return p.describe(c, kind) })
}

// Context takes a geometry of the newer side, as WKB, to draw faintly behind the changes.
func (p *Page) Context(geometry []byte) {
	if _, placed := p.after.anchor(geometry); placed {
		_ = p.backdrop.offer(func() any { // Finite numbers always encode.
			shape, _ := p.after.trace(geometry, backdropVertices)
			return shape
		})
	}
}

func geometryOf(f featurediff.Feature) []byte {
	if f == nil {
		return nil
	}
	return f.Geometry()
}

// payload is what the page's script reads.
type payload struct {
	Degrees bool `json:"degrees"`
	// Each kind's features are in random order, so that any start of them is a fair sample.
	Features []json.RawMessage `json:"features"`
	Backdrop []json.RawMessage `json:"backdrop"`
	Grid     *gridJSON         `json:"grid"` // Grid is nil if the features are all there.
}

type view struct {
	Summary
	Head                   landing.Head
	Key                    []string
	Data                   template.JS
	Seen, Shown, Unplaced  int64
	HasMap, Sampled, Plane bool
	Omitted                int // Omitted counts the rows that the tables leave out.
}

// Write writes the page.
func (p *Page) Write(w io.Writer, s Summary) error {
	v := view{Summary: s, Key: p.key, Unplaced: p.unplaced, HasMap: len(p.grid.cells) > 0, Plane: p.after.project == nil}
	v.Head.Title = fmt.Sprintf("%s: %s to %s", s.Collection, s.From, s.To)
	data := payload{Degrees: !v.Plane, Features: []json.RawMessage{}, Backdrop: []json.RawMessage{}}
	for i := range p.samples {
		data.Features = append(data.Features, p.samples[i].items()...)
		v.Seen += p.samples[i].offered
	}
	v.Shown = int64(len(data.Features))
	if v.Shown < v.Seen {
		v.Sampled, data.Grid = true, p.grid.encode()
	}
	if v.HasMap {
		data.Backdrop = p.backdrop.items()
	}
	encoded, err := json.Marshal(data) // It escapes '<', so no value can end the script.
	if err != nil {
		return err
	}
	v.Data = template.JS(encoded)
	v.Reasons, v.Warnings = listed(s.Reasons, &v.Omitted), listed(s.Warnings, &v.Omitted)
	v.Schema, v.Assets = listed(s.Schema, &v.Omitted), listed(s.Assets, &v.Omitted)
	v.Columns = listed(s.Columns, &v.Omitted)
	return frame.Write(w, "diff", v)
}

func listed[T any](all []T, omitted *int) []T {
	shown := min(len(all), mostListed)
	*omitted += len(all) - shown
	return all[:shown]
}
