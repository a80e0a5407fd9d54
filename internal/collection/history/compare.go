package history

import (
	"bytes"
	"encoding/json"
	"slices"

	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/featurediff"
)

// feature is one row of a version.
type feature struct {
	fields   []columns.Field
	shown    map[string]json.RawMessage
	compared []canon.Value // These are equal wherever diff finds no change.
}

// newFeature returns a row of a file, which has its own columns, with those of a version.
func newFeature(fields, own []columns.Field, values []canon.Value) feature {
	f := feature{fields: fields, shown: map[string]json.RawMessage{}, compared: make([]canon.Value, len(fields))}
	for i, field := range fields {
		at := slices.IndexFunc(own, func(other columns.Field) bool { return other.Name == field.Name })
		if at < 0 {
			f.shown[field.Name] = canon.Show(nil, &field)
			continue
		}
		f.shown[field.Name] = canon.Show(values[at], &own[at])
		form := canon.NewConverter(&own[at], &columns.Field{Type: canon.Retyped, Unit: field.Unit})
		if field.Geometry != nil {
			form = canon.NewShape()
		}
		f.compared[i] = bytes.Clone(form(values[at]))
	}
	return f
}

// changedColumns returns the columns in which two rows differ. One that a row lacks is null there.
func changedColumns(before, after feature) []string {
	names := []string{}
	continued := make([]bool, len(before.fields))
	for newer, older := range featurediff.Counterparts(before.fields, after.fields) {
		var was canon.Value
		if older >= 0 {
			was, continued[older] = before.compared[older], true
		}
		if !canon.Equal(was, after.compared[newer]) {
			names = append(names, after.fields[newer].Name)
		}
	}
	for older, f := range before.fields {
		if !continued[older] && before.compared[older] != nil {
			names = append(names, f.Name)
		}
	}
	return names
}

// compare returns how the rows with one key differ between two versions. Equal rows are paired
// first, and if one is then left on each side it has changed.
func compare(about Change, before, after []feature) (changes []Change) {
	var gone []feature
	come := slices.Clone(after)
	for _, was := range before {
		at := slices.IndexFunc(come, func(is feature) bool { return len(changedColumns(was, is)) == 0 })
		if at < 0 {
			gone = append(gone, was)
		} else {
			come = slices.Delete(come, at, at+1)
		}
	}
	note := func(kind featurediff.Kind, columns []string, was, is feature) {
		about.Kind, about.Columns = kind, columns
		about.Before, about.After = was.shown, is.shown
		changes = append(changes, about)
	}
	if len(gone) == 1 && len(come) == 1 {
		note(featurediff.Changed, changedColumns(gone[0], come[0]), gone[0], come[0])
		return changes
	}
	for _, was := range gone {
		note(featurediff.Removed, []string{}, was, feature{})
	}
	for _, is := range come {
		note(featurediff.Added, []string{}, feature{}, is)
	}
	return changes
}
