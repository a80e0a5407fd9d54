package engine

import (
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/mediatype"
)

// advise says what a publisher would want to know of a version that is in order.
func (p *publication) advise(plan *plan, r *record) {
	for _, in := range plan.fresh {
		p.adviseFile(in)
	}
	if plan.base.legacy && p.writes != nil {
		p.warnOnce("the Python tool only appended to the table of %s, so %s also has the rows of files that were since replaced or removed, and the columns that it added; to be rid of those, publish the right files with --replace",
			p.id, plan.version.Number)
	} else if plan.base.legacy {
		p.warnOnce("%s was written by the Python tool; from %s on, the table holds only its assets' rows and columns", p.id, plan.version.Number)
	}
	if len(plan.breaks) > 0 && !p.opts.Force && (p.opts.Bump == backend.BumpPatch || p.opts.Bump == backend.BumpMinor) {
		p.warnOnce("a %s version was asked for, but the change is breaking, so it is %s; --force would overrule that", p.opts.Bump, plan.version.Number)
	}
	spellings := map[string]string{}
	for _, f := range r.Fields {
		if other, taken := spellings[strings.ToLower(f.Name)]; taken {
			p.warnOnce("columns %q and %q differ only by case, and engines such as DuckDB and Spark cannot tell them apart; rename one", other, f.Name)
		}
		spellings[strings.ToLower(f.Name)] = f.Name
	}
}

func (p *publication) adviseFile(in *input) {
	if in.Parquet == nil {
		if mediatype.HoldsRows(in.Name) {
			p.warnOnce("%s is stored as a plain file, and its rows are not in the table; convert it to Parquet for that", in.Name)
		}
		return
	}
	for _, f := range in.Parquet.Fields {
		if f.Unit != "" {
			p.warnOnce("Iceberg has no durations, so column %q holds a whole number of %s", f.Name, f.Unit)
		}
	}
	scan, primary := in.copy.Scan, columns.Primary(in.Parquet.Fields)
	if primary == nil {
		p.adviseUnmarked(in)
		return
	}
	if scan.NoData > 0 {
		p.warnOnce("%s has %d vertices with no-data coordinates, which are out of range; the extent leaves them out", in.Name, scan.NoData)
	}
	const noExtent = "so its WGS84 extent is unknown and STAC gives the whole world"
	switch system := primary.Geometry.CRS; {
	case scan.Extent == nil:
		p.warnOnce("%s has no geometry to take an extent from (%d rows)", in.Name, in.Parquet.Rows())
	case !system.Known():
		p.warnOnce("%s declares no CRS, %s; export it with its CRS", in.Name, noExtent)
	case !system.IsLonLat():
		p.warnOnce("%s is in %s, which is not longitude and latitude, %s", in.Name, system, noExtent)
	case !scan.Extent.CouldBeDegrees():
		p.warnOnce("%s declares the CRS %s, but its coordinates (x %.7g to %.7g, y %.7g to %.7g) are out of range for degrees, %s; export it with its real CRS",
			in.Name, system, scan.Extent.MinX, scan.Extent.MaxX, scan.Extent.MinY, scan.Extent.MaxY, noExtent)
	}
}

func (p *publication) adviseUnmarked(in *input) {
	for _, f := range in.Parquet.Fields {
		if name := strings.ToLower(f.Name); f.Type == "binary" && (strings.Contains(name, "geom") || strings.Contains(name, "wkb") || name == "shape") {
			p.warnOnce("%s has no GeoParquet metadata, so it is a plain table and column %q is binary, with no CRS; export it as GeoParquet if that is geometry",
				in.Name, f.Name)
		}
	}
}

// warnOnce keeps a publish that plans again from repeating itself.
func (p *publication) warnOnce(format string, args ...any) {
	if message := fmt.Sprintf(format, args...); !p.warned[message] {
		p.warned[message] = true
		p.warn(message)
	}
}
