package graph

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"time"
)

// jumpHeight returns the height of the Jump of a commit at a height: that height
// less the smallest term of its form as a sum of numbers 2^k-1.
func jumpHeight(height int) int {
	term := 0
	for rest := height; rest > 0; rest -= term {
		term = 1<<(bits.Len(uint(rest+1))-1) - 1
	}
	return height - term
}

// Ancestor returns the nth commit before one along first parents, or Origin.
func (v *View) Ancestor(ctx context.Context, from Hash, n int) (Hash, error) {
	c, err := v.Commit(ctx, from)
	if err != nil {
		return "", err
	}
	for height := max(0, c.Height-n); c.Height > height; {
		next := c.Parent
		if jumpHeight(c.Height) >= height {
			next = c.Jump
		}
		c, err = v.Commit(ctx, next)
		if err != nil {
			return "", err
		}
	}
	return c.Hash, nil
}

// AsOf returns the newest commit along first parents that is not after t, or Origin.
func (v *View) AsOf(ctx context.Context, from Hash, t time.Time) (Hash, error) {
	c, err := v.Commit(ctx, from)
	for err == nil && c.Hash != Origin && c.Time.After(t) {
		parent := c.Parent
		c, err = v.Commit(ctx, c.Jump)
		if err == nil && (c.Hash == Origin || !c.Time.After(t)) {
			c, err = v.Commit(ctx, parent)
		}
	}
	if err != nil {
		return "", err
	}
	return c.Hash, nil
}

// precedes reports whether older is newer, or its ancestor along first parents.
func (v *View) precedes(ctx context.Context, older, newer Hash) (bool, error) {
	a, err := v.Commit(ctx, older)
	if err != nil {
		return false, err
	}
	b, err := v.Commit(ctx, newer)
	if err != nil {
		return false, err
	}
	found, err := v.Ancestor(ctx, newer, b.Height-a.Height)
	return found == older, err
}

// Divergence is how two commits are related.
type Divergence struct {
	// Base is their nearest common ancestor over both kinds of parent, or Origin.
	Base Hash
	// These count the commits down to Base that only the first has, and only the second.
	Ahead, Behind int
}

// Diverge finds the merge base of two commits.
func (v *View) Diverge(ctx context.Context, first, second Hash) (d Divergence, err error) {
	const ofFirst, ofSecond = 1, 2
	var queue []*Commit // The queue has the highest generation last.
	sides := map[Hash]int{}
	reach := func(h Hash, side int) error {
		if sides[h] == 0 {
			c, err := v.Commit(ctx, h)
			if err != nil {
				return err
			}
			at, _ := slices.BinarySearchFunc(queue, c, func(a, b *Commit) int {
				return cmp.Or(a.Generation-b.Generation, a.Time.Compare(b.Time))
			})
			queue = slices.Insert(queue, at, c)
		}
		sides[h] |= side
		return nil
	}
	if err := reach(first, ofFirst); err != nil {
		return d, err
	}
	if err := reach(second, ofSecond); err != nil {
		return d, err
	}
	for {
		c := queue[len(queue)-1]
		side := sides[c.Hash]
		queue = queue[:len(queue)-1]
		if side == ofFirst|ofSecond {
			d.Base = c.Hash
			return d, nil
		}
		// A stretch without merges can be skipped if nothing in the queue is newer
		// than its end, because nothing in the queue can then descend from it.
		parents, passed := c.Parents(), 1
		length := c.Height - jumpHeight(c.Height)
		if length <= c.Run && c.Generation-length >= queue[len(queue)-1].Generation {
			parents, passed = []Hash{c.Jump}, length
		}
		if side == ofFirst {
			d.Ahead += passed
		} else {
			d.Behind += passed
		}
		for _, parent := range parents {
			if err := reach(parent, side); err != nil {
				return d, err
			}
		}
	}
}

// Mark adds to seen the commits that heads reach over both kinds of parent, and
// calls visit for each one that is new to it.
func (v *View) Mark(ctx context.Context, seen map[Hash]bool, heads []Hash, visit func(*Commit) error) error {
	for stack := slices.Clone(heads); len(stack) > 0; {
		h := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		if seen[h] || h == Origin {
			continue
		}
		c, err := v.Commit(ctx, h)
		if err != nil {
			return err
		}
		if err := visit(c); err != nil {
			return err
		}
		seen[h] = true
		stack = append(stack, c.Parents()...)
	}
	return nil
}
