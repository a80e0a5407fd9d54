// Package wkt turns well-known text geometries, and PostGIS's extended form, into ISO WKB.
//
// It writes the bytes as it reads the text. The parsers of go-geom and simplefeatures build a
// geometry first, which is several times slower, and each refuses forms that PostGIS writes.
package wkt

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strconv"

	"portolan/internal/base/limits"
	"portolan/internal/geo/wkb"
)

// keywords are in the order of their WKB codes. Two codes are for no geometry.
var keywords = []string{
	"POINT", "LINESTRING", "POLYGON", "MULTIPOINT", "MULTILINESTRING", "MULTIPOLYGON", "GEOMETRYCOLLECTION",
	"CIRCULARSTRING", "COMPOUNDCURVE", "CURVEPOLYGON", "MULTICURVE", "MULTISURFACE", "", "",
	"POLYHEDRALSURFACE", "TIN", "TRIANGLE",
}

type parser struct {
	text []byte
	at   int
	out  []byte

	z, m    bool
	settled bool // A tag or a position has shown what z and m are.
	blanks  bool // A header was written before z and m were known.
}

// Append appends a geometry as ISO WKB. It returns the SRID that the text had, or zero.
func Append(out, text []byte) (_ []byte, srid int, err error) {
	p := parser{text: text, out: out}
	srid, err = p.srid()
	if err != nil {
		return out, 0, err
	}
	start := p.at
	err = p.geometry(wkb.GeometryCollection, 0)
	if err == nil && p.blanks && (p.z || p.m) {
		// The first headers were written before the dimensions were known, so it is read again.
		p.at, p.out = start, out
		err = p.geometry(wkb.GeometryCollection, 0)
	}
	if err == nil && p.peek() != 0 {
		err = p.expected("the end")
	}
	return p.out, srid, err
}

// Resembles reports whether text starts as a geometry does.
func Resembles(text []byte) bool {
	p := parser{text: text}
	if _, err := p.srid(); err != nil {
		return false
	}
	kind, _, _ := p.keyword()
	return kind != 0 && (p.peek() == '(' || p.takeWord("EMPTY"))
}

func (p *parser) srid() (int, error) {
	if !p.takeWord("SRID") {
		return 0, nil
	}
	if p.take('=') {
		srid, err := strconv.Atoi(string(p.token()))
		if err == nil && p.take(';') {
			return max(srid, 0), nil
		}
	}
	return 0, p.expected("an SRID such as SRID=4326;")
}

// keyword reads a type and its tag, as in "POINT Z" or "POINTM". The kind is zero if there is none.
func (p *parser) keyword() (kind wkb.Kind, z, m bool) {
	start := p.at
	word := p.token()
	for i, name := range keywords {
		if name == "" || len(word) < len(name) || !bytes.EqualFold(word[:len(name)], []byte(name)) {
			continue
		}
		for _, tag := range []string{"ZM", "Z", "M", ""} {
			rest := word[len(name):]
			if bytes.EqualFold(rest, []byte(tag)) || len(rest) == 0 && p.takeWord(tag) {
				return wkb.Kind(i + 1), tag == "Z" || tag == "ZM", tag == "M" || tag == "ZM"
			}
		}
	}
	p.at = start
	return 0, false, false
}

// geometry reads a keyword and what follows it, as a part of a kind of geometry.
func (p *parser) geometry(within wkb.Kind, depth int) error {
	kind, z, m := p.keyword()
	switch {
	case kind == 0:
		return p.expected("a type such as POINT")
	case !within.Holds(kind):
		return fmt.Errorf("a %s holds a %s", keywords[within-1], keywords[kind-1])
	case (z || m) && p.settled && (z != p.z || m != p.m):
		return errors.New("its parts differ in their dimensions")
	case z || m:
		p.z, p.m = z, m
		p.settled = true
	}
	return p.part(kind, depth)
}

// part reads what follows a keyword.
func (p *parser) part(kind wkb.Kind, depth int) error {
	if depth > limits.GeometryDepth {
		return fmt.Errorf("collections nest deeper than the limit of %d", limits.GeometryDepth)
	}
	t := wkb.Type{Kind: kind, Z: p.z, M: p.m}
	p.out = wkb.AppendHeader(p.out, t)
	p.blanks = p.blanks || !p.settled
	switch kind {
	case wkb.Point:
		return p.point()
	case wkb.LineString, wkb.CircularString:
		return p.list(p.position)
	case wkb.Polygon, wkb.Triangle:
		return p.list(p.ring)
	case wkb.GeometryCollection:
		return p.list(func() error { return p.geometry(kind, depth+1) })
	case wkb.CompoundCurve, wkb.CurvePolygon, wkb.MultiCurve:
		return p.members(kind, wkb.LineString, depth)
	case wkb.MultiSurface, wkb.PolyhedralSurface:
		return p.members(kind, wkb.Polygon, depth)
	case wkb.TIN:
		return p.members(kind, wkb.Triangle, depth)
	}
	return p.list(func() error {
		c := p.peek()
		if kind == wkb.MultiPoint && c != '(' && c != 'E' && c != 'e' {
			p.out = wkb.AppendHeader(p.out, t.Single())
			return p.position()
		}
		return p.part(t.Single().Kind, depth+1)
	})
}

// members reads parts that have a keyword unless they are of the plain kind.
func (p *parser) members(kind, plain wkb.Kind, depth int) error {
	return p.list(func() error {
		c := p.peek()
		if c == '(' || c == 'E' || c == 'e' {
			return p.part(plain, depth+1)
		}
		return p.geometry(kind, depth+1)
	})
}

func (p *parser) point() error {
	if p.takeWord("EMPTY") {
		for range p.dimensions() {
			p.out = wkb.AppendFloat(p.out, math.NaN())
		}
		return nil
	}
	if !p.take('(') {
		return p.expected(`"("`)
	}
	err := p.position()
	if err == nil && !p.take(')') {
		return p.expected(`")"`)
	}
	return err
}

func (p *parser) ring() error {
	first := len(p.out) + 4
	err := p.list(p.position)
	if err != nil || len(p.out) == first {
		return err
	}
	last := len(p.out) - 8*p.dimensions()
	if xy(p.out[first:]) != xy(p.out[last:]) {
		return fmt.Errorf("the ring that ends at character %d is not closed", p.at)
	}
	return nil
}

func xy(vertex []byte) [2]float64 {
	x, y := binary.LittleEndian.Uint64(vertex), binary.LittleEndian.Uint64(vertex[8:])
	return [2]float64{math.Float64frombits(x), math.Float64frombits(y)}
}

// list reads EMPTY or items in brackets, and writes their count before them.
func (p *parser) list(item func() error) error {
	at := len(p.out)
	p.out = wkb.AppendCount(p.out, 0)
	if !p.take('(') {
		if p.takeWord("EMPTY") {
			return nil
		}
		return p.expected(`"("`)
	}
	for count := uint32(1); ; count++ {
		if err := item(); err != nil {
			return err
		}
		if p.take(')') {
			binary.LittleEndian.PutUint32(p.out[at:], count)
			return nil
		}
		if !p.take(',') {
			return p.expected(`"," or ")"`)
		}
	}
}

func (p *parser) position() error {
	count := 0
	for ; count < 4; count++ {
		start := p.at
		token := p.token()
		if len(token) == 0 && count >= 2 {
			break
		}
		v, err := strconv.ParseFloat(string(token), 64)
		if err != nil || math.IsInf(v, 0) || math.IsNaN(v) && count < 2 {
			p.at = start
			return p.expected("a number")
		}
		p.out = wkb.AppendFloat(p.out, v)
	}
	if !p.settled {
		p.z, p.m = count > 2, count > 3
		p.settled = true
	}
	if count != p.dimensions() {
		return fmt.Errorf("the position that ends at character %d has %d numbers, not %d", p.at, count, p.dimensions())
	}
	return nil
}

func (p *parser) dimensions() int { return wkb.Type{Z: p.z, M: p.m}.Dimensions() }

// peek returns the next byte that is not a space, or zero at the end.
func (p *parser) peek() byte {
	for ; p.at < len(p.text); p.at++ {
		if c := p.text[p.at]; c > ' ' {
			return c
		}
	}
	return 0
}

func (p *parser) take(c byte) bool {
	if p.peek() != c {
		return false
	}
	p.at++
	return true
}

// token reads a word or a number.
func (p *parser) token() []byte {
	p.peek()
	start := p.at
	for ; p.at < len(p.text); p.at++ {
		c := p.text[p.at]
		if c <= ' ' || c == ',' || c == '(' || c == ')' || c == ';' || c == '=' {
			break
		}
	}
	return p.text[start:p.at]
}

func (p *parser) takeWord(word string) bool {
	start := p.at
	if bytes.EqualFold(p.token(), []byte(word)) {
		return true
	}
	p.at = start
	return false
}

func (p *parser) expected(what string) error {
	if p.peek() == 0 {
		return fmt.Errorf("it ends where %s should follow", what)
	}
	return fmt.Errorf("character %d starts %.20q, where %s should be", p.at+1, p.text[p.at:], what)
}
