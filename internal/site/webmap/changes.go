package webmap

import (
	"encoding/json"
	"fmt"
	"slices"

	"portolan/internal/review/featurediff"
)

// kinds gives each kind its place in arrays, here and in the script.
var kinds = [...]featurediff.Kind{featurediff.Added, featurediff.Removed, featurediff.Changed}

// Room is how much of each kind of change is shown in full.
type Room struct{ Features, Bytes, Vertices int }

// The rooms of the two pages that show changes. Every version has a page, so each must be small.
var (
	ReviewRoom  = Room{Features: 2000, Bytes: 2 << 20, Vertices: 500}
	VersionRoom = Room{Features: 100, Bytes: 40 << 10, Vertices: 100}
)

// HeldVertices is the most that a comparison need pass on of one geometry. It is more than any room
// has, so that a page knows which shapes are simplified.
const HeldVertices = 5000

// These bound the unchanged features that are drawn behind the changes.
const (
	BackdropShapes   = 20_000
	backdropBytes    = 2 << 20
	backdropVertices = 60
)

// Options says how features are named and placed.
type Options struct {
	Key []string // Key names the key's columns. It is empty if rows were matched by content.
	// Unless both of these are set, the map is a plane in native coordinates.
	Before, After Placing
	Room          Room
	// Complete says that every change will be added. Those that do not fit are then counted in a
	// grid, and can be searched for.
	Complete bool
}

// Changes gathers changes, and keeps a fair sample in full. It is for one goroutine at a time.
type Changes struct {
	Options
	before, after *tracer
	samples       [len(kinds)]sample
	backdrop      sample
	grid          grid
	index         index

	Seen     int64
	Unplaced int64 // Unplaced counts the changes with no geometry that can be drawn.
}

// NewChanges returns none yet.
func NewChanges(opts Options) *Changes {
	if opts.Before == nil || opts.After == nil {
		opts.Before, opts.After = nil, nil
	}
	c := &Changes{Options: opts, before: newTracer(opts.Before), after: newTracer(opts.After), grid: newGrid()}
	for i := range c.samples {
		c.samples[i] = newSample(uint64(i), opts.Room.Features, opts.Room.Bytes)
	}
	c.backdrop = newSample(uint64(len(kinds)), BackdropShapes, backdropBytes)
	return c
}

// Add takes one change.
func (c *Changes) Add(change featurediff.Change) error {
	kind := slices.Index(kinds[:], change.Kind)
	if kind < 0 || (change.Before == nil && change.After == nil) {
		return fmt.Errorf("%q is not a change to a feature", change.Kind)
	}
	c.Seen++
	var spot shape
	at, placed := c.after.anchor(geometryOf(change.After))
	if !placed {
		at, placed = c.before.anchor(geometryOf(change.Before))
	}
	if placed {
		c.grid.add(at, kind)
		spot = shape{pathOf(dot, []point{at})}
	} else {
		c.Unplaced++
	}
	if c.Complete && !c.index.isFull() {
		entry := c.describe(change, kind, c.index.takesValues())
		entry.Spot = spot
		if err := c.index.add(entry); err != nil {
			return err
		}
	}
	return c.samples[kind].offer(func() any { return c.draw(c.describe(change, kind, true), change) })
}

// Context takes a geometry of the newer side, as WKB, to draw faintly behind the changes.
func (c *Changes) Context(geometry []byte) {
	_, placed := c.after.anchor(geometry)
	if placed {
		_ = c.backdrop.offer(func() any { // Finite numbers always encode.
			shape, _ := c.after.trace(geometry, backdropVertices)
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

// Shown counts the changes that are kept in full.
func (c *Changes) Shown() (count int64) {
	for i := range c.samples {
		count += int64(len(c.samples[i].kept))
	}
	return count
}

// changesJSON is what the script reads.
type changesJSON struct {
	Degrees bool   `json:"degrees"`
	Total   int64  `json:"total"`
	Note    string `json:"note,omitempty"`
	// Each kind's features are in random order, so that any start of them is a fair sample.
	Features []json.RawMessage `json:"features"`
	Backdrop []json.RawMessage `json:"backdrop,omitempty"`
	// These are nil if the features are all there.
	Grid  *gridJSON  `json:"grid,omitempty"`
	Index *indexJSON `json:"index,omitempty"`
}

// JSON returns the data, with the count of all the changes and a note for the reader. It has no '<', so
// no value can end a script.
func (c *Changes) JSON(total int64, note string) ([]byte, error) {
	data := changesJSON{Degrees: c.After != nil, Total: total, Note: note, Features: []json.RawMessage{}}
	for i := range c.samples {
		data.Features = append(data.Features, c.samples[i].items()...)
	}
	if c.Complete && c.Shown() < c.Seen {
		data.Grid, data.Index = c.grid.encode(), c.index.encode()
	}
	if c.Unplaced < c.Seen {
		data.Backdrop = c.backdrop.items()
	}
	return json.Marshal(data)
}
