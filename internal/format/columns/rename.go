package columns

import (
	"cmp"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// This file follows a column through its names. A Registry knows a column by the name that it had
// first, so a renamed one keeps its field ID on every branch, and after a rollback.

// Key returns what tells a column from the others of its table, whatever it is called now.
func (f Field) Key() string { return cmp.Or(f.FirstName, f.Name) }

// Predecessors returns, for each of the next columns, the place of the previous one that it continues, or -1.
func Predecessors(previous, next []Field) []int {
	byKey := make(map[string]int, len(previous))
	for i, f := range previous {
		byKey[f.Key()] = i + 1
	}
	places := make([]int, len(next))
	byName := index(previous)
	for i, f := range next {
		places[i] = byKey[f.Key()] - 1
		if places[i] >= 0 {
			delete(byName, previous[places[i]].Name)
		}
	}
	for i, f := range next {
		at, found := byName[f.Name]
		if found && places[i] < 0 {
			places[i] = at
		}
	}
	return places
}

// Renames returns the table's names for those of a file's columns that are called otherwise there.
// A column is read under its new name unless the file has that one too.
func (d Declarations) Renames(names []string) map[string]string {
	renames := map[string]string{}
	for name, declared := range d.Columns {
		if declared.Was != "" && slices.Contains(names, declared.Was) &&
			!d.isCircular(name) && d.isVacant(name, names) && d.hasOldNames(name, names) {
			renames[declared.Was] = name
		}
	}
	for _, name := range names {
		if kept, found := d.kept[name]; found {
			renames[name] = kept
		}
	}
	maps.DeleteFunc(renames, func(from, to string) bool { return from == to })
	return renames
}

// isCircular reports whether a column's former names lead back to it, as after a rename back.
// The declarations then cannot say which of the names is the old one.
func (d Declarations) isCircular(name string) bool {
	former := name
	for range len(d.Columns) {
		former = d.Columns[former].Was
		if former == "" || former == name {
			return former != ""
		}
	}
	return false
}

// isVacant reports whether a name is not among names, or its column there gets another.
func (d Declarations) isVacant(name string, names []string) bool {
	if !slices.Contains(names, name) {
		return true
	}
	for newer, declared := range d.Columns {
		if declared.Was == name {
			return d.isVacant(newer, names)
		}
	}
	return false
}

// hasOldNames reports whether names has a column's old name. If that has passed on to another
// column, it must have that one's old name too.
func (d Declarations) hasOldNames(name string, names []string) bool {
	was := d.Columns[name].Was
	return was == "" || slices.Contains(names, was) && d.hasOldNames(was, names)
}

// Keeping returns the declarations for reading a stored file again, whose columns are shape. It keeps
// the names that it was given, though their declarations may have gone since.
func (d Declarations) Keeping(shape []Field) Declarations {
	renames := d.Renames(Names(shape))
	d.kept = map[string]string{}
	for _, f := range shape {
		own := cmp.Or(f.InFile, f.Name)
		d.kept[own] = cmp.Or(renames[f.Name], f.Name)
		if d.Columns[own].Was == f.Name {
			d.kept[own] = own
		}
	}
	for _, f := range shape { // Where the publisher's file is not kept, the stored one has the table's names.
		if d.kept[f.Name] == "" {
			d.kept[f.Name] = d.kept[f.InFile]
		}
	}
	return d
}

// RenamesStored reports whether a column of a stored file should have another name than it has.
func (d Declarations) RenamesStored(shape []Field) bool {
	kept := d.Keeping(shape).kept
	return slices.ContainsFunc(shape, func(f Field) bool { return kept[cmp.Or(f.InFile, f.Name)] != f.Name })
}

// Rename returns a file's columns under the table's names.
func (d Declarations) Rename(fields []Field) []Field {
	renames := d.Renames(Names(fields))
	fields = Clone(fields)
	for i, f := range fields {
		name := renames[f.Name]
		if name != "" {
			fields[i].Name, fields[i].InFile = name, f.Name
		}
	}
	return fields
}

// WithAliases returns a table's columns, and a copy of each renamed one under its other name. A
// reader then finds a column's type whichever of the names its file has.
func (d Declarations) WithAliases(table []Field) []Field {
	var aliases []Field
	alias := func(name, other string) {
		f := Find(table, name)
		if f != nil && f.Geometry == nil && name != other {
			aliases = append(aliases, Field{Name: other, Type: f.Type, Settled: f.Settled})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Columns)) {
		was := d.Columns[name].Was
		if was != "" {
			alias(name, was)
			alias(was, name)
		}
	}
	for _, own := range slices.Sorted(maps.Keys(d.kept)) {
		alias(d.kept[own], own)
	}
	return Fill(table, aliases)
}

// Identify gives the columns of a version's fresh files their first names. carried has the columns
// of its other files, and previous those of the version before.
func (d Declarations) Identify(fresh, carried [][]Field, previous []Field) error {
	keys, taken := map[string]string{}, map[string]bool{}
	give := func(name, key string) {
		if keys[name] == "" && !taken[key] {
			keys[name], taken[key] = key, true
		}
	}
	present := map[string]bool{}
	for _, f := range slices.Concat(slices.Concat(fresh, carried)...) {
		present[f.Name] = true
	}
	for _, f := range slices.Concat(carried...) {
		give(f.Name, f.Key())
	}
	renames, err := d.renamesBetween(previous, present)
	if err != nil {
		return err
	}
	for _, f := range previous {
		name := cmp.Or(renames[f.Name], f.Name)
		if present[name] {
			give(name, f.Key())
		}
	}

	for _, fields := range fresh {
		for i, f := range fields {
			// A new column may have the name that a renamed one had first.
			for key := f.Name; keys[f.Name] == ""; key += "'" {
				give(f.Name, key)
			}
			fields[i].FirstName = ""
			if keys[f.Name] != f.Name {
				fields[i].FirstName = keys[f.Name]
			}
		}
	}
	return nil
}

// renamesBetween returns the new names of previous columns, in a version that has the present ones.
func (d Declarations) renamesBetween(previous []Field, present map[string]bool) (map[string]string, error) {
	had, oldNames := index(previous), Names(previous)
	renames := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(d.Columns)) {
		was := d.Columns[name].Was
		_, hadOld := had[was]
		_, hadNew := had[name]
		if !hadOld || !present[name] {
			continue
		}
		if d.isCircular(name) && hadNew && present[was] {
			return nil, fault.Errorf(backend.ErrInvalid, "columns %q and %q are declared to trade names, and a file "+
				"that has both does not show whether they have; remove those declarations, and rename one of the "+
				"columns to a third name in a version of its own", name, was)
		}
		isLeft := !present[was] || d.Columns[was].Was != ""
		if isLeft && (d.isCircular(name) && !hadNew || !d.isCircular(name) && d.isVacant(name, oldNames)) {
			renames[was] = name
		}
	}
	return renames, nil
}

// CheckKeys refuses sources that disagree on which column has a name, as when only one of two
// branches has renamed it.
func CheckKeys(sources []Source) error {
	type origin struct{ asset, name, key string }
	byKey, byName := map[string]origin{}, map[string]origin{}
	for _, source := range sources {
		for _, f := range source.Fields {
			own := origin{source.Asset, f.Name, f.Key()}
			for _, other := range []origin{byKey[own.key], byName[own.name]} {
				if other.asset != "" && (other.name != own.name || other.key != own.key) {
					return fault.Errorf(backend.ErrInvalid, "column %q of %s and column %q of %s do not go together, "+
						"because only one side has had a declared rename; run 'portolan publish' for the collection "+
						"on the other side first", other.name, other.asset, own.name, own.asset)
				}
			}
			byKey[own.key], byName[own.name] = own, own
		}
	}
	return nil
}
