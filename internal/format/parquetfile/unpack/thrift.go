package unpack

import (
	"bytes"
	"context"

	"github.com/apache/thrift/lib/go/thrift"
)

// arrow-go keeps its Thrift types private, so the few numbers that must be known
// before it is handed a footer or a page are read here.

// compact reads Thrift's compact protocol from memory.
type compact struct {
	*thrift.TCompactProtocol
	buffer *bytes.Buffer
}

func newCompact(data []byte) compact {
	buffer := bytes.NewBuffer(data)
	return compact{thrift.NewTCompactProtocolConf(&thrift.TMemoryBuffer{Buffer: buffer}, nil), buffer}
}

// readStruct calls read for each field, and skips those that it does not consume.
func (c compact) readStruct(read func(id int16, t thrift.TType) (consumed bool, err error)) error {
	ctx := context.Background()
	if _, err := c.ReadStructBegin(ctx); err != nil {
		return err
	}
	for {
		_, t, id, err := c.ReadFieldBegin(ctx)
		if err != nil {
			return err
		}
		if t == thrift.STOP {
			return c.ReadStructEnd(ctx)
		}
		consumed, err := read(id, t)
		if err == nil && !consumed {
			err = c.Skip(ctx, t)
		}
		if err != nil {
			return err
		}
	}
}

// ints says where the fields of a struct go, by their IDs.
type ints map[int16]*int32

// readInts reads a struct, and stores its i32 fields of the given IDs, and those of
// the structs within it.
func (c compact) readInts(into ints, within map[int16]ints) (seen map[int16]bool, err error) {
	seen = map[int16]bool{}
	return seen, c.readStruct(func(id int16, t thrift.TType) (_ bool, err error) {
		if within[id] != nil && t == thrift.STRUCT {
			_, err = c.readInts(within[id], nil)
			return true, err
		}
		if into[id] == nil || t != thrift.I32 {
			return false, nil
		}
		seen[id] = true
		*into[id], err = c.ReadI32(context.Background())
		return true, err
	})
}
