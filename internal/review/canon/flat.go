package canon

import (
	"context"
	"encoding/binary"
	"errors"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile/unpack"
	"portolan/internal/format/records"
	"portolan/internal/geo/wkb"
)

// This file reads flat columns straight from their pages, which is several times quicker
// than by way of records. At anything unusual it gives up, and the records, which can
// convert it or say what is wrong with it, go on from that row.

const batchRows = 1024

var errUnusual = errors.New("the column must be read as records")

// flatChunk is a flat column of a row group.
type flatChunk struct {
	// load reads up to n rows, and returns their values if they are to be kept.
	load   func(n int, keep bool) (rows int, values []Value, ok bool)
	ahead  []Value // These values are loaded, and have not been passed yet.
	direct int     // This is a copy of its column's direct field.
	loaded int64   // This counts the rows loaded since the start of the group.
	pages  *unpack.Chunk
}

// skip passes so many rows, and has at least one more ready. It loads up to batch.
func (c *flatChunk) skip(rows int64, batch int) (ok bool) {
	defer func() { ok = recover() == nil && ok }() // arrow-go panics on some malformed pages.
	if rows < int64(len(c.ahead)) {
		c.ahead = c.ahead[rows:]
		return true
	}
	target := c.loaded + rows - int64(len(c.ahead))
	if target-c.loaded > batchRows && !c.passPages(target) {
		return false
	}
	if !c.dropUntil(target) {
		return false
	}
	_, c.ahead, ok = c.load(batch, true)
	c.loaded += int64(len(c.ahead))
	return ok
}

// passPages passes the whole pages before a row without unpacking them.
func (c *flatChunk) passPages(row int64) bool {
	leave, resume := c.pages.Between(c.loaded, row)
	if resume <= leave {
		return true
	}
	if !c.dropUntil(leave) || c.pages.Jump(resume) != nil {
		return false
	}
	c.loaded = resume
	return true
}

func (c *flatChunk) dropUntil(row int64) bool {
	for c.loaded < row {
		n, _, ok := c.load(int(min(row-c.loaded, batchRows)), false)
		c.loaded += int64(n)
		if !ok {
			return false
		}
	}
	return true
}

// flatLeaves returns the leaf of each column that is read, or nil if any needs converting.
func (r *reader) flatLeaves() (leaves []int) {
	byName := r.footer.FirstLeaves()
	for _, c := range r.stored {
		if r.footer.NeedsRewrite() != nil || c.assembler != nil {
			return nil
		}
		leaves = append(leaves, byName[c.field.Name])
	}
	return leaves
}

// readFlat reads the wanted rows of the group that runs from one row up to another.
func (r *reader) readFlat(ctx context.Context, pages *unpack.Reader, group int, leaves []int, row, end int64) error {
	chunks := make([]flatChunk, len(leaves))
	for i, leaf := range leaves {
		chunk, err := openChunk(pages, group, leaf)
		if err != nil {
			return errUnusual
		}
		defer chunk.Values.Close()
		chunks[i] = flatChunk{load: loaderOf(chunk.Values, &r.stored[i]), direct: r.stored[i].direct, pages: chunk}
	}
	for batch := 1; r.wants(end); {
		if r.wanted-row > batchRows { // Few rows are wanted, so do not prepare many.
			batch = 1
		}
		batch = min(2*batch, batchRows)
		ready := end - r.wanted
		for i := range chunks {
			if !chunks[i].skip(r.wanted-row, batch) {
				return errUnusual
			}
			ready = min(ready, int64(len(chunks[i].ahead)))
		}
		for row = r.wanted; r.wants(row + ready); {
			if err := r.emitFlat(chunks, int(r.wanted-row)); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func openChunk(pages *unpack.Reader, group, leaf int) (_ *unpack.Chunk, err error) {
	defer func() {
		if recover() != nil { // arrow-go panics on some malformed pages.
			err = errUnusual
		}
	}()
	return pages.Open(group, leaf)
}

func (r *reader) emitFlat(chunks []flatChunk, ahead int) error {
	values := r.values
	for i := range chunks {
		if c := &chunks[i]; c.direct >= 0 {
			values[c.direct] = c.ahead[ahead]
		} else if err := r.put(&r.stored[i], c.ahead[ahead]); err != nil {
			return err
		}
	}
	return r.emit()
}

// loaderOf's values are canonical.
func loaderOf(chunk file.ColumnChunkReader, c *column) func(int, bool) (int, []Value, bool) {
	_, decimal := scaleOf(c.field.Type)
	integer := appendInt
	if decimal {
		integer = func(out []byte, n int64) []byte {
			return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, uint64(n>>63)), uint64(n))
		}
	}
	switch r := chunk.(type) {
	case *file.BooleanColumnChunkReader:
		return loader(r, r.ReadBatch, encoded(records.AppendBool))
	case *file.Int32ColumnChunkReader:
		return loader(r, r.ReadBatch, encoded(func(out []byte, n int32) []byte { return integer(out, int64(n)) }))
	case *file.Int64ColumnChunkReader:
		return loader(r, r.ReadBatch, encoded(integer))
	case *file.Float32ColumnChunkReader:
		return loader(r, r.ReadBatch, encoded(func(out []byte, f float32) []byte { return appendFloat(out, float64(f)) }))
	case *file.Float64ColumnChunkReader:
		return loader(r, r.ReadBatch, encoded(appendFloat))
	case *file.FixedLenByteArrayColumnChunkReader:
		return loader(r, r.ReadBatchInPage, arrays[parquet.FixedLenByteArray](c.field))
	case *file.ByteArrayColumnChunkReader:
		return loader(r, r.ReadBatchInPage, arrays[parquet.ByteArray](c.field))
	}
	return func(int, bool) (int, []Value, bool) { return 0, nil, false }
}

// preparer makes a batch of stored values canonical, if they are all usual.
type preparer[T any] func(values []Value, stored []T) bool

// loader returns the load function of a flatChunk whose values are stored as T.
func loader[T any](
	chunk file.ColumnChunkReader, read func(int64, []T, []int16, []int16) (int64, int, error), prepare preparer[T],
) func(int, bool) (int, []Value, bool) {
	var stored []T
	var levels []int16
	var values []Value
	return func(n int, keep bool) (int, []Value, bool) {
		if n > len(stored) {
			stored = make([]T, n)
			levels = make([]int16, n)
			values = make([]Value, n)
		}
		if !chunk.HasNext() {
			return 0, nil, false
		}
		rows, count, err := read(int64(n), stored[:n], levels[:n], nil)
		sound := err == nil && rows > 0
		if !sound || !keep {
			return int(rows), nil, sound
		}
		if !prepare(values[:count], stored[:count]) {
			return 0, nil, false
		}
		for i := int(rows) - 1; i >= count; i-- { // The values move up to make room for the nulls.
			if levels[i] == 0 {
				values[i] = nil
			} else {
				count--
				values[i] = values[count]
			}
		}
		return int(rows), values[:rows], true
	}
}

func encoded[T any](write func([]byte, T) []byte) preparer[T] {
	var buffer []byte
	return func(values []Value, stored []T) bool {
		out := buffer[:0]
		for i, v := range stored {
			start := len(out)
			out = write(out, v)
			values[i] = out[start:len(out):len(out)]
		}
		buffer = out
		return true
	}
}

func arrays[T ~[]byte](f *columns.Field) preparer[T] {
	if _, decimal := scaleOf(f.Type); decimal {
		return encoded(func(out []byte, v T) []byte { return appendDecimal(out, v) })
	}
	text := f.Type == "string"
	walker := wkb.Walker{Visit: func(*wkb.Path) {}}
	var buffer []byte
	return func(values []Value, stored []T) bool {
		buffer = buffer[:0]
		for i, v := range stored {
			values[i] = Value(v)
			if v == nil {
				values[i] = Value{}
			}
			if text && !utf8.Valid(v) {
				return false
			}
			if f.Geometry == nil || wkb.OnlyRing(v) != nil {
				continue
			}
			if _, err := walker.Walk(v); err != nil {
				return false
			}
			if start := len(buffer); !plainGeometry(v) {
				buffer = append(buffer, v...)
				values[i] = buffer[start:len(buffer):len(buffer)]
				tidyGeometry(values[i])
			}
		}
		return true
	}
}
