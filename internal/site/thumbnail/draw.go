// Package thumbnail draws a small picture of a collection from the sketches of its files.
package thumbnail

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"math"
	"slices"

	"golang.org/x/image/vector"

	"portolan/internal/geo"
	"portolan/internal/geo/sketch"
	"portolan/internal/geo/wkb"
)

const (
	width, height = 480, 360
	margin        = 16
)

var (
	paper = color.RGBA{R: 0xf7, G: 0xf5, B: 0xef, A: 0xff}
	ink   = color.RGBA{R: 0x17, G: 0x4a, B: 0x7c, A: 0xff}
)

// Draw returns a PNG of sketches that together have that extent. With no extent
// the picture is blank. degrees says that coordinates are longitude and latitude.
func Draw(sketches [][]byte, extent *geo.Extent, degrees bool) ([]byte, error) {
	var paths []sketch.Path
	if extent != nil {
		for _, encoded := range sketches {
			paths = append(paths, sketch.Decode(encoded)...)
		}
		toPixels(paths, sketch.FrameOf(extent, degrees), degrees)
	}
	fills, marks := vector.NewRasterizer(width, height), vector.NewRasterizer(width, height)
	radius := max(0.9, min(4, 60/math.Sqrt(float64(len(paths)+1)))) // The more dots, the smaller each is.
	for _, p := range paths {
		switch {
		case p.Kind == wkb.Point:
			dot(marks, p.Points[0], radius)
		case isSpeck(p.Points):
			if !p.Hole {
				dot(marks, p.Points[0], max(0.9, radius/2))
			}
		case p.Kind == wkb.Polygon:
			fill(fills, p)
			stroke(marks, append(p.Points, p.Points[0]), 0.4)
		default:
			stroke(marks, p.Points, 0.6)
		}
	}
	coverage := image.NewAlpha(image.Rect(0, 0, width, height))
	fills.Draw(coverage, coverage.Rect, image.NewUniform(color.Alpha{A: 0x50}), image.Point{})
	marks.DrawOp = draw.Over
	marks.Draw(coverage, coverage.Rect, image.Opaque, image.Point{})
	return encode(shaded(coverage))
}

func toPixels(paths []sketch.Path, f sketch.Frame, degrees bool) {
	squeeze := 1.0
	if degrees && f.MaxY-f.MinY < 90 {
		// Shapes are kept true, except on a map of the world.
		squeeze = max(0.2, math.Cos((f.MinY+f.MaxY)/2*math.Pi/180))
	}
	scale := min((width-2*margin)/((f.MaxX-f.MinX)*squeeze), (height-2*margin)/(f.MaxY-f.MinY))
	if math.IsInf(scale, 0) {
		// All the data is in one place.
		scale = 0
	}
	for _, p := range paths {
		for i, pt := range p.Points {
			if degrees && pt.X > 181 {
				// The point's own sketch was moved east of the antimeridian.
				pt.X -= 360
			}
			x := width/2 + (f.Unwrap(pt.X)-(f.MinX+f.MaxX)/2)*squeeze*scale
			y := height/2 - (pt.Y-(f.MinY+f.MaxY)/2)*scale
			p.Points[i] = sketch.Point{X: onCanvas(x, width), Y: onCanvas(y, height)}
		}
	}
}

func at(x, y float64) sketch.Point { return sketch.Point{X: x, Y: y} }

func onCanvas(v, size float64) float64 {
	if v > 0 {
		return min(v, size)
	}
	return 0 // This is also the answer for NaN.
}

// isSpeck reports whether a path is too small to show as anything but a dot.
func isSpeck(points []sketch.Point) bool {
	return !slices.ContainsFunc(points, func(p sketch.Point) bool {
		return math.Abs(p.X-points[0].X) > 2 || math.Abs(p.Y-points[0].Y) > 2
	})
}

func outline(r *vector.Rasterizer, points ...sketch.Point) {
	r.MoveTo(float32(points[0].X), float32(points[0].Y))
	for _, p := range points[1:] {
		r.LineTo(float32(p.X), float32(p.Y))
	}
	r.ClosePath()
}

// fill winds holes against their shells, which is what makes them holes.
func fill(r *vector.Rasterizer, p sketch.Path) {
	area := 0.0
	for i, a := range p.Points {
		b := p.Points[(i+1)%len(p.Points)]
		area += a.X*b.Y - b.X*a.Y
	}
	if (area < 0) != p.Hole {
		slices.Reverse(p.Points)
	}
	outline(r, p.Points...)
}

// stroke and dot wind the same way, so that marks that overlap add up.
func stroke(r *vector.Rasterizer, points []sketch.Point, halfWidth float64) {
	for i, b := range points[1:] {
		a := points[i]
		length := math.Hypot(b.X-a.X, b.Y-a.Y)
		if length > 0 {
			dx, dy := (b.Y-a.Y)/length*halfWidth, (a.X-b.X)/length*halfWidth
			outline(r, at(a.X+dx, a.Y+dy), at(b.X+dx, b.Y+dy),
				at(b.X-dx, b.Y-dy), at(a.X-dx, a.Y-dy))
		}
	}
}

func dot(r *vector.Rasterizer, c sketch.Point, radius float64) {
	d := radius * math.Sqrt2 / 2
	outline(r, at(c.X+radius, c.Y), at(c.X+d, c.Y+d), at(c.X, c.Y+radius), at(c.X-d, c.Y+d),
		at(c.X-radius, c.Y), at(c.X-d, c.Y-d), at(c.X, c.Y-radius), at(c.X+d, c.Y-d))
}

// shaded uses each pixel's coverage as an index into shades from paper to ink.
func shaded(coverage *image.Alpha) image.Image {
	shades := make(color.Palette, 256)
	for i := range shades {
		mix := func(from, to uint8) uint8 { return uint8((int(from)*(255-i) + int(to)*i) / 255) }
		shades[i] = color.RGBA{R: mix(paper.R, ink.R), G: mix(paper.G, ink.G), B: mix(paper.B, ink.B), A: 0xff}
	}
	return &image.Paletted{Pix: coverage.Pix, Stride: coverage.Stride, Rect: coverage.Rect, Palette: shades}
}

func encode(picture image.Image) ([]byte, error) {
	var out bytes.Buffer
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	err := encoder.Encode(&out, picture)
	return out.Bytes(), err
}

// DrawBoxes is Draw for the outlines of extents in degrees.
func DrawBoxes(boxes []*geo.Extent) ([]byte, error) {
	var all *geo.Extent
	sampler := sketch.NewSampler(0, int64(len(boxes)))
	for _, box := range boxes {
		all = geo.Union(all, box)
		sampler.Add(Outline(box))
	}
	return Draw([][]byte{sampler.Sketch(all, true)}, all, true)
}

// Outline returns an extent in degrees as a polygon in WKB.
func Outline(box *geo.Extent) []byte {
	b := box.Degrees()
	// The polygon has one ring of five points.
	ring := wkb.AppendHeader(nil, wkb.Type{Kind: wkb.Polygon})
	ring = wkb.AppendCount(ring, 1)
	ring = wkb.AppendCount(ring, 5)
	for _, side := range []int{0, 1, 2, 1, 2, 3, 0, 3, 0, 1} {
		ring = wkb.AppendFloat(ring, b[side])
	}
	return ring
}
