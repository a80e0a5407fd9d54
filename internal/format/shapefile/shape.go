package shapefile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"portolan/internal/geo/wkb"
)

const (
	nullShape  = 0
	multiPatch = 31

	noData = -1e38 // anything below it
)

// shapeTypes gives each code the kind of its parts, and M where it has room for measures.
var shapeTypes = map[uint32]wkb.Type{
	1: {Kind: wkb.Point}, 11: {Kind: wkb.Point, Z: true, M: true}, 21: {Kind: wkb.Point, M: true},
	3: {Kind: wkb.LineString}, 13: {Kind: wkb.LineString, Z: true, M: true}, 23: {Kind: wkb.LineString, M: true},
	5: {Kind: wkb.Polygon}, 15: {Kind: wkb.Polygon, Z: true, M: true}, 25: {Kind: wkb.Polygon, M: true},
	8: {Kind: wkb.MultiPoint}, 18: {Kind: wkb.MultiPoint, Z: true, M: true}, 28: {Kind: wkb.MultiPoint, M: true},
	multiPatch: {Kind: wkb.MultiPolygon, Z: true},
}

var little, big = binary.LittleEndian, binary.BigEndian

func float(data []byte) float64 { return math.Float64frombits(little.Uint64(data)) }

var errShortShape = errors.New("it is too short for its points")

// shape points into the content of one record.
type shape struct {
	wkb.Type
	xy, z, m []byte // xy is empty for a null shape, and m where the record has none
	parts    []part // those that have points
}

// part is a run of a shape's points.
type part struct {
	from, to int
	role     uint32 // in a MultiPatch
}

func (s *shape) parse(content []byte) error {
	*s = shape{parts: s.parts[:0]}
	if len(content) < 4 {
		return errors.New("it has no shape type")
	}
	code, known := little.Uint32(content), false
	if code == nullShape {
		return nil
	}
	s.Type, known = shapeTypes[code]
	if !known {
		return fmt.Errorf("%d is not a shape type", code)
	}
	const boxBytes, rangeBytes = 32, 16
	c := cursor{rest: content[4:]}
	var ranges, parts int64
	points := int64(1)
	if s.Kind != wkb.Point {
		c.take(boxBytes)
		if s.Kind != wkb.MultiPoint {
			parts = c.count()
		}
		points, ranges = c.count(), rangeBytes
	}
	starts := c.take(4 * parts)
	var roles []byte
	if code == multiPatch {
		roles = c.take(4 * parts)
	}
	s.xy = c.take(16 * points)
	if s.Z && points > 0 {
		c.take(ranges)
		s.z = c.take(8 * points)
	}
	if c.short {
		return errShortShape
	}
	if s.M {
		c.take(ranges)
		s.m = c.take(8 * points)
	}
	return s.split(starts, roles)
}

func (s *shape) split(starts, roles []byte) error {
	points := int64(len(s.xy) / 16)
	if len(starts) == 0 && points > 0 && s.Kind != wkb.Point && s.Kind != wkb.MultiPoint {
		return errors.New("it has points but no parts")
	}
	for i := 0; i < len(starts) && points > 0; i += 4 {
		from, to := int64(little.Uint32(starts[i:])), points
		if i+4 < len(starts) {
			to = int64(little.Uint32(starts[i+4:]))
		}
		if len(starts) == 4 { // Some programs leave the start of a lone part unset.
			from = 0
		}
		if from > to || to > points || i == 0 && from != 0 {
			return fmt.Errorf("part %d runs from point %d to %d of %d", i/4+1, from, to, points)
		}
		p := part{from: int(from), to: int(to)}
		if roles != nil {
			p.role = little.Uint32(roles[i:])
		}
		if from < to {
			s.parts = append(s.parts, p)
		}
	}
	return nil
}

func (s *shape) measured() bool {
	for i := 0; i < len(s.m); i += 8 {
		if float(s.m[i:]) >= noData {
			return true
		}
	}
	return false
}

// cursor hands out bytes until they run short, and then none.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n int64) []byte {
	c.short = c.short || n > int64(len(c.rest))
	if c.short {
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) count() int64 {
	data := c.take(4)
	if data != nil {
		return int64(little.Uint32(data))
	}
	return 0
}
