package webmap

import (
	"cmp"
	"slices"
	"strings"

	"portolan/internal/base/words"
	"portolan/internal/review/featurediff"
)

// How much of one feature the page shows.
const (
	mostValues = 60
	valueBytes = 300
	nameBytes  = 100
)

// feature is a change as the page's script reads it.
type feature struct {
	Number  int64  `json:"n"` // Number tells a sampled change among those that a search finds.
	Kind    int    `json:"kind"`
	Key     string `json:"key,omitempty"`
	Name    string `json:"name,omitempty"`
	Before  shape  `json:"before,omitempty"` // A changed feature has Before only if it moved.
	After   shape  `json:"after,omitempty"`
	Spot    shape  `json:"spot,omitempty"` // In the index, this one point stands for both.
	Moved   bool   `json:"moved,omitempty"`
	Thinned bool   `json:"thinned,omitempty"`
	More    int    `json:"more,omitempty"`

	// Values has for each column its name, its older and its newer value, and 1 if it changed.
	// Those that changed come first. A value is text, null, or 0 if that side has no such column.
	Values [][]any `json:"values,omitzero"`
}

// column is one column of a change. A side is nil if it has no such column.
type column struct {
	name          string
	before, after *featurediff.Property
	changed       bool
}

// draw gives a feature its shapes.
func (c *Changes) draw(f feature, change featurediff.Change) feature {
	f.After, f.Thinned = c.after.trace(geometryOf(change.After), c.Room.Vertices)
	if change.Moved || change.After == nil {
		var thinned bool
		f.Before, thinned = c.before.trace(geometryOf(change.Before), c.Room.Vertices)
		f.Thinned = f.Thinned || thinned
	}
	return f
}

// describe returns the change that was last added.
func (c *Changes) describe(change featurediff.Change, kind int, withValues bool) feature {
	f := feature{Number: c.Seen, Kind: kind, Moved: change.Moved}
	columns := columnsOf(change)
	f.Key, f.Name = c.label(columns)
	if !withValues {
		return f
	}
	f.More, f.Values = max(0, len(columns)-mostValues), [][]any{}
	slices.SortStableFunc(columns, func(a, b column) int { return b.mark() - a.mark() })
	for _, column := range columns[:len(columns)-f.More] {
		skip := column.sharedStart()
		before, after := valueOf(column.before, skip), valueOf(column.after, skip)
		f.Values = append(f.Values, []any{words.Clip(column.name, nameBytes), before, after, column.mark()})
	}
	return f
}

// columnsOf pairs the two sides' values, in the newer side's order.
func columnsOf(c featurediff.Change) (columns []column) {
	places := map[string]int{}
	for side, f := range []featurediff.Feature{c.After, c.Before} {
		if f == nil {
			continue
		}
		for _, property := range f.Properties() {
			at, known := places[property.Name]
			if !known {
				at, places[property.Name] = len(columns), len(columns)
				columns = append(columns, column{name: property.Name})
			}
			if side == 0 {
				columns[at].after = &property
			} else {
				columns[at].before = &property
			}
		}
	}
	for _, name := range c.Columns {
		if at, known := places[name]; known {
			columns[at].changed = true
		}
	}
	return columns
}

// label returns a feature's key, or else its first value, and its name if it has one.
func (c *Changes) label(columns []column) (key, name string) {
	var parts []string
	for i, column := range columns {
		value := cmp.Or(column.after, column.before)
		isKey := slices.Contains(c.Key, column.name) || (len(c.Key) == 0 && i == 0)
		isName := strings.EqualFold(column.name, "name") || strings.EqualFold(column.name, "title")
		switch {
		case isKey && value.Null:
			parts = append(parts, column.name+" null")
		case isKey:
			parts = append(parts, column.name+" "+words.Clip(value.Text, nameBytes))
		case name == "" && !value.Null && isName:
			name = words.Clip(value.Text, nameBytes)
		}
	}
	return words.Clip(strings.Join(parts, ", "), valueBytes), name
}

func (c column) mark() int {
	if c.changed {
		return 1
	}
	return 0
}

// sharedStart returns how much of two long values to skip, so that what is left of
// them shows where they differ.
func (c column) sharedStart() (n int) {
	if !c.changed || c.before == nil || c.after == nil {
		return 0
	}
	a, b := c.before.Text, c.after.Text
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	if max(len(a), len(b)) <= valueBytes || n < valueBytes/2 {
		return 0
	}
	return n - valueBytes/6
}

func valueOf(p *featurediff.Property, skip int) any {
	switch {
	case p == nil:
		return 0
	case p.Null:
		return nil
	case skip > 0:
		return "…" + strings.TrimLeft(words.Clip(p.Text[skip:], valueBytes), "\ufffd")
	}
	return words.Clip(p.Text, valueBytes)
}
