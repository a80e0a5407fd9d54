package parquetfile

import (
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/columns"
	"portolan/internal/format/records"
)

// This file gives a file the schema that it will have once it is rewritten. The leaves
// keep their order and their levels, so only their values need converting.

// change is what is done to a leaf's values.
type change int

const (
	asItIs change = iota
	fromInt96
	fromMillis
	fromNanos
	fromUnsigned
	fromFloat16
	fromNull
	fromWideDecimal
	fromInterval
)

// upgrader builds that schema.
type upgrader struct {
	changes []change // by leaf
	reason  error    // the first thing that engines cannot read in place
}

func (u *upgrader) note(column, cause string) {
	if u.reason == nil {
		u.reason = mustRewrite(column, cause)
	}
}

func (u *upgrader) fields(group *schema.GroupNode, prefix string) schema.FieldList {
	fields := make(schema.FieldList, group.NumFields())
	for i := range fields {
		node := group.Field(i)
		fields[i] = u.field(node, node.Name(), prefix+node.Name())
	}
	return fields
}

const olderList = "is a list or a map in an older layout"

func (u *upgrader) field(node schema.Node, name, column string) schema.Node {
	if node.RepetitionType() != parquet.Repetitions.Repeated {
		return u.as(node, name, node.RepetitionType(), column)
	}
	u.note(column, olderList)
	return listOf(name, parquet.Repetitions.Required, u.as(node, "element", parquet.Repetitions.Required, column))
}

// as returns a node's type under that name and repetition.
func (u *upgrader) as(node schema.Node, name string, repetition parquet.Repetition, column string) schema.Node {
	group, nested := node.(*schema.GroupNode)
	if !nested {
		to := u.primitive(node.(*schema.PrimitiveNode), column)
		u.changes = append(u.changes, to.change)
		return schema.MustPrimitive(schema.NewPrimitiveNodeLogical(name, repetition, to.logical, to.physical, to.length, -1))
	}
	var repeated schema.Node
	if group.NumFields() == 1 && group.Field(0).RepetitionType() == parquet.Repetitions.Repeated {
		repeated = group.Field(0)
	}
	inner, _ := repeated.(*schema.GroupNode)
	_, isList := group.LogicalType().(schema.ListLogicalType)
	_, isMap := group.LogicalType().(schema.MapLogicalType)
	switch {
	case isMap && inner != nil && inner.NumFields() == 2:
		key := u.field(inner.Field(0), "key", column+".key")
		value := u.field(inner.Field(1), "value", column+".value")
		pair := records.Group("key_value", parquet.Repetitions.Repeated, nil, key, value)
		return records.Group(name, repetition, group.LogicalType(), pair)
	case repeated == nil || (!isList && !isMap):
		return records.Group(name, repetition, group.LogicalType(), u.fields(group, column+".")...)
	// By Parquet's rules for older lists, the repeated node is otherwise itself the element.
	case inner != nil && inner.NumFields() == 1 && inner.Field(0).RepetitionType() != parquet.Repetitions.Repeated &&
		inner.Name() != "array" && inner.Name() != group.Name()+"_tuple":
		if isMap {
			u.note(column, olderList)
		}
		return listOf(name, repetition, u.field(inner.Field(0), "element", column+".element"))
	}
	u.note(column, olderList)
	return listOf(name, repetition, u.as(repeated, "element", parquet.Repetitions.Required, column+".element"))
}

func listOf(name string, repetition parquet.Repetition, element schema.Node) schema.Node {
	list := records.Group("list", parquet.Repetitions.Repeated, nil, element)
	return records.Group(name, repetition, schema.NewListLogicalType(), list)
}

// primitive is a leaf's type.
type primitive struct {
	logical  schema.LogicalType
	physical parquet.Type
	length   int
	change   change
}

const (
	mostDigits     = 38
	mostTextDigits = 1000
	unsignedDigits = 20
)

func (u *upgrader) primitive(node *schema.PrimitiveNode, column string) primitive {
	to := func(cause, kind string, c change) primitive {
		u.note(column, cause)
		p := primitiveOf(kind)
		p.change = c
		return p
	}
	inMicros := func(what, kind string, unit schema.TimeUnitType) primitive {
		if unit == schema.TimeUnitMillis {
			return to("holds millisecond "+what, kind, fromMillis)
		}
		return to("holds nanosecond "+what, kind, fromNanos)
	}
	if node.PhysicalType() == parquet.Types.Int96 {
		return to("holds INT96 timestamps", "timestamp", fromInt96)
	}
	switch t := node.LogicalType().(type) {
	case schema.DecimalLogicalType:
		if t.Precision() > mostDigits && t.Precision() <= mostTextDigits {
			return to(fmt.Sprintf("holds decimals of %d digits", t.Precision()), "string", fromWideDecimal)
		}
	case schema.TimeLogicalType:
		if t.TimeUnit() != schema.TimeUnitMicros {
			return inMicros("times", "time", t.TimeUnit())
		}
	case schema.TimestampLogicalType:
		if t.TimeUnit() != schema.TimeUnitMicros {
			return inMicros("timestamps", timestampType(t), t.TimeUnit())
		}
	case schema.IntLogicalType:
		if !t.IsSigned() && t.BitWidth() == 32 {
			return to("has the type uint32", "long", fromUnsigned)
		} else if !t.IsSigned() && t.BitWidth() == 64 {
			return to("has the type uint64", columns.Decimal(unsignedDigits, 0), fromUnsigned)
		}
	case schema.NullLogicalType:
		return to("has the null type", "string", fromNull)
	case schema.Float16LogicalType:
		return to("has the type float16", "float", fromFloat16)
	case schema.IntervalLogicalType:
		return to("holds intervals", "string", fromInterval)
	case schema.GeometryLogicalType, schema.GeographyLogicalType:
		return primitiveOf("binary")
	}
	return primitive{logical: node.LogicalType(), physical: node.PhysicalType(), length: node.TypeLength()}
}

// primitiveOf returns the Parquet type of an Iceberg type, or else that of text.
func primitiveOf(kind string) primitive {
	p := primitive{logical: schema.NoLogicalType{}, physical: parquet.Types.Int64, length: -1}
	for physical, name := range physicalTypes {
		if name == kind {
			p.physical = physical
			return p
		}
	}
	var precision, scale int32
	_, notDecimal := fmt.Sscanf(kind, "decimal(%d, %d)", &precision, &scale)
	_, notFixed := fmt.Sscanf(kind, "fixed[%d]", &p.length)
	switch {
	case notFixed == nil:
		p.physical = parquet.Types.FixedLenByteArray
	case notDecimal == nil:
		p.logical = schema.NewDecimalLogicalType(precision, scale)
		p.physical, p.length = parquet.Types.FixedLenByteArray, decimalBytes(precision)
	case kind == "date":
		p.logical, p.physical = schema.DateLogicalType{}, parquet.Types.Int32
	case kind == "time":
		p.logical = schema.NewTimeLogicalType(false, schema.TimeUnitMicros)
	case kind == "timestamp" || kind == "timestamptz":
		p.logical = schema.NewTimestampLogicalType(kind == "timestamptz", schema.TimeUnitMicros)
	case kind == "uuid":
		p.logical = schema.UUIDLogicalType{}
		p.physical, p.length = parquet.Types.FixedLenByteArray, 16
	default:
		p.logical, p.physical = schema.StringLogicalType{}, parquet.Types.ByteArray
	}
	return p
}

// decimalBytes returns the fewest bytes that hold so many digits and a sign.
func decimalBytes(digits int32) int { return int(math.Ceil((float64(digits)*math.Log2(10) + 1) / 8)) }
