package geojson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
	"portolan/internal/geo/wkb"
)

// repair is something that was done to a geometry, of which the publisher is told.
type repair uint8

const (
	filledZ repair = 1 << iota
	keptM
	droppedOrdinates
	closedRing
)

var repairNotes = [...]string{
	"some geometries mix positions with and without a height; the missing values are stored as NaN",
	"some positions have a fourth number, which is stored as M",
	"some positions have more than four numbers; the rest were left out",
	"some rings do not end where they start, and were closed",
}

// Geometries turns GeoJSON geometries into ISO WKB. The zero value is ready to use.
type Geometries struct {
	scanner
	declared declaredCRS
	repairs  repair
	leftOut  bool // the text that is being read holds something that its WKB or its row will not

	out          []byte
	dimensions   int // that are being written
	fewest, most int // that the positions have
}

// members is a set of the members that an object has had.
type members uint8

const (
	typeMember members = 1 << iota
	idMember
	propertiesMember
	shapeMember
)

// meet adds a member to those seen. Of a member that is repeated, only the last value is read.
func (g *Geometries) meet(seen *members, member members) {
	g.leftOut = g.leftOut || *seen&member != 0
	*seen |= member
}

// leaveOut passes over a value that the table will not hold.
func (g *Geometries) leaveOut() error {
	g.leftOut = true
	return g.skip(0)
}

// readBox passes over a "bbox" member, which only repeats the coordinates as long as it is a list of numbers.
func (g *Geometries) readBox() error {
	start := g.at
	err := g.skip(0)
	g.leftOut = g.leftOut || bytes.IndexByte(g.data[start:g.at], '"') >= 0
	return err
}

// Append appends the geometry that is all of text.
func (g *Geometries) Append(out, text []byte) ([]byte, error) {
	g.data, g.arena = text, g.arena[:0]
	g.at, g.leftOut = 0, false
	out, err := g.read(out)
	g.peek()
	if err == nil && g.at < len(text) {
		err = g.expected("the end")
	}
	return out, err
}

// LeftOut reports whether the text of the last Append held more than its geometry.
func (g *Geometries) LeftOut() bool { return g.leftOut }

// Report tells what was done to the geometries. It returns the CRS that they declared, if any.
func (g *Geometries) Report(opts rows.Options) (_ crs.CRS, declared bool) {
	for i, note := range repairNotes {
		if g.repairs&(1<<i) != 0 {
			opts.Notef("%s", note)
		}
	}
	return g.declared.report(opts)
}

// read appends the next geometry, or nothing for an empty object. WKB gives its dimensions
// first, so it takes those of the last geometry, and starts again if they were wrong.
func (g *Geometries) read(out []byte) ([]byte, error) {
	start, repairs := g.at, g.repairs
	g.dimensions = max(g.dimensions, 2)
	for {
		g.at, g.repairs = start, repairs
		g.out = out
		g.fewest, g.most = math.MaxInt, 2
		if err := g.geometry(0); err != nil {
			return out, err
		}
		needed := min(g.most, 4)
		if needed != g.dimensions {
			g.dimensions = needed
			continue
		}
		if g.fewest < g.dimensions {
			g.repairs |= filledZ
		}
		if g.most > 3 {
			g.repairs |= keptM
		}
		if g.most > 4 {
			g.repairs |= droppedOrdinates
			g.leftOut = true
		}
		return g.out, nil
	}
}

func kindOf(name []byte) wkb.Kind {
	for kind := wkb.Point; kind <= wkb.GeometryCollection; kind++ {
		if bytes.EqualFold(name, []byte(wkb.Type{Kind: kind}.String())) {
			return kind
		}
	}
	return 0
}

func (g *Geometries) geometry(depth int) error {
	if depth > limits.GeometryDepth {
		return fmt.Errorf("collections nest deeper than the limit of %d", limits.GeometryDepth)
	}
	var kind, written wkb.Kind
	var seen members
	start := len(g.out)
	count, coordinates := 0, -1
	err := g.object(func(key []byte) error {
		count++
		switch string(key) {
		case "type":
			g.meet(&seen, typeMember)
			name, err := g.value()
			kind = kindOf(name.text)
			if err == nil && kind == 0 {
				return fmt.Errorf("%.40q is not a GeoJSON geometry type", name.text)
			}
			return err
		case "coordinates":
			g.meet(&seen, shapeMember)
			coordinates = g.at
			if kind == 0 || kind == wkb.GeometryCollection {
				return g.skip(0)
			}
			g.out, written = g.out[:start], kind
			return g.coordinates(kind)
		case "geometries":
			g.meet(&seen, shapeMember)
			if kind == 0 || kind == wkb.GeometryCollection {
				g.out, written = g.out[:start], wkb.GeometryCollection
				g.header(written)
				return g.list(func() error { return g.geometry(depth + 1) })
			}
		case "crs":
			return g.readCRS()
		case "bbox":
			return g.readBox()
		}
		return g.leaveOut()
	})
	switch {
	case err != nil, count == 0 && depth == 0, kind != 0 && kind == written:
		return err
	case kind == 0:
		return errors.New(`a geometry has no "type"`)
	case kind == wkb.GeometryCollection:
		return errors.New(`a GeometryCollection has no "geometries"`)
	case coordinates < 0:
		return fmt.Errorf(`a %s has no "coordinates"`, wkb.Type{Kind: kind})
	}
	// The coordinates came before the type, and so can be read only now.
	end := g.at
	g.at, g.out = coordinates, g.out[:start]
	err = g.coordinates(kind)
	if err == nil {
		g.at = end
	}
	return err
}

func (g *Geometries) header(kind wkb.Kind) {
	g.out = wkb.AppendHeader(g.out, wkb.Type{Kind: kind, Z: g.dimensions > 2, M: g.dimensions > 3})
}

func (g *Geometries) coordinates(kind wkb.Kind) error {
	g.header(kind)
	switch kind {
	case wkb.Point:
		return g.position(true)
	case wkb.LineString:
		return g.line()
	case wkb.Polygon:
		return g.list(g.ring)
	}
	return g.list(func() error { return g.coordinates(wkb.Type{Kind: kind}.Single().Kind) })
}

// list reads an array, or null for an empty one, and writes the count before the items.
func (g *Geometries) list(item func() error) error {
	at, count := len(g.out), uint32(0)
	g.out = wkb.AppendCount(g.out, 0)
	if g.peek() == 'n' {
		return g.skip(0)
	}
	err := g.array(func() error { count++; return item() })
	binary.LittleEndian.PutUint32(g.out[at:], count)
	return err
}

func (g *Geometries) line() error { return g.list(func() error { return g.position(false) }) }

func (g *Geometries) ring() error {
	at := len(g.out)
	err := g.line()
	if err != nil || len(g.out) == at+4 {
		return err
	}
	float := func(at int) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(g.out[at:])) }
	size := 8 * g.dimensions
	first, last := at+4, len(g.out)-size
	if float(first) != float(last) || float(first+8) != float(last+8) {
		g.out = append(g.out, g.out[first:first+size]...)
		g.repairs |= closedRing
		binary.LittleEndian.PutUint32(g.out[at:], uint32((len(g.out)-first)/size))
	}
	return nil
}
