package columns

import "fmt"

// Inherit gives a table's columns what Iceberg does not record of them: which are
// geometry, and in which CRS, and which are durations. was is the schema of an earlier
// version, and known is what that version's files said. A renamed column is known by
// its ID, and one that was dropped and made again by its name.
func Inherit(fields, was, known []Field) {
	nameOf := map[int]string{}
	for _, f := range was {
		nameOf[f.ID] = f.Name
	}
	inWas, inKnown := index(was), index(known)
	for i := range fields {
		f := &fields[i]
		name, kept := nameOf[f.ID]
		if !kept {
			name = f.Name
		}
		wasAt, wasThere := inWas[name]
		knownAt, isKnown := inKnown[name]
		if !wasThere || !isKnown || !Holds(*f, known[knownAt]) {
			continue
		}
		old := known[knownAt]
		f.Unit = old.Unit
		if old.Geometry != nil {
			f.Geometry = &Geometry{Primary: old.Geometry.Primary, CRS: old.Geometry.CRS}
		}
		Inherit(f.Children, was[wasAt].Children, old.Children)
	}
}

// Replaced returns a break for each column that has the name and the type of one in
// was, but another ID, and so other values.
func Replaced(fields, was []Field) (breaks []string) {
	for f, old := range namesakes(fields, was) {
		switch {
		case !Holds(*f, old):
		case old.ID != f.ID:
			breaks = append(breaks, fmt.Sprintf("column %q was replaced by another of that name", f.Name))
		default:
			breaks = append(breaks, Replaced(f.Children, old.Children)...)
		}
	}
	return breaks
}

// InheritUnits marks as durations the columns of a file that are durations in its table.
func InheritUnits(fields, table []Field) {
	for f, same := range namesakes(fields, table) {
		f.Unit = same.Unit
		InheritUnits(f.Children, same.Children)
	}
}

// InheritSettled gives fields all that a shape says of the columns of their names, beyond their types.
func InheritSettled(fields, shape []Field) {
	for f, same := range namesakes(fields, shape) {
		f.Settled, f.Meaning = same.Settled, same.Meaning
		f.FirstName, f.InFile = same.FirstName, same.InFile
	}
}

// InheritMeanings gives fields the descriptions and units of the columns of their names in a table.
func InheritMeanings(fields, table []Field) {
	for f, same := range namesakes(fields, table) {
		f.Meaning = same.Meaning
	}
}
