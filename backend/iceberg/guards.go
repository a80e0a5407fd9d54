package iceberg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/fault"
	"portolan/internal/layout"
	"portolan/internal/mediatype"
	"portolan/internal/tables"
	"portolan/internal/workdir"
)

// This file holds the refusals and warnings that protect a publisher from a slip.

// checkNewCollection refuses a name whose folder would overlap another collection's,
// or whose folder holds a history that the first publish would overwrite.
func (e *engine) checkNewCollection(ctx context.Context, id backend.CollectionID) error {
	// Looking before listing means that a file seen here belongs to a listed table,
	// if it belongs to any.
	_, statErr := os.Stat(e.path(id.Href(layout.Versions)))
	known, err := e.catalog.List(ctx)
	if err != nil {
		return err
	}
	for _, dir := range layout.Folders(string(id))[1:] {
		if workdir.IsForeign(e.path(dir)) {
			return fault.Errorf(backend.ErrInvalid, "%s is a remote or another catalog, so it cannot hold the collection %q; choose another name", e.path(dir), id)
		}
	}
	mine := layout.Fold(string(id)) + "/"
	for _, other := range known {
		switch theirs := layout.Fold(string(other)) + "/"; {
		case other == id:
			return tables.ErrRace
		case theirs == mine:
			return fault.Errorf(backend.ErrInvalid, "collection %q differs from %q only by case; use that name, or another one", id, other)
		case strings.HasPrefix(mine, theirs), strings.HasPrefix(theirs, mine):
			return fault.Errorf(backend.ErrInvalid, "collection %q cannot exist beside %q, because one collection cannot contain another; choose another name", id, other)
		}
	}
	if statErr == nil {
		return fault.Errorf(backend.ErrConflict,
			"%s lists versions that the catalog's database does not have; restore %s from a backup, or move that file away to start again at 1.0.0",
			e.path(id.Href(layout.Versions)), layout.Database)
	} else if !errors.Is(statErr, fs.ErrNotExist) {
		return fault.Errorf(backend.ErrInvalid, "%s cannot be the folder of collection %q (%w); move it away, or choose another name", e.path(string(id)), id, errors.Unwrap(statErr))
	}
	return nil
}

var digits = regexp.MustCompile(`\d+`)

// checkRenames looks for a new file that is probably an old one under a new name,
// which would double the table's rows.
func (p *publication) checkRenames(added []*input, carried []assetRecord) error {
	stem := func(name string) string { return layout.Fold(strings.TrimSuffix(name, path.Ext(name))) }
	pattern := func(name string) string { return digits.ReplaceAllString(layout.Fold(name), "") }
	byStem, byPattern := map[string]string{}, map[string]string{}
	for _, a := range carried {
		if a.Tabular {
			byStem[stem(a.Name)], byPattern[pattern(a.Name)] = a.Name, a.Name
		}
	}
	for _, in := range added {
		if in.Parquet == nil {
			continue
		}
		if old := byStem[stem(in.Name)]; old != "" && !p.opts.Force && layout.Fold(old) != layout.Fold(in.Name) {
			return fault.Errorf(backend.ErrInvalid,
				"%s differs from the asset %s only in its extension, and the table would hold the rows of both; to replace it, add --remove %s or --replace, or to keep both, add --force",
				in.Name, old, old)
		}
		if old := byPattern[pattern(in.Name)]; old != "" {
			p.warnOnce("%s is added beside %s, so the table holds the rows of both; if it is an update, publish it as NAME=FILE (%s=%s) or with --replace",
				in.Name, old, old, in.Path)
		}
	}
	return nil
}

// advise says what a publisher would want to know of a version that is in order.
func (p *publication) advise(plan *plan, r *record) {
	for _, in := range plan.fresh {
		p.adviseFile(in)
	}
	if plan.base.legacy {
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
