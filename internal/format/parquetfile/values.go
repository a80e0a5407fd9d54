package parquetfile

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"

	"portolan/internal/geo"
	"portolan/internal/geo/sketch"
)

// tally is what decoding a column, or one chunk of it, found.
type tally struct {
	batch   int64 // how many values of a chunk to decode at a time
	rows    int64
	levels  int64 // values and nulls
	values  int64
	nans    int64
	survey  *geo.Survey     // for a geometry column
	sampler *sketch.Sampler // for the primary one
	picker  *picker         // for a chunk of a large file
}

func (t *tally) merge(other *tally) {
	t.rows += other.rows
	t.levels += other.levels
	t.values += other.values
	t.nans += other.nans
	if t.survey != nil {
		t.survey.Merge(other.survey)
	}
	if t.sampler != nil {
		t.sampler.Merge(other.sampler)
	}
}

// valueError is a fault in one value, in pages that are themselves sound.
type valueError struct {
	row int64 // in the chunk, from zero
	err error
}

func (e *valueError) Error() string { return e.err.Error() }

var (
	errNotText   = errors.New("not UTF-8")
	errFewValues = errors.New("a page holds fewer values than it says")
)

// decode reads every value of a chunk.
func (t *tally) decode(ctx context.Context, reader file.ColumnChunkReader, l leaf) error {
	switch r := reader.(type) {
	case *file.BooleanColumnChunkReader:
		return drain(ctx, t, r, r.ReadBatch, nil)
	case *file.Int32ColumnChunkReader:
		return drain(ctx, t, r, r.ReadBatch, nil)
	case *file.Int64ColumnChunkReader:
		return drain(ctx, t, r, r.ReadBatch, nil)
	case *file.Float32ColumnChunkReader:
		return drain(ctx, t, r, r.ReadBatch, countNaNs[float32](t))
	case *file.Float64ColumnChunkReader:
		return drain(ctx, t, r, r.ReadBatch, countNaNs[float64](t))
	case *file.FixedLenByteArrayColumnChunkReader:
		return drain(ctx, t, r, r.ReadBatchInPage, nil)
	case *file.ByteArrayColumnChunkReader:
		switch {
		case l.geometry != nil:
			return drain(ctx, t, r, r.ReadBatchInPage, t.measure)
		case l.kind == "string":
			return drain(ctx, t, r, r.ReadBatchInPage, checkText)
		}
		return drain(ctx, t, r, r.ReadBatchInPage, nil)
	}
	return fmt.Errorf("it has the unknown physical type %s", reader.Type())
}

// drain reads batches to the end of the chunk. inspect, if not nil, sees each
// batch's values, and on a bad one returns its index.
func drain[T any](ctx context.Context, t *tally, r file.ColumnChunkReader,
	read batchReader[T], inspect func([]T) (int, error),
) error {
	values := make([]T, t.batch)
	defined, repeated := make([]int16, t.batch), make([]int16, t.batch)
	present := r.Descriptor().MaxDefinitionLevel()
	for r.HasNext() {
		levels, count, err := read(t.batch, values, defined, repeated)
		err = errors.Join(err, ctx.Err())
		if err != nil {
			return err
		}
		rows, expected := countLevels(defined[:levels], repeated[:levels], present)
		if levels == 0 || count != expected {
			return errFewValues
		}
		if inspect != nil {
			if i, err := inspect(values[:count]); err != nil {
				return &valueError{row: t.rows + rowOf(i, defined[:levels], repeated, present), err: err}
			}
		}
		if t.picker != nil {
			pick(t.picker, t.rows, values[:count], defined[:levels], repeated)
		}
		t.rows += rows
		t.levels += levels
		t.values += int64(count)
	}
	return r.Err()
}

// countLevels returns how many rows start in a batch, and how many values it has.
// Levels that a column lacks are never written, so they read as zero.
func countLevels(defined, repeated []int16, present int16) (rows int64, values int) {
	for i, level := range defined {
		if level == present {
			values++
		}
		if repeated[i] == 0 {
			rows++
		}
	}
	return rows, values
}

// rowOf returns the row, counted from the batch's first new one, of a value.
func rowOf(value int, defined, repeated []int16, present int16) int64 {
	row := int64(-1)
	for i := 0; value >= 0 && i < len(defined); i++ {
		if repeated[i] == 0 {
			row++
		}
		if defined[i] == present {
			value--
		}
	}
	return row
}

func countNaNs[T float32 | float64](t *tally) func([]T) (int, error) {
	return func(values []T) (int, error) {
		for _, v := range values {
			if math.IsNaN(float64(v)) {
				t.nans++
			}
		}
		return 0, nil
	}
}

func checkText(values []parquet.ByteArray) (int, error) {
	for i, v := range values {
		if !isASCII(v) && !utf8.Valid(v) {
			return i, errNotText
		}
	}
	return 0, nil
}

// isASCII is several times as quick as utf8.Valid on short text.
func isASCII(text []byte) bool {
	var bits uint64
	if len(text) < 8 {
		for _, b := range text {
			bits |= uint64(b)
		}
		return bits < utf8.RuneSelf
	}
	for bits = binary.LittleEndian.Uint64(text[len(text)-8:]); len(text) > 8; text = text[8:] {
		bits |= binary.LittleEndian.Uint64(text)
	}
	return bits&0x8080808080808080 == 0
}

func (t *tally) measure(values []parquet.ByteArray) (int, error) {
	for i, v := range values {
		if err := t.survey.Add(v); err != nil {
			return i, err
		}
		if t.sampler != nil {
			t.sampler.Add(v)
		}
	}
	return 0, nil
}
