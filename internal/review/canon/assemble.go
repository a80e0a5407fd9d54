package canon

import (
	"encoding/binary"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/columns"
	"portolan/internal/format/records"
)

// tidier makes a leaf's value canonical. The result lasts until the next call.
type tidier func(stored []byte) Value

// newTidier returns nil if the leaf's values are canonical as they are.
func newTidier(f *columns.Field, physical parquet.Type) tidier {
	var out, scratch []byte
	_, decimal := scaleOf(f.Type)
	integer := func(v []byte) int64 {
		if len(v) == 4 {
			return int64(int32(binary.LittleEndian.Uint32(v)))
		}
		return Value(v).Int()
	}
	switch {
	case f.Geometry != nil:
		return func(v []byte) Value {
			if plainGeometry(v) {
				return v
			}
			out = append(out[:0], v...)
			tidyGeometry(out)
			return out
		}
	case decimal:
		return func(v []byte) Value {
			if physical == parquet.Types.Int32 || physical == parquet.Types.Int64 {
				scratch = binary.BigEndian.AppendUint64(scratch[:0], uint64(integer(v)))
				v = scratch
			}
			out = appendDecimal(out[:0], v)
			return out
		}
	case physical == parquet.Types.Int32:
		return func(v []byte) Value { out = appendInt(out[:0], integer(v)); return out }
	case physical == parquet.Types.Float:
		return func(v []byte) Value {
			out = appendFloat(out[:0], float64(math.Float32frombits(binary.LittleEndian.Uint32(v))))
			return out
		}
	case physical == parquet.Types.Double:
		return func(v []byte) Value { out = appendFloat(out[:0], Value(v).Float()); return out }
	}
	return nil
}

// assembler puts a nested column's values together from the leaves of a record.
type assembler struct {
	root    *part
	leaves  []records.Leaf
	rests   [][]byte // This is what is left to read of each leaf.
	damaged bool     // The leaves disagree about the shape of a value.
}

// part is a field in a nested column.
type part struct {
	kind       string
	defined    byte // At this definition level the part is not null.
	repeats    byte // This is the repetition level of a list or a map.
	first, end int  // The part's leaves are in this range.
	children   []*part
	tidy       tidier
	buffer     []byte
}

// newAssembler takes the column's leaves from the start of those given.
func newAssembler(f *columns.Field, node schema.Node, leaves []records.Leaf) *assembler {
	a := &assembler{leaves: leaves}
	a.root = a.partOf(f, node, 0, 0)
	return a
}

func (a *assembler) partOf(f *columns.Field, node schema.Node, defined, repeats byte) *part {
	if node.RepetitionType() != parquet.Repetitions.Required {
		defined++
	}
	p := &part{kind: f.Type, defined: defined, first: len(a.rests), buffer: []byte{}}
	group, _ := node.(*schema.GroupNode)
	if group == nil {
		p.tidy = newTidier(f, a.leaves[p.first].Type)
		a.rests = append(a.rests, nil)
	} else if f.Type != columns.Struct {
		group = group.Field(0).(*schema.GroupNode)
		defined++
		repeats++
		p.repeats = repeats
	}
	for i := range f.Children {
		p.children = append(p.children, a.partOf(&f.Children[i], group.Field(i), defined, repeats))
	}
	p.end = len(a.rests)
	return p
}

// cut returns the value at the start of a record, and the rest of it.
func (a *assembler) cut(record []byte) (Value, []byte) {
	for i := range a.rests {
		rest := a.leaves[i].Skip(record)
		a.rests[i], record = record[:len(record)-len(rest)], rest
	}
	return a.value(a.root), record
}

// peek returns a leaf's next levels, if it has more.
func (a *assembler) peek(leaf int) (repeats, defined byte, more bool) {
	rest := a.rests[leaf]
	switch {
	case len(rest) > 0 && !a.leaves[leaf].Repeated:
		return 0, rest[0], true
	case len(rest) > 1:
		return rest[0] - 1, rest[1], true
	}
	return 0, 0, false
}

func (a *assembler) next(leaf int) (value []byte) {
	if _, _, more := a.peek(leaf); !more {
		a.damaged = true
		return nil
	}
	if a.leaves[leaf].Repeated {
		a.rests[leaf] = a.rests[leaf][1:]
	}
	_, value, a.rests[leaf] = a.leaves[leaf].Next(a.rests[leaf])
	return value
}

func (a *assembler) value(p *part) Value {
	if p.children == nil {
		v := a.next(p.first)
		if v == nil || p.tidy == nil {
			return v
		}
		return p.tidy(v)
	}
	p.buffer = p.buffer[:0]
	_, defined, _ := a.peek(p.first)
	if defined < p.defined || (p.repeats > 0 && defined == p.defined) {
		for leaf := p.first; leaf < p.end; leaf++ {
			a.next(leaf)
		}
		if defined < p.defined {
			return nil
		}
		return p.buffer
	}
	for again := true; again; {
		for _, child := range p.children {
			p.buffer = Append(p.buffer, a.value(child))
		}
		repeats, _, more := a.peek(p.first)
		again = more && p.repeats > 0 && repeats == p.repeats
	}
	if p.kind == columns.Map {
		sortPairs(p.buffer)
	}
	return p.buffer
}
