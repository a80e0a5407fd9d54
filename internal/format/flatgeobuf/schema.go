package flatgeobuf

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

// These are the fields of a column.
const (
	columnName        = 0
	columnType        = 1
	columnTitle       = 2
	columnDescription = 3
	columnMetadata    = 10
)

// kind is a column type.
type kind uint8

const (
	byteKind kind = iota
	ubyteKind
	boolKind
	shortKind
	ushortKind
	intKind
	uintKind
	longKind
	ulongKind
	floatKind
	doubleKind
	stringKind
	jsonKind
	dateTimeKind
	binaryKind
)

var kinds = [...]struct {
	name   string
	size   int // zero where each value has its own
	signed bool
	typ    string // as Iceberg spells it
}{
	byteKind:     {"Byte", 1, true, "int"},
	ubyteKind:    {"UByte", 1, false, "int"},
	boolKind:     {"Bool", 1, false, "boolean"},
	shortKind:    {"Short", 2, true, "int"},
	ushortKind:   {"UShort", 2, false, "int"},
	intKind:      {"Int", 4, true, "int"},
	uintKind:     {"UInt", 4, false, "long"},
	longKind:     {"Long", 8, true, "long"},
	ulongKind:    {"ULong", 8, false, "decimal(20, 0)"},
	floatKind:    {"Float", 4, true, "float"},
	doubleKind:   {"Double", 8, true, "double"},
	stringKind:   {"String", 0, false, "string"},
	jsonKind:     {"Json", 0, false, "string"},
	dateTimeKind: {"DateTime", 0, false, "string"},
	binaryKind:   {"Binary", 0, false, "binary"},
}

func (k kind) isWhole() bool { return k <= ulongKind && k != boolKind }
func (k kind) isReal() bool  { return k == floatKind || k == doubleKind }
func (k kind) isText() bool  { return k >= stringKind && k <= dateTimeKind }

// wider returns a kind whose column holds the values of both.
func wider(a, b kind) (kind, bool) {
	a, b = min(a, b), max(a, b)
	switch {
	case a == b:
		return a, true
	case a.isWhole() && b.isWhole():
		return max(b, longKind), true
	case (a.isWhole() || a.isReal()) && b.isReal():
		return doubleKind, true
	}
	return stringKind, a.isText() && b.isText()
}

type column struct {
	name  string
	kind  kind
	times moment.Form
	index int

	repeat *column // the next one with the same name
	listed uint64  // the last list that had this name
	latest *column // which column of this name that list has reached
}

// binding is an entry in the header's list of columns, or in a feature's own.
type binding struct {
	*column
	stored kind
}

// schema is the union of every list of columns in the file.
type schema struct {
	opts       rows.Options
	decoder    *text.Decoder
	enclosures *rows.Enclosures

	columns       []*column
	byName        map[string]*column
	declared, own []binding
	hasTimes      bool
	lists         uint64
}

// bind appends a list of columns to out, and adds those that are new to the schema.
func (s *schema) bind(out []binding, l list) ([]binding, error) {
	s.lists++
	for i := range l.len {
		o := l.item(i)
		name, err := s.decoder.Repair(o.vector(columnName, 1))
		if err != nil || o.err != nil {
			return nil, err
		}
		for _, slot := range [...]int{columnTitle, columnDescription, columnMetadata} {
			said := o.vector(slot, 1)
			if len(said) > 0 {
				s.enclosures.Add(fmt.Sprintf("column %d %s", slot, name), said)
			}
		}
		k := kind(o.scalar(columnType, 1, 0))
		if int(k) >= len(kinds) {
			return nil, malformed("the column %.40q has type %d, which is not known", name, k)
		}
		c := s.column(name, k)
		if len(s.columns) > limits.Columns {
			return nil, fmt.Errorf("there are more columns than the limit of %d; leave some out", limits.Columns)
		}
		both, ok := wider(c.kind, k)
		if !ok {
			return nil, fmt.Errorf("the column %.40q is %s here and %s before; "+
				"give it one type, or store the file as it is with --raw", name, kinds[k].name, kinds[c.kind].name)
		}
		c.kind = both
		s.hasTimes = s.hasTimes || k == dateTimeKind
		out = append(out, binding{c, k})
	}
	return out, nil
}

// column returns the first column of that name that the current list has not named yet.
func (s *schema) column(name []byte, k kind) *column {
	first := s.byName[string(name)]
	c := first
	if first != nil && first.listed == s.lists {
		c = first.latest.repeat
	}
	if c == nil {
		c = &column{name: string(name), kind: k, index: len(s.columns)}
		s.columns = append(s.columns, c)
		if first == nil {
			first, s.byName[c.name] = c, c
		} else {
			first.latest.repeat = c
		}
	}
	first.listed, first.latest = s.lists, c
	return c
}

func (s *schema) bindings(feature object) (_ []binding, err error) {
	l := feature.list(featureColumns)
	if l.len == 0 {
		return s.declared, nil
	}
	s.own, err = s.bind(s.own[:0], l)
	return s.own, err
}

func (s *schema) survey(feature object) error {
	bindings, err := s.bindings(feature)
	if err != nil || !s.hasTimes {
		return err
	}
	return eachValue(feature, bindings, func(b binding, value []byte) error {
		if b.kind == dateTimeKind && len(value) > 0 && b.times&moment.OtherForm == 0 {
			b.times |= moment.FormOf(value)
		}
		return nil
	})
}

// fields names and types the columns.
func (s *schema) fields() []arrow.Field {
	written := make([]string, len(s.columns))
	for i, c := range s.columns {
		written[i] = cmp.Or(c.name, "field_"+strconv.Itoa(i+1))
	}
	fields := make([]arrow.Field, len(s.columns))
	for i, name := range new(rows.Names).TakeAll(written) {
		if name != written[i] {
			s.opts.Notef("the column name %q is repeated, so one column is named %q", written[i], name)
		}
		c := s.columns[i]
		c.name = name
		fields[i] = rows.Field(name, kinds[c.kind].typ)
		if c.kind == dateTimeKind {
			fields[i] = rows.Field(name, s.timeType(c))
		}
	}
	return fields
}

// heldForms has the forms that each type of column can hold, by Iceberg's name for it.
var heldForms = map[string]moment.Form{
	"date":        moment.DateForm | moment.MidnightForm,
	"timestamp":   moment.DateForm | moment.MidnightForm | moment.LocalForm,
	"timestamptz": moment.ZonedForm,
	"string":      ^moment.Form(0),
}

// timeType returns the type of a DateTime column. That is its previous one, if that holds its values.
func (s *schema) timeType(c *column) string {
	forms := c.times
	if s.opts.TruncateNanos {
		forms &^= moment.TooFineForm
	}
	fits := func(kind string) bool { return heldForms[kind] != 0 && forms&^heldForms[kind] == 0 }
	previous := columns.Find(s.opts.Previous, c.name)
	switch {
	case previous != nil && fits(previous.Type):
		return previous.Type
	case forms == moment.DateForm:
		return "date"
	case fits("timestamp"):
		return "timestamp"
	case fits("timestamptz"):
		return "timestamptz"
	}
	s.opts.Notef("the DateTime column %q was read as text, "+
		"as its values are not all ISO 8601 times to the microsecond, all with a zone or all without", c.name)
	return "string"
}
