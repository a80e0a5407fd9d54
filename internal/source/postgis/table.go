package postgis

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/infer"
	"portolan/internal/format/spool"
	"portolan/internal/geo/wkb"
	"portolan/internal/source/service"
)

// table is one reading of a table or a view.
type table struct {
	session
	into      *service.Sink
	oid, name string
	estimate  int64 // This is about how many rows it has.

	selected []string      // These are the expressions, with that of the main geometry last.
	formats  []int16       // Each expression comes asText or asBytes.
	values   []spool.Value // These have the name and the kind of each of the others.

	srid    int
	postgis string // This is the schema that has PostGIS.
}

// columns lists a table's columns. A domain counts as the type that it is based on.
const columns = `SELECT a.attname, b.typname, CASE WHEN t.typtype = 'd' THEN t.typtypmod ELSE a.atttypmod END,
		b.typcategory, col_description(a.attrelid, a.attnum), n.nspname,
		(SELECT place FROM pg_constraint k, unnest(k.conkey) WITH ORDINALITY AS part (number, place)
			WHERE k.conrelid = a.attrelid AND k.contype = 'p' AND number = a.attnum)
	FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
		JOIN pg_type b ON b.oid = CASE WHEN t.typtype = 'd' THEN t.typbasetype ELSE t.oid END
		JOIN pg_namespace n ON n.oid = b.typnamespace
	WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`

// describe chooses what to select, and returns the primary key.
func (t *table) describe(ctx context.Context, r service.Request) (key []string, _ error) {
	listed, err := t.query(ctx, columns, t.oid)
	if err != nil {
		return nil, err
	}
	var geometry string
	places := map[string]int{}
	for _, row := range listed {
		name, kind, category, comment := row[0], row[1], row[3], row[4]
		modifier, _ := strconv.Atoi(row[2])
		isShape := kind == "geometry" || kind == "geography"
		if isShape && geometry == "" {
			geometry, t.postgis = quote(name), row[5]
			t.srid = max(modifier, 0) >> 8 & 0xfffff // PostGIS keeps a column's SRID in these bits.
			continue
		}
		column, valueKind := columnOf(name, kind, modifier)
		column.Description = comment
		expression, format := quote(name), asText
		switch {
		case isShape:
			r.Notef("its first geometry is the table's, and %q is kept as text", name)
			expression = quote(row[5]) + ".ST_AsEWKT(" + expression + ")"
		case category == "A" || category == "C": // These are arrays and records.
			expression = "to_json(" + expression + ")"
		case kind == "bool":
			expression += "::text"
		case kind == "bytea":
			format = asBytes
		}
		t.into.Declare(column)
		t.choose(expression, format)
		t.values = append(t.values, spool.Value{Name: name, Kind: valueKind})
		if row[6] != "" {
			key = append(key, name)
			places[name], _ = strconv.Atoi(row[6])
		}
	}
	if geometry != "" {
		t.choose(geometry, asBytes)
		t.into.Spatial = true
	}
	slices.SortFunc(key, func(a, b string) int { return cmp.Compare(places[a], places[b]) })
	return key, nil
}

// These are the forms in which the server can send a value.
const (
	asText int16 = iota
	asBytes
)

func (t *table) choose(expression string, format int16) {
	t.selected = append(t.selected, expression)
	t.formats = append(t.formats, format)
}

// read streams the rows. The server takes only one statement in this kind of request, whatever the filter has.
func (t *table) read(ctx context.Context, where string) error {
	sql := "SELECT " + strings.Join(t.selected, ", ") + " FROM " + t.name + " WHERE (" + cmp.Or(where, "true") + "\n)"
	result := t.ExecParams(ctx, sql, nil, nil, nil, t.formats)
	f := service.Feature{Values: slices.Clone(t.values)}
	sawShape := false
	for result.NextRow() {
		row := result.Values()
		for i, v := range t.values {
			f.Values[i].Kind, f.Values[i].Text = v.Kind, row[i]
			if row[i] == nil {
				f.Values[i].Kind = infer.Cell
			}
		}
		f.Shape = f.Shape[:0]
		if t.into.Spatial && row[len(t.values)] != nil {
			shape, srid, err := wkb.AppendISO(f.Shape, row[len(t.values)])
			if err != nil {
				return service.Invalidf("the geometry in row %d is not sound: %v; repair that row", t.into.Rows+1, err)
			}
			if sawShape && srid != t.srid {
				return service.Invalidf("its geometries have the SRIDs %d and %d; publish a view that transforms them to one",
					t.srid, srid)
			}
			f.Shape, t.srid = shape, srid
			sawShape = true
		}
		if err := t.into.Add(f); err != nil {
			return err
		}
		if t.into.Rows%10_000 == 0 {
			t.into.Progress(t.into.Rows, t.estimate, t.into.Size)
		}
	}
	_, err := result.Close()
	return explain(ctx, err)
}
