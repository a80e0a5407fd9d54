package history

import (
	"fmt"
	"strings"
	"testing"

	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/test/testenv"
)

// features reads rows such as "a=x b=y, a=z". A column with no value is null.
func features(text string) (all []feature) {
	for row := range strings.SplitSeq(text, ",") {
		var fields []columns.Field
		var values []canon.Value
		for cell := range strings.FieldsSeq(row) {
			name, value, given := strings.Cut(cell, "=")
			fields, values = append(fields, columns.Field{Name: name, Type: "string"}), append(values, nil)
			if given {
				values[len(values)-1] = canon.Value(value)
			}
		}
		if fields != nil {
			all = append(all, newFeature(fields, fields, values))
		}
	}
	return all
}

func TestRowsWithOneKeyAreCompared(t *testing.T) {
	for _, c := range [][3]string{
		{"", "a=x", "added[]"},
		{"a=x", "", "removed[]"},
		{"a=x b=y", "b=y a=x", ""},
		{"a=x b=y", "a=z b", "changed[a b]"},
		{"a", "a=", "changed[a]"},
		{"a=x b", "a=x c", ""},
		{"a=x b=y", "a=x c=y", "changed[c b]"},
		{"a=x, a=y", "a=y, a=z", "changed[a]"},
		{"a=x, a=x", "a=x", "removed[]"},
		{"a=x, a=y", "a=z", "removed[]removed[]added[]"},
	} {
		got := ""
		for _, change := range compare(Change{}, features(c[0]), features(c[1])) {
			got += fmt.Sprintf("%s%v", change.Kind, change.Columns)
		}
		testenv.Equal(t, c[0]+" -> "+c[1], got, c[2])
	}
}
