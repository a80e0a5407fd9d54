package graph

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/uuid"

	"portolan/internal/base/limits"
)

// Draft is a commit that is yet to be made.
type Draft struct {
	Meta Meta
	// Changes each apply only if the head has their From. One whose To is the same
	// asserts that and changes nothing.
	Changes []Change
	Merged  Hash // Merged is the second parent, or empty.
	// Onto, if set, must be the head or its ancestor, or else Append returns ErrMoved.
	Onto Hash
	// Implied, if set, is a namespace in which the namespaces that a key needs are
	// made for it, and are not deleted while they hold anything.
	Implied Key
}

// ImpliedNamespace returns the same content on every branch, so that two branches
// that each need a namespace agree on it.
func ImpliedNamespace(key Key) *Content {
	return &Content{Type: Namespace, ID: uuid.NewSHA1(uuid.NameSpaceOID, []byte(key)).String()}
}

// IsImplied reports whether a change only makes or removes an implied namespace.
func (c Change) IsImplied() bool {
	return (c.From == nil) != (c.To == nil) && cmp.Or(c.From, c.To).Equal(ImpliedNamespace(c.Key))
}

// Append commits a draft on the head of a branch. Commits to other keys since it
// was planned do not matter.
func (t *Tx) Append(ctx context.Context, branch string, d Draft) (*Commit, error) {
	ref, err := t.Branch(ctx, branch)
	if err != nil {
		return nil, err
	}
	descends, err := t.precedes(ctx, cmp.Or(d.Onto, ref.Hash), ref.Hash)
	if err != nil {
		return nil, err
	}
	if !descends {
		return nil, ErrMoved
	}
	head, err := t.Commit(ctx, ref.Hash)
	if err != nil {
		return nil, err
	}
	edits, err := t.check(ctx, head.Root, d.Changes)
	if err != nil {
		return nil, err
	}
	root, err := t.edit(ctx, head.Root, edits)
	if err != nil {
		return nil, err
	}
	root, err = t.enforceNamespaces(ctx, root, d)
	if err != nil {
		return nil, err
	}
	c := &Commit{Meta: d.Meta, Merged: d.Merged, Root: root, Time: now()}
	if err := t.link(ctx, head, c); err != nil {
		return nil, err
	}
	ref.Hash = c.Hash
	return c, t.write(refPrefix+branch, ref)
}

// check compares each change with the head, and returns the edits to make.
func (t *Tx) check(ctx context.Context, root Hash, changes []Change) (edits []item, err error) {
	var conflicts []Conflict
	for _, c := range changes {
		found, err := t.lookup(ctx, root, c.Key)
		if err != nil {
			return nil, err
		}
		conflicts = append(conflicts, Compare(c.Key, c.From, found)...)
		edit := item{c.Key, c.To.encode()}
		if len(edit.value) > limits.ContentBytes {
			return nil, Invalidf("%s takes %d bytes to describe, and the limit is %d",
				c.Key, len(edit.value), limits.ContentBytes)
		}
		if !c.From.Equal(c.To) {
			edits = append(edits, edit)
		}
	}
	slices.SortFunc(edits, byKey)
	return edits, Refuse(conflicts)
}

// enforceNamespaces checks the tree after a draft, and returns it with the
// namespaces that the draft implies.
func (t *Tx) enforceNamespaces(ctx context.Context, root Hash, d Draft) (Hash, error) {
	var conflicts []Conflict
	var implied []item
	seen := map[Key]bool{"": true}
	// A namespace that is needed and absent is restored as content, if it may be.
	missing := func(key Key, content *Content, otherwise ConflictType) {
		seen[key] = true
		if d.Implied != "" && key.Within(d.Implied) && content != nil {
			implied = append(implied, item{key, content.encode()})
		} else {
			conflicts = append(conflicts, ConflictOf(otherwise, key))
		}
	}
	for _, c := range d.Changes {
		if !c.From.Is(Namespace) || c.To.Is(Namespace) {
			continue
		}
		var holds bool
		_, err := t.walk(ctx, root, c.Key.Next(), func(next item) bool {
			holds = next.key.Within(c.Key)
			return false
		})
		if err != nil {
			return "", err
		}
		if holds && c.To == nil {
			missing(c.Key, c.From, NamespaceNotEmpty)
		} else if holds {
			missing(c.Key, nil, NamespaceNotEmpty)
		}
	}
	for _, c := range d.Changes {
		if c.From != nil || c.To == nil {
			continue
		}
		for parent := c.Key.Parent(); !seen[parent]; parent = parent.Parent() {
			found, err := t.lookup(ctx, root, parent)
			seen[parent] = true
			if err != nil {
				return "", err
			}
			if found == nil {
				missing(parent, ImpliedNamespace(parent), NamespaceAbsent)
			} else if !found.Is(Namespace) {
				missing(parent, nil, NotANamespace)
			}
		}
	}
	if len(conflicts) > 0 || len(implied) == 0 {
		return root, Refuse(conflicts)
	}
	slices.SortFunc(implied, byKey)
	return t.edit(ctx, root, implied)
}
