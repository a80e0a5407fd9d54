package geoparquet

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/bits"
	"slices"

	"portolan/internal/base/digest"
	"portolan/internal/format/records"
	"portolan/internal/format/rows"
	"portolan/internal/geo"
	"portolan/internal/geo/wkb"
)

// box is xmin, ymin, xmax and ymax.
type box [4]float64

var (
	// nowhere is the box of no geometry.
	nowhere = box{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}

	// emptyBox is that of a geometry without a place. GeoPandas writes the same, and statistics ignore it.
	emptyBox = box{math.NaN(), math.NaN(), math.NaN(), math.NaN()}
)

func (b *box) add(minX, minY, maxX, maxY float64) {
	*b = box{min(b[0], minX), min(b[1], minY), max(b[2], maxX), max(b[3], maxY)}
}

// measurer gives each row its box, and learns what the footer says of them all.
type measurer struct {
	table   *records.Table
	primary int // the main geometry's leaf, or -1
	walker  wkb.Walker
	last    box

	numbered bool // the first leaf is not hashed

	rows, bytes     int64
	extent, centres box
	types           []wkb.Type
	sum             *[4]uint64 // of the records' hashes; nil unless it is wanted
}

func newMeasurer(t *records.Table, hash bool) *measurer {
	m := &measurer{table: t, primary: t.FirstLeaf(t.Primary), extent: nowhere, centres: nowhere}
	m.walker.Visit = func(p *wkb.Path) {
		minX, minY, maxX, maxY, sum := p.Bounds()
		if geo.Real(minX, minY) && geo.Real(maxX, maxY) && !math.IsNaN(sum) {
			m.last.add(minX, minY, maxX, maxY)
			return
		}
		for i := range p.Len() {
			if x, y := p.XY(i); geo.Real(x, y) {
				m.last.add(x, y, x, y)
			}
		}
	}
	if edges := t.Geometries[t.Primary].Geodesic(); edges != nil {
		m.walker.Visit = func(p *wkb.Path) { edges.Boxes(p, m.last.add) }
	}
	if hash {
		m.sum = new([4]uint64)
	}
	return m
}

func (m *measurer) measure(r row) error {
	m.rows++
	m.bytes += int64(len(r))
	m.last = nowhere
	if m.sum != nil {
		var carry uint64
		record := r.record()
		if m.numbered {
			record = m.table.Leaves[0].Skip(record)
		}
		hash := sha256.Sum256(record)
		for i := range m.sum {
			m.sum[i], carry = bits.Add64(m.sum[i], binary.LittleEndian.Uint64(hash[8*i:]), carry)
		}
	}
	if m.primary < 0 {
		return nil
	}
	if geometry := m.table.Value(r.record(), m.primary); geometry != nil {
		t, err := m.walker.Walk(geometry)
		if err != nil {
			return rows.Invalidf("the geometry in row %d is not sound: %v; repair that row", m.rows, err)
		}
		if !slices.Contains(m.types, t) {
			m.types = append(m.types, t)
		}
		if m.last == nowhere {
			m.last = emptyBox
		}
	}
	r.setBox(m.last)
	if r.placed() {
		x, y := r.centre()
		m.centres.add(x, y, x, y)
		m.extent.add(m.last[0], m.last[1], m.last[2], m.last[3])
	}
	return nil
}

func (m *measurer) digest() string {
	if m.sum == nil {
		return ""
	}
	return digest.Bytes(fmt.Append(nil, m.rows, *m.sum))
}

var boxSides = []string{"xmin", "ymin", "xmax", "ymax"}

// geoKey returns the GeoParquet metadata, or "" if there is no geometry.
func (m *measurer) geoKey(covering string) string {
	if m.primary < 0 {
		return ""
	}
	described := map[string]map[string]any{}
	for name, g := range m.table.Geometries {
		described[name] = map[string]any{}
		for key, value := range g {
			described[name][key] = value
		}
		delete(described[name], "bbox")
		delete(described[name], "geometry_type")
		maps.Copy(described[name], map[string]any{"encoding": "WKB", "geometry_types": []string{}})
	}
	primary := described[m.table.Primary]
	// GeoParquet 1 has no names for types with measures.
	if len(m.types) > 0 && !slices.ContainsFunc(m.types, func(t wkb.Type) bool { return t.M }) {
		names := make([]string, len(m.types))
		for i, t := range m.types {
			names[i] = t.String()
		}
		slices.Sort(names)
		primary["geometry_types"] = names
	}
	if m.extent != nowhere {
		primary["bbox"] = m.extent
	}
	if covering != "" {
		paths := map[string][]string{}
		for _, side := range boxSides {
			paths[side] = []string{covering, side}
		}
		primary["covering"] = map[string]any{"bbox": paths}
	}
	top := map[string]any{
		"version": records.GeoVersion(m.table.Geometries), "primary_column": m.table.Primary, "columns": described,
	}
	data, _ := json.Marshal(top) // Every number in it is finite.
	return string(data)
}
