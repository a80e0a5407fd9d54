package csv

import (
	"math"
	"strings"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/wkb"
)

var notations = [...]infer.Notation{infer.Point, infer.Comma}

// reading is a coordinate column as it reads in one notation.
type reading struct {
	failed       bool
	sum, largest float64
	placeholder  float64 // the largest in magnitude, which does not count as the largest value
	line         int     // of the largest in magnitude
}

func (r *reading) add(v float64, line int) {
	r.sum += v
	if math.Abs(v) <= math.Abs(r.largest) {
		return
	}
	if rows.IsPlaceholder(v) {
		r.placeholder = max(r.placeholder, math.Abs(v))
	} else {
		r.largest, r.line = v, line
	}
}

// axis is a coordinate column.
type axis struct {
	readings [len(notations)]reading
	doubt    string // the first value that reads differently in the two
	notation infer.Notation
	missing  infer.Marks
}

// lacks reports whether a cell is a declared mark for a missing value. A mark such as 0 or -1 is
// meant for other columns, since it is a coordinate like any other.
func (a *axis) lacks(cell []byte) bool {
	const farthest = 360
	if !a.missing.Has(cell) {
		return false
	}
	v, isNumber := new(infer.Measurer).Float(cell, infer.Point)
	return !isNumber || math.Abs(v) > farthest
}

func (a *axis) chosen() reading { return a.readings[a.notation] }

// positions reads the geometry of each row, and learns what it needs to name a CRS.
type positions struct {
	place
	header   *record
	axis     [2]axis
	shapes   shapes
	measurer infer.Measurer
	count    int
	partial  int // the first line that has a position in part, or a word for none
}

// absent reports whether a row gives no position.
func (p *positions) absent(r *record) bool {
	for n, i := range p.axes {
		cell := r.cell(i)
		if len(cell) == 0 || cell[len(cell)-1]-'0' > 9 && infer.Missing(cell) || p.axis[n].lacks(cell) {
			return true
		}
	}
	return !p.found()
}

func (p *positions) observe(r *record) error {
	if p.absent(r) {
		for _, i := range p.axes {
			if len(r.cell(i)) > 0 && p.partial == 0 {
				p.partial = r.line
			}
		}
		return nil
	}
	p.count++
	if p.isShape() {
		return p.observeShape(r)
	}
	for n, i := range p.axes {
		if r.kind(i) == infer.Number {
			p.axis[n].readings[infer.Comma].failed = true
		}
		if !p.observeCoordinate(n, r.cell(i), r.line) {
			return rows.Invalidf("line %d: %.40q in column %.40q is not a coordinate written like the others; "+
				"make it a decimal number or an angle or leave it empty, or name other columns with --x and --y",
				r.line, r.cell(i), p.header.cell(i))
		}
	}
	return nil
}

func (p *positions) observeCoordinate(n int, cell []byte, line int) bool {
	a := &p.axis[n]
	var values [len(notations)]float64
	for _, notation := range notations {
		reading := &a.readings[notation]
		if !reading.failed {
			v, ok := p.read(cell, n, notation)
			reading.add(v, line)
			values[notation], reading.failed = v, !ok
		}
	}
	if a.doubt == "" && values[infer.Point] != values[infer.Comma] {
		a.doubt = string(cell)
	}
	return !a.readings[infer.Point].failed || !a.readings[infer.Comma].failed
}

// read returns a coordinate on the nth axis, which is a number or an angle.
func (p *positions) read(cell []byte, n int, notation infer.Notation) (float64, bool) {
	if v, ok := p.measurer.Float(cell, notation); ok {
		return v, true
	}
	return parseAngle(cell, n)
}

func (p *positions) observeShape(r *record) error {
	shape, err := p.shape(r)
	if err != nil || len(shape) == 0 {
		return err
	}
	walker := wkb.Walker{Curves: true, Visit: func(path *wkb.Path) {
		minX, minY, maxX, maxY, _ := path.Bounds()
		if minX <= maxX && minY <= maxY {
			p.axis[0].readings[infer.Point].add(max(-minX, maxX), r.line)
			p.axis[1].readings[infer.Point].add(max(-minY, maxY), r.line)
		}
	}}
	_, err = walker.Walk(shape)
	return p.unreadable(r, err)
}

func (p *positions) unreadable(r *record, err error) error {
	if err == nil {
		return nil
	}
	return rows.Invalidf("line %d: the geometry in column %.40q cannot be read: %w; "+
		"correct it or leave it empty, or name another column with --geometry",
		r.line, p.header.cell(p.axes[0]), err)
}

// shape returns a row's geometry, or nothing. Coordinates need settle to have been called.
func (p *positions) shape(r *record) ([]byte, error) {
	if p.absent(r) {
		return nil, nil
	}
	if p.isShape() {
		return p.shapeInCell(r)
	}
	p.shapes.out = wkb.AppendHeader(p.shapes.out[:0], wkb.Type{Kind: wkb.Point})
	for n, i := range p.axes {
		v, ok := p.read(r.cell(i), n, p.axis[n].notation)
		if !ok {
			return nil, changed(r)
		}
		p.shapes.out = wkb.AppendFloat(p.shapes.out, v)
	}
	return p.shapes.out, nil
}

func (p *positions) shapeInCell(r *record) ([]byte, error) {
	cell := r.cell(p.axes[0])
	shape, err := p.shapes.parse(cell)
	if err == nil {
		return shape, nil
	}
	x, y, isBoth := p.parseBoth(cell)
	if !isBoth {
		return nil, p.unreadable(r, err)
	}
	p.degrees = true
	shape = wkb.AppendHeader(p.shapes.out[:0], wkb.Type{Kind: wkb.Point})
	p.shapes.out = wkb.AppendFloat(wkb.AppendFloat(shape, x), y)
	return p.shapes.out, nil
}

// isSum reports whether a row's position is unreadable, or the sum of those before it.
func (p *positions) isSum(r *record) bool {
	if p.isShape() {
		return !resemblesShape(r.cell(p.axes[0]))
	}
	for n, i := range p.axes {
		matches, readable := false, false
		for _, notation := range notations {
			v, ok := p.read(r.cell(i), n, notation)
			sum := p.axis[n].readings[notation].sum
			matches = matches || ok && p.count > 1 && math.Abs(v-sum) <= 1e-4*math.Abs(sum)+1e-9
			readable = readable || ok
		}
		if !readable || !matches {
			return !readable
		}
	}
	return true
}

// settle chooses each coordinate's notation.
func (p *positions) settle(habits *infer.Habits, opts rows.Options) error {
	for n := range p.axis {
		a := &p.axis[n]
		if a.readings[infer.Point].failed {
			a.notation = infer.Comma
		}
		if a.readings[1-a.notation].failed {
			habits.Show(a.notation)
			a.doubt = ""
		}
	}
	for n, i := range p.axes {
		a := &p.axis[n]
		if a.doubt == "" {
			continue
		}
		if strings.Contains(a.doubt, ",") {
			a.notation = infer.Comma
		}
		var ok bool
		// Degrees have no thousands, so the mark in them is a decimal one.
		if p.degrees && !projected(opts) || opts.CRS.IsLonLat() {
			habits.Show(a.notation)
			continue
		}
		a.notation, ok = habits.Settle(a.notation)
		if !ok {
			return rows.Invalidf("%.40q in column %.40q may have decimals or thousands; "+
				"save the file with commas between cells, decimal points and no thousands separators, "+
				"or give --crs EPSG:4326 if these are degrees", a.doubt, p.header.cell(i))
		}
	}
	return nil
}
