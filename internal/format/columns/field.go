// Package columns holds the rules for a collection's schema: how the columns of
// its assets combine, which changes break it, and which field ID each one has.
package columns

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/geo/crs"
)

// These are the nested types. A list has one child, "element"; a map has "key" and "value".
const (
	Struct = "struct"
	List   = "list"
	Map    = "map"
)

// Field is a column, or a part of a nested one.
type Field struct {
	Name     string    `json:"name"`
	Type     string    `json:"type"`           // a nested type, or a primitive as Iceberg spells it
	Unit     string    `json:"unit,omitempty"` // of a duration, which the table holds as a long
	Children []Field   `json:"children,omitempty"`
	Geometry *Geometry `json:"geometry,omitempty"` // only on a top-level binary column
	Covering bool      `json:"covering,omitempty"` // it holds the boxes of a geometry column
	Settled  Settled   `json:"settled,omitzero"`
	ID       int       `json:"-"` // zero until a Registry assigns it

	Meaning   Meaning `json:"meaning,omitzero"`
	FirstName string  `json:"first_name,omitempty"` // what it is registered as, if that is not its name
	InFile    string  `json:"in_file,omitempty"`    // its name in the publisher's file, if that is another
}

// Geometry is what is known of a WKB column.
type Geometry struct {
	Primary bool     `json:"primary,omitempty"`
	CRS     crs.CRS  `json:"crs"`
	Types   []string `json:"types,omitempty"` // single forms, sorted; none if no geometry was seen
}

// Find returns the field with that name, or nil.
func Find(fields []Field, name string) *Field {
	for i := range fields {
		if fields[i].Name == name {
			return &fields[i]
		}
	}
	return nil
}

// Primary returns the main geometry column, or nil.
func Primary(fields []Field) *Field {
	for i, f := range fields {
		if f.Geometry != nil && f.Geometry.Primary {
			return &fields[i]
		}
	}
	return nil
}

// Clone returns a copy that shares nothing that this package changes.
func Clone(fields []Field) []Field {
	if fields == nil {
		return nil
	}
	out := make([]Field, len(fields))
	for i, f := range fields {
		f.Children = Clone(f.Children)
		if f.Geometry != nil {
			f.Geometry = new(*f.Geometry)
		}
		out[i] = f
	}
	return out
}

func index(fields []Field) map[string]int {
	positions := make(map[string]int, len(fields))
	for i, f := range fields {
		positions[f.Name] = i
	}
	return positions
}

// namesakes yields each of fields for which others has a field of the same name, with that one.
func namesakes(fields, others []Field) iter.Seq2[*Field, Field] {
	return func(yield func(*Field, Field) bool) {
		positions := index(others)
		for i := range fields {
			at, found := positions[fields[i].Name]
			if found && !yield(&fields[i], others[at]) {
				return
			}
		}
	}
}

// Decimal returns the type of a decimal.
func Decimal(precision, scale int) string { return fmt.Sprintf("decimal(%d, %d)", precision, scale) }

// ParseDecimal returns the digits of a type, if it is a decimal.
func ParseDecimal(t string) (precision, scale int, ok bool) {
	digits, isDecimal := strings.CutPrefix(t, "decimal(")
	if !isDecimal || !strings.HasSuffix(digits, ")") {
		return 0, 0, false
	}
	first, second, _ := strings.Cut(digits[:len(digits)-1], ",")
	precision, badPrecision := strconv.Atoi(first)
	scale, badScale := strconv.Atoi(strings.TrimSpace(second))
	return precision, scale, badPrecision == nil && badScale == nil
}

// family names the set of types that Iceberg can widen into one another, and
// ranks t within it.
func family(t string) (name string, width int) {
	if precision, scale, ok := ParseDecimal(t); ok {
		return fmt.Sprintf("decimal(%d)", scale), precision
	}
	switch t {
	case "int":
		return "long", 0
	case "float":
		return "double", 0
	}
	return t, 1
}

// wider returns the type that holds the values of both, if Iceberg has one.
func wider(a, b Field) (string, bool) {
	familyA, widthA := family(a.Type)
	familyB, widthB := family(b.Type)
	if widthB > widthA {
		a.Type = b.Type
	}
	return a.Type, familyA == familyB && a.Unit == b.Unit
}

var plainNames = map[string]string{
	"int": "int32", "long": "int64", "float": "float32", "double": "float64",
	"timestamp": "datetime", "timestamptz": "datetime",
}

// PlainType returns the name that STAC and the command line give the field's type.
func (f Field) PlainType() string {
	if name, ok := plainNames[f.Type]; ok {
		return name
	}
	name, _, _ := strings.Cut(f.Type, "(")
	name, _, _ = strings.Cut(name, "[")
	return name
}

// ExactType is PlainType, but it keeps a decimal's digits and tells a time with a zone from one without.
func (f Field) ExactType() string {
	if f.Type == "timestamptz" {
		return f.Type
	}
	return cmp.Or(plainNames[f.Type], f.Type)
}

// declarable has the types that a column can be declared to have, by all their names.
var declarable = map[string]string{
	"string": "string", "text": "string", "boolean": "boolean", "bool": "boolean",
	"int32": "int", "int64": "long", "int": "long", "integer": "long", "long": "long",
	"float32": "float", "float64": "double", "float": "double", "double": "double",
	"date": "date", "time": "time", "datetime": "timestamp", "timestamp": "timestamp", "timestamptz": "timestamptz",
}

// ParseType returns Iceberg's spelling of a type that a publisher has named.
func ParseType(name string) (string, error) {
	const mostDigits = 38
	plain := strings.ToLower(strings.ReplaceAll(name, " ", ""))
	if declarable[plain] != "" {
		return declarable[plain], nil
	}
	precision, scale, ok := ParseDecimal(plain)
	if ok && precision >= 1 && precision <= mostDigits && scale >= 0 && scale <= precision {
		return Decimal(precision, scale), nil
	}
	return "", fmt.Errorf(`there is no type %.40q; write string, boolean, int32, int64, float32, float64, date, time, `+
		`datetime, timestamptz, or one such as "decimal(9, 2)" in quotes`, name)
}

// describe names the type exactly enough to tell two types apart in a message.
func (f Field) describe() string {
	switch {
	case f.Geometry != nil:
		return "geometry"
	case f.Unit != "":
		return "a duration in " + f.Unit
	case f.Type == "timestamp":
		return "datetime without a zone"
	case f.Type == "timestamptz":
		return "datetime with a zone"
	}
	return f.ExactType()
}

// Doc returns what Iceberg's schema says of the field: its meaning, or else that it is a duration.
func (f Field) Doc() string {
	if f.Meaning == (Meaning{}) && f.Unit != "" {
		return f.describe()
	}
	return f.Meaning.String()
}

// Types returns, by path, the type of every field as a message would give it.
func Types(fields []Field) map[string]string {
	types := map[string]string{}
	for _, f := range fields {
		types[f.Name] = f.describe()
		if f.Geometry != nil {
			types[f.Name] += " (" + strings.Join(append(slices.Clone(f.Geometry.Types), f.Geometry.CRS.String()), ", ") + ")"
		}
		for path, t := range Types(f.Children) {
			types[f.Name+"."+path] = t
		}
	}
	return types
}

// Names returns the names of some columns, in order.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// Holds reports whether a table's column has the type of a file's, or a wider one.
func Holds(table, file Field) bool {
	file.Unit = table.Unit
	merged, ok := wider(table, file)
	return ok && merged == table.Type
}
