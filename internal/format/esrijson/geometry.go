package esrijson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"portolan/internal/base/limits"
	"portolan/internal/geo/curve"
	"portolan/internal/geo/rings"
	"portolan/internal/geo/wkb"
)

// number is a coordinate. Esri writes one that is absent as null or "NaN".
type number struct {
	value float64
	given bool
}

func (n *number) UnmarshalJSON(text []byte) (err error) {
	n.value, n.given = math.NaN(), true
	if string(text) == "null" {
		return nil
	}
	n.value, err = strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	if err != nil || math.IsInf(n.value, 0) {
		return fmt.Errorf("%.20q is where a number should be", text)
	}
	return nil
}

// step is a vertex, and the curve that leads to it if the way is not straight.
type step struct {
	to      curve.Vertex
	numbers int
	curve   *curveTo
}

// curveTo has one of its members. Each starts with the vertex at which the curve ends.
type curveTo struct {
	Arc     []step            `json:"c"` // A point on the arc follows.
	Bezier  []step            `json:"b"` // Two control points follow.
	Centred []json.RawMessage `json:"a"` // Centre, minor and clockwise follow; rotation, axis and ratio may.
}

func (s *step) UnmarshalJSON(text []byte) error {
	if text[0] == '{' {
		return s.readCurve(text)
	}
	nan := math.NaN()
	s.to = curve.Vertex{nan, nan, nan, nan}
	for item := range bytes.SplitSeq(bytes.TrimSuffix(bytes.TrimPrefix(text, []byte("[")), []byte("]")), []byte(",")) {
		var n number
		if err := n.UnmarshalJSON(bytes.TrimSpace(item)); err != nil {
			return err
		}
		if s.numbers == len(s.to) {
			return errors.New("a vertex has more than four numbers")
		}
		s.to[s.numbers] = n.value
		s.numbers++
	}
	if math.IsNaN(s.to[0] + s.to[1]) {
		return errors.New("a vertex does not start with two numbers")
	}
	return nil
}

func (s *step) readCurve(text []byte) error {
	if bytes.Count(text, []byte("{")) > 1 {
		return errors.New("a curve holds another")
	}
	c := new(curveTo)
	err := json.Unmarshal(text, c)
	switch {
	case err != nil:
	case len(c.Arc) == 2:
		*s = c.Arc[0]
	case len(c.Bezier) == 3:
		*s = c.Bezier[0]
	case len(c.Centred) >= 4:
		err = json.Unmarshal(c.Centred[0], s)
	default:
		err = fmt.Errorf("%.40q is neither an arc nor a Bézier curve", text)
	}
	s.curve = c
	return err
}

// geometry has the members of any kind of geometry.
type geometry struct {
	dimensions
	X, Y, Z, M             number
	XMin, YMin, XMax, YMax number
	Points                 []step
	Paths, CurvePaths      [][]step
	Rings, CurveRings      [][]step
}

// converter turns geometries into WKB.
type converter struct {
	curve.Tolerance
	set     dimensions
	curved  int // counts the geometries that had curves
	nesting rings.Nesting
}

// convert returns nothing for a geometry that is null or empty.
func (c *converter) convert(text json.RawMessage) ([]byte, error) {
	if len(text) == 0 {
		return nil, nil
	}
	var g geometry
	if err := json.Unmarshal(text, &g); err != nil {
		return nil, err
	}
	g.HasZ, g.HasM = g.HasZ || c.set.HasZ, g.HasM || c.set.HasM
	switch {
	case g.X.given:
		return g.point()
	case g.XMin.given:
		return g.envelope(), nil
	case g.Points != nil:
		return c.fromPaths(wkb.MultiPoint, g.dimensions, [][]step{g.Points})
	case g.CurvePaths != nil:
		return c.fromPaths(wkb.LineString, g.dimensions, g.CurvePaths)
	case g.Paths != nil:
		return c.fromPaths(wkb.LineString, g.dimensions, g.Paths)
	case g.CurveRings != nil:
		return c.fromPaths(wkb.Polygon, g.dimensions, g.CurveRings)
	case g.Rings != nil:
		return c.fromPaths(wkb.Polygon, g.dimensions, g.Rings)
	case bytes.ContainsAny(text, "[") || g.Y.given:
		return nil, errors.New(`it has no "x", "points", "paths" or "rings"`)
	}
	return nil, nil
}

func (g *geometry) point() ([]byte, error) {
	if math.IsNaN(g.X.value) {
		return nil, nil
	}
	if !g.Y.given || math.IsNaN(g.Y.value) {
		return nil, errors.New(`it has an "x" and no "y"`)
	}
	out := wkb.AppendHeader(nil, wkb.Type{Kind: wkb.Point, Z: g.Z.given, M: g.M.given})
	for _, n := range []number{g.X, g.Y, g.Z, g.M} {
		if n.given {
			out = wkb.AppendFloat(out, n.value)
		}
	}
	return out, nil
}

func (g *geometry) envelope() []byte {
	west, south := g.XMin.value, g.YMin.value
	east, north := g.XMax.value, g.YMax.value
	if math.IsNaN(west+south+east+north) || !g.YMin.given || !g.XMax.given || !g.YMax.given {
		return nil
	}
	ring := []curve.Vertex{{west, south}, {west, north}, {east, north}, {east, south}, {west, south}}
	polygon := wkb.Type{Kind: wkb.Polygon}
	return appendPath(wkb.AppendCount(wkb.AppendHeader(nil, polygon), 1), polygon, ring)
}

func appendPath(out []byte, t wkb.Type, path []curve.Vertex) []byte {
	return curve.Append(wkb.AppendCount(out, len(path)), t.Dimensions(), path...)
}

func (c *converter) fromPaths(kind wkb.Kind, declared dimensions, all [][]step) ([]byte, error) {
	paths, numbers, err := c.straighten(all)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	onlyM := numbers == 3 && declared.HasM && !declared.HasZ
	t := wkb.Type{Kind: kind, Z: numbers > 2 && !onlyM, M: numbers > 3 || onlyM}
	var out []byte
	switch {
	case kind == wkb.Polygon:
		return c.polygons(t, paths)
	case kind == wkb.MultiPoint:
		out = wkb.AppendCount(wkb.AppendHeader(out, t), len(paths[0]))
		for _, v := range paths[0] {
			out = curve.Append(wkb.AppendHeader(out, t.Single()), t.Dimensions(), v)
		}
		return out, nil
	case len(paths) > 1:
		out = wkb.AppendCount(wkb.AppendHeader(out, wkb.Type{Kind: wkb.MultiLineString, Z: t.Z, M: t.M}), len(paths))
	}
	for _, path := range paths {
		out = appendPath(wkb.AppendHeader(out, t), t, path)
	}
	return out, nil
}

func (c *converter) polygons(t wkb.Type, paths [][]curve.Vertex) ([]byte, error) {
	for i, ring := range paths {
		if !slices.Equal(ring[0][:2], ring[len(ring)-1][:2]) {
			paths[i] = append(ring, ring[0])
		}
	}
	xy := func(i int) []byte { return curve.Append(nil, 2, paths[i]...) }
	write := func(out []byte, i int) []byte { return appendPath(out, t, paths[i]) }
	return c.nesting.Append(nil, t, len(paths), xy, write)
}

// straighten returns the paths that have vertices, and the most numbers that a vertex has.
func (c *converter) straighten(all [][]step) (paths [][]curve.Vertex, numbers int, err error) {
	added, hasCurve := 0, false
	for _, steps := range all {
		path := make([]curve.Vertex, 0, len(steps)+1)
		for _, s := range steps {
			numbers = max(numbers, s.numbers)
			if s.curve == nil {
				path = append(path, s.to)
				continue
			}
			before := len(path)
			path, err = c.appendCurve(path, s)
			if err != nil {
				return nil, 0, err
			}
			added += len(path) - before
			hasCurve = true
			if added > limits.CurveVertices {
				return nil, 0, curve.ErrLarge
			}
		}
		if len(path) > 0 {
			paths = append(paths, path)
		}
	}
	if hasCurve {
		c.curved++
	}
	return paths, numbers, nil
}

func (c *converter) appendCurve(path []curve.Vertex, s step) ([]curve.Vertex, error) {
	if len(path) == 0 {
		return nil, errors.New("a path starts with a curve")
	}
	from := path[len(path)-1]
	switch {
	case len(s.curve.Arc) == 2:
		on := s.curve.Arc[1].to
		on[2], on[3] = (from[2]+s.to[2])/2, (from[3]+s.to[3])/2
		return c.Through(path, from, on, s.to), nil
	case len(s.curve.Bezier) == 3:
		return c.Bezier(path, from, s.curve.Bezier[1].to, s.curve.Bezier[2].to, s.to), nil
	}
	return c.appendCentred(path, from, s)
}

// appendCentred appends an arc of a circle or an ellipse that is given by its centre.
func (c *converter) appendCentred(path []curve.Vertex, from curve.Vertex, s step) ([]curve.Vertex, error) {
	var centre step
	var minor, clockwise, rotation, axis, ratio number
	parts := []any{&centre, &minor, &clockwise, &rotation, &axis, &ratio}
	for i, text := range s.curve.Centred[1:min(len(s.curve.Centred), len(parts)+1)] {
		if err := json.Unmarshal(text, parts[i]); err != nil {
			return nil, err
		}
	}
	if minor.value == 1 && slices.Equal(from[:2], s.to[:2]) {
		return append(path, s.to), nil
	}
	radius := math.Hypot(from[0]-centre.to[0], from[1]-centre.to[1])
	e := curve.Ellipse{X: centre.to[0], Y: centre.to[1], Major: radius, Minor: radius}
	if ratio.given {
		e.Major, e.Minor = axis.value, axis.value*ratio.value
		e.Rotation = rotation.value
	}
	if !e.Passes(from) || !e.Passes(s.to) {
		return nil, errors.New("the ends of an arc do not lie on its circle or ellipse")
	}
	return c.Along(path, e, from, s.to, clockwise.value == 1), nil
}
