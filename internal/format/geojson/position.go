package geojson

import (
	"errors"
	"math"

	"portolan/internal/format/infer"
	"portolan/internal/geo/wkb"
)

// position reads one position. That of a point may be empty, or all null or NaN.
func (g *Geometries) position(isPoint bool) (err error) {
	nan, count := math.NaN(), 0
	v := [4]float64{nan, nan, nan, nan}
	more := false
	if isPoint && g.peek() == 'n' {
		err = g.skip(0)
	} else if g.take('[') {
		more, err = g.more(true, ']')
	} else {
		err = g.expected("a position")
	}
	for ; more; count++ {
		ordinate, err := g.ordinate()
		if err != nil {
			return err
		}
		if count < len(v) {
			v[count] = ordinate
		}
		more, err = g.more(false, ']')
		if err != nil {
			return err
		}
	}
	if err != nil {
		return err
	}
	isFinite := !math.IsNaN(v[0]*0 + v[1]*0) // Zero times an infinity is NaN too.
	if isFinite {
		g.fewest, g.most = min(g.fewest, count), max(g.most, count)
	} else if !isPoint || !math.IsNaN(v[0]) || !math.IsNaN(v[1]) {
		return errors.New("a position does not start with two finite numbers")
	}
	for _, ordinate := range v[:g.dimensions] {
		g.out = wkb.AppendFloat(g.out, ordinate)
	}
	return nil
}

var powersOfTen = [...]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18,
}

// ordinate reads a number. Most have digits and a power of ten that a float64 holds exactly,
// so that one division rounds correctly.
func (g *Geometries) ordinate() (float64, error) {
	sign := 1.0
	negative := g.peek() == '-'
	data, at := g.data, g.at
	if negative {
		sign, at = -1, at+1
	}
	first, point := at, -1
	var mantissa uint64
	for ; at < len(data); at++ {
		digit := data[at] - '0'
		if digit <= 9 {
			mantissa = mantissa*10 + uint64(digit)
		} else if data[at] == '.' && point < 0 {
			point = at
		} else {
			break
		}
	}
	if at == first || at == len(data) || point == first || point == at-1 || data[at]|0x20 == 'e' {
		return g.unusualOrdinate()
	}
	text := data[g.at:at]
	g.at = at
	if at-first > len(powersOfTen) || mantissa > 1<<53 {
		return infer.Float(text), nil
	}
	if point < 0 {
		point = at - 1
	}
	return sign * float64(mantissa) / powersOfTen[at-point-1], nil
}

// unusualOrdinate reads an exponent, NaN, null or a number in quotes.
func (g *Geometries) unusualOrdinate() (float64, error) {
	start := g.at
	v, err := g.value()
	size, complete := numberSize(v.text)
	switch {
	case err != nil:
		return 0, err
	case v.null():
		return math.NaN(), nil
	case v.kind == infer.Number, complete && size == len(v.text):
		return infer.Float(v.text), nil
	}
	g.at = start
	return 0, g.expected("a coordinate")
}
