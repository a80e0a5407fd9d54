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

type view struct {
	Summary
	*webmap.Changes
	Head    landing.Head
	Data    template.JS
	Canvas  *webmap.Canvas
	Omitted int // Omitted counts the rows that the tables leave out.
}

// Write writes the page.
func Write(w io.Writer, s Summary, changes *webmap.Changes) error {
	data, err := changes.JSON(changes.Seen, "")
	if err != nil {
		return err
	}
	v := view{Summary: s, Changes: changes, Data: template.JS(data)}
	if changes.Unplaced < changes.Seen {
		v.Canvas = new(webmap.Canvas)
	}
	v.Head.Title = fmt.Sprintf("%s: %s to %s", s.Collection, s.From, s.To)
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
