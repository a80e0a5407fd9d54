package graph

import (
	"context"
	"iter"
)

// Entry is a key and what it holds.
type Entry struct {
	Key     Key
	Content *Content
}

// Get returns what a key holds at a commit, or nil.
func (v *View) Get(ctx context.Context, at Hash, key Key) (*Content, error) {
	c, err := v.Commit(ctx, at)
	if err != nil {
		return nil, err
	}
	return v.lookup(ctx, c.Root, key)
}

// Entries yields a commit's entries in order, from a key on.
func (v *View) Entries(ctx context.Context, at Hash, from Key) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		c, err := v.Commit(ctx, at)
		if err != nil {
			yield(Entry{}, err)
			return
		}
		_, err = v.walk(ctx, c.Root, from, func(i item) bool {
			content, err := v.content(i)
			return yield(Entry{i.key, content}, err) && err == nil
		})
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

func (v *View) lookup(ctx context.Context, root Hash, key Key) (*Content, error) {
	for {
		n, err := v.node(ctx, root)
		if err != nil || len(n.items) == 0 {
			return nil, err
		}
		found := n.items[n.floor(key)]
		switch {
		case n.level > 0:
			root = found.child()
		case found.key == key:
			return v.content(found)
		default:
			return nil, nil
		}
	}
}

func (v *View) content(i item) (*Content, error) {
	if i.value == nil {
		return nil, nil
	}
	c := new(Content)
	return c, v.decode(i.key.String(), i.value, c)
}

// walk visits the items from a key on, until visit returns false.
func (v *View) walk(ctx context.Context, root Hash, from Key, visit func(item) bool) (more bool, err error) {
	n, err := v.node(ctx, root)
	if err != nil {
		return false, err
	}
	more = true
	for _, i := range n.items[n.floor(from):] {
		if n.level > 0 {
			more, err = v.walk(ctx, i.child(), from, visit)
		} else if i.key >= from {
			more = visit(i)
		}
		if !more {
			break
		}
	}
	return more, err
}
