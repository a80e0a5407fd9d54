package geopackage

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
)

// geometryColumn turns a layer's geometries into ISO WKB.
type geometryColumn struct {
	*column
	srs      int
	declared wkb.Kind
	otherSRS int // one that a geometry gave in place of the layer's
	buffer   []byte
}

// geometryColumn returns a layer's, or nil if it has none.
func (db *database) geometryColumn(ctx context.Context, l *layer) (*geometryColumn, error) {
	if l.dataType != "features" {
		return nil, nil
	}
	const query = `SELECT column_name, srs_id, geometry_type_name FROM gpkg_geometry_columns
		WHERE lower(table_name) = lower(?)`
	found, err := db.query(ctx, "the table gpkg_geometry_columns", query, l.name)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, rows.Invalidf("the table gpkg_geometry_columns gives the layer %q %d geometry columns, not one; %s",
			l.name, len(found), remedy)
	}
	i := slices.IndexFunc(l.columns, func(c *column) bool { return strings.EqualFold(c.stored, found[0][0]) })
	if i < 0 {
		return nil, rows.Invalidf("the layer %q lacks its geometry column, %q; %s", l.name, found[0][0], remedy)
	}
	g := &geometryColumn{column: l.columns[i], declared: wkb.GeometryCollection}
	g.srs, _ = strconv.Atoi(found[0][1]) // A failure gives zero, which is an unknown CRS.
	for kind := wkb.Point; kind <= wkb.Triangle; kind++ {
		if wkb.IsKind(uint64(kind)) && strings.EqualFold(wkb.Type{Kind: kind}.String(), found[0][2]) {
			g.declared = kind
		}
	}
	return g, nil
}

// These are the flags of a geometry's header.
const (
	flagLittleEndian = 1 << 0
	flagEmpty        = 1 << 4
	flagExtended     = 1 << 5
)

var envelopeBytes = [...]int{0, 32, 48, 48, 64}

// convert returns a geometry's WKB, which lasts until the next call.
func (g *geometryColumn) convert(v *value) ([]byte, error) {
	const fixedBytes = 8
	blob := v.bytes
	if v.class != blobClass || len(blob) < fixedBytes || string(blob[:3]) != "GP\x00" {
		return nil, errors.New("the geometry does not start with a GeoPackage header; " + remedy)
	}
	flags := blob[3]
	envelope := int(flags >> 1 & 7)
	if envelope >= len(envelopeBytes) || fixedBytes+envelopeBytes[envelope] > len(blob) {
		return nil, errors.New("the geometry's header is damaged; " + remedy)
	}
	srs := int(int32(word(blob[4:], flags&flagLittleEndian != 0)))
	if srs > 0 && srs != g.srs {
		g.otherSRS = cmp.Or(g.otherSRS, srs)
	}
	body := blob[fixedBytes+envelopeBytes[envelope]:]
	switch {
	case flags&flagExtended != 0:
		return nil, fmt.Errorf("the geometry is of the extended type %.4q, which GeoParquet cannot hold; "+
			"export it with standard types, or publish the file as it is with --raw", body)
	case flags&flagEmpty != 0 && len(body) == 0:
		return empty(g.declared), nil
	}
	var err error
	g.buffer, _, err = wkb.AppendISO(g.buffer[:0], body)
	if err != nil {
		return nil, fmt.Errorf("the geometry is damaged: %w; %s", err, remedy)
	}
	return g.buffer, nil
}

func word(data []byte, littleEndian bool) uint32 {
	if littleEndian {
		return binary.LittleEndian.Uint32(data)
	}
	return binary.BigEndian.Uint32(data)
}

func empty(kind wkb.Kind) []byte {
	header := wkb.AppendHeader(nil, wkb.Type{Kind: kind})
	if kind == wkb.Point {
		return wkb.AppendFloat(wkb.AppendFloat(header, math.NaN()), math.NaN())
	}
	return wkb.AppendCount(header, 0)
}
