package graph

import (
	"bytes"
	"context"
	"iter"
	"slices"
)

// Change is how one key differs between two states. nil is an absent key.
type Change struct {
	Key      Key
	From, To *Content
}

// frontier is what is left of one side of a diff: subtrees and entries, the least last.
type frontier []branchOrLeaf

type branchOrLeaf struct {
	item
	level int // This is the level of the node that holds the item.
}

func (f *frontier) push(n *node) {
	for _, i := range slices.Backward(n.items) {
		*f = append(*f, branchOrLeaf{i, n.level})
	}
}

func (f frontier) top() branchOrLeaf { return f[len(f)-1] }

func (f *frontier) pop() branchOrLeaf {
	top := f.top()
	*f = (*f)[:len(*f)-1]
	return top
}

// Diff yields the keys that differ between two commits in order, from a key on. It
// reads only the nodes that they do not share.
func (v *View) Diff(ctx context.Context, from, to Hash, start Key) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		if err := v.diff(ctx, from, to, start, func(c Change) bool { return yield(c, nil) }); err != nil {
			yield(Change{}, err)
		}
	}
}

// Changes returns all of Diff.
func (v *View) Changes(ctx context.Context, from, to Hash) (changes []Change, err error) {
	err = v.diff(ctx, from, to, "", func(c Change) bool { changes = append(changes, c); return true })
	return changes, err
}

func (v *View) diff(ctx context.Context, from, to Hash, start Key, visit func(Change) bool) error {
	var sides [2]frontier
	open := func(side int, h Hash) error {
		n, err := v.node(ctx, h)
		if err == nil {
			sides[side].push(&node{n.level, n.items[n.floor(start):]})
		}
		return err
	}
	for side, h := range []Hash{from, to} {
		c, err := v.Commit(ctx, h)
		if err != nil {
			return err
		}
		if err := open(side, c.Root); err != nil {
			return err
		}
	}
	for a, b := &sides[0], &sides[1]; len(*a)+len(*b) > 0; {
		var was, is item
		side, tied := nextSide(*a, *b)
		top := sides[side].top()
		switch {
		case tied && a.top().level == b.top().level && bytes.Equal(a.top().value, b.top().value):
			a.pop()
			b.pop()
			continue
		case top.level > 0:
			if err := open(side, sides[side].pop().child()); err != nil {
				return err
			}
			continue
		case tied:
			was, is = a.pop().item, b.pop().item
		case side == 0:
			was = a.pop().item
		default:
			is = b.pop().item
		}
		change, err := v.change(was, is)
		if err != nil || (change.Key >= start && !visit(change)) {
			return err
		}
	}
	return nil
}

// nextSide chooses the side with the lesser key, or in a tie the higher subtree.
func nextSide(a, b frontier) (side int, tied bool) {
	switch {
	case len(b) == 0:
		return 0, false
	case len(a) == 0 || b.top().key < a.top().key:
		return 1, false
	case a.top().key < b.top().key:
		return 0, false
	case b.top().level > a.top().level:
		return 1, true
	}
	return 0, true
}

func (v *View) change(was, is item) (c Change, err error) {
	c.Key = max(was.key, is.key)
	c.From, err = v.content(was)
	if err == nil {
		c.To, err = v.content(is)
	}
	return c, err
}
