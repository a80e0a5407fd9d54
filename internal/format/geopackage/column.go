package geopackage

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strings"
	"unicode/utf8"

	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
	"portolan/internal/format/rows"
)

// declarations are the types that GeoPackage's names, and their usual synonyms, ask for.
var declarations = map[string]string{
	"BOOLEAN": "boolean", "BOOL": "boolean", "TINYINT": "int", "SMALLINT": "int", "MEDIUMINT": "int",
	"INT": "long", "INTEGER": "long", "BIGINT": "long", "FLOAT": "float", "DOUBLE": "double",
	"REAL": "double", "TEXT": "string", "VARCHAR": "string", "BLOB": "binary",
	"DATE": "date", "DATETIME": "timestamptz", "TIMESTAMP": "timestamptz",
}

// SQLite takes any type with such a name for a floating-point one.
var realAffinity = regexp.MustCompile("REAL|FLOA|DOUB") //nolint:misspell // as SQLite spells it

// column is a column's declaration, and what its values turned out to be.
type column struct {
	stored, declaration string
	wanted              string // the declared type; empty if that is not a known one
	isRowID, hasDefault bool
	holdsTimes          bool

	classes             class
	forms               moment.Form
	least, most         int64
	notFloat, notDouble bool // a number would change in that type
	opaque              bool // a blob is not text
}

func newColumn(name, declaration string) *column {
	base, _, _ := strings.Cut(declaration, "(")
	wanted := declarations[strings.TrimSpace(base)]
	if wanted == "" && realAffinity.MatchString(base) && !strings.Contains(base, "INT") {
		wanted = "double"
	}
	holdsTimes := wanted == "date" || wanted == "timestamptz"
	return &column{stored: name, declaration: declaration, wanted: wanted, holdsTimes: holdsTimes}
}

func (c *column) isFID() bool {
	return c.wanted == "long" && (strings.EqualFold(c.stored, "fid") || strings.EqualFold(c.stored, "ogc_fid"))
}

func (c *column) observe(v *value) {
	c.classes |= v.class
	switch v.class {
	case integerClass:
		c.least, c.most = min(c.least, v.integer), max(c.most, v.integer)
		asDouble := float64(v.integer)
		c.notDouble = c.notDouble || asDouble == 1<<63 || int64(asDouble) != v.integer
		c.notFloat = c.notFloat || float64(float32(asDouble)) != asDouble
	case realClass:
		c.notFloat = c.notFloat || float64(float32(v.real)) != v.real
	case textClass:
		if c.holdsTimes {
			c.forms |= moment.FormOf(v.bytes)
		}
	case blobClass:
		c.opaque = c.opaque || c.wanted != "string" || !utf8.Valid(v.bytes)
	}
}

// settle returns the type that holds every value, and says so if that is a surprise.
func (c *column) settle(name string, opts rows.Options) string {
	if c.classes == nullClass {
		return c.whenEmpty(columns.Find(opts.Previous, name))
	}
	kind, reason := c.fitting(opts.TruncateNanos)
	if reason != "" {
		declared := ""
		if c.declaration != "" {
			declared = fmt.Sprintf("is declared %.40s but ", strings.ToValidUTF8(c.declaration, "?"))
		}
		opts.Notef("the column %q %shas %s, so it is published as %s",
			name, declared, reason, columns.Field{Type: kind}.PlainType())
	} else if c.forms&moment.TooFineForm != 0 {
		opts.Notef("the times in the column %q are cut to microseconds", name)
	}
	return kind
}

func (c *column) whenEmpty(previous *columns.Field) string {
	was := ""
	if previous != nil {
		was = previous.Type
	}
	switch {
	case c.wanted == "timestamptz" && was == "timestamp", c.wanted == "float" && was == "double":
		return was
	case c.wanted == "" && rows.ArrowType(was) != nil:
		return was
	}
	return cmp.Or(c.wanted, "string")
}

// fitting returns a type, and the values that ruled out the declared one.
func (c *column) fitting(truncateNanos bool) (kind, reason string) {
	const numbers = integerClass | realClass
	switch {
	case c.opaque && c.classes != blobClass:
		return "binary", "both bytes and other values"
	case c.opaque:
		return c.unless("binary", "bytes")
	case c.classes&blobClass != 0:
		return "string", "text that is stored as bytes"
	case c.classes&^numbers == 0:
		return c.numeric()
	case c.classes != textClass:
		return "string", "both text and numbers"
	case c.holdsTimes:
		return c.temporal(truncateNanos)
	}
	return c.unless("string", "text")
}

// unless returns a type and the reason for it, unless that type is the declared one or none is declared.
func (c *column) unless(kind, reason string) (string, string) {
	if c.wanted == kind || c.wanted == "" {
		return kind, ""
	}
	return kind, reason
}

func (c *column) numeric() (kind, reason string) {
	// SQLite stores the whole numbers of a floating-point column as integers.
	floating := c.classes&realClass != 0 || c.wanted == "float" || c.wanted == "double"
	switch {
	case floating && c.notDouble:
		return "string", "both fractions and integers that are too long for a double"
	case c.wanted == "float" && !c.notFloat:
		return "float", ""
	case c.wanted == "float":
		return "double", ""
	case floating:
		return c.unless("double", "floating-point numbers")
	case c.wanted == "boolean" && c.least >= 0 && c.most <= 1,
		c.wanted == "int" && c.least >= math.MinInt32 && c.most <= math.MaxInt32:
		return c.wanted, ""
	}
	return c.unless("long", "integers that do not fit that type")
}

func (c *column) temporal(truncateNanos bool) (kind, reason string) {
	zoned := c.forms&moment.ZonedForm != 0
	switch {
	case c.forms&moment.OtherForm != 0:
		return "string", "text that is not an ISO 8601 date or time"
	case zoned && c.forms&(moment.LocalForm|moment.MidnightForm|moment.DateForm) != 0:
		return "string", "times both with and without a zone"
	case c.forms&moment.TooFineForm != 0 && !truncateNanos:
		return "string", "times finer than microseconds (which --truncate-nanos would cut)"
	case zoned:
		return c.unless("timestamptz", "times of day")
	case c.wanted != "date":
		return "timestamp", ""
	case c.forms == moment.DateForm:
		return "date", ""
	}
	return "timestamp", "times of day"
}
