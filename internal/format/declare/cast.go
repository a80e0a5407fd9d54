package declare

import (
	"cmp"
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet"

	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/records"
	"portolan/internal/format/rows"
)

// cast turns the values of one column into those of its declared type. Each goes by way of its text,
// so a value fits or not whatever format it came in.
type cast struct {
	from     columns.Field
	to       string
	declared columns.Declaration

	parser  *infer.Parser // nil if the result is text
	marks   infer.Marks
	missing []infer.Value // the marks, as values of the result's type
	text    []byte        // of the last value
}

// newCast returns nil for a column that its declaration leaves as it is.
func newCast(f columns.Field, declared columns.Declaration) (*cast, error) {
	isOpaque := f.Type == "binary" || f.Type == "uuid" || strings.HasPrefix(f.Type, "fixed")
	switch {
	case declared.Type == "" && (isOpaque || f.Type == "boolean" || f.Children != nil):
		return nil, nil
	case f.Geometry != nil, f.Children != nil:
		return nil, rows.Invalidf("column %q is a geometry or is nested, and so cannot be given a type; "+
			"remove that declaration", f.Name)
	}
	c := &cast{from: f, to: targetOf(f, declared), declared: declared, marks: declared.Missing}
	if c.to == "string" {
		settles := f.Settled.Untyped && declared.Type != ""
		if f.Type == "string" && len(c.marks) == 0 && !settles {
			return nil, nil
		}
		return c, nil
	}
	if err := c.prepare(); err != nil {
		return nil, rows.Invalidf("column %q: %w", f.Name, err)
	}
	if c.to == f.Type && len(c.missing) == 0 {
		return nil, nil
	}
	return c, nil
}

// targetOf returns the type that a column will have. One that is declared a datetime keeps its zone.
func targetOf(f columns.Field, declared columns.Declaration) string {
	if declared.Type == "timestamp" && (f.Type == "timestamptz" || f.Settled.Zoned) {
		return "timestamptz"
	}
	return cmp.Or(declared.Type, f.Type)
}

// prepare makes the parser, and reads the marks. A format is about the file's text, and about
// whole numbers such as 20240131, and not about values that the file has typed as the result.
func (c *cast) prepare() (err error) {
	format, settled := c.declared.Format, c.from.Settled
	isSpelled := c.from.Type == "string" || !infer.IsNumberFormat(format) && !infer.IsMoment(c.from.Type)
	if !isSpelled {
		format = ""
	}
	if c.from.Type != "string" {
		settled = columns.Settled{}
	}
	c.parser, err = infer.NewParser(c.to, format, settled)
	if err != nil || c.to == "boolean" {
		return err
	}
	for _, mark := range c.marks {
		for _, format := range []string{c.declared.Format, ""} {
			parser, err := infer.NewParser(c.to, format, columns.Settled{})
			if err != nil {
				return err
			}
			v, misfit := parser.Parse([]byte(mark))
			if misfit == nil && !v.Null {
				c.missing = append(c.missing, c.comparable(v))
				break
			}
		}
	}
	return nil
}

// comparable returns a value that equals every other of the same meaning.
func (c *cast) comparable(v infer.Value) infer.Value {
	if math.IsNaN(v.Float) {
		return infer.Value{Whole: 1}
	}
	if c.to == "float" {
		v.Float = float64(float32(v.Float))
	}
	return v
}

// result returns the column as it is afterwards.
func (c *cast) result() columns.Field {
	f := c.from
	if c.to != f.Type {
		f.Type, f.Unit = c.to, ""
	}
	f.Settled.Untyped = f.Settled.Untyped && c.declared.Type == ""
	f.Settled.Zoned = false
	return f
}

// appendValue appends the result for a value, which is nil if it is null. width is the result's.
func (c *cast) appendValue(record, value []byte, physical parquet.Type, width int) ([]byte, error) {
	if value == nil {
		return append(record, 0), nil
	}
	kind := c.from.Type
	if kind == "boolean" && c.parser != nil { // As 0 and 1, its values fit the types of numbers too.
		kind = "int"
	}
	c.text = records.AppendText(c.text[:0], value, kind, physical)
	switch {
	case c.marks.Has(c.text):
		return append(record, 0), nil
	case c.parser == nil && c.from.Type != "string" && !utf8.Valid(c.text):
		return nil, infer.ErrMisfit
	case c.parser == nil:
		return records.AppendBytes(append(record, 1), c.text), nil
	}
	v, err := c.parser.Parse(c.text)
	isKept := c.to == c.from.Type && len(value) == width
	switch {
	case err == nil && (v.Null || slices.Contains(c.missing, c.comparable(v))):
		return append(record, 0), nil
	case isKept: // It has the type already, even if it is a date past the year 9999.
		return append(append(record, 1), value...), nil
	case err != nil:
		return nil, err
	}
	return c.appendParsed(append(record, 1), v, width), nil
}

func (c *cast) appendParsed(record []byte, v infer.Value, width int) []byte {
	order := binary.LittleEndian
	switch c.to {
	case "boolean":
		return records.AppendBool(record, v.Whole != 0)
	case "int", "date":
		return order.AppendUint32(record, uint32(v.Whole))
	case "long", "time", "timestamp", "timestamptz":
		return order.AppendUint64(record, uint64(v.Whole))
	case "float":
		return order.AppendUint32(record, math.Float32bits(float32(v.Float)))
	case "double":
		return order.AppendUint64(record, math.Float64bits(v.Float))
	}
	return records.AppendDecimal(record, v.Decimal, width)
}

// refuse returns the error for the last value, which is in that row.
func (c *cast) refuse(row int, why error) error {
	if !errors.Is(why, infer.ErrMisfit) {
		return rows.Invalidf("row %d: %.40q in column %q %w", row, c.text, c.from.Name, why)
	}
	declared := columns.Field{Type: c.to}.ExactType()
	if c.declared.Format != "" {
		declared += ", written as " + c.declared.Format
	}
	return rows.Invalidf("row %d: %.40q in column %q does not fit its declared type, %s; correct the value, "+
		"list it under missing, or change the declaration", row, c.text, c.from.Name, declared)
}
