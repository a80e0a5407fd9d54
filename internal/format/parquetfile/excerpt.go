package parquetfile

import (
	"bufio"
	"bytes"
	"compress/flate"
	"encoding/binary"
	"io"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"

	"portolan/internal/format/records"
	"portolan/internal/geo/wkb"
)

// An excerpt is a fair sample of a large file's rows, with long values and geometries cut down. A scan
// takes it, because rows that are spread over a file cost nearly as much to read as all of them.
//
// It follows the sketch: two zeros, at which a reader of the sketch stops, a deflated stream, that
// stream's length in four bytes, and excerptMark. The stream has rows in random order. Each is its
// number and the length of its record as varints, and then the record.
const (
	// ExcerptedBytes is the size from which a file has an excerpt.
	ExcerptedBytes = 4 << 20

	excerptMark       = "ROWS"
	excerptRows       = 4000
	excerptBytes      = 768 << 10
	excerptValueBytes = 256
	excerptListBytes  = 8 << 10 // A row with a longer list is left out.
	leastVertices     = 12
)

// Spread returns the numbers of so many rows, in order, with one from each equal share of all.
func Spread(rows, count int64) []int64 {
	random := rand.New(rand.NewPCG(1, 1))
	count = min(rows, count)
	startOf := func(i int) int64 { return rows/count*int64(i) + rows%count*int64(i)/count }
	picks := make([]int64, count)
	for i := range picks {
		picks[i] = startOf(i) + random.Int64N(startOf(i+1)-startOf(i))
	}
	return picks
}

// excerpt is one that is being taken.
type excerpt struct {
	file  *File
	rows  []int64
	step  int        // About one vertex in so many is kept.
	parts [][][]byte // These are the parts of the records, by leaf and then as in rows.
}

// newExcerpt returns nil for a file that is small enough to be read whole.
func (f *File) newExcerpt() *excerpt {
	if f.size < ExcerptedBytes || f.Rows() <= 0 {
		return nil
	}
	var values, shapes int64 // These are the bytes of an average row.
	for c, l := range f.leaves {
		var size int64
		for _, group := range f.meta.RowGroups {
			size += min(max(0, group.Columns[c].MetaData.TotalUncompressedSize), math.MaxUint32)
		}
		size /= f.Rows()
		if l.geometry != nil {
			shapes += size
		} else {
			values += min(size, excerptValueBytes) + 4
		}
	}
	least := values + min(shapes, leastVertices*wkb.VertexBytes) + 1
	count := max(1, min(f.Rows(), excerptRows, excerptBytes/least))
	e := &excerpt{file: f, rows: Spread(f.Rows(), count), step: int(shapes/max(1, excerptBytes/count-values) + 1)}
	for range f.leaves {
		e.parts = append(e.parts, make([][]byte, count))
	}
	return e
}

// picker takes one chunk's part of an excerpt.
type picker struct {
	*excerpt
	leaf     int
	firstRow int64
	next     int // This is the place in rows of the first that has not been passed.
}

func (e *excerpt) picker(leaf int, firstRow, rows int64) *picker {
	if e == nil {
		return nil
	}
	next, _ := slices.BinarySearch(e.rows, firstRow)
	end, _ := slices.BinarySearch(e.rows, firstRow+rows)
	own := *e
	own.rows = e.rows[:end] // A damaged chunk must not reach the next one's parts.
	return &picker{excerpt: &own, leaf: leaf, firstRow: firstRow, next: next}
}

// pick takes from a batch, before which so many of the chunk's rows have started.
func pick[T any](p *picker, started int64, values []T, defined, repeated []int16) {
	column := p.file.meta.Schema.Column(p.leaf)
	inList, row := column.MaxRepetitionLevel() > 0, p.firstRow+started
	if !inList && len(values) == len(defined) { // Each row has one value.
		for ; p.next < len(p.rows) && p.rows[p.next] < row+int64(len(values)); p.next++ {
			p.put(values[p.rows[p.next]-row], byte(defined[0]))
		}
		return
	}
	row--
	value := 0
	for i, level := range defined {
		if repeated[i] == 0 {
			row++
		}
		for p.next < len(p.rows) && p.rows[p.next] < row {
			p.next++
		}
		present := level == column.MaxDefinitionLevel()
		if present {
			value++
		}
		if p.next == len(p.rows) || p.rows[p.next] != row {
			continue
		}
		levels := []byte{byte(repeated[i] + 1), byte(level)}
		if !inList {
			levels = levels[1:]
		}
		if present {
			p.put(values[value-1], levels...)
		} else {
			p.put(nil, levels...)
		}
	}
}

func (p *picker) put(value any, levels ...byte) {
	out := p.parts[p.leaf][p.next]
	if len(out) > excerptListBytes {
		return
	}
	out = append(out, levels...)
	switch v := value.(type) {
	case bool:
		out = records.AppendBool(out, v)
	case int32:
		out = binary.LittleEndian.AppendUint32(out, uint32(v))
	case int64:
		out = binary.LittleEndian.AppendUint64(out, uint64(v))
	case float32:
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(v))
	case float64:
		out = binary.LittleEndian.AppendUint64(out, math.Float64bits(v))
	case parquet.FixedLenByteArray:
		out = append(out, v...)
	case parquet.ByteArray:
		out = records.AppendBytes(out, p.shorten(v))
	}
	p.parts[p.leaf][p.next] = out
}

func (p *picker) shorten(value []byte) []byte {
	if p.file.leaves[p.leaf].geometry == nil {
		return value[:min(len(value), excerptValueBytes)]
	}
	const mostVertices = excerptBytes / wkb.VertexBytes / 4
	thin, _ := wkb.Thin(value, min(max(leastVertices, len(value)/wkb.VertexBytes/p.step), mostVertices))
	return thin
}

// appendTo appends the excerpt, if there is one, to a sketch.
func (e *excerpt) appendTo(sketch []byte) []byte {
	if e == nil {
		return sketch
	}
	var plain []byte
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(e.rows)) {
		record := e.record(i)
		if record != nil && len(plain)+len(record) <= excerptBytes {
			plain = records.AppendBytes(binary.AppendUvarint(plain, uint64(e.rows[i])), record)
		}
	}
	var packed bytes.Buffer
	packer, _ := flate.NewWriter(&packed, flate.BestSpeed) // The level is valid, and a buffer takes every write.
	_, _ = packer.Write(plain)
	_ = packer.Close()
	length := binary.LittleEndian.AppendUint32(nil, uint32(packed.Len()))
	return slices.Concat(sketch, []byte{0, 0}, packed.Bytes(), length, []byte(excerptMark))
}

func (e *excerpt) record(i int) (record []byte) {
	for leaf, parts := range e.parts {
		record = append(record, parts[i]...)
		if e.file.meta.Schema.Column(leaf).MaxRepetitionLevel() == 0 {
			continue
		}
		if len(parts[i]) > excerptListBytes {
			return nil
		}
		record = append(record, 0)
	}
	return record
}

// Excerpt passes the rows of the excerpt in a stored sketch to visit, until that returns false.
// The records have not been checked.
func Excerpt(sketch []byte, visit func(row int64, record []byte) bool) {
	rest, found := bytes.CutSuffix(sketch, []byte(excerptMark))
	end := len(rest) - 4
	if !found || end < 0 || int64(binary.LittleEndian.Uint32(rest[end:])) > int64(end) {
		return
	}
	stream := rest[end-int(binary.LittleEndian.Uint32(rest[end:])) : end]
	in := bufio.NewReader(io.LimitReader(flate.NewReader(bytes.NewReader(stream)), 2*excerptBytes))
	for {
		row, _ := binary.ReadUvarint(in)
		size, err := binary.ReadUvarint(in)
		if err != nil || size > excerptBytes {
			return
		}
		record := make([]byte, size)
		if _, err := io.ReadFull(in, record); err != nil || !visit(int64(row), record) {
			return
		}
	}
}
