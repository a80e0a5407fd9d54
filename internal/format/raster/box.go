package raster

import "math"

// affine takes a column and a row to x and y: each is a*column + b*row + c.
type affine [2][3]float64

// A tiepoint is a column, a row and a height, then x, y and z.
const tiepointValues = 6

// box returns the box of an image's outer corners, or nil if nothing places it.
func (t *tiff) box(d *directory, m image, pixelsArePoints bool) (*[4]float64, error) {
	var tags [3][]float64
	for i, tag := range []uint16{tagPixelScale, tagTiepoints, tagMatrix} {
		var err error
		tags[i], err = t.floats(d.fields[tag])
		if err != nil {
			return nil, err
		}
	}
	place, placed := placement(tags[0], tags[1], tags[2])
	if !placed {
		return nil, nil
	}
	edge := 0.0
	if pixelsArePoints {
		edge = -0.5
	}
	box := place.box(m.width, m.height, edge)
	if box == nil {
		return nil, damaged(d.at, "its georeferencing holds numbers that are not finite")
	}
	return box, nil
}

// box returns the box of an image whose first corner is at column and row edge, or nil if that is not finite.
func (place affine) box(width, height uint64, edge float64) *[4]float64 {
	var box [4]float64
	for axis, p := range place {
		across, down := p[0]*float64(width), p[1]*float64(height)
		corner := p[2] + edge*(p[0]+p[1])
		box[axis], box[axis+2] = corner+min(across, 0)+min(down, 0), corner+max(across, 0)+max(down, 0)
		span := box[axis+2] - box[axis]
		if math.IsNaN(span) || math.IsInf(span, 0) {
			return nil
		}
	}
	return &box
}

func placement(scale, ties, matrix []float64) (affine, bool) {
	switch {
	case len(scale) >= 2 && scale[0] != 0 && scale[1] != 0 && len(ties) >= tiepointValues:
		// Writers that give a negative y scale mean north up too, and GDAL reads them so.
		dx, dy := scale[0], -math.Abs(scale[1])
		return affine{{dx, 0, ties[3] - ties[0]*dx}, {0, dy, ties[4] - ties[1]*dy}}, true
	case len(matrix) == 16:
		invertible := matrix[0]*matrix[5] != matrix[1]*matrix[4]
		return affine{{matrix[0], matrix[1], matrix[3]}, {matrix[4], matrix[5], matrix[7]}}, invertible
	}
	return fit(ties)
}

// fit returns the least-squares placement of tiepoints, unless they are on one line.
func fit(ties []float64) (place affine, ok bool) {
	count := len(ties) / tiepointValues
	var mean [tiepointValues]float64
	for i, v := range ties[:count*tiepointValues] {
		mean[i%tiepointValues] += v / float64(count)
	}
	covariance := func(a, b int) (sum float64) {
		for i := range count {
			sum += (ties[i*tiepointValues+a] - mean[a]) * (ties[i*tiepointValues+b] - mean[b])
		}
		return sum
	}
	cc, rr := covariance(0, 0), covariance(1, 1)
	cr := covariance(0, 1)
	determinant := cc*rr - cr*cr
	if determinant <= 1e-12*cc*rr {
		return place, false
	}
	for axis := range place {
		cv, rv := covariance(0, 3+axis), covariance(1, 3+axis)
		a, b := (cv*rr-rv*cr)/determinant, (rv*cc-cv*cr)/determinant
		place[axis] = [3]float64{a, b, mean[3+axis] - a*mean[0] - b*mean[1]}
	}
	return place, true
}
