package postgis

import (
	"fmt"

	"portolan/internal/format/infer"
	"portolan/internal/format/spool"
)

// types has the column for each of PostgreSQL's types that is not kept as text.
var types = map[string]struct {
	iceberg string
	kind    infer.Kind
}{
	"bool": {"boolean", infer.Boolean}, "int2": {"int", infer.Number}, "int4": {"int", infer.Number},
	"int8": {"long", infer.Number}, "oid": {"long", infer.Number}, "float4": {"float", infer.Number},
	"float8": {"double", infer.Number}, "numeric": {"double", infer.Number},
	"date": {"date", infer.String}, "time": {"time", infer.String}, "timestamp": {"timestamp", infer.String},
	"timestamptz": {"timestamptz", infer.String}, "bytea": {"binary", infer.String},
}

func columnOf(name, kind string, modifier int) (spool.Column, infer.Kind) {
	known, isKnown := types[kind]
	if !isKnown {
		return spool.Column{Name: name, Type: "string"}, infer.String
	}
	// The modifier of a numeric is four more than its precision and its scale, in sixteen bits each.
	const mostDigits = 38
	precision, scale := (modifier-4)>>16, (modifier-4)&0xffff
	if kind == "numeric" && precision > 0 && precision <= mostDigits && scale <= precision {
		known.iceberg = fmt.Sprintf("decimal(%d, %d)", precision, scale)
	}
	return spool.Column{Name: name, Type: known.iceberg}, known.kind
}
