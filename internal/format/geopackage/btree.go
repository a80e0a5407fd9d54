package geopackage

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

const (
	interiorPage = 5
	leafPage     = 13
	treeDepth    = 20 // the most that SQLite itself reads

	leafHeader     = 8
	interiorHeader = 12
)

// scanner walks the pages of one table, in the order of its row IDs. The driver takes
// several times as long, and allocates for every value.
type scanner struct {
	*pageFile
	visit rowVisitor // nil if the rows are not wanted

	remains     *rows.Enclosures // takes account of the unused bytes in the pages; may be nil
	rootChecked bool

	seen     []uint64 // a bit for each page, as none belongs in two places
	levels   [treeDepth + 1][]byte
	overflow []byte
	payload  []byte
	record   []value
	last     int64
	started  bool
}

// rowVisitor is given a row's ID, its values and its size. The values last only for the call.
type rowVisitor func(id int64, record []value, size int) error

func (f *pageFile) newScanner() *scanner {
	return &scanner{pageFile: f, seen: make([]uint64, f.pages/64+1)}
}

// scan calls visit with each row of the table at root.
func (f *pageFile) scan(ctx context.Context, root uint32, visit rowVisitor) error {
	s := f.newScanner()
	s.visit = visit
	return s.walk(ctx, 1, root, 0)
}

// load reads a page that another points to.
func (s *scanner) load(from, page uint32, into *[]byte) ([]byte, error) {
	switch {
	case page < 2 || int64(page) > s.pages:
		return nil, s.damaged(from, "it points to page %d of %d", page, s.pages)
	case s.seen[page/64]&(1<<(page%64)) != 0:
		return nil, s.damaged(from, "it points to page %d, which is in use already", page)
	}
	s.seen[page/64] |= 1 << (page % 64)
	if *into == nil {
		*into = make([]byte, s.usable)
	}
	if _, err := s.ReadAt(*into, int64(page-1)*int64(s.pageSize)); err != nil {
		return nil, s.damaged(page, "it cannot be read (%v)", err)
	}
	return *into, nil
}

func (s *scanner) walk(ctx context.Context, from, page uint32, depth int) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if depth > treeDepth {
		return s.damaged(from, "its table's pages nest too deeply")
	}
	data, err := s.load(from, page, &s.levels[depth])
	if err != nil {
		return err
	}
	leaf := data[0] == leafPage
	cells := int(binary.BigEndian.Uint16(data[3:]))
	pointers := interiorHeader
	if leaf {
		pointers = leafHeader
	}
	if !leaf && data[0] != interiorPage || pointers+2*cells > len(data) || cells == 0 && depth > 0 {
		return s.damaged(page, "it is not a page of a table")
	}
	if leaf && s.remains != nil {
		s.encloseRemains(data, depth)
	}
	if leaf && s.visit == nil {
		return nil
	}
	for i := 0; i < cells && err == nil; i++ {
		at := int(binary.BigEndian.Uint16(data[pointers+2*i:]))
		switch {
		case at < pointers+2*cells || at+4 > len(data):
			err = s.damaged(page, "cell %d is outside the page", i+1)
		case leaf:
			err = s.row(page, data[at:])
		default:
			err = s.walk(ctx, page, binary.BigEndian.Uint32(data[at:]), depth+1)
		}
	}
	if leaf || err != nil {
		return err
	}
	return s.walk(ctx, page, binary.BigEndian.Uint32(data[8:]), depth+1)
}

func (s *scanner) row(page uint32, cell []byte) error {
	size, n := varint(cell)
	key, m := varint(cell[n:])
	id := int64(key)
	switch {
	case n == 0 || m == 0 || size > uint64(s.pages)*uint64(s.usable):
		return s.damaged(page, "a row's size is unreadable")
	case s.started && id <= s.last:
		return s.damaged(page, "row %d follows row %d", id, s.last)
	case size > limits.FeatureBytes:
		return rows.Invalidf(
			"feature %d takes %d bytes, and the limit is %d; split or simplify it", id, size, limits.FeatureBytes)
	}
	s.last, s.started = id, true
	payload, err := s.gather(page, cell[n+m:], int(size))
	if err != nil {
		return err
	}
	var sound bool
	s.record, sound = decodeRecord(s.record[:0], payload)
	if !sound {
		return s.damaged(page, "the values of row %d do not fill it", id)
	}
	return s.visit(id, s.record, len(payload))
}

// gather returns a row's bytes, of which a large row has most in a chain of other pages.
func (s *scanner) gather(page uint32, cell []byte, size int) ([]byte, error) {
	most, least := s.usable-35, (s.usable-12)*32/255-23
	if size <= most && size <= len(cell) {
		return cell[:size], nil
	}
	local := least + (size-least)%(s.usable-4)
	if local > most {
		local = least
	}
	if size <= most || local+4 > len(cell) {
		return nil, s.damaged(page, "row %d runs past the page", s.last)
	}
	s.payload = append(slices.Grow(s.payload[:0], size), cell[:local]...)
	for next := binary.BigEndian.Uint32(cell[local:]); len(s.payload) < size; {
		data, err := s.load(page, next, &s.overflow)
		if err != nil {
			return nil, err
		}
		page, next = next, binary.BigEndian.Uint32(data)
		s.payload = append(s.payload, data[4:min(len(data), 4+size-len(s.payload))]...)
	}
	return s.payload, nil
}

// varint returns a number and its length, which is zero if it is cut short.
func varint(data []byte) (v uint64, length int) {
	for i, b := range data {
		if i == 8 {
			return v<<8 | uint64(b), 9
		}
		v = v<<7 | uint64(b&0x7f)
		if b < 0x80 {
			return v, i + 1
		}
	}
	return 0, 0
}

// class is how SQLite stores a value. Each is a bit, so that a set of them is a class too.
type class uint8

const (
	integerClass class = 1 << iota
	realClass
	textClass
	blobClass
	nullClass class = 0
)

type value struct {
	class   class
	integer int64
	real    float64
	bytes   []byte
}

// numberBytes is the size of a value by its serial type, for those that are not text or blobs.
var numberBytes = [...]uint64{0, 1, 2, 3, 4, 6, 8, 8, 0, 0}

func decodeRecord(record []value, payload []byte) (_ []value, sound bool) {
	const firstBlobType, mostColumns = 12, 1 << 15
	end, n := varint(payload)
	if n == 0 || end < uint64(n) || end > uint64(len(payload)) {
		return record, false
	}
	body := payload[end:]
	for header := payload[n:end]; len(header) > 0; header = header[n:] {
		var serial, size uint64
		serial, n = varint(header)
		switch {
		case n == 0 || len(record) == mostColumns:
			return record, false
		case serial >= firstBlobType:
			size = (serial - firstBlobType) / 2
		case serial < uint64(len(numberBytes)):
			size = numberBytes[serial]
		default:
			return record, false
		}
		if size > uint64(len(body)) {
			return record, false
		}
		record = append(record, value{})
		record[len(record)-1].decode(serial, body[:size])
		body = body[size:]
	}
	return record, len(body) == 0
}

func (v *value) decode(serial uint64, data []byte) {
	switch {
	case serial == 0:
	case serial < 7:
		v.class, v.integer = integerClass, int64(int8(data[0]))
		for _, b := range data[1:] {
			v.integer = v.integer<<8 | int64(b)
		}
	case serial == 7:
		v.real = math.Float64frombits(binary.BigEndian.Uint64(data))
		if !math.IsNaN(v.real) { // SQLite reads NaN as null.
			v.class = realClass
		}
	case serial < 10:
		v.class, v.integer = integerClass, int64(serial-8)
	case serial%2 == 1:
		v.class, v.bytes = textClass, data
	default:
		v.class, v.bytes = blobClass, data
	}
}
