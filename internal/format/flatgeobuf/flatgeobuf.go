// Package flatgeobuf reads FlatGeobuf files.
package flatgeobuf

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

const damaged = "copy or export the file again"

// These are the fields of a feature.
const (
	featureGeometry = iota
	featureProperties
	featureColumns
)

type table struct {
	file        *rows.File
	description rows.Description

	start    int64  // of the first feature
	count    uint64 // zero if the header does not say
	buffer   buffer
	schema   schema
	geometry converter
	timed    bool // its vertices have times, which WKB has no place for
}

// Open opens a FlatGeobuf file. It reads the features once, as they may add columns and
// decide the type of those with dates.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	f, err := rows.OpenFile(path)
	if err != nil {
		return nil, err
	}
	t := &table{file: f}
	if err := t.open(ctx, opts); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return t, nil
}

func (t *table) open(ctx context.Context, opts rows.Options) error {
	decoder, err := text.NewDecoder(opts.Encoding)
	if err != nil {
		return err
	}
	t.schema = schema{opts: opts, decoder: decoder, byName: map[string]*column{}, enclosures: &t.description.Enclosures}
	if err := t.readHeader(opts); err != nil {
		return err
	}
	err = t.each(ctx, func(n uint64, feature object) error {
		if t.timed {
			t.description.Enclosures.Add("feature", feature.data)
		}
		return badFeature(n, feature, t.schema.survey(feature))
	})
	if err != nil {
		return err
	}
	t.description.SetColumns(t.schema.fields())
	return nil
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return t.file.Close() }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	return rows.Gather(ctx, t.description.Schema, emit, func(batch *rows.Batcher) error {
		return t.each(ctx, func(n uint64, feature object) error {
			geometry, err := t.geometry.convert(feature)
			if err == nil {
				err = t.schema.appendRow(batch, feature)
			}
			if err := badFeature(n, feature, err); err != nil {
				return err
			}
			rows.AppendBinary(batch.Field(len(t.schema.columns)), geometry)
			batch.FillWithNulls()
			return batch.EndRow(len(feature.data))
		})
	})
}

func badFeature(n uint64, feature object, cause error) error {
	if cause == nil && feature.err == nil {
		return nil
	}
	return badMessage(fmt.Sprintf("feature %d", n), feature, cause)
}

// badMessage reports a fault in the buffer rather than the cause, as such a fault makes sound data look absent.
func badMessage(what string, o object, cause error) error {
	switch {
	case o.err != nil:
		return rows.Invalidf("%s is damaged: %v; %s", what, o.err, damaged)
	case cause != nil:
		return rows.Invalidf("%s: %v", what, cause)
	}
	return nil
}

var errLarge = errors.New("too large")

// message returns the root of the message at an offset, which is valid until the next call, and where it ends.
func (t *table) message(at int64) (root object, end int64, _ error) {
	const prefixBytes = 4 // These give the size of the rest.
	if at+prefixBytes > t.file.Size() {
		return object{}, 0, io.EOF
	}
	prefix, err := t.file.At(at, prefixBytes)
	if err != nil {
		return object{}, 0, err
	}
	size := prefixBytes + int64(little.Uint32(prefix))
	if at+size > t.file.Size() {
		return object{}, 0, io.EOF
	}
	if size > limits.FeatureBytes {
		return object{}, 0, errLarge
	}
	data, err := t.file.At(at+prefixBytes, size-prefixBytes)
	return t.buffer.root(data), at + size, err
}

// unread explains why a part of the file could not be read.
func (t *table) unread(what string, cause error) error {
	switch {
	case errors.Is(cause, io.EOF):
		return rows.Invalidf("it is cut short at byte %d, in %s; %s", t.file.Size(), what, damaged)
	case errors.Is(cause, errLarge):
		return rows.Invalidf("%s is larger than the limit of %d MiB; split it, or store the file as it is with --raw",
			what, limits.FeatureBytes>>20)
	}
	return cause
}

// each calls visit with every feature and its number, from 1.
func (t *table) each(ctx context.Context, visit func(n uint64, feature object) error) error {
	const checkEvery = 1 << 10
	at, size := t.start, t.file.Size()
	for n := uint64(1); n <= t.count || t.count == 0 && at < size; n++ {
		if n%checkEvery == 1 && ctx.Err() != nil {
			return ctx.Err()
		}
		feature, end, err := t.message(at)
		if err != nil {
			return t.unread(fmt.Sprintf("feature %d", n), err)
		}
		if err := visit(n, feature); err != nil {
			return err
		}
		at = end
	}
	if at < size {
		return rows.Invalidf("%d bytes follow feature %d, which its header says is the last; %s", size-at, t.count, damaged)
	}
	return nil
}
