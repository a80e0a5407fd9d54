package export

import (
	"cmp"
	"database/sql"
	"fmt"
	"strconv"
	"strings"

	"portolan/internal/geo/crs"
)

// This file writes the tables in which a GeoPackage describes itself.

const standardTables = `
PRAGMA application_id = 0x47504B47;
PRAGMA user_version = 10400;
CREATE TABLE gpkg_spatial_ref_sys (
  srs_name TEXT NOT NULL, srs_id INTEGER NOT NULL PRIMARY KEY, organization TEXT NOT NULL,
  organization_coordsys_id INTEGER NOT NULL, definition TEXT NOT NULL, description TEXT,
  definition_12_063 TEXT NOT NULL);
CREATE TABLE gpkg_contents (
  table_name TEXT NOT NULL PRIMARY KEY, data_type TEXT NOT NULL, identifier TEXT UNIQUE, description TEXT DEFAULT '',
  last_change DATETIME NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ','now')),
  min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER REFERENCES gpkg_spatial_ref_sys(srs_id));
CREATE TABLE gpkg_geometry_columns (
  table_name TEXT NOT NULL UNIQUE REFERENCES gpkg_contents(table_name), column_name TEXT NOT NULL,
  geometry_type_name TEXT NOT NULL, srs_id INTEGER NOT NULL REFERENCES gpkg_spatial_ref_sys(srs_id),
  z TINYINT NOT NULL, m TINYINT NOT NULL, PRIMARY KEY (table_name, column_name));
CREATE TABLE gpkg_extensions (
  table_name TEXT, column_name TEXT, extension_name TEXT NOT NULL, definition TEXT NOT NULL, scope TEXT NOT NULL,
  UNIQUE (table_name, column_name, extension_name));
INSERT INTO gpkg_extensions VALUES ('gpkg_spatial_ref_sys', 'definition_12_063', 'gpkg_crs_wkt',
  'http://www.geopackage.org/spec120/#extension_crs_wkt', 'read-write');
INSERT INTO gpkg_spatial_ref_sys VALUES
  ('Undefined Cartesian SRS', -1, 'NONE', -1, 'undefined', NULL, 'undefined'),
  ('Undefined geographic SRS', 0, 'NONE', 0, 'undefined', NULL, 'undefined'),
  ('WGS 84', 4326, 'EPSG', 4326, 'GEOGCS["WGS 84",DATUM["WGS_1984",SPHEROID["WGS 84",6378137,298.257223563]],' ||
    'PRIMEM["Greenwich",0],UNIT["degree",0.0174532925199433],AXIS["Latitude",NORTH],AXIS["Longitude",EAST],' ||
    'AUTHORITY["EPSG","4326"]]', NULL, 'undefined')`

// declare creates all the tables, and describes the layer.
func (l *layer) declare(tx *sql.Tx) error {
	declared := []string{identifier(l.key) + " INTEGER PRIMARY KEY AUTOINCREMENT NOT NULL"}
	for i, name := range l.names {
		declared = append(declared, identifier(name)+" "+l.types[i])
	}
	_, err := tx.Exec(fmt.Sprintf("%s; CREATE TABLE %s (%s)",
		standardTables, identifier(l.name), strings.Join(declared, ", ")))
	if err != nil {
		return err
	}
	// The date is fixed, so that the same rows give the same file.
	_, err = tx.Exec("INSERT INTO gpkg_contents (table_name, data_type, identifier, last_change) "+
		"VALUES (?, 'attributes', ?, '1970-01-01T00:00:00.000Z')", l.name, l.name)
	if err != nil || l.main < 0 {
		return err
	}
	return l.declareGeometry(tx)
}

func (l *layer) declareGeometry(tx *sql.Tx) (err error) {
	l.srs, err = declareSystem(tx, l.primary().Geometry.CRS)
	if err != nil {
		return err
	}
	values := []any{nil, nil, nil, nil, l.srs}
	e := l.survey.Extent
	if e != nil {
		values = []any{e.MinX, e.MinY, e.MaxX, e.MaxY, l.srs}
	}
	_, err = tx.Exec("UPDATE gpkg_contents SET data_type = 'features', "+
		"min_x = ?, min_y = ?, max_x = ?, max_y = ?, srs_id = ?", values...)
	if err != nil {
		return err
	}
	types := l.survey.Types()
	_, err = tx.Exec("INSERT INTO gpkg_geometry_columns VALUES (?, ?, ?, ?, ?, ?)",
		l.name, l.names[l.main], l.types[l.main], l.srs, presence(types, "Z"), presence(types, "M"))
	return err
}

// presence returns 0 if no geometry type has a dimension, 1 if all have it, and else 2. Mixed kinds get
// no 1, because GeoPandas cannot open such a layer.
func presence(types []string, dimension string) int {
	count := 0
	for _, name := range types {
		_, dimensions, _ := strings.Cut(name, " ")
		count += strings.Count(dimensions, dimension)
	}
	if count == 0 || (count == len(types) && commonKind(types) != "GEOMETRY") {
		return min(count, 1)
	}
	return 2
}

// declareSystem returns a system's srs_id, and adds it to the file unless every GeoPackage has it.
func declareSystem(tx *sql.Tx, system crs.CRS) (id int, err error) {
	const unknown, wgs84, custom = 99_999, 4326, 100_000
	if !system.Known() { // GDAL has no CRS for this entry, and invents one for the standard's own.
		_, err = tx.Exec("INSERT INTO gpkg_spatial_ref_sys VALUES ('Undefined SRS', ?, 'GDAL', ?, ?, NULL, 'undefined')",
			unknown, unknown, `LOCAL_CS["Undefined SRS",LOCAL_DATUM["unknown",32767],UNIT["unknown",0]]`)
		return unknown, err
	}
	if system.Code == crs.Default.Code || system.Code == "EPSG:4326" {
		return wgs84, nil
	}
	authority, code, _ := strings.Cut(system.Code, ":")
	id, err = strconv.Atoi(code)
	if err != nil || id <= 0 || id == wgs84 {
		authority, id = "NONE", custom
	}
	first, second := "undefined", cmp.Or(system.WKT(), "undefined")
	keyword, _, _ := strings.Cut(second, "[")
	if strings.HasSuffix(keyword, "CS") { // Those of WKT 2 end in CRS.
		first, second = second, first
	}
	_, err = tx.Exec("INSERT INTO gpkg_spatial_ref_sys VALUES (?, ?, ?, ?, ?, NULL, ?)",
		system.String(), id, authority, id, first, second)
	return id, err
}
