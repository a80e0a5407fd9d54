// Package sharednote keeps what all refs share of a collection: its numbers, its field IDs and its folder.
package sharednote

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/format/columns"
	"portolan/internal/graph"
)

// Note is what belongs to a collection and to none of its refs. Every commit to
// the collection changes it, so a writer can tell that its plan is stale.
// Locations are relative to the warehouse.
type Note struct {
	Revision int    `json:"revision"`
	Folder   string `json:"folder,omitempty"`

	// Trunk is the table's metadata on the default branch, once that has had a
	// version. After a reset it is newer than what the commit names, because it still
	// has the withdrawn versions.
	Trunk string `json:"trunk,omitempty"`

	Issued    ledger.Ledger     `json:"issued,omitempty"`
	Origins   map[int64]string  `json:"origins,omitempty"` // Each kept pre-release was first in this metadata file.
	Fields    *columns.Registry `json:"fields"`
	LastField int               `json:"last_field"`

	// These keep machines that share the graph from committing files that another has deleted.
	Sweeps int    `json:"sweeps,omitempty"` // This is how often a sweep has interrupted the writers.
	Turn   string `json:"turn,omitempty"`   // This names who is at work that cannot be interrupted.

	Closed string `json:"closed,omitempty"` // The iceberg backend's database still names this metadata file.
}

// prefix, with a collection after it, is the note's name in the graph.
const prefix = "books/"

// Read returns a collection's note, which is empty if it has none.
func Read(ctx context.Context, v *graph.View, id backend.CollectionID) (*Note, error) {
	n := &Note{Fields: new(columns.Registry)}
	err := v.Note(ctx, prefix+string(id), n)
	n.Fields.Reserve(n.LastField)
	return n, err
}

// All returns the note of every collection.
func All(ctx context.Context, v *graph.View) (map[backend.CollectionID]*Note, error) {
	notes, err := graph.Notes[Note](ctx, v, prefix)
	all := make(map[backend.CollectionID]*Note, len(notes))
	for id, n := range notes {
		all[backend.CollectionID(id)] = n
	}
	return all, err
}

// Gone returns the versions that are no longer kept, by snapshot.
func (n *Note) Gone() map[int64]ledger.Entry {
	gone := n.Issued.BySnapshot()
	maps.DeleteFunc(gone, func(_ int64, e ledger.Entry) bool { return e.Kept() })
	return gone
}

// Without returns the note after versions were pruned.
func (n Note) Without(snapshots map[int64]bool) *Note {
	n.Issued, n.Origins = n.Issued.Without(snapshots), maps.Clone(n.Origins)
	maps.DeleteFunc(n.Origins, func(snapshot int64, _ string) bool { return snapshots[snapshot] })
	return &n
}

// After returns the note once a table is committed at metadata. The table has those entries and
// fields. Its purged versions include pre-releases, which its entries may lack.
func (n Note) After(entries ledger.Ledger, fields *columns.Registry, purged map[int64]string, metadata string) *Note {
	known := n.Issued.BySnapshot()
	pruned := map[int64]bool{}
	origins := map[int64]string{}
	maps.Copy(origins, n.Origins)
	n.Issued = slices.Clone(n.Issued)
	for _, e := range entries {
		if _, issued := known[e.Snapshot]; !issued {
			n.Issued = append(n.Issued, e)
			if e.Branch != "" {
				origins[e.Snapshot] = metadata
			}
		}
		pruned[e.Snapshot] = !e.Kept()
	}
	n.Origins, n.Fields = origins, n.Fields.Join(fields)
	n.LastField = n.Fields.Last()
	n.Issued = n.Issued.Purging(purged)
	maps.DeleteFunc(origins, func(snapshot int64, _ string) bool { return purged[snapshot] != "" })
	return n.Without(pruned)
}

// Revision returns the revision of a collection's note.
func Revision(ctx context.Context, v *graph.View, id backend.CollectionID) (int, error) {
	var stored struct{ Revision int }
	err := v.Note(ctx, prefix+string(id), &stored)
	return stored.Revision, err
}

// Store writes the note as the collection's next revision.
func (n Note) Store(tx *graph.Tx, id backend.CollectionID) error {
	n.Revision++
	return tx.SetNote(prefix+string(id), &n)
}
