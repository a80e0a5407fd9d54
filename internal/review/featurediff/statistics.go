package featurediff

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/bits-and-blooms/bitset"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// plausibleRows returns the rows of those row groups whose statistics allow for a wanted row.
func (p *pool) plausibleRows(
	ctx context.Context, f dataset.File, shared []sharedColumn, wanted []*sampledRow,
) (*bitset.BitSet, error) {
	var rows bitset.BitSet
	if !worthTesting(wanted, f.Rows) {
		return rows.FlipRange(0, uint(f.Rows)), nil
	}
	data, size, err := f.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer data.Close()
	// Inspect refuses the footers on which arrow-go would panic.
	if _, err := parquetfile.Inspect(data, size); err != nil {
		return nil, fmt.Errorf("%s: %w", f.Asset, err)
	}
	reader, err := file.NewParquetReader(io.NewSectionReader(data, 0, size))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Asset, err)
	}
	var first uint
	for i := range reader.NumRowGroups() {
		group := reader.MetaData().RowGroup(i)
		end := first + uint(group.NumRows())
		if !worthTesting(wanted, group.NumRows()) || p.mayHold(group, f.Fields, shared, wanted) {
			rows.FlipRange(first, end)
		}
		first = end
	}
	return &rows, nil
}

// worthTesting reports whether it costs less to test the wanted rows against the statistics of so many
// rows than to read those.
func worthTesting(wanted []*sampledRow, rows int64) bool {
	const testsForARow = 16
	return int64(len(wanted)) <= max(sampleRows, testsForARow*rows)
}

// mayHold reports whether the statistics of all the shared columns allow for one of the wanted rows.
func (p *pool) mayHold(
	group *metadata.RowGroupMetaData, fields []columns.Field, shared []sharedColumn, wanted []*sampledRow,
) bool {
	possible := slices.Clone(wanted)
	for _, column := range shared {
		possible = slices.DeleteFunc(possible, p.ruledOut(group, fields, column))
	}
	return len(possible) > 0
}

// ruledOut returns a test for the rows that a row group cannot hold, to judge by one column.
func (p *pool) ruledOut(
	group *metadata.RowGroupMetaData, fields []columns.Field, column sharedColumn,
) func(*sampledRow) bool {
	if column.sampled == mainOf(p.fields) {
		return outsideCovering(group, fields)
	}
	outside := func(canon.Value) bool { return false }
	if canon.Alike(&p.fields[column.sampled], &column.field) {
		outside = outsideRange(group, column.field)
	}
	return func(row *sampledRow) bool {
		v := row.values[column.sampled]
		return v != nil && outside(v)
	}
}

// outsideRange returns a test for the integers, dates and text that are beyond a column's least
// and greatest. The statistics of other types are not in the form of their canonical values.
func outsideRange(group *metadata.RowGroupMetaData, f columns.Field) func(canon.Value) bool {
	if !slices.Contains([]string{"int", "long", "date", "string"}, f.Type) {
		return func(canon.Value) bool { return false }
	}
	statistics := statisticsOf(group, f.Name)
	signed := statistics != nil && statistics.Descr().SortOrder() == schema.SortSIGNED && f.Type != "string"
	return func(v canon.Value) bool {
		switch known := statistics.(type) {
		case *metadata.Int32Statistics:
			return signed && (v.Int() < int64(known.Min()) || v.Int() > int64(known.Max()))
		case *metadata.Int64Statistics:
			return signed && (v.Int() < known.Min() || v.Int() > known.Max())
		case *metadata.ByteArrayStatistics:
			return bytes.Compare(v, known.Min()) < 0 || bytes.Compare(v, known.Max()) > 0
		}
		return false
	}
}

// outsideCovering returns a test for the rows whose main geometry is away from a row group's box.
func outsideCovering(group *metadata.RowGroupMetaData, fields []columns.Field) func(*sampledRow) bool {
	var covering string
	geometries := 0
	for _, f := range fields {
		if f.Covering {
			covering = f.Name
		}
		if f.Geometry != nil {
			geometries++
		}
	}
	if geometries != 1 { // The covering could be that of another geometry.
		return func(*sampledRow) bool { return false }
	}
	minX, _ := floatRange(group, covering+".xmin")
	minY, _ := floatRange(group, covering+".ymin")
	_, maxX := floatRange(group, covering+".xmax")
	_, maxY := floatRange(group, covering+".ymax")
	return func(row *sampledRow) bool {
		e := row.extent
		if e == nil || e.MaxX-e.MinX > 180 { // So wide a geometry may have a box that crosses the antimeridian.
			return false
		}
		return e.MaxX < minX || e.MinX > maxX || e.MaxY < minY || e.MinY > maxY
	}
}

// floatRange returns bounds on a column's numbers, widened by what rounding to a float may have
// lost. They are infinite if the file does not give them.
func floatRange(group *metadata.RowGroupMetaData, path string) (least, greatest float64) {
	const rounding = 1e-6
	least, greatest = math.Inf(-1), math.Inf(1)
	switch known := statisticsOf(group, path).(type) {
	case *metadata.Float32Statistics:
		least, greatest = float64(known.Min()), float64(known.Max())
	case *metadata.Float64Statistics:
		least, greatest = known.Min(), known.Max()
	}
	return least - rounding*math.Abs(least), greatest + rounding*math.Abs(greatest)
}

// statisticsOf returns nil unless a column has a least and a greatest value that can be read. The
// caller must then read its rows.
func statisticsOf(group *metadata.RowGroupMetaData, path string) metadata.TypedStatistics {
	defer func() { _ = recover() }() // arrow-go panics on statistics of the wrong length.
	leaf := group.Schema.ColumnIndexByName(path)
	if leaf < 0 {
		return nil
	}
	chunk, err := group.ColumnChunk(leaf)
	if err != nil {
		return nil
	}
	statistics, err := chunk.Statistics()
	if err != nil || statistics == nil || !statistics.HasMinMax() {
		return nil
	}
	return statistics
}
