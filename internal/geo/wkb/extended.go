package wkb

import (
	"encoding/binary"
	"errors"
)

// The flags that PostGIS sets in a type.
const (
	flagZ    = 0x80000000
	flagM    = 0x40000000
	flagSRID = 0x20000000
)

// AppendISO appends a geometry in ISO WKB or PostGIS's extended WKB, as ISO WKB. It
// returns the SRID that the geometry had, or zero. Curves stay curves.
func AppendISO(out, geometry []byte) (_ []byte, srid int, err error) {
	if OnlyRing(geometry) != nil {
		return append(out, geometry...), 0, nil
	}
	w := Walker{Curves: true, Visit: func(*Path) {}}
	_, err = w.Walk(geometry)
	if !errors.Is(err, ErrExtended) {
		return append(out, geometry...), 0, err
	}
	start, copied := len(out), 0
	w.translate = func(header []byte, t Type) {
		order := binary.AppendByteOrder(binary.LittleEndian)
		if header[0] == 0 {
			order = binary.BigEndian
		}
		if len(header) > 5 && len(out) == start {
			srid = int(int32(order.(binary.ByteOrder).Uint32(header[5:])))
		}
		at := cap(geometry) - cap(header)
		out = append(out, geometry[copied:at+1]...)
		out = order.AppendUint32(out, t.code())
		copied = at + len(header)
	}
	_, err = w.Walk(geometry)
	return append(out, geometry[copied:]...), srid, err
}
