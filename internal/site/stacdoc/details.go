package stacdoc

import (
	"net/url"
	"slices"
)

// Column is an entry of a collection's table:columns.
type Column struct{ Name, Type, Description, Unit string }

// Columns returns a collection's columns, with what the publisher has said of them.
func (o Outline) Columns() (columns []Column) {
	for _, c := range List(o.doc, "table:columns") {
		columns = append(columns, Column{Text(c, "name"), Text(c, "type"), Text(c, "description"), Text(c, "unit")})
	}
	return columns
}

// Keywords returns a collection's keywords.
func (o Outline) Keywords() []string { return texts(o.doc, "keywords") }

// Deprecated reports whether a collection should no longer be used.
func (o Outline) Deprecated() bool { return o.doc["deprecated"] == true }

// Link returns the href of the first link with a relation, or "".
func (o Outline) Link(rel string) string {
	for _, link := range List(o.doc, "links") {
		if Text(link, "rel") == rel {
			return Text(link, "href")
		}
	}
	return ""
}

func texts(o object, key string) (list []string) {
	for _, item := range List(o, key) {
		text, ok := item.(string)
		if ok {
			list = append(list, text)
		}
	}
	return list
}

type extent struct {
	Spatial  struct{ Bbox [][]float64 }
	Temporal struct{ Interval [][]string }
}

func (o Outline) extent() (e extent) {
	_ = Convert(o.doc["extent"], &e) // An extent that cannot be read is only left out.
	return e
}

// BBox returns a collection's west, south, east and north. It is nil for the whole world, which a
// document states where it knows no better.
func (o Outline) BBox() []float64 {
	boxes := o.extent().Spatial.Bbox
	if len(boxes) == 0 || len(boxes[0]) != 4 || slices.Equal(boxes[0], []float64{-180, -90, 180, 90}) {
		return nil
	}
	return boxes[0]
}

// Period returns the times that bound a collection's data, in RFC 3339. An open end is "".
func (o Outline) Period() (start, end string) {
	intervals := o.extent().Temporal.Interval
	if len(intervals) == 0 || len(intervals[0]) != 2 {
		return "", ""
	}
	return intervals[0][0], intervals[0][1]
}

// LicenseURL returns the page of the licence with an SPDX identifier, or "" if it names none.
func LicenseURL(id string) string {
	if id == "" || id == noLicense {
		return ""
	}
	return "https://spdx.org/licenses/" + url.PathEscape(id) + ".html"
}
