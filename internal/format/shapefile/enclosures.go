package shapefile

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portolan/internal/format/rows"
)

// This file finds what a shapefile and its zip hold beyond the rows. See [rows.Enclosures].

// A spatial index is made from the shapes and changes with their order, so only its presence counts.
var spatialIndexes = []string{".sbn", ".sbx", ".qix", ".fbn", ".fbx"}

// encloseSides takes account of the loose side files that may hold more than the rows.
func (t *table) encloseSides(ctx context.Context, paths map[string]string) error {
	for extension, side := range paths {
		if slices.Contains(partsRead, extension) {
			continue
		}
		t.description.Enclosures.Add(extension, nil)
		if slices.Contains(spatialIndexes, extension) {
			continue
		}
		f, err := rows.OpenFile(side)
		if err != nil {
			return err
		}
		t.files = append(t.files, f)
		if err := t.description.Enclosures.AddFrom(ctx, extension, f.From(0)); err != nil {
			return err
		}
	}
	return nil
}

// encloseRecord takes account of the bytes of a live record that give no value: those after its
// fields, and what an earlier value left after the zero that ends a text.
func (d *dbf) encloseRecord(e *rows.Enclosures, record []byte) {
	e.AddText("after the fields", bytes.Trim(record[d.used:], " \x00"))
	if bytes.IndexByte(record, 0) < 0 {
		return
	}
	for i := range d.fields {
		if d.fields[i].kind == textKind {
			_, rest, _ := bytes.Cut(d.fields[i].in(record), []byte{0})
			e.AddText("after a text", bytes.Trim(rest, " \x00"))
		}
	}
}

// encloseRemains takes account of what editing in place has left outside the records.
func (t *table) encloseRemains(ctx context.Context) error {
	const endMarks = "\x1a\x00"
	e, d := &t.description.Enclosures, t.attributes
	e.AddText("after the field list", d.remark)
	if t.shapes.hasGaps {
		if err := e.AddFrom(ctx, mainExtension, t.shapes.shp.From(headerBytes)); err != nil {
			return err
		}
	}
	end := d.start + d.count*d.width
	if d.file.Size()-end == 1 {
		last, err := d.file.At(end, 1)
		e.AddText("after the records", bytes.Trim(last, endMarks))
		return err
	}
	return e.AddFrom(ctx, "after the records", d.file.From(end))
}

// enclose takes account of all in a zip but the parts that are read, whose names are given by
// extension. The times of its files and the folders that they are in do not count.
func (a *archive) enclose(ctx context.Context, e *rows.Enclosures, parts map[string]string) error {
	extensions := map[*zip.File]string{}
	for extension, name := range parts {
		extensions[a.entries[name]] = extension
	}
	e.AddText("comment", []byte(a.all.Comment))
	for _, entry := range a.all.File {
		e.AddText("comment", []byte(entry.Comment))
		name := entryName(entry)
		extension := extensions[entry]
		switch {
		case slices.Contains(partsRead, extension), strings.HasSuffix(name, "/"):
		case slices.Contains(spatialIndexes, extension):
			e.Add(extension, nil)
		case entry.Flags&encrypted != 0: // Such an entry may have no checksum.
			raw, err := entry.OpenRaw()
			if err != nil {
				return badEntry(name, err)
			}
			if err := e.AddFrom(ctx, path.Base(name), raw); err != nil {
				return err
			}
		default:
			e.Add(path.Base(name), fmt.Append(nil, entry.UncompressedSize64, entry.CRC32))
		}
	}
	if a.hasUnlistedBytes() {
		return e.AddFrom(ctx, "the whole zip", a.file.From(0))
	}
	return nil
}

// hasUnlistedBytes reports whether a zip may hold more than its list of files accounts for. Some
// programs remove or replace a file only by changing that list.
func (a *archive) hasUnlistedBytes() bool {
	// The leeway is for a data descriptor, and for extra fields that the list does not repeat.
	const localHeader, listEntry, listEnd, zip64End, leeway = 30, 46, 22, 76, 56
	starts := map[*zip.File]int64{}
	for _, entry := range a.all.File {
		start, err := entry.DataOffset()
		if err != nil {
			return true
		}
		starts[entry] = start
	}
	byStart := func(x, y *zip.File) int { return cmp.Compare(starts[x], starts[y]) }
	end, list := int64(0), listEnd+zip64End+len(a.all.Comment)
	for _, entry := range slices.SortedFunc(maps.Keys(starts), byStart) {
		described := len(entry.Name) + len(entry.Extra)
		if starts[entry]-end > int64(localHeader+described+leeway) {
			return true
		}
		end = starts[entry] + int64(entry.CompressedSize64)
		list += listEntry + described + len(entry.Comment)
	}
	return a.file.Size()-end > int64(list+leeway)
}
