package intake

import (
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/csv"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
)

// Advise says what a publisher would want to know of an input that has been read.
func (in *Input) Advise(notef workspace.Notef) {
	const worthSorting = 10_000 // rows
	in.AdviseOnRows(notef)
	t := in.Table()
	if in.job == nil || in.job.Flags.Optimize || t.Parquet == nil || columns.Primary(t.Parquet.Fields) == nil {
		return
	}
	if !t.Copy.Scan.Skippable && t.Parquet.Rows() >= worthSorting {
		notef("%s would be faster to query by area if it were published with --optimize", in.Name)
	}
}

// AdviseOnRows is the part of Advise that holds however the rows are stored.
func (in *Input) AdviseOnRows(notef workspace.Notef) {
	t := in.Table()
	if t.Parquet == nil {
		return
	}
	for _, f := range t.Parquet.Fields {
		if f.Unit != "" {
			notef("Iceberg has no durations, so column %q holds a whole number of %s", f.Name, f.Unit)
		}
	}
	scan, primary := t.Copy.Scan, columns.Primary(t.Parquet.Fields)
	if primary == nil {
		in.adviseUnmarked(notef)
		return
	}
	if scan.StaleCovering {
		notef("the bbox column of %s does not hold its geometries, so readers are told not to rely on it; "+
			"export the file again, or without that column", in.Name)
	}
	if scan.NoData > 0 {
		notef("%s has %d vertices with no-data coordinates, which are out of range; the extent leaves them out",
			in.Name, scan.NoData)
	}
	if scan.Extent == nil {
		notef("%s has no geometry to take an extent from (%d rows)", in.Name, t.Parquet.Rows())
	} else {
		advisePlace(notef, in.Name, primary.Geometry.CRS, scan.Extent, scan.LonLat)
	}
}

func (in *Input) adviseUnmarked(notef workspace.Notef) {
	if in.job == nil {
		return
	}
	var names []string
	for _, f := range in.Fields() {
		name := strings.ToLower(f.Name)
		names = append(names, f.Name)
		if f.Type == "string" && csv.NamesShape(name) {
			notef("%s is a plain table; if column %q is WKT, say so with --geometry", in.Name, f.Name)
		}
		if f.Type == "binary" && (strings.Contains(name, "geom") || strings.Contains(name, "wkb") || name == "shape") {
			notef("%s has no GeoParquet metadata, so it is a plain table and column %q is binary, with no CRS; "+
				"if that is geometry, say so with --geometry and --crs", in.Name, f.Name)
		}
	}
	if x, y, found := csv.FindCoordinates(names); found {
		notef("%s is a plain table; for points as its geometry, give --x %q --y %q", in.Name, x, y)
	}
}

// advisePlace speaks up about a CRS that is unknown, or that the coordinates do not fit.
func advisePlace(notef workspace.Notef, name string, system crs.CRS, native, lonLat *geo.Extent) {
	const (
		noExtent = "so its WGS84 extent is unknown and STAC gives the whole world"
		remedy   = "give its real CRS with --crs"
	)
	claim := claim(name, system, native)
	_, cannot := system.ToLonLat()
	switch {
	case !system.Known():
		notef("%s declares no CRS, %s; give it with --crs, as in --crs EPSG:4326", name, noExtent)
	case cannot != nil:
		notef("%s is in %s, which cannot be placed (%v), %s; if it has another name, give that with --crs",
			name, system, cannot, noExtent)
	case lonLat == nil && system.IsLonLat():
		notef("%s are out of range for degrees, %s; %s", claim, noExtent, remedy)
	case lonLat == nil:
		notef("%s are out of range for it, %s; %s", claim, noExtent, remedy)
	case looksLikeDegrees(system, native):
		notef("%s look like degrees; if they are, %s", claim, remedy)
	case geo.OutsideArea(system, lonLat.Degrees(), farMargin):
		notef("%s lie far outside the area where that is used; if it is wrong, %s", claim, remedy)
	}
}

// farMargin is in degrees. It allows for a national grid that is used a few zones past its own.
const farMargin = 10

// CheckPlace refuses a given file that has been read, if its coordinates cannot be in its CRS.
func (in *Input) CheckPlace() error {
	primary := columns.Primary(in.Fields())
	if in.given == "" || primary == nil || in.Table().Copy.Scan.Extent == nil {
		return nil
	}
	system, scan := primary.Geometry.CRS, in.Table().Copy.Scan
	native, lonLat := scan.Extent, scan.LonLat
	_, cannot := system.ToLonLat()
	if cannot != nil {
		return nil //nolint:nilerr // Advise tells of a CRS that cannot be placed.
	}
	// Parquet is published as it is where the note is plain: it has no place, or looks like degrees.
	if in.job != nil && (lonLat == nil || native.CouldBeDegrees()) {
		return nil
	}
	if lonLat == nil { // The edge of a world map may lie just off the globe, but its centre cannot.
		x, y := (native.MinX+native.MaxX)/2, (native.MinY+native.MaxY)/2
		lonLat = geo.Outline(system, x, y, x, y)
	}
	isWithin := func(e *geo.Extent, margin float64) bool {
		return e != nil && !geo.OutsideArea(system, e.Degrees(), margin)
	}
	const near = 1 // degrees
	problem := "lie far outside the area where that is used; give its real CRS with --crs"
	switch {
	case looksLikeDegrees(system, native) && (!isWithin(lonLat, near) || strings.HasSuffix(system.Code, ":3857")):
		problem = "look like degrees; give its real CRS with --crs"
	case isWithin(lonLat, near):
		return nil
	case isWithin(geo.Outline(system, native.MinY, native.MinX, native.MaxY, native.MaxX), 0):
		problem = "lie outside the area where that is used, and inside it if they are swapped; " +
			"x must be the easting or longitude, so swap them, for a CSV file with --x and --y"
	case isWithin(lonLat, farMargin):
		return nil
	}
	return fault.Errorf(backend.ErrInvalid, "%s %s", claim(in.given, system, native), problem)
}

func claim(name string, system crs.CRS, native *geo.Extent) string {
	return fmt.Sprintf("%s declares the CRS %s, but its coordinates (x %.7g to %.7g, y %.7g to %.7g)",
		name, system, native.MinX, native.MaxX, native.MinY, native.MaxY)
}

func looksLikeDegrees(system crs.CRS, native *geo.Extent) bool {
	const longestUnit = 100 // metres; a longer one is an angle
	return !system.IsLonLat() && native.CouldBeDegrees() && system.UnitLength() < longestUnit
}
