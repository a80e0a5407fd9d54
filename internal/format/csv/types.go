package csv

import (
	"regexp"
	"slices"
	"strings"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
)

// This file reads a .csvt, in which GDAL and QGIS list the types of a CSV file's columns.

var (
	typeName  = regexp.MustCompile(`[A-Za-z]\w*(\s*\([^)]*\))?`)
	typeSize  = regexp.MustCompile(`\s*\([\d.,\s]*\)`)
	axisTypes = strings.NewReplacer("point(x)", "coordx", "point(y)", "coordy")

	// typeNames has Iceberg's name for each type that says more than a column's values do.
	typeNames = map[string]string{
		"string": "string", "string(json)": "string", "string(uuid)": "string",
		"integer": "long", "integer64": "long", "integer(int16)": "long", "integer(boolean)": "boolean",
		"real": "double", "real(float32)": "double", "coordx": "double", "coordy": "double",
		"date": "date", "time": "time", "datetime": "timestamp",
	}
)

// useTypes returns the options as a .csvt amends them, and locates the geometry again if that names it.
// A type stands in for the one that its column had, so values that do not fit it are kept as they are.
func (l *layout) useTypes(opts rows.Options) (rows.Options, error) {
	types := typeName.FindAllString(strings.ToLower(opts.Types), -1)
	named := len(l.header.cells)
	for named > len(types) && len(l.header.cell(named-1)) == 0 {
		named--
	}
	if len(types) != named {
		return opts, rows.Invalidf("its .csvt lists %d types, but line %d has %d columns; correct that file, or remove it",
			len(types), l.header.line, named)
	}
	earlier := map[string]columns.Field{}
	for _, f := range slices.Backward(opts.Previous) {
		earlier[strings.ToLower(f.Name)] = f
	}
	var typed []columns.Field
	for i := range types {
		types[i] = typeSize.ReplaceAllString(axisTypes.Replace(types[i]), "")
		if typeNames[types[i]] != "" {
			typed = append(typed, typedField(string(l.header.cell(i)), typeNames[types[i]], earlier))
		}
	}
	opts.Previous = columns.Overlay(opts.Previous, typed)

	x, y := slices.Index(types, "coordx"), slices.Index(types, "coordy")
	shape := slices.Index(types, "wkt")
	switch {
	case opts.Geometry != "" || opts.X != "":
	case shape >= 0:
		l.place, l.unclear = place{axes: []int{shape}}, nil
	case x >= 0 && y >= 0:
		l.place, l.unclear = locateAsked(l.header, rows.Options{X: string(l.header.cell(x)), Y: string(l.header.cell(y))})
	}
	return opts, nil
}

// typedField returns a column of a type, with what earlier versions have settled of it. Their
// columns are given by their names in lower case.
func typedField(name, kind string, earlier map[string]columns.Field) columns.Field {
	f := columns.Field{Name: name, Type: kind}
	was, found := earlier[strings.ToLower(name)]
	if found && was.Geometry == nil {
		f.Name, f.Settled.Spelling = was.Name, was.Settled.Spelling
	}
	f.Settled.Uneven = kind == "double" // They are numbers, however they are spelled.
	return f
}
