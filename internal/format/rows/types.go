package rows

import (
	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/format/columns"
)

var arrowTypes = map[string]arrow.DataType{
	"boolean": arrow.FixedWidthTypes.Boolean, "int": arrow.PrimitiveTypes.Int32, "long": arrow.PrimitiveTypes.Int64,
	"float": arrow.PrimitiveTypes.Float32, "double": arrow.PrimitiveTypes.Float64,
	"string": arrow.BinaryTypes.String, "binary": arrow.BinaryTypes.Binary,
	"date": arrow.FixedWidthTypes.Date32, "time": arrow.FixedWidthTypes.Time64us,
	"timestamp": &arrow.TimestampType{Unit: arrow.Microsecond}, "timestamptz": arrow.FixedWidthTypes.Timestamp_us,
}

// ArrowType returns the type that Iceberg gives that name, or nil if no reader gives such a type.
func ArrowType(name string) arrow.DataType {
	if precision, scale, ok := columns.ParseDecimal(name); ok {
		return &arrow.Decimal128Type{Precision: int32(precision), Scale: int32(scale)}
	}
	return arrowTypes[name]
}

// Field returns a nullable column of a type, as Iceberg spells it.
func Field(name, kind string) arrow.Field {
	return arrow.Field{Name: name, Type: ArrowType(kind), Nullable: true}
}

// SetColumns sets the schema to the fields, and after them a main geometry with a name that they leave free.
func (d *Description) SetColumns(fields []arrow.Field) {
	var names Names
	for _, f := range fields {
		names.Reserve(f.Name)
	}
	d.Geometry = names.Geometry()
	d.Schema = arrow.NewSchema(append(fields, Field(d.Geometry, "binary")), nil)
}
