package parquetfile

import (
	"bytes"
	"encoding/base64"

	flatbuffers "github.com/google/flatbuffers/go"

	"portolan/internal/format/columns"
)

const arrowSchemaKey = "ARROW:schema"

// These are places in the tables of Arrow's Message.fbs and Schema.fbs.
const (
	messageHeaderSlot = 8
	schemaFieldsSlot  = 6
	fieldKindSlot     = 8
	fieldTypeSlot     = 10
	fieldChildrenSlot = 14
	durationUnitSlot  = 4

	durationKind = 18
	defaultUnit  = 1
)

var durationUnits = []string{"seconds", "milliseconds", "microseconds", "nanoseconds"}

// readDurations notes the unit of each duration column. Parquet and Iceberg hold
// only its numbers, so without this a change of unit would pass as the same type. It also
// notes the descriptions that the same schema gives.
//
// It walks the Arrow schema in place, because arrow-go would allocate whatever a
// damaged one claims.
func (f *File) readDurations() {
	defer func() { _ = recover() }() // The key is optional, and one that cannot be read says nothing.
	text := f.meta.KeyValueMetadata().FindValue(arrowSchemaKey)
	if text == nil {
		return
	}
	data, _ := base64.StdEncoding.DecodeString(*text)
	data = bytes.TrimPrefix(data, []byte{0xff, 0xff, 0xff, 0xff})[4:] // A marker and a length come first.
	message := flatbuffers.Table{Bytes: data, Pos: flatbuffers.GetUOffsetT(data)}
	markDurations(f.Fields, member(message, messageHeaderSlot), schemaFieldsSlot)
}

func member(t flatbuffers.Table, slot flatbuffers.VOffsetT) (m flatbuffers.Table) {
	t.Union(&m, flatbuffers.UOffsetT(t.Offset(slot)))
	return m
}

func item(t flatbuffers.Table, slot flatbuffers.VOffsetT, i int) flatbuffers.Table {
	const offsetBytes = 4
	at := t.Vector(flatbuffers.UOffsetT(t.Offset(slot))) + flatbuffers.UOffsetT(i)*offsetBytes
	return flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}
}

func markDurations(fields []columns.Field, parent flatbuffers.Table, slot flatbuffers.VOffsetT) {
	if parent.Offset(slot) == 0 || parent.VectorLen(flatbuffers.UOffsetT(parent.Offset(slot))) != len(fields) {
		return // It describes another file.
	}
	for i := range fields {
		field := item(parent, slot, i)
		arrowLabels(field).describe(&fields[i])
		switch {
		case fields[i].Type == "long" && field.GetByteSlot(fieldKindSlot, 0) == durationKind:
			duration := member(field, fieldTypeSlot)
			fields[i].Unit = durationUnits[duration.GetInt16Slot(durationUnitSlot, defaultUnit)]
		case fields[i].Type == columns.Map: // Arrow puts a struct around its key and value.
			markDurations(fields[i].Children, item(field, fieldChildrenSlot, 0), fieldChildrenSlot)
		case len(fields[i].Children) > 0:
			markDurations(fields[i].Children, field, fieldChildrenSlot)
		}
	}
}
