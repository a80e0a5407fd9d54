package shapefile

import (
	"fmt"
	"math"

	"portolan/internal/geo/rings"
	"portolan/internal/geo/wkb"
)

// These are the roles of a MultiPatch's parts.
const (
	triangleStrip = iota
	triangleFan
	outerRing
	innerRing
	firstRing
	laterRing
)

// converter turns records into WKB, reusing its memory.
type converter struct {
	measured bool
	shape
	rings rings.Nesting
	out   []byte
}

// convert returns WKB that is valid until the next call, or nothing for a null shape.
func (c *converter) convert(content []byte) ([]byte, error) {
	err := c.parse(content)
	if err != nil || len(c.xy) == 0 {
		return nil, err
	}
	c.M, c.out = c.M && c.measured, c.out[:0]
	switch c.Kind {
	case wkb.Point:
		c.point(0)
	case wkb.MultiPoint:
		c.start(wkb.MultiPoint, len(c.xy)/16)
		for i := range len(c.xy) / 16 {
			c.point(i)
		}
	case wkb.LineString:
		c.lines()
	case wkb.Polygon:
		err = c.polygons()
	default:
		err = c.patches()
	}
	return c.out, err
}

func (c *converter) header(kind wkb.Kind) {
	c.out = wkb.AppendHeader(c.out, wkb.Type{Kind: kind, Z: c.Z, M: c.M})
}

func (c *converter) start(kind wkb.Kind, count int) {
	c.header(kind)
	c.out = wkb.AppendCount(c.out, count)
}

func (c *converter) point(i int) {
	c.header(wkb.Point)
	at := len(c.out)
	c.vertices(i, i+1)
	if float(c.xy[16*i:]) < noData { // ArcGIS writes an empty point like this.
		for ; at < len(c.out); at += 8 {
			wkb.AppendFloat(c.out[:at], math.NaN())
		}
	}
}

func (c *converter) vertices(from, to int) {
	if !c.Z && !c.M {
		c.out = append(c.out, c.xy[16*from:16*to]...)
		return
	}
	for i := from; i < to; i++ {
		c.out = append(c.out, c.xy[16*i:16*i+16]...)
		if c.Z {
			c.out = append(c.out, c.z[8*i:8*i+8]...)
		}
		if c.M && c.m != nil && float(c.m[8*i:]) >= noData {
			c.out = append(c.out, c.m[8*i:8*i+8]...)
		} else if c.M {
			c.out = wkb.AppendFloat(c.out, math.NaN())
		}
	}
}

func (c *converter) lines() {
	if len(c.parts) > 1 {
		c.start(wkb.MultiLineString, len(c.parts))
	}
	for _, p := range c.parts {
		c.start(wkb.LineString, p.to-p.from)
		c.vertices(p.from, p.to)
	}
}

// ring appends a ring, and closes it if it is open.
func (c *converter) ring(p part) {
	closing := 0
	first, last := c.xy[16*p.from:], c.xy[16*p.to-16:]
	if float(first) != float(last) || float(first[8:]) != float(last[8:]) {
		closing = 1
	}
	c.out = wkb.AppendCount(c.out, p.to-p.from+closing)
	c.vertices(p.from, p.to)
	c.vertices(p.from, p.from+closing)
}

func (c *converter) polygons() error {
	if len(c.parts) == 1 {
		c.start(wkb.Polygon, 1)
		c.ring(c.parts[0])
		return nil
	}
	xy := func(i int) []byte { return c.xy[16*c.parts[i].from : 16*c.parts[i].to] }
	write := func(out []byte, i int) []byte {
		c.out = out
		c.ring(c.parts[i])
		return c.out
	}
	var err error
	c.out, err = c.rings.Append(c.out, c.Type, len(c.parts), xy, write)
	return err
}

func (c *converter) patches() error {
	c.start(wkb.MultiPolygon, 0)
	countAt, count := len(c.out)-4, 0
	for rest := c.parts; len(rest) > 0; {
		taken := 1
		p := rest[0]
		switch {
		case p.role > laterRing:
			return fmt.Errorf("%d is not a type of MultiPatch part", p.role)
		case p.role < outerRing:
			count += c.triangles(p)
		default:
			for taken < len(rest) && (rest[taken].role == innerRing || rest[taken].role == laterRing) {
				taken++
			}
			c.start(wkb.Polygon, taken)
			for _, r := range rest[:taken] {
				c.ring(r)
			}
			count++
		}
		rest = rest[taken:]
	}
	wkb.AppendCount(c.out[:countAt], count)
	return nil
}

func (c *converter) triangles(p part) (count int) {
	for i := p.from; i+2 < p.to; i++ {
		first := i
		if p.role == triangleFan {
			first = p.from
		}
		c.start(wkb.Polygon, 1)
		c.out = wkb.AppendCount(c.out, 4)
		c.vertices(first, first+1)
		c.vertices(i+1, i+3)
		c.vertices(first, first+1)
		count++
	}
	return count
}
