package parquetfile

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/apache/arrow-go/v18/parquet/schema"
	flatbuffers "github.com/google/flatbuffers/go"

	"portolan/internal/format/columns"
	"portolan/internal/format/records"
)

// Node returns a nullable column of a primitive type, as Iceberg spells it.
func Node(name, kind string) schema.Node {
	p := primitiveOf(kind)
	return records.Optional(name, p.logical, p.physical, p.length)
}

// TypeOf returns the Iceberg type of a column of [File.Records], or "" if it is nested.
func TypeOf(node schema.Node) string {
	leaf, isLeaf := node.(*schema.PrimitiveNode)
	if !isLeaf {
		return ""
	}
	kind, _ := primitiveType(leaf, leaf.Name()) // Its file has been checked.
	return kind
}

// labels are what a writer has recorded of a column, by their keys in lower case.
type labels map[string]string

func (l labels) describe(f *columns.Field) {
	description := cmp.Or(l["description"], l["comment"], l["doc"], l["long_name"], f.Meaning.Description)
	f.Meaning = columns.NewMeaning(description, cmp.Or(l["unit"], l["units"], f.Meaning.Unit))
}

// readMeanings notes the descriptions and units that Arrow, GDAL, Spark or Iceberg have given the
// top-level columns. They are optional, and what cannot be read says nothing.
func (f *File) readMeanings() {
	var described struct {
		Columns map[string]struct{ Comment string }
		Fields  []struct {
			Name, Doc string
			Metadata  struct{ Comment string }
		}
	}
	for _, key := range []string{"gdal:schema", "org.apache.spark.sql.parquet.row.metadata", "iceberg.schema"} {
		text := f.meta.KeyValueMetadata().FindValue(key)
		if text != nil {
			_ = json.Unmarshal([]byte(*text), &described)
		}
	}
	comments := map[string]string{}
	for _, field := range described.Fields {
		comments[field.Name] = cmp.Or(field.Doc, field.Metadata.Comment)
	}
	for i, field := range f.Fields {
		labels{"comment": cmp.Or(described.Columns[field.Name].Comment, comments[field.Name])}.describe(&f.Fields[i])
	}
}

// arrowLabels returns the metadata of a field in an Arrow schema.
func arrowLabels(field flatbuffers.Table) labels {
	const metadataSlot, keySlot, valueSlot, most = 16, 4, 6, 100
	found := labels{}
	if field.Offset(metadataSlot) == 0 {
		return found
	}
	text := func(pair flatbuffers.Table, slot flatbuffers.VOffsetT) string {
		if pair.Offset(slot) == 0 {
			return ""
		}
		return pair.String(pair.Pos + flatbuffers.UOffsetT(pair.Offset(slot)))
	}
	for i := range min(field.VectorLen(flatbuffers.UOffsetT(field.Offset(metadataSlot))), most) {
		pair := item(field, metadataSlot, i)
		key := text(pair, keySlot)
		if len(key) <= most {
			found[strings.ToLower(strings.TrimPrefix(key, "GDAL:OGR:"))] = text(pair, valueSlot)
		}
	}
	return found
}
