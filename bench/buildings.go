package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"

	"portolan/internal/test/fixture"
)

// makeBuildings writes six-cornered footprints around towns, unsorted and in snappy
// row groups of a million rows, as a default export would be.
func makeBuildings(path string, rows int) error {
	random := rand.New(rand.NewPCG(1, 2))
	return writeBuildings(path, rows, func(b *array.RecordBuilder, row int) { addBuilding(b, random, row, 0) })
}

func writeBuildings(path string, rows int, add func(b *array.RecordBuilder, row int)) error {
	const rowsPerGroup = 1_000_000
	schema := arrow.NewSchema([]arrow.Field{
		fixture.ID, fixture.Column("address", arrow.BinaryTypes.String), fixture.Column("use", arrow.BinaryTypes.String),
		fixture.Column("height", arrow.PrimitiveTypes.Float64), fixture.Column("area", arrow.PrimitiveTypes.Float64),
		fixture.Column("built", arrow.PrimitiveTypes.Int32), fixture.Geometry,
	}, new(arrow.NewMetadata([]string{"geo"}, []string{fixture.GeoKey("")})))
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false),
		parquet.WithDictionaryFor("use", true), parquet.WithDictionaryFor("built", true))
	writer, err := pqarrow.NewFileWriter(schema, f, properties, pqarrow.DefaultWriterProps())
	if err != nil {
		return err
	}
	builder := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	for row := range rows {
		add(builder, row)
		if (row+1)%rowsPerGroup == 0 || row+1 == rows {
			if err := writer.Write(builder.NewRecordBatch()); err != nil {
				return err
			}
		}
	}
	return writer.Close() // This closes the file too.
}

func addBuilding(b *array.RecordBuilder, random *rand.Rand, id int, raised float64) {
	const corners, towns = 6, 200
	uses := []string{"home", "shop", "works", "school", "shed", "barn"}
	town := float64(random.IntN(towns))
	x := 10 + 5*math.Sin(town*12.9) + random.NormFloat64()/20
	y := 51 + 4*math.Sin(town*78.2) + random.NormFloat64()/20
	var ring []float64
	for corner := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(corner) / corners)
		radius := (1 + 2*random.Float64()) / 15_000
		ring = append(ring, x+radius*cos, y+radius*sin)
	}
	b.Field(0).(*array.Int64Builder).Append(int64(id))
	b.Field(1).(*array.StringBuilder).Append(fmt.Sprintf("%d Road number %d", random.IntN(400), random.IntN(90_000)))
	b.Field(2).(*array.StringBuilder).Append(uses[random.IntN(len(uses))])
	b.Field(3).(*array.Float64Builder).Append(raised + 3 + 6*random.ExpFloat64())
	b.Field(4).(*array.Float64Builder).Append(20 + 140*random.ExpFloat64())
	b.Field(5).(*array.Int32Builder).Append(1850 + random.Int32N(176))
	b.Field(6).(*array.BinaryBuilder).Append(fixture.Polygon(ring...))
}
