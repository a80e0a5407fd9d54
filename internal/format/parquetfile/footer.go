package parquetfile

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile/unpack"
	"portolan/internal/format/records"
	"portolan/internal/geo"
)

// droppedKeys describe the schema in ways that contradict the table's. With
// ARROW:schema, PyIceberg also fails on zoned timestamps, durations and JSON.
var droppedKeys = []string{arrowSchemaKey, "iceberg.schema", geoKey}

// Binding is the table's field for each column of a file, by path.
type Binding map[string]columns.Field

// Bind indexes the table's fields, which must have their IDs.
func Bind(table []columns.Field) Binding {
	b := Binding{}
	b.add("", table)
	return b
}

func (b Binding) add(prefix string, fields []columns.Field) {
	for _, f := range fields {
		b[prefix+f.Name] = f
		b.add(prefix+f.Name+"\x00", f.Children)
	}
}

func (b Binding) field(path []string) columns.Field { return b[strings.Join(path, "\x00")] }

// FieldIDs returns the IDs that Footer would write, so that two bindings can be compared.
func (f *File) FieldIDs(b Binding) []int {
	ids := make([]int, len(f.elements))
	for i, e := range f.elements {
		if e.path != nil {
			ids[i] = b.field(e.path).ID
		}
	}
	return ids
}

// Footer returns a footer and trailer to append to the whole file. They describe
// the same pages, under the table's field IDs and with types that engines know.
func (f *File) Footer(b Binding, scan *Scan) ([]byte, error) {
	meta, err := f.parseFooter() // This is a copy, which may be changed.
	if err != nil {
		return nil, err
	}
	elements := meta.FileMetaData.Schema
	elements[0].FieldID = nil
	// arrow-go's Thrift types are private, so the annotations for text are borrowed from a column made for that.
	model := records.Optional("", schema.StringLogicalType{}, parquet.Types.ByteArray, -1)
	text := schema.ToThrift(records.Group("", parquet.Repetitions.Required, nil, model))[1]
	for i, id := range f.FieldIDs(b) {
		e := elements[i+1]
		e.FieldID = new(int32(id))
		if f.elements[i].path == nil {
			e.FieldID = nil
		} else if id == 0 {
			return nil, fmt.Errorf("column %q has no field in the table", strings.Join(f.elements[i].path, "."))
		}
		switch f.elements[i].node.LogicalType().(type) {
		case schema.EnumLogicalType, schema.JSONLogicalType:
			e.LogicalType, e.ConvertedType = text.LogicalType, text.ConvertedType
		case schema.GeometryLogicalType, schema.GeographyLogicalType, schema.BSONLogicalType:
			e.LogicalType, e.ConvertedType = nil, nil
		}
	}
	f.dropStaleBoxes(meta, scan)
	meta.FileMetaData.KeyValueMetadata, err = f.keyValues(scan)
	if err != nil {
		return nil, err
	}
	return serialize(meta)
}

// serialize returns a footer with its trailer.
func serialize(meta *metadata.FileMetaData) ([]byte, error) {
	footer, err := meta.Serialize(context.Background())
	if err != nil {
		return nil, unpack.Damaged("its footer cannot be written again (%v)", err)
	}
	return append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...), nil
}

// dropStaleBoxes removes those boxes of row groups that were not found to hold their geometries.
func (f *File) dropStaleBoxes(meta *metadata.FileMetaData, scan *Scan) {
	for g, group := range meta.RowGroups {
		for c, column := range group.Columns {
			if !scan.soundBoxes[[2]int{g, c}] {
				column.MetaData.GeospatialStatistics = nil
			}
		}
	}
}

func (f *File) keptKeyValues() (kept metadata.KeyValueMetadata) {
	for _, pair := range f.meta.KeyValueMetadata() {
		if !slices.Contains(droppedKeys, pair.Key) {
			kept = append(kept, pair)
		}
	}
	return kept
}

func (f *File) keyValues(scan *Scan) (metadata.KeyValueMetadata, error) {
	kept := f.keptKeyValues()
	if f.geo == nil {
		return kept, nil
	}
	surveys, degrees := map[string]*geo.Survey{}, map[string]bool{}
	for c, l := range f.leaves {
		if l.geometry != nil {
			surveys[l.name], degrees[l.name] = scan.columns[c].survey, inDegrees(l, scan.columns[c])
		}
	}
	err := kept.Append(geoKey, f.geo.encode(surveys, degrees))
	return kept, err
}
