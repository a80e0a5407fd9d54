// Package geopackage reads one layer of a GeoPackage. It asks SQLite about the schema,
// and reads the rows from the file's pages.
package geopackage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

type table struct {
	opts        rows.Options
	description rows.Description

	path     string
	original os.FileInfo
	scratch  string   // the folder of the layer's copy, if it needed one
	file     *os.File // the original, or the copy
	pages    *pageFile
	text     *text.Decoder
	wide     *text.Decoder // nil unless the database is in UTF-16

	layer    *layer
	geometry *geometryColumn
	meanings map[string]columns.Meaning
	hasGaps  bool  // the row IDs do not just count the rows
	spare    value // for a value that its record does not hold
}

// Open opens the layer that opts names, or the only one. It writes nothing to the file
// or beside it.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	t := &table{opts: opts, path: path}
	if err := t.open(ctx); err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

func (t *table) open(ctx context.Context) (err error) {
	if err := Settled(t.path); err != nil {
		return err
	}
	t.original, err = t.openPages(t.path)
	if err != nil {
		return err
	}
	if err := t.chooseDecoders(); err != nil {
		return err
	}
	db, err := openDatabase(ctx, t.path, t.original.Size())
	if err != nil {
		return err
	}
	defer db.close()
	if err := t.findLayer(ctx, db); err != nil {
		return err
	}
	if len(t.description.OtherLayers) == 0 { // Otherwise only the layer is published, and not the file.
		if err := t.enclose(ctx, db); err != nil {
			return err
		}
	}
	if t.layer.root != 0 {
		err = t.survey(ctx)
	}
	if t.layer.root == 0 || errors.Is(err, errNeedsSQL) {
		err = t.surveyCopy(ctx, db)
	}
	if err != nil {
		return err
	}
	return t.makeSchema()
}

func (t *table) openPages(path string) (info os.FileInfo, err error) {
	t.file, err = os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err = t.file.Stat()
	if err != nil {
		return nil, err
	}
	t.pages, err = readHeader(t.file, info.Size())
	return info, err
}

func (t *table) findLayer(ctx context.Context, db *database) error {
	layers, err := db.layers(ctx, t.opts)
	if err != nil {
		return err
	}
	t.layer, err = choose(layers, t.opts.Layer)
	if err != nil {
		return err
	}
	t.description.Layer = t.layer.name
	t.description.OtherLayers = names(layers, func(l *layer) bool { return l != t.layer })
	if err := db.readColumns(ctx, t.layer); err != nil {
		return err
	}
	t.meanings, err = db.meanings(ctx, t.layer)
	if err != nil {
		return err
	}
	t.geometry, err = db.geometryColumn(ctx, t.layer)
	if err != nil || t.geometry == nil {
		return err
	}
	t.description.CRS, err = db.crs(ctx, t.geometry.srs, t.opts)
	if err != nil {
		return err
	}
	t.description.Epoch, err = db.epoch(ctx, t.geometry.srs)
	return err
}

// surveyCopy turns to a copy of the layer, for rows that SQL must compute or sort.
func (t *table) surveyCopy(ctx context.Context, db *database) (err error) {
	t.scratch, err = os.MkdirTemp(t.opts.Scratch, "layer")
	if err != nil {
		return err
	}
	path := filepath.Join(t.scratch, "copy.sqlite")
	t.layer.root, err = db.copyLayer(ctx, t.layer, path)
	if err != nil {
		return err
	}
	t.file.Close()
	if _, err := t.openPages(path); err != nil {
		return err
	}
	return t.survey(ctx)
}

func (t *table) makeSchema() error {
	var taken rows.Names
	var fields []arrow.Field
	for i, c := range t.layer.columns {
		decoded, err := t.text.Repair([]byte(c.stored))
		if err != nil {
			return rows.Invalidf("layer %q, the name of column %d: %v", t.layer.name, i+1, err)
		}
		name := taken.Take(cmp.Or(string(decoded), fmt.Sprint("column_", i+1)))
		if name != string(decoded) {
			t.opts.Notef("the column %q is published as %q, as each needs a name of its own", decoded, name)
		}
		t.description.Explain(name, t.meanings[strings.ToLower(c.stored)])
		kind := "binary"
		if t.isGeometry(c) {
			t.description.Geometry = name
		} else {
			kind = c.settle(name, t.opts)
			isRowID := c.isRowID && c.isFID() && t.scratch == ""
			t.description.Settle(name, columns.Settled{
				Untyped: c.classes == nullClass && c.wanted == "" && kind == "string",
				Counter: isRowID && !t.hasGaps,
				Gapped:  isRowID && t.hasGaps,
			})
		}
		fields = append(fields, rows.Field(name, kind))
	}
	t.description.Schema = arrow.NewSchema(fields, nil)
	return nil
}

// checkUnchanged makes up for the lock that is not taken.
func (t *table) checkUnchanged() error {
	now, err := os.Stat(t.path)
	if err != nil {
		return err
	}
	if now.Size() != t.original.Size() || !now.ModTime().Equal(t.original.ModTime()) {
		return rows.Invalidf("it changed while it was read; close the program that has it open, and try again")
	}
	return Settled(t.path)
}

// Describe implements [rows.Table].
func (t *table) Describe() rows.Description { return t.description }

// Close implements [rows.Table].
func (t *table) Close() error {
	t.file.Close()
	return os.RemoveAll(t.scratch)
}
