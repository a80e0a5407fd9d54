package columns

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/internal/base/digest"
	"portolan/internal/base/limits"
)

// Meaning is what a column holds, in words.
type Meaning struct {
	Description string `json:"description,omitempty"`
	Unit        string `json:"unit,omitempty"`
}

// NewMeaning returns what a file says of a column, as valid text within the limit.
func NewMeaning(description, unit string) Meaning {
	tidy := func(text string) string {
		text = strings.TrimSpace(text[:min(len(text), limits.MeaningBytes)])
		return strings.Clone(strings.ToValidUTF8(text, ""))
	}
	return Meaning{tidy(description), tidy(unit)}
}

// String returns the description and the unit as one text.
func (m Meaning) String() string {
	switch {
	case m.Unit == "":
		return m.Description
	case m.Description == "":
		return "unit: " + m.Unit
	}
	return m.Description + " (unit: " + m.Unit + ")"
}

// join returns the meaning of a column that two files have. It does not depend on their order.
func (m Meaning) join(other Meaning) Meaning {
	fuller := func(a, b string) string {
		if len(a) > len(b) || len(a) == len(b) && a > b {
			return a
		}
		return b
	}
	return Meaning{fuller(m.Description, other.Description), fuller(m.Unit, other.Unit)}
}

// Declaration is what a publisher has said of one column. Any part may be empty.
type Declaration struct {
	Type    string   // a primitive type, as Iceberg spells it
	Format  string   // how text spells its dates or numbers
	Missing []string // the marks for a missing value; nil stands for the collection's
	Was     string   // the name that it had before
	Meaning
}

// Declarations is what a publisher has said of a collection's columns. The zero value says nothing.
type Declarations struct {
	Columns map[string]Declaration // by their names in the table
	Missing []string

	kept map[string]string // the table's names for the columns of a file that is stored already
}

// Of returns the declaration of a column of the table. Case does not count, unless it tells two apart.
func (d Declarations) Of(name string) Declaration {
	found := d.Columns[d.spelling(name)]
	if found.Missing == nil {
		found.Missing = d.Missing
	}
	return found
}

// spelling returns the name under which a column is declared, or else the name itself.
func (d Declarations) spelling(name string) string {
	if _, exact := d.Columns[name]; exact {
		return name
	}
	var alike []string
	for declared := range d.Columns {
		if strings.EqualFold(declared, strings.TrimSpace(name)) {
			alike = append(alike, declared)
		}
	}
	if len(alike) == 1 {
		return alike[0]
	}
	return name
}

// OfFile is Of for a column of a file, which may still have its old name.
func (d Declarations) OfFile(name string) Declaration {
	return d.Of(cmp.Or(d.Renames([]string{name})[name], name))
}

// Unused returns, sorted, the declared columns that a table lacks.
func (d Declarations) Unused(table []Field) []string {
	unused := maps.Clone(d.Columns)
	for _, f := range table {
		delete(unused, d.spelling(f.Name))
	}
	return slices.Sorted(maps.Keys(unused))
}

// Describe gives a table's columns their declared descriptions and units, in place of the files' own.
func (d Declarations) Describe(table []Field) {
	for i, f := range table {
		declared := d.Of(f.Name)
		table[i].Meaning = Meaning{
			Description: cmp.Or(declared.Description, f.Meaning.Description),
			Unit:        cmp.Or(declared.Unit, f.Meaning.Unit),
		}
	}
}

// Fingerprint stands for the declarations that bear on the values of a file's columns.
// It is empty if none does.
func (d Declarations) Fingerprint(shape []Field) string {
	var text []byte
	for _, f := range shape {
		declared := d.Of(f.Name)
		if declared.Type != "" || len(declared.Missing) > 0 {
			text = fmt.Appendf(text, "%q %q %q %q", f.Name, declared.Type, declared.Format, declared.Missing)
		}
	}
	if text == nil {
		return ""
	}
	return digest.Bytes(text)[:16]
}
