// Package deletes reads and writes Iceberg's files of position deletes. Such a file names data files
// by their whole addresses, so each copy of a table needs its own.
package deletes

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/parquetfile"
)

// Positions are the deleted rows of data files, by the files' locations.
type Positions map[string]*roaring.Bitmap

// These are the columns, with the field IDs that Iceberg reserves for them.
const (
	pathColumn, pathID         = "file_path", 2147483546
	positionColumn, positionID = "pos", 2147483545
)

const batchRows = 4096

// Count returns how many rows are deleted.
func (p Positions) Count() (rows int64) {
	for _, deleted := range p {
		rows += int64(deleted.GetCardinality())
	}
	return rows
}

// Encode returns the positions as Parquet, sorted by location and position as Iceberg requires.
func (p Positions) Encode() ([]byte, error) {
	required := parquet.Repetitions.Required
	path, err := schema.NewPrimitiveNodeLogical(
		pathColumn, required, schema.StringLogicalType{}, parquet.Types.ByteArray, -1, pathID)
	if err != nil {
		return nil, err
	}
	root, err := schema.NewGroupNode(
		"schema", required, schema.FieldList{path, schema.NewInt64Node(positionColumn, required, positionID)}, -1)
	if err != nil {
		return nil, err
	}
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Zstd), parquet.WithDictionaryFor(positionColumn, false),
		parquet.WithEncodingFor(positionColumn, parquet.Encodings.DeltaBinaryPacked))
	var out bytes.Buffer
	writer := file.NewParquetWriter(&out, root, file.WithWriterProps(properties))
	group, err := writer.AppendBufferedRowGroupChecked()
	if err != nil {
		return nil, err
	}
	for _, at := range slices.Sorted(maps.Keys(p)) {
		for rows := range slices.Chunk(p[at].ToArray(), batchRows) {
			if err := writeRows(group, at, rows); err != nil {
				return nil, err
			}
		}
	}
	if err := group.Close(); err != nil {
		return nil, err
	}
	err = writer.Close()
	return out.Bytes(), err
}

func writeRows(group file.BufferedRowGroupWriter, at string, rows []uint32) error {
	paths, positions := slices.Repeat([]parquet.ByteArray{[]byte(at)}, len(rows)), make([]int64, len(rows))
	for i, row := range rows {
		positions[i] = int64(row)
	}
	first, err := group.Column(0)
	if err != nil {
		return err
	}
	second, err := group.Column(1)
	if err != nil {
		return err
	}
	_, pathErr := first.(*file.ByteArrayColumnChunkWriter).WriteBatch(paths, nil, nil)
	_, positionErr := second.(*file.Int64ColumnChunkWriter).WriteBatch(positions, nil, nil)
	return errors.Join(pathErr, positionErr)
}

var errNotDeletes = errors.New("it is not a file of position deletes")

// Decode reads a file of position deletes that any engine wrote.
func Decode(ctx context.Context, data []byte) (_ Positions, err error) {
	footer, err := parquetfile.Inspect(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Positions{}, err
	}
	t := footer.Records(bytes.NewReader(data), parquetfile.Reading{Columns: []string{pathColumn, positionColumn}})
	path, position := t.FirstLeaf(pathColumn), t.FirstLeaf(positionColumn)
	if path < 0 || position < 0 || t.Leaves[position].Type != parquet.Types.Int64 {
		return nil, errNotDeletes
	}
	p := Positions{}
	err = t.Read(ctx, func(record []byte) error {
		at, row := t.Value(record, path), t.Value(record, position)
		if at == nil || row == nil || binary.LittleEndian.Uint64(row) > math.MaxUint32 {
			return errNotDeletes
		}
		if p[string(at)] == nil {
			p[string(at)] = roaring.New()
		}
		p[string(at)].Add(binary.LittleEndian.Uint32(row))
		return nil
	})
	return p, err
}
