package graph

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Foreign is a commit of another server's graph.
type Foreign struct {
	Hash    Hash
	Parents []Hash // The first is Origin in a first commit.
	Meta    Meta
	Time    time.Time
	Changes map[Key]*Content // A key that is deleted has nil.
}

// Import stores a foreign commit, on no branch. parents are what its own have become here. The result
// depends on nothing else, so importing it again gives the same hash.
func (t *Tx) Import(ctx context.Context, f Foreign, parents []Hash) (*Commit, error) {
	parent, err := t.stored(ctx, parents[0])
	if err != nil {
		return nil, err
	}
	changes := maps.Clone(f.Changes)
	for key, content := range f.Changes {
		// Nessie once allowed a table without its namespace.
		for above := key.Parent(); content != nil && above != ""; above = above.Parent() {
			found, err := t.lookup(ctx, parent.Root, above)
			if err != nil {
				return nil, err
			}
			if _, changed := changes[above]; found == nil && !changed {
				changes[above] = ImpliedNamespace(above)
			}
		}
	}
	var edits []item
	for _, key := range slices.Sorted(maps.Keys(changes)) {
		edits = append(edits, item{key, changes[key].encode()})
	}
	c := &Commit{Meta: f.Meta, Time: f.Time.UTC().Truncate(time.Microsecond), Imported: f.Hash}
	c.Root, err = t.edit(ctx, parent.Root, edits)
	if err != nil {
		return nil, err
	}
	if len(parents) > 1 {
		c.Merged = parents[1]
	}
	return c, t.link(ctx, parent, c)
}
