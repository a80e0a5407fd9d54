package geopackage

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
)

// layer is an entry of gpkg_contents.
type layer struct {
	name, dataType string
	view           bool
	root           uint32 // its first page; zero if only SQL can give its rows

	columns []*column
	key     []string // the quoted columns of its primary key
	id      *column  // the integer that identifies a feature, if there is one
}

func (l *layer) hasRows() bool {
	return slices.Contains([]string{"features", "attributes", "aspatial"}, l.dataType)
}

var metadataTables = regexp.MustCompile(`^(layer_styles$|qgis_projects$|` +
	`gpkg_|gpkgext_|rtree_|nga_|sqlite_|android_metadata|st_spatial_ref_sys)`)

// isMetadata reports whether a table is one that programs keep for themselves.
func (l *layer) isMetadata() bool {
	name := strings.ToLower(l.name)
	return name == "ogr_empty_table" || l.dataType != "features" && l.hasRows() && metadataTables.MatchString(name)
}

func (db *database) layers(ctx context.Context, opts rows.Options) (layers []*layer, _ error) {
	objects, err := db.query(ctx, "its schema",
		"SELECT lower(name), name, type, rootpage FROM sqlite_master WHERE type IN ('table', 'view')")
	if err != nil {
		return nil, err
	}
	stored := map[string][]string{}
	for _, object := range objects {
		stored[object[0]] = object[1:]
	}
	if stored["gpkg_contents"] == nil {
		return nil, rows.NotDataf("it is an SQLite database without the gpkg_contents table of a GeoPackage")
	}
	contents, err := db.query(ctx, "the table gpkg_contents",
		"SELECT lower(table_name), table_name, lower(data_type) FROM gpkg_contents")
	listed := map[string]bool{}
	for _, entry := range contents {
		l, object := &layer{name: entry[1], dataType: entry[2]}, stored[entry[0]]
		switch {
		case l.isMetadata() || listed[entry[0]]:
		case object == nil:
			opts.Notef("the layer %q is listed but has no table, and is passed over", l.name)
		default:
			root, _ := strconv.ParseUint(object[2], 10, 32)
			l.view, l.root = object[1] == "view", uint32(root)
			listed[entry[0]] = true
			layers = append(layers, l)
		}
	}
	// A table that nobody listed is in the file all the same, and must not go out unasked.
	for _, object := range objects {
		root, _ := strconv.ParseUint(object[3], 10, 32)
		l := &layer{name: object[1], dataType: "attributes", root: uint32(root)}
		if !listed[object[0]] && object[2] == "table" && root > 0 && !l.isMetadata() {
			layers = append(layers, l)
		}
	}
	return layers, err
}

func names(layers []*layer, keep func(*layer) bool) (names []string) {
	for _, l := range layers {
		if keep(l) {
			names = append(names, l.name)
		}
	}
	return names
}

// Layers returns the names of the layers that have rows.
func Layers(ctx context.Context, path string, _ rows.Options) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(ctx, path, info.Size())
	if err != nil {
		return nil, err
	}
	defer db.close()
	layers, err := db.layers(ctx, rows.Options{})
	return names(layers, (*layer).hasRows), err
}

// choose returns the layer with a name, or the only one if the name is empty.
func choose(layers []*layer, name string) (*layer, error) {
	readable := names(layers, (*layer).hasRows)
	switch {
	case len(layers) == 0:
		return nil, rows.NotDataf("it has no layers")
	case len(readable) == 0:
		return nil, rows.NotDataf("it has only tiles, and no layer of features or attributes")
	case name == "" && len(readable) > 1:
		return nil, rows.SeveralLayers(readable)
	case name == "":
		name = readable[0]
	}
	i := rows.IndexOf(names(layers, func(*layer) bool { return true }), name)
	switch {
	case i < 0:
		return nil, rows.NoSuchLayer(name, readable)
	case !layers[i].hasRows():
		return nil, rows.Invalidf("the layer %q holds tiles, not rows; "+
			"give --layer one of %s, or publish the whole file as it is with --raw", layers[i].name, rows.List(readable))
	}
	return layers[i], nil
}

// readColumns fills in a layer's columns and key.
func (db *database) readColumns(ctx context.Context, l *layer) error {
	what := fmt.Sprintf("the layer %q", l.name)
	const query = `SELECT name, upper(type), pk, hidden, coalesce(upper(dflt_value), 'NULL') != 'NULL',
		EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk')
		FROM pragma_table_xinfo(?1) WHERE hidden != 1 ORDER BY cid`
	found, err := db.query(ctx, what, query, l.name)
	if err != nil {
		return err
	}
	key := map[int]*column{}
	for _, f := range found {
		c := newColumn(f[0], f[1])
		place, _ := strconv.Atoi(f[2])
		generated, indexedKey := f[3] != "0", f[5] == "1"
		if place > 0 {
			key[place], c.isRowID = c, !indexedKey
		}
		if generated || indexedKey {
			l.root = 0
		}
		if l.view && l.id == nil && c.isFID() {
			l.id = c
		}
		c.hasDefault = f[4] == "1"
		l.columns = append(l.columns, c)
	}
	for place := 1; key[place] != nil; place++ {
		l.key = append(l.key, "source."+quote(key[place].stored))
	}
	if len(key) == 1 {
		l.id = key[1]
	}
	if len(l.columns) == 0 {
		return rows.Invalidf("%s has no columns; %s", what, remedy)
	}
	return nil
}

// meanings returns what the schema extension says of a layer's columns, by their names in lower case.
func (db *database) meanings(ctx context.Context, l *layer) (map[string]columns.Meaning, error) {
	const what = "the table gpkg_data_columns"
	known, err := db.query(ctx, what, "SELECT name FROM pragma_table_info('gpkg_data_columns') "+
		"WHERE lower(name) IN ('table_name', 'column_name', 'title', 'description')")
	if err != nil || len(known) < 4 {
		return nil, err
	}
	found, err := db.query(ctx, what,
		"SELECT column_name, description, title FROM gpkg_data_columns WHERE lower(table_name) = lower(?)", l.name)
	meanings := map[string]columns.Meaning{}
	for _, row := range found {
		meanings[strings.ToLower(row[0])] = columns.NewMeaning(cmp.Or(row[1], row[2]), "")
	}
	return meanings, err
}
