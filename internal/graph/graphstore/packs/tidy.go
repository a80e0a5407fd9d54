package packs

import (
	"context"
	"maps"
	"slices"

	"portolan/internal/base/durable"
)

// Tidy implements graphstore.Tidier. When it returns, no value that was deleted or replaced before
// the call is in the medium, and each cache drops its copies when it next reads the root.
func (s *Store) Tidy(ctx context.Context) error {
	err := s.change(ctx, func(d *draft) (bool, error) {
		if d.base.Sequence == 0 {
			return false, nil
		}
		return true, d.dropDead(ctx)
	})
	if err != nil {
		return err
	}
	return s.sweep(ctx)
}

// dropDead writes again the packs that have dead values, without them. No name is then in
// two packs, so their order does not matter.
func (d *draft) dropDead(ctx context.Context) error {
	if err := d.base.load(ctx); err != nil {
		return err
	}
	seen := map[string]bool{}
	live := values{}
	take := func(all values) {
		for name, value := range all {
			if value != nil && !seen[name] {
				live[name] = value
			}
		}
	}
	take(d.newest)
	for name := range d.newest {
		seen[name] = true
	}
	for _, p := range slices.Backward(d.base.packs) {
		entries, err := p.index(ctx)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(entries, func(e entry) bool { return e.deleted || seen[e.name] }) {
			all, err := p.read(ctx, everything)
			if err != nil {
				return err
			}
			take(all)
			d.drop(p)
		}
		for _, e := range entries {
			seen[e.name] = true
		}
		if sizeOf(live) > fullBytes/2 {
			if err := d.addPacks(ctx, live); err != nil {
				return err
			}
			clear(live)
		}
	}
	d.Garbage, d.newest = nil, live // The sweep finds the garbage by listing.
	if sizeOf(live) <= newestBytes {
		return nil
	}
	d.newest = values{}
	return d.addPacks(ctx, live)
}

// sweep deletes the packs that no root will ever list. It needs no clock: a pack can only enter
// the root whose sequence number is in its name, so one that is not in a later root is dead.
// It also deletes the temporary files that killed writers leave in a folder.
func (s *Store) sweep(ctx context.Context) error {
	at := s.last.Load()
	objects, err := s.medium.List(ctx, "")
	if err != nil {
		return err
	}
	dead := map[string]bool{}
	for _, object := range objects {
		sequence := writtenFor(object)
		if (sequence > 0 && sequence <= at.Sequence) || durable.IsTemporary(object) {
			dead[object] = true
		}
	}
	for _, p := range at.Packs {
		for _, object := range p.objects() {
			delete(dead, object)
		}
	}
	return s.deleteAll(ctx, slices.Collect(maps.Keys(dead)))
}
