package columns_test

import (
	"fmt"
	"strings"
	"testing"

	"portolan/internal/format/columns"
	"portolan/internal/test/testenv"
)

func texts(names string) (fields []columns.Field) {
	for name := range strings.FieldsSeq(names) {
		fields = append(fields, columns.Field{Name: name, Type: "string"})
	}
	return fields
}

// declaring reads pairs such as new<old.
func declaring(pairs string) columns.Declarations {
	d := columns.Declarations{Columns: map[string]columns.Declaration{}}
	for pair := range strings.FieldsSeq(pairs) {
		name, was, _ := strings.Cut(pair, "<")
		d.Columns[name] = columns.Declaration{Was: was}
	}
	return d
}

func TestAColumnKeepsItsIDThroughItsNames(t *testing.T) {
	var registry columns.Registry
	var previous []columns.Field
	// Each step is the declarations, a file's columns, and the table's with their IDs and breaks.
	for _, step := range [][3]string{
		{"", "a x", "a1 x2 []"},
		{"b<a", "a x", `b1 x2 [column "a" was renamed to "b"]`},
		{"b<a", "b x", "b1 x2 []"},
		{"b<a", "b a x", "b1 a3 x2 []"},
		{"c<b b<x", "b a x", `c1 a3 b2 [column "b" was renamed to "c" column "x" was renamed to "b"]`},
		{"c<b b<x", "c b", `c1 b2 [column "a" was removed]`},
		{"c<a a<c", "a b", `a1 b2 [column "c" was renamed to "a"]`},
	} {
		d := declaring(step[0])
		next := d.Rename(texts(step[1]))
		if err := d.Identify([][]columns.Field{next}, nil, previous); err != nil {
			t.Fatal(err)
		}
		registry.Assign(next)
		got := ""
		for _, f := range next {
			got += fmt.Sprintf("%s%d ", f.Name, f.ID)
		}
		testenv.Equal(t, fmt.Sprint(step), got+fmt.Sprint(columns.Evolve(previous, next)), step[2])
		previous = next
	}
}

func TestAStoredFileKeepsItsNames(t *testing.T) {
	shape := declaring("b<a").Rename(texts("a"))
	testenv.Equal(t, "with no declaration", declaring("").RenamesStored(shape), false)
	testenv.Equal(t, "read again", declaring("").Keeping(shape).Rename(texts("a"))[0].Name, "b")
	testenv.Equal(t, "renamed again", declaring("c<b").Keeping(shape).Rename(texts("a"))[0].Name, "c")
}

func TestFilesThatDisagreeOnANameClash(t *testing.T) {
	renamed := []columns.Field{{Name: "b", FirstName: "a"}}
	for names, clashes := range map[string]bool{"a": true, "b": true, "c": false} {
		err := columns.CheckKeys([]columns.Source{{Asset: "one", Fields: renamed}, {Asset: "two", Fields: texts(names)}})
		testenv.Equal(t, names, err != nil, clashes)
	}
}

func TestEachOfManyOldNamesFindsItsDeclaration(t *testing.T) {
	d := columns.Declarations{Columns: map[string]columns.Declaration{}}
	var names []string
	for i := range 1000 {
		names = append(names, fmt.Sprint("old", i))
		d.Columns[fmt.Sprint("new", i)] = columns.Declaration{Was: names[i], Type: "long"}
	}
	for _, name := range names { // A reader asks this of each column.
		testenv.Equal(t, name, d.OfFile(name).Type, "long")
	}
}
