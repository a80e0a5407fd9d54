package convert

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"portolan/internal/format/rows"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/curve"
	"portolan/internal/geo/wkb"
)

// mender fits the geometries of a converted file for the table, one row after another. Curves become
// straight segments. A geometry with a placeholder such as 999, 999 becomes null, and any other point
// that degrees cannot have is refused.
type mender struct {
	system   crs.CRS
	degrees  bool
	toLonLat func(x, y float64) (lon, lat float64) // nil if coordinates cannot be placed
	note     rows.Options
	walker   wkb.Walker
	curves   curve.Straightener

	placeholder, stray *[2]float64 // in the geometry that is being walked

	row, kept, dropped int
	enclosures         rows.Enclosures
	first              error // It tells of the first placeholder.
}

func (j *Job) newMender(system crs.CRS) *mender {
	m := &mender{system: system, degrees: system.IsLonLat(), note: rows.Options{Note: j.Note}}
	m.curves.Tolerance = curve.ToleranceIn(system)
	m.walker.Visit = func(*wkb.Path) {}
	toLonLat, err := system.ToLonLat()
	if err == nil {
		m.toLonLat, m.walker.Visit = toLonLat, m.inspect
	}
	return m
}

// mend returns the next row's geometry, which is valid until the next call, and whether it has changed.
// No bytes are a null.
func (m *mender) mend(shape []byte) (_ []byte, changed bool, err error) {
	m.row++
	if len(shape) == 0 {
		return nil, false, nil
	}
	if m.isPlainRing(wkb.OnlyRing(shape)) {
		m.kept++
		return shape, false, nil
	}
	m.placeholder, m.stray = nil, nil
	t, err := m.walker.Walk(shape)
	isCurved := errors.Is(err, wkb.ErrCurved)
	if isCurved {
		all := wkb.Walker{Curves: true, Visit: m.walker.Visit}
		t, err = all.Walk(shape)
	}
	switch {
	case err != nil:
		return nil, false, m.unsound(err)
	case m.placeholder != nil:
		m.enclosures.Add("placeholder", shape)
		m.dropped++
		if m.first == nil {
			m.first = m.impossible(m.placeholder)
		}
		return nil, true, nil
	case m.stray != nil && t.Kind == wkb.Point: // The outline of a world map may pass the edge of the globe.
		return nil, false, m.impossible(m.stray)
	}
	m.kept++
	if !isCurved {
		return shape, false, nil
	}
	before := m.curves.Curved
	straight, err := m.curves.Straighten(shape)
	if m.curves.Curved > before {
		m.enclosures.Add("curve", shape)
	}
	return straight, true, m.unsound(err)
}

func (m *mender) unsound(err error) error {
	if err == nil {
		return nil
	}
	return rows.Invalidf("the geometry in row %d is not sound: %v; repair that row", m.row, err)
}

func (m *mender) isSuspect(x, y float64) bool {
	return m.degrees && !onGlobe(x, y) || !m.degrees && x == y
}

// isPlainRing spares most polygons the walk.
func (m *mender) isPlainRing(ring []byte) bool {
	at := func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }
	for rest := ring; len(rest) >= wkb.VertexBytes; rest = rest[wkb.VertexBytes:] {
		if m.isSuspect(at(rest), at(rest[8:])) {
			return false
		}
	}
	return len(ring) > 0
}

// inspect looks for vertices that are no place. Those that are empty or "no data" are left as they are.
func (m *mender) inspect(path *wkb.Path) {
	for i := range path.Len() {
		x, y := path.XY(i)
		if m.isSuspect(x, y) {
			m.judge(path)
			return
		}
	}
}

// judge takes a vertex for a placeholder only if the rest of its path is where it should be. A square
// that starts at the origin of a grid is no such case, nor is a line in another CRS.
func (m *mender) judge(path *wkb.Path) {
	var placeholder *[2]float64
	for i := range path.Len() {
		x, y := path.XY(i)
		switch {
		case !geo.Real(x, y) || !m.isAstray(x, y):
		case m.isPlaceholder(x, y):
			placeholder = &[2]float64{x, y}
		case m.degrees:
			m.stray = &[2]float64{x, y}
			return
		default:
			return
		}
	}
	m.placeholder = cmp.Or(m.placeholder, placeholder)
}

// onGlobe allows for longitudes that run to 360, and for rounding.
func onGlobe(x, y float64) bool { return math.Abs(x) <= 360.01 && math.Abs(y) <= 90.01 }

func (m *mender) isAstray(x, y float64) bool {
	if m.degrees {
		return !onGlobe(x, y)
	}
	lon, lat := m.toLonLat(x, y)
	return math.IsNaN(lon) || geo.OutsideArea(m.system, [4]float64{lon, lat, lon, lat}, 1)
}

// isPlaceholder reports whether a vertex that is astray stands for "unknown".
func (m *mender) isPlaceholder(x, y float64) bool {
	if m.degrees {
		return !onGlobe(x, 0) && rows.IsPlaceholder(x) || !onGlobe(0, y) && rows.IsPlaceholder(y)
	}
	return x == y && (x == 0 || rows.IsPlaceholder(x))
}

func (m *mender) impossible(at *[2]float64) error {
	return rows.Invalidf("row %d: x %.10g and y %.10g are out of range for %s; correct them or leave them empty, "+
		"check that they are not swapped, or give the real CRS with --crs", m.row, at[0], at[1], m.system)
}

// finish tells what was done to all the rows, and refuses a file in which every geometry has a placeholder.
func (m *mender) finish() error {
	if m.dropped > 0 && m.kept == 0 {
		return m.first
	}
	if m.dropped > 0 {
		m.note.Notef("rows with placeholders such as 999 for coordinates have no geometry in the table: %d", m.dropped)
	}
	if m.curves.Curved > 0 {
		m.note.Notef(curve.Note, m.curves.Curved)
	}
	return nil
}

// placed is a table whose geometries go through a mender.
type placed struct {
	rows.Table
	*mender
	column int
}

// checkPlaces returns source as it is if it has no geometry.
func (j *Job) checkPlaces(source rows.Table, d rows.Description) rows.Table {
	if d.Geometry == "" {
		return source
	}
	return &placed{Table: source, mender: j.newMender(d.CRS), column: d.Schema.FieldIndices(d.Geometry)[0]}
}

func (p *placed) Describe() rows.Description {
	d := p.Table.Describe()
	d.Enclosures.AddText("placeholders", []byte(p.enclosures.String()))
	return d
}

func (p *placed) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	err := p.Table.Read(ctx, func(batch arrow.RecordBatch) error { return p.check(batch, emit) })
	if err != nil {
		return err
	}
	return p.finish()
}

// check emits a batch with its geometries mended. It cuts the batch short where curves have made it large.
func (p *placed) check(batch arrow.RecordBatch, emit func(arrow.RecordBatch) error) error {
	shapes := batch.Column(p.column).(*array.Binary)
	builder := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.Binary)
	start := 0 // The rows before it have been emitted.
	for i := range shapes.Len() {
		shape, changed, err := p.mend(shapes.Value(i))
		if err != nil {
			return err
		}
		if !changed && builder.Len() == 0 {
			continue
		}
		for start+builder.Len() < i {
			rows.AppendBinary(builder, shapes.Value(start+builder.Len()))
		}
		rows.AppendBinary(builder, shape)
		if i+1 < shapes.Len() && builder.DataLen() < rows.BatchBytes {
			continue
		}
		part, err := batch.NewSlice(int64(start), int64(i+1)).SetColumn(p.column, builder.NewArray())
		if err == nil {
			err = emit(part)
		}
		if err != nil {
			return err
		}
		start = i + 1
	}
	if start == shapes.Len() {
		return nil
	}
	return emit(batch.NewSlice(int64(start), batch.NumRows()))
}
