package csv

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"

	"portolan/internal/format/geojson"
	"portolan/internal/format/infer"
	"portolan/internal/geo/wkb"
	"portolan/internal/geo/wkt"
)

// shapes turns cells of WKT, hexadecimal WKB or GeoJSON into ISO WKB.
type shapes struct {
	json     geojson.Geometries
	srid     int
	out, raw []byte
}

// hexDigits returns a cell without the prefix that databases write, if it starts as WKB does.
func hexDigits(cell []byte) ([]byte, bool) {
	cell = bytes.TrimPrefix(bytes.TrimPrefix(cell, []byte(`\x`)), []byte("0x"))
	return cell, bytes.HasPrefix(cell, []byte("00")) || bytes.HasPrefix(cell, []byte("01"))
}

func resemblesShape(cell []byte) bool {
	if digits, ok := hexDigits(cell); ok {
		const shortestPoint = 42 // Anything shorter is more likely a code.
		_, err := new(shapes).parse(cell)
		return len(digits) >= shortestPoint && err == nil
	}
	if bytes.HasPrefix(cell, []byte("{")) {
		has := func(key string) bool { return bytes.Contains(cell, []byte(key)) }
		return has(`"type"`) && (has(`"coordinates"`) || has(`"geometries"`)) && !has(`"Feature"`)
	}
	return wkt.Resembles(cell)
}

// parse returns the geometry in a trimmed cell, or nothing. It is valid until the next call.
func (s *shapes) parse(cell []byte) (_ []byte, err error) {
	if len(cell) == 0 || infer.Missing(cell) {
		return nil, nil
	}
	srid := 0
	if digits, ok := hexDigits(cell); ok {
		s.raw, err = hex.AppendDecode(s.raw[:0], digits)
		if err != nil {
			return nil, errors.New("it is not whole hexadecimal WKB")
		}
		s.out, srid, err = wkb.AppendISO(s.out[:0], s.raw)
	} else if cell[0] == '{' {
		s.out, err = s.json.Append(s.out[:0], cell)
	} else {
		s.out, srid, err = wkt.Append(s.out[:0], cell)
	}
	if err == nil && srid > 0 {
		if s.srid != 0 && srid != s.srid {
			return nil, fmt.Errorf("it has SRID %d, after others with %d", srid, s.srid)
		}
		s.srid = srid
	}
	return s.out, err
}
