package columns

import "slices"

// This file helps files that have no declared types to agree with others.

// Overlay returns fields, with those of top in place of the ones of their names.
func Overlay(fields, top []Field) []Field { return Fill(slices.Clone(top), fields) }

// Fill returns fields, and after them those of more that have other names.
func Fill(fields, more []Field) []Field {
	have := index(fields)
	fields = slices.Clip(fields)
	for _, f := range more {
		if _, taken := have[f.Name]; !taken {
			fields = append(fields, f)
		}
	}
	return fields
}

// Compromise returns a type for each column that the shapes give different ones: text
// if asText, and else the one of theirs that the others are likeliest to fit.
func Compromise(shapes [][]Field, asText bool) (clashes []Field) {
	likeliest := func(t string) int {
		return slices.Index([]string{"boolean", "int", "long", "float", "double", "date", "timestamp", "timestamptz"}, t)
	}
	first, at := map[string]Field{}, map[string]int{}
	for _, f := range slices.Concat(shapes...) {
		have, known := first[f.Name]
		if !known {
			first[f.Name] = f
			continue
		}
		_, agrees := wider(have, f)
		if agrees || f.Geometry != nil || have.Geometry != nil {
			continue
		}
		if _, listed := at[f.Name]; !listed {
			at[f.Name] = len(clashes)
			clashes = append(clashes, have)
		}
		chosen := &clashes[at[f.Name]]
		if asText {
			*chosen = Field{Name: f.Name, Type: "string"}
		} else if likeliest(f.Type) > likeliest(chosen.Type) {
			*chosen = f
		}
	}
	return clashes
}

// Same reports whether two files have the same columns, in the same CRS.
func Same(a, b []Field) bool {
	return slices.EqualFunc(a, b, func(a, b Field) bool {
		if a.Geometry != nil && b.Geometry != nil && !a.Geometry.CRS.Equal(b.Geometry.CRS) {
			return false
		}
		return a.Name == b.Name && a.describe() == b.describe() && a.Meaning == b.Meaning && Same(a.Children, b.Children)
	})
}
