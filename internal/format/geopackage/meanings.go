package geopackage

import (
	"cmp"
	"context"
	"strings"

	"portolan/internal/format/columns"
)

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
