package stacdoc

import "maps"

// columnNotesField repeats the descriptions and units that came with the version, by column. It tells
// them from those that the publisher wrote in the document, which outlive the version.
const columnNotesField = "portolan:column_notes"

// editedColumns returns a document's columns without the notes that came with its version.
func editedColumns(doc object) []any {
	generated, _ := doc[columnNotesField].(object)
	var columns []any
	for _, column := range List(doc, "table:columns") {
		members, _ := column.(object)
		members = maps.Clone(members)
		notes := generated[Text(column, "name")]
		maps.DeleteFunc(members, func(key string, value any) bool {
			return Text(notes, key) != "" && value == Text(notes, key)
		})
		columns = append(columns, members)
	}
	return columns
}

// KeepColumnNotes carries over what the publisher wrote of each column in an existing document.
func KeepColumnNotes(generated, existing object) {
	edits := map[string]object{}
	for _, column := range editedColumns(existing) {
		edits[Text(column, "name")] = column.(object)
	}
	all := object{}
	for _, column := range List(generated, "table:columns") {
		members, name := column.(object), Text(column, "name")
		notes := object{}
		for _, key := range []string{"description", "unit"} {
			if edits[name][key] != nil {
				delete(members, key)
			} else if members[key] != nil {
				notes[key] = members[key]
				all[name] = notes
			}
		}
		KeepExtras(members, edits[name])
	}
	if len(all) > 0 {
		generated[columnNotesField] = all
	}
}
