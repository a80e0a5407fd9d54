// Package diffpage writes a diff as one web page that works offline. However many changes it is
// given, it keeps a count of each in a grid, a line for each to search, and a fair sample in full.
package diffpage

import (
	"embed"
	"fmt"
	"html/template"
	"io"

	"portolan/internal/review/featurediff"
	"portolan/internal/site/landing"
	"portolan/internal/site/notes"
	"portolan/internal/site/webmap"
)

// mostListed is the most rows in one of the page's tables or lists.
const mostListed = 500

//go:embed *.html *.css *.js
var files embed.FS

var frame = landing.NewFrame(files, "page", webmap.Map, webmap.ChangeViewer)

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

// Comparison is a diff that is ready to be shown.
type Comparison struct {
	Summary
	ID      string // ID starts the names of its elements. It is empty on a page of its own.
	Head    landing.Head
	Omitted int // Omitted counts the rows that the tables leave out.

	// These are zero if features were not compared.
	Compared              bool
	Key                   []string
	Seen, Shown, Unplaced int64
	InDegrees             bool
	Data                  template.JS
	Canvas                *webmap.Canvas
}

// NewComparison keeps what a page shows of a diff. changes is nil if features were not compared.
func NewComparison(s Summary, changes *webmap.Changes) (*Comparison, error) {
	c := &Comparison{Summary: s}
	c.Reasons, c.Warnings = listed(s.Reasons, &c.Omitted), listed(s.Warnings, &c.Omitted)
	c.Schema, c.Assets = listed(s.Schema, &c.Omitted), listed(s.Assets, &c.Omitted)
	c.Columns = listed(s.Columns, &c.Omitted)
	if changes == nil {
		return c, nil
	}
	c.Compared, c.Key, c.InDegrees = true, changes.Key, changes.After != nil
	c.Seen, c.Shown, c.Unplaced = changes.Seen, changes.Shown(), changes.Unplaced
	if c.Unplaced < c.Seen {
		c.Canvas = new(webmap.Canvas)
	}
	data, err := changes.JSON(changes.Seen, "")
	c.Data = template.JS(data)
	return c, err
}

// Write writes the page of one collection.
func Write(w io.Writer, s Summary, changes *webmap.Changes) error {
	c, err := NewComparison(s, changes)
	if err != nil {
		return err
	}
	c.Head.Title = fmt.Sprintf("%s: %s to %s", s.Collection, s.From, s.To)
	return frame.Write(w, "diff", c)
}

func listed[T any](all []T, omitted *int) []T {
	shown := min(len(all), mostListed)
	*omitted += len(all) - shown
	return all[:shown]
}
