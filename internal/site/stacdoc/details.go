package stacdoc

import (
	"cmp"
	"encoding/json"
	"slices"
)

// Asset is an entry of a collection's assets.
type Asset struct {
	Key, Href, Title, Type string
	Roles                  []string
	Size                   int64 // Size is negative if it is not given.
}

// Column is an entry of a collection's table:columns.
type Column struct{ Name, Type, Description, Unit string }

// Assets returns a collection's assets: data first, and then by title.
func (o Outline) Assets() []Asset {
	members, _ := o.doc["assets"].(object)
	assets := make([]Asset, 0, len(members))
	for key, member := range members {
		fields, _ := member.(object)
		a := Asset{
			Key: key, Href: Text(fields, "href"), Title: cmp.Or(Text(fields, "title"), key),
			Type: Text(fields, "type"), Roles: texts(fields, "roles"), Size: -1,
		}
		number, _ := fields["file:size"].(json.Number)
		size, err := number.Int64()
		if err == nil {
			a.Size = size
		}
		assets = append(assets, a)
	}
	rank := func(a Asset) int {
		if slices.Contains(a.Roles, "data") {
			return 0
		}
		return 1
	}
	slices.SortFunc(assets, func(a, b Asset) int {
		return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Title, b.Title), cmp.Compare(a.Href, b.Href))
	})
	return assets
}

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
