package hive

import (
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/catalog/tables"
)

// This file names collections in Hive, whose databases do not nest and whose names have only
// lower-case letters of ASCII, digits and '_'.

const (
	// separator joins the folders of a nested collection in its database's name.
	separator = "__"
	// longestName is what every schema of the metastore holds.
	longestName = 128
)

// name is a table's name in Hive.
type name struct{ database, table string }

func (n name) String() string { return n.database + "." + n.table }

// nameOf returns a collection's name: "Transport/bike-lanes" is portolake__transport.bike_lanes.
// Two collections can have the same.
func nameOf(id backend.CollectionID) name {
	parts := tables.Identifier(id)
	last := len(parts) - 1
	return name{fold(strings.Join(parts[:last], separator)), fold(parts[last])}
}

func fold(text string) string {
	var folded strings.Builder
	for _, r := range strings.ToLower(text) {
		switch {
		case r == '-' || r == ' ':
			folded.WriteByte('_')
		case r < 0x80:
			folded.WriteRune(r)
		default:
			fmt.Fprintf(&folded, "_u%04x", r)
		}
	}
	if folded.Len() <= longestName {
		return folded.String()
	}
	suffix := "_" + digest.Bytes([]byte(folded.String()))[:8]
	return folded.String()[:longestName-len(suffix)] + suffix
}

// collection returns the collection that the table is, given its metadata file. The spelling comes
// from that file's folder, because an engine's commit may replace all of a table's parameters. A table
// that an engine made or renamed goes by its name. It is false for other people's tables.
func (n name) collection(at string) (backend.CollectionID, bool) {
	folders := strings.Split(at, "/")
	for end := len(folders) - 1; end > 0; end-- {
		for start := range end {
			id, valid := tables.CollectionOf(folders[start:end])
			if valid && nameOf(id) == n {
				return id, true
			}
		}
	}
	return tables.CollectionOf(append(strings.Split(n.database, separator), n.table))
}
