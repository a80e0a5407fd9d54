package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/iceberg-go"
)

// This file finds the rows that an engine has deleted without rewriting their files.
//
// iceberg-go can apply delete files as it scans, but does not say which files lost rows. It also
// misses an equality delete on a column that has been widened, and fails on one that was added.

// dataFile is a data file of the table.
type dataFile struct {
	iceberg.DataFile
	dead *roaring64.Bitmap // the positions of its deleted rows

	sequence int64
}

// live counts the rows that are not deleted.
func (f *dataFile) live() int64 { return f.Count() - int64(f.dead.GetCardinality()) }

// dataFiles returns the data files among a snapshot's entries, with its delete files applied.
func (t *engineTable) dataFiles(ctx context.Context, entries []iceberg.ManifestEntry) ([]*dataFile, error) {
	var files []*dataFile
	byPath := map[string]*dataFile{}
	for _, entry := range entries {
		if entry.DataFile().ContentType() == iceberg.EntryContentData {
			f := &dataFile{DataFile: entry.DataFile(), dead: roaring64.New(), sequence: entry.SequenceNum()}
			files = append(files, f)
			byPath[f.FilePath()] = f
		}
	}

	byColumns := map[string]*equalities{}
	for _, entry := range entries {
		var err error
		switch entry.DataFile().ContentType() {
		case iceberg.EntryContentPosDeletes:
			err = t.deletePositions(ctx, entry, byPath)
		case iceberg.EntryContentEqDeletes:
			err = t.readEqualities(ctx, entry, byColumns)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, deletes := range byColumns {
		for _, f := range files {
			if err := t.deleteEqual(ctx, f, deletes); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

// deletePositions applies a file of position deletes to the data files that are no newer.
func (t *engineTable) deletePositions(ctx context.Context, entry iceberg.ManifestEntry, byPath map[string]*dataFile,
) error {
	return t.scan(ctx, entry.DataFile(), iceberg.PositionalDeleteSchema, func(batch arrow.RecordBatch, _ int64) error {
		positions := batch.Column(1).(*array.Int64)
		for row, position := range positions.Values() {
			f := byPath[batch.Column(0).ValueStr(row)]
			if f != nil && f.sequence <= entry.SequenceNum() && position >= 0 && position < f.Count() {
				f.dead.Add(uint64(position))
			}
		}
		return nil
	})
}

// equalities are all the equality deletes that compare the same columns.
type equalities struct {
	columns    *iceberg.Schema
	partitions map[string]*deletedValues
}

// everywhere stands for the partition of a file that has none. Its deletes apply to every file.
const everywhere = ""

// deletedValues has the sequence number of the newest delete of each value in one partition.
type deletedValues struct {
	sequences map[string]int64
	newest    int64
}

func (t *engineTable) readEqualities(ctx context.Context, entry iceberg.ManifestEntry,
	byColumns map[string]*equalities,
) error {
	f := entry.DataFile()
	ids := slices.Sorted(slices.Values(f.EqualityFieldIDs()))
	deletes := byColumns[fmt.Sprint(ids)]
	if deletes == nil {
		columns, err := t.columnsWithIDs(ids)
		if err != nil {
			return unreadable(f, err)
		}
		deletes = &equalities{columns: columns, partitions: map[string]*deletedValues{}}
		byColumns[fmt.Sprint(ids)] = deletes
	}
	partition := t.partitionOf(f)
	if deletes.partitions[partition] == nil {
		deletes.partitions[partition] = &deletedValues{sequences: map[string]int64{}}
	}

	values := deletes.partitions[partition]
	values.newest = max(values.newest, entry.SequenceNum())
	return t.scan(ctx, f, deletes.columns, func(batch arrow.RecordBatch, _ int64) error {
		for row := range int(batch.NumRows()) {
			value := string(appendRow(nil, batch, row))
			values.sequences[value] = max(values.sequences[value], entry.SequenceNum())
		}
		return nil
	})
}

// columnsWithIDs returns some columns in their latest types. A delete still applies after its
// column is dropped, so they may be those of an earlier schema.
func (t *engineTable) columnsWithIDs(ids []int) (*iceberg.Schema, error) {
	schemas := slices.Clone(t.Metadata.Schemas())
	slices.SortFunc(schemas, func(a, b *iceberg.Schema) int { return b.ID - a.ID })
	selected := map[int]iceberg.Void{}
	for _, id := range ids {
		selected[id] = iceberg.Void{}
	}
	for _, schema := range slices.Insert(schemas, 0, t.Metadata.CurrentSchema()) {
		lacks := func(id int) bool {
			_, found := schema.FindFieldByID(id)
			return !found
		}
		if len(ids) > 0 && !slices.ContainsFunc(ids, lacks) {
			return iceberg.PruneColumns(schema, selected, true)
		}
	}
	return nil, errors.New("the table has never had the columns that it compares")
}

// partitionOf returns the same text for files that have the same spec and the same values for it.
func (t *engineTable) partitionOf(f iceberg.DataFile) string {
	spec := t.Metadata.PartitionSpecByID(int(f.SpecID()))
	if spec == nil || spec.IsUnpartitioned() {
		return everywhere
	}
	text := strconv.Itoa(spec.ID())
	for _, field := range spec.Fields() {
		value := f.Partition()[field.FieldID]
		text += fmt.Sprintf(" %t %q", value == nil, fmt.Sprint(value))
	}
	return text
}

// deleteEqual applies to a data file the deletes that are newer than it.
func (t *engineTable) deleteEqual(ctx context.Context, f *dataFile, deletes *equalities) error {
	scopes := []*deletedValues{deletes.partitions[everywhere], deletes.partitions[t.partitionOf(f)]}
	scopes = slices.DeleteFunc(scopes, func(s *deletedValues) bool { return s == nil || s.newest <= f.sequence })
	if len(scopes) == 0 {
		return nil
	}
	isDeleted := func(value []byte) bool {
		return slices.ContainsFunc(scopes, func(s *deletedValues) bool { return s.sequences[string(value)] > f.sequence })
	}
	lacking, err := t.lacksAll(ctx, f, deletes.columns)
	if err != nil {
		return err
	}
	if lacking { // iceberg-go cannot scan a file for none of its columns.
		if isDeleted(bytes.Repeat([]byte{endOfValue}, deletes.columns.NumFields())) {
			f.dead.AddRange(0, uint64(f.Count()))
		}
		return nil
	}

	var value []byte
	return t.scan(ctx, f, deletes.columns, func(batch arrow.RecordBatch, first int64) error {
		for row := range int(batch.NumRows()) {
			value = appendRow(value[:0], batch, row)
			if isDeleted(value) {
				f.dead.Add(uint64(first) + uint64(row))
			}
		}
		return nil
	})
}

// lacksAll reports whether a file was written before the table had any of some columns.
func (t *engineTable) lacksAll(ctx context.Context, f *dataFile, columns *iceberg.Schema) (bool, error) {
	path, err := t.local(ctx, f)
	if err != nil {
		return false, err
	}
	reader, err := file.OpenParquetFile(path, false)
	if err != nil {
		return false, unreadable(f, err)
	}
	defer reader.Close()
	for _, leaf := range reader.MetaData().Schema.Columns() {
		id := int(leaf.SchemaNode().FieldID())
		_, compared := columns.FindFieldByID(id)
		if compared || id < 0 { // Columns without IDs are found by name.
			return false, nil
		}
	}
	return true, nil
}

const endOfValue = ','

// appendRow appends text that is the same only for rows with the same values. Null equals null.
func appendRow(out []byte, batch arrow.RecordBatch, row int) []byte {
	for _, column := range batch.Columns() {
		if column.IsValid(row) {
			out = strconv.AppendQuote(out, column.ValueStr(row))
		}
		out = append(out, endOfValue)
	}
	return out
}
