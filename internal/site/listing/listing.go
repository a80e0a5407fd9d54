// Package listing writes the files that list all of a catalog's collections: for people, for search
// engines, for harvesters and for feed readers.
//
// Each thing that such a file says of a collection is one line, which starts with the collection's
// name. A publisher replaces its own lines and keeps the rest. So it need not read, or even know, the
// other collections, and a conditional write of the file is enough to lose none of them.
package listing

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"

	"portolan/backend"
)

// Format is one kind of file.
type Format struct {
	Name, MediaType string
	Lists           []List
	// Frame returns the file with those lines in each of its lists. A JSON object is left open.
	Frame func(c Catalog, lists [][][]byte) ([]byte, error)
}

// List is a run of lines in a file.
type List struct {
	// Start begins each line, and no other in the file. The collection's name follows it.
	Start func(Catalog) string
	// Lines returns what the list says of a collection. No line may have a line break.
	Lines func(Catalog, Collection) ([][]byte, error)
	// Ranked orders the lines by what follows the name, and not by the name.
	Ranked bool
	// Newest keeps only that many of the highest, and puts those first. Zero keeps all.
	Newest int
}

// Always returns a Start that is the same in every catalog.
func Always(start string) func(Catalog) string { return func(Catalog) string { return start } }

// line is one line of a list.
type line struct {
	id         backend.CollectionID
	text, rank []byte
}

// readLine finds a line's name, which ends at a quotation mark or, in an address, at a page's name.
// A collection's name has no character that HTML, XML or JSON escapes, and no dot.
func readLine(text []byte, start string) (line, bool) {
	rest, starts := bytes.CutPrefix(text, []byte(start))
	if !starts {
		return line{}, false
	}
	end := bytes.IndexAny(rest, `".`)
	if end < 0 {
		return line{}, false
	}
	name := string(rest[:end])
	if rest[end] == '.' {
		name, _ = url.PathUnescape(strings.TrimSuffix(name, "/index"))
	}
	return line{backend.CollectionID(name), bytes.TrimSuffix(text, []byte(",")), rest[end:]}, true
}

// Listed returns the collections in a file's first list.
func (f Format) Listed(c Catalog, file []byte) (ids []backend.CollectionID) {
	for _, l := range f.Lists[0].read(c, file) {
		ids = append(ids, l.id)
	}
	return ids
}

func (l List) read(c Catalog, file []byte) (lines []line) {
	start := l.Start(c)
	for text := range bytes.Lines(file) {
		found, ok := readLine(bytes.TrimRight(text, "\r\n"), start)
		if ok {
			lines = append(lines, found)
		}
	}
	return lines
}

// Update returns a file with fresh lines for some collections. Of the others in old, which may be
// nil, it keeps those that are still in the catalog.
func (f Format) Update(c Catalog, old []byte, fresh []Collection, stays func(backend.CollectionID) bool,
) ([]byte, error) {
	replaced := map[backend.CollectionID]bool{}
	for _, collection := range fresh {
		replaced[collection.ID] = true
	}
	lists := make([][][]byte, len(f.Lists))
	for i, list := range f.Lists {
		lines := slices.DeleteFunc(list.read(c, old), func(l line) bool { return replaced[l.id] || !stays(l.id) })
		for _, collection := range fresh {
			texts, err := list.Lines(c, collection)
			if err != nil {
				return nil, err
			}
			for _, text := range texts {
				made, _ := readLine(text, list.Start(c))
				lines = append(lines, made)
			}
		}
		lists[i] = list.ordered(lines)
	}
	body, err := f.Frame(c, lists)
	if err != nil {
		return nil, err
	}
	return f.sign(body, c.Stamp), nil
}

func (l List) ordered(lines []line) (texts [][]byte) {
	slices.SortFunc(lines, func(a, b line) int {
		if l.Ranked {
			return cmp.Or(bytes.Compare(a.rank, b.rank), cmp.Compare(a.id, b.id))
		}
		return cmp.Compare(a.id, b.id)
	})
	if l.Newest > 0 {
		slices.Reverse(lines)
		lines = lines[:min(len(lines), l.Newest)]
	}
	for _, each := range lines {
		texts = append(texts, each.text)
	}
	return texts
}

// Between returns lines between a head and a tail, each on a line of its own. A separator may only be a comma.
func Between(head string, lines [][]byte, separator, tail string) []byte {
	const stampAndSignature = 1 << 10
	size := len(head) + len(tail) + stampAndSignature
	for _, text := range lines {
		size += len(text) + len(",\n")
	}
	out := append(make([]byte, 0, size), head...)
	for i, text := range lines {
		if i > 0 {
			out = append(out, separator...)
		}
		out = append(append(out, '\n'), text...)
	}
	return append(append(out, '\n'), tail...)
}
