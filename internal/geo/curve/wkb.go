package curve

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"portolan/internal/base/limits"
	"portolan/internal/geo/wkb"
)

// plainKinds gives the kind that stands for each of those that GeoParquet lacks.
var plainKinds = map[wkb.Kind]wkb.Kind{
	wkb.CircularString: wkb.LineString, wkb.CompoundCurve: wkb.LineString, wkb.MultiCurve: wkb.MultiLineString,
	wkb.CurvePolygon: wkb.Polygon, wkb.Triangle: wkb.Polygon,
	wkb.MultiSurface: wkb.MultiPolygon, wkb.PolyhedralSurface: wkb.MultiPolygon, wkb.TIN: wkb.MultiPolygon,
}

// Straightener turns ISO WKB of any kind into the kinds that GeoParquet has.
type Straightener struct {
	Tolerance
	Curved int // Curved counts the geometries that had arcs, and not only a type that allows them.

	rest, out  []byte
	order      binary.ByteOrder
	dimensions int
	line       []Vertex
	added      int // So many vertices stand for the arcs of the present geometry.
}

// Straighten returns a geometry that is valid until the next call.
func (s *Straightener) Straighten(geometry []byte) ([]byte, error) {
	walker := wkb.Walker{Curves: true, Visit: func(*wkb.Path) {}}
	if _, err := walker.Walk(geometry); err != nil { // What follows relies on this check of counts and kinds.
		return nil, err
	}
	s.rest, s.out = geometry, s.out[:0]
	s.added = 0
	err := s.geometry()
	if s.added > 0 {
		s.Curved++
	}
	return s.out, err
}

func (s *Straightener) word() int {
	word := s.order.Uint32(s.rest)
	s.rest = s.rest[4:]
	return int(word)
}

func (s *Straightener) header() wkb.Type {
	s.order = binary.LittleEndian
	if s.rest[0] == 0 {
		s.order = binary.BigEndian
	}
	s.rest = s.rest[1:]
	t := wkb.TypeOf(uint32(s.word()))
	s.dimensions = t.Dimensions()
	return t
}

func (s *Straightener) vertex() (v Vertex) {
	for i := range s.dimensions {
		v[i] = math.Float64frombits(s.order.Uint64(s.rest[8*i:]))
	}
	s.rest = s.rest[8*s.dimensions:]
	return v
}

func (s *Straightener) geometry() error {
	t := s.header()
	plain := t
	if kind, isCurved := plainKinds[t.Kind]; isCurved {
		plain.Kind = kind
	}
	s.out = wkb.AppendHeader(s.out, plain)
	switch plain.Kind {
	case wkb.Point:
		s.out = Append(s.out, s.dimensions, s.vertex())
		return nil
	case wkb.LineString:
		return s.path(t, func() error { return s.follow(t) })
	}
	parts := s.word()
	s.out = wkb.AppendCount(s.out, parts)
	for range parts {
		if err := s.part(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *Straightener) part(whole wkb.Type) error {
	switch whole.Kind {
	case wkb.Polygon, wkb.Triangle:
		return s.path(whole, func() error { return s.follow(wkb.Type{Kind: wkb.LineString}) })
	case wkb.CurvePolygon:
		return s.path(whole, func() error { return s.followPart(whole) })
	}
	return s.geometry()
}

// path writes the vertices that read gathers.
func (s *Straightener) path(t wkb.Type, read func() error) error {
	s.line = s.line[:0]
	if err := read(); err != nil {
		return err
	}
	last := len(s.line) - 1
	if t.Kind == wkb.CurvePolygon && last > 0 && !samePlace(s.line[0], s.line[last]) {
		s.line = append(s.line, s.line[0])
	}
	s.out = Append(wkb.AppendCount(s.out, len(s.line)), t.Dimensions(), s.line...)
	return nil
}

func samePlace(a, b Vertex) bool { return a[0] == b[0] && a[1] == b[1] }

func (s *Straightener) followPart(whole wkb.Type) error {
	part := s.header()
	if part.Z != whole.Z || part.M != whole.M {
		return errors.New("its parts differ in their dimensions")
	}
	return s.follow(part)
}

// follow adds a line, arcs or a chain of those to s.line. Their header has been read.
func (s *Straightener) follow(t wkb.Type) error {
	count := s.word()
	if t.Kind == wkb.CompoundCurve {
		for range count {
			if err := s.followPart(t); err != nil {
				return err
			}
		}
		return nil
	}
	if count == 0 {
		return nil
	}
	if t.Kind == wkb.CircularString && count%2 == 0 {
		return fmt.Errorf("a CircularString has %d points, and needs an odd number", count)
	}
	last := s.vertex()
	if len(s.line) == 0 || !samePlace(last, s.line[len(s.line)-1]) {
		s.line = append(s.line, last)
	}
	if t.Kind == wkb.LineString {
		for range count - 1 {
			s.line = append(s.line, s.vertex())
		}
		return nil
	}
	for range count / 2 {
		middle := s.vertex()
		end := s.vertex()
		before := len(s.line)
		s.line = s.Through(s.line, last, middle, end)
		last = end
		s.added += len(s.line) - before
		if s.added > limits.CurveVertices {
			return ErrLarge
		}
	}
	return nil
}

// Append appends vertices as WKB has them, each with so many numbers.
func Append(out []byte, dimensions int, vertices ...Vertex) []byte {
	for _, v := range vertices {
		for _, number := range v[:dimensions] {
			out = wkb.AppendFloat(out, number)
		}
	}
	return out
}
