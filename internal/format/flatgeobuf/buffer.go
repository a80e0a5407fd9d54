package flatgeobuf

import (
	"encoding/binary"
	"errors"
)

var little = binary.LittleEndian

var (
	errOffset = errors.New("an offset points outside it")
	errShared = errors.New("its parts refer to the same bytes over and over")
)

// buffer reads one FlatBuffers message, as the Go library checks no offsets. After the
// first fault, which it keeps, everything reads as absent.
type buffer struct {
	data   []byte
	credit int64 // bytes of vectors that may still be handed out, which bounds the work
	err    error
}

// object is a FlatBuffers table. The zero value is an absent one.
type object struct {
	*buffer
	at    int64
	slots []byte
}

// root starts on a new message.
func (b *buffer) root(data []byte) object {
	const sharing = 2 // A writer may store equal vectors once.
	*b = buffer{data: data, credit: sharing * int64(len(data))}
	return b.objectAt(0)
}

func (b *buffer) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *buffer) slice(at, n int64) []byte {
	if at < 0 || n < 0 || at+n > int64(len(b.data)) {
		b.fail(errOffset)
	}
	if b.err != nil {
		return nil
	}
	return b.data[at : at+n : at+n]
}

func (b *buffer) number(at, size int64) uint64 { return unsigned(b.slice(at, size)) }

func unsigned(data []byte) uint64 {
	switch len(data) {
	case 1:
		return uint64(data[0])
	case 2:
		return uint64(little.Uint16(data))
	case 4:
		return uint64(little.Uint32(data))
	case 8:
		return little.Uint64(data)
	}
	return 0
}

func (b *buffer) follow(at int64) int64 { return at + int64(b.number(at, 4)) }

// objectAt follows the offset at a position.
func (b *buffer) objectAt(at int64) object {
	at = b.follow(at)
	vtable := at - int64(int32(b.number(at, 4)))
	return object{buffer: b, at: at, slots: b.slice(vtable+4, int64(b.number(vtable, 2))-4)}
}

// field returns where a field is, or zero if it is absent.
func (o object) field(slot int) int64 {
	if 2*slot+2 > len(o.slots) || little.Uint16(o.slots[2*slot:]) == 0 {
		return 0
	}
	return o.at + int64(little.Uint16(o.slots[2*slot:]))
}

func (o object) scalar(slot int, size int64, absent uint64) uint64 {
	at := o.field(slot)
	if at != 0 {
		return o.number(at, size)
	}
	return absent
}

func (o object) child(slot int) (object, bool) {
	at := o.field(slot)
	if at != 0 {
		return o.objectAt(at), true
	}
	return object{}, false
}

// vector returns the bytes of a string, or of a vector with elements of some size.
func (o object) vector(slot int, size int64) []byte {
	at := o.field(slot)
	if at == 0 {
		return nil
	}
	at = o.follow(at)
	data := o.slice(at+4, size*int64(o.number(at, 4)))
	o.credit -= int64(len(data))
	if o.credit < 0 {
		o.fail(errShared)
		return nil
	}
	return data
}

// list is a vector of tables.
type list struct {
	*buffer
	start int64
	len   int
}

func (o object) list(slot int) list {
	n := len(o.vector(slot, 4)) / 4
	if n > 0 {
		return list{buffer: o.buffer, start: o.follow(o.field(slot)) + 4, len: n}
	}
	return list{}
}

func (l list) item(i int) object { return l.objectAt(l.start + 4*int64(i)) }
