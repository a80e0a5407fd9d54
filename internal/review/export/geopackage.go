package export

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	_ "modernc.org/sqlite" // It registers the driver "sqlite".

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/geo"
	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon"
)

// mostColumns is SQLite's limit, less the column that numbers the rows.
const mostColumns = 1999

// sqlTypes has GeoPackage's names for the types that are not text.
var sqlTypes = map[string]string{
	"boolean": "BOOLEAN", "int": "MEDIUMINT", "long": "INTEGER", "float": "FLOAT", "double": "REAL",
	"date": "DATE", "timestamp": "DATETIME", "timestamptz": "DATETIME", "binary": "BLOB",
}

// layer is the one table of a GeoPackage.
type layer struct {
	*table
	name         string
	names, types []string // These are of the fields.
	key          string   // This column numbers the rows.
	survey       geo.Survey
	srs          int

	walker wkb.Walker
	box    [4]float64 // This is the last geometry's least and greatest x, and then y.
	blob   []byte
}

var reservedTable = regexp.MustCompile(`(?i)^(gpkg|sqlite_|rtree_)`)

func (t *table) writeGeoPackage(ctx context.Context) error {
	l := &layer{table: t, name: strings.TrimSuffix(filepath.Base(t.path), filepath.Ext(t.path))}
	l.name = reservedTable.ReplaceAllString(l.name, "layer_$1")
	l.walker.Visit = l.widenBox
	if err := l.chooseColumns(ctx); err != nil {
		return err
	}
	// A file that is cut short is thrown away, so it needs no journal.
	address := "file:" + (&url.URL{Path: filepath.ToSlash(t.path)}).EscapedPath()
	db, err := sql.Open("sqlite", address+"?_pragma=journal_mode(off)&_pragma=synchronous(off)")
	if err != nil {
		return err
	}
	return errors.Join(l.fill(ctx, db), db.Close())
}

func (l *layer) fill(ctx context.Context, db *sql.DB) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // It fails only after the commit.
	if err := l.declare(tx); err != nil {
		return err
	}
	if err := l.insertRows(ctx, tx); err != nil {
		return err
	}
	return tx.Commit()
}

// chooseColumns reads the columns whose declarations depend on their values: the main geometry, and
// decimals, which are numbers only if that loses no digit.
func (l *layer) chooseColumns(ctx context.Context) error {
	var names rows.Names
	var surveyed []columns.Field
	var places []int
	for i, f := range l.fields {
		l.names = append(l.names, names.Take(f.Name))
		l.types = append(l.types, cmp.Or(sqlTypes[f.Type], "TEXT"))
		switch {
		case i == l.main || isDecimal(&f):
			l.types[i] = "REAL"
			surveyed, places = append(surveyed, f), append(places, i)
		case f.Geometry != nil: // A table has only one geometry, so another is WKT.
			l.types[i] = "TEXT"
		case strings.HasPrefix(f.Type, "fixed"):
			l.types[i] = "BLOB"
		}
	}
	l.key = names.Take("fid")
	err := l.read(ctx, surveyed, func(values []canon.Value) (err error) {
		for i, v := range values {
			if v != nil && places[i] == l.main {
				err = l.survey.Add(v)
			} else if v != nil && !fitsDouble(canon.Text(v, &surveyed[i])) {
				l.types[places[i]] = "TEXT"
			}
		}
		return err
	})
	if l.main >= 0 {
		l.types[l.main] = commonKind(l.survey.Types())
	}
	return err
}

func fitsDouble(decimal string) bool {
	const exactDigits = 15
	return len(strings.Trim(strings.Replace(decimal, ".", "", 1), "-0")) <= exactDigits
}

// commonKind returns GeoPackage's name for the kind that geometry types such as "Point Z" share.
func commonKind(types []string) string {
	var kinds []string
	for _, name := range types {
		kind, _, _ := strings.Cut(name, " ")
		kinds = append(kinds, strings.ToUpper(kind))
	}
	if len(slices.Compact(kinds)) != 1 {
		return "GEOMETRY"
	}
	return kinds[0]
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func (l *layer) insertRows(ctx context.Context, tx *sql.Tx) error {
	marks := strings.Repeat(", ?", len(l.fields))
	insert, err := tx.Prepare(fmt.Sprintf("INSERT INTO %s VALUES (NULL%s)", identifier(l.name), marks))
	if err != nil {
		return err
	}
	defer insert.Close()
	cells := make([]any, len(l.fields))
	return l.read(ctx, l.fields, func(values []canon.Value) error {
		for i, v := range values {
			cells[i] = l.cell(i, v)
		}
		_, err := insert.Exec(cells...)
		return err
	})
}

func (l *layer) cell(i int, v canon.Value) any {
	f := &l.fields[i]
	switch {
	case v == nil:
		return nil
	case i == l.main:
		return l.geometryBlob(v)
	case isFloat(f):
		return v.Float()
	}
	switch l.types[i] {
	case "BOOLEAN":
		return int64(v[0])
	case "MEDIUMINT", "INTEGER":
		return v.Int()
	case "BLOB":
		return []byte(v)
	case "DATETIME":
		return dateTime(v, f)
	}
	return textOf(v, f) // SQLite makes a number of a decimal's text if its column is REAL.
}

// dateTime has the milliseconds that the standard asks for, and microseconds only where there are any.
func dateTime(v canon.Value, f *columns.Field) string {
	form := "2006-01-02T15:04:05.000"
	if v.Int()%1000 != 0 {
		form += "000"
	}
	if f.Type == "timestamptz" {
		form += "Z"
	}
	return time.UnixMicro(v.Int()).UTC().Format(form)
}

func (l *layer) widenBox(p *wkb.Path) {
	minX, minY, maxX, maxY, _ := p.Bounds()
	l.box = [4]float64{min(l.box[0], minX), max(l.box[1], maxX), min(l.box[2], minY), max(l.box[3], maxY)}
}

// geometryBlob returns a geometry after GeoPackage's header. It lasts until the next call.
func (l *layer) geometryBlob(geometry canon.Value) []byte {
	const littleEndian, hasBox, isEmpty = 1, 1 << 1, 1 << 4
	l.box = [4]float64{math.Inf(1), math.Inf(-1), math.Inf(1), math.Inf(-1)}
	kind, _ := l.walker.Walk(geometry) // The survey has walked it.
	l.blob = binary.LittleEndian.AppendUint32(append(l.blob[:0], 'G', 'P', 0, littleEndian), uint32(l.srs))
	if l.box[0] > l.box[1] {
		l.blob[3] |= isEmpty
	} else if kind.Kind != wkb.Point {
		l.blob[3] |= hasBox
		for _, edge := range l.box {
			l.blob = binary.LittleEndian.AppendUint64(l.blob, math.Float64bits(edge))
		}
	}
	l.blob = append(l.blob, geometry...)
	return l.blob
}
