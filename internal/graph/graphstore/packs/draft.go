package packs

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
)

const (
	// newestBytes is how much the root holds before its values move to a pack of their own.
	newestBytes = 48 << 10
	// fullBytes is the size up to which packs are merged. It bounds what one write uploads.
	fullBytes = 8 << 20
)

// draft is the next root in the making.
type draft struct {
	root
	store   *Store
	base    *state
	newest  values
	written []*pack // These are the new packs, which are garbage unless the root is stored.
}

func (s *Store) newDraft(base *state) *draft {
	d := &draft{root: base.root, store: s, base: base, newest: values{}}
	d.Packs, d.Garbage = slices.Clone(d.Packs), slices.Clone(d.Garbage)
	d.sign(s.writer)
	maps.Copy(d.newest, base.newest)
	return d
}

// apply adds changes. It also does a write's share of the upkeep, which as a rule is one request.
func (d *draft) apply(ctx context.Context, changes values) error {
	for name, value := range changes {
		if len(value) > limits.GraphValueBytes {
			return fault.Errorf(backend.ErrInvalid, "%s would take %d bytes in %s, and the limit is %d; split the collection",
				name, len(value), d.store, limits.GraphValueBytes)
		}
	}
	maps.Copy(d.newest, changes)
	const mostGarbage = 16
	size := sizeOf(d.newest)
	hasAsked := d.base.asksWhoWaits()
	if len(d.Garbage) > mostGarbage {
		d.deleteGarbage(ctx, len(d.Garbage))
	}
	switch {
	case size > 2*newestBytes || (size > newestBytes && !hasAsked):
		return d.spill(ctx)
	case !hasAsked:
		d.deleteGarbage(ctx, min(1, len(d.Garbage)))
	}
	return nil
}

// deleteGarbage deletes the oldest garbage. What it fails to delete is left to Tidy.
func (d *draft) deleteGarbage(ctx context.Context, count int) {
	_ = d.store.deleteAll(ctx, d.Garbage[:count])
	d.Garbage = d.Garbage[count:]
}

// spill moves the newest values out of the root. It merges them with the last packs while
// those are not much larger, so that packs are few and a value is seldom written again.
func (d *draft) spill(ctx context.Context) error {
	merged, size := d.newest, int64(sizeOf(d.newest))
	d.newest = values{}
	for _, p := range slices.Backward(d.base.packs) {
		if p.Size > 2*size || p.Size+size > fullBytes {
			break
		}
		older, err := p.read(ctx, everything)
		if err != nil {
			return err
		}
		maps.Copy(older, merged)
		merged, size = older, int64(sizeOf(older))
		d.drop(p)
	}
	if len(d.Packs) == 0 {
		maps.DeleteFunc(merged, func(_ string, value []byte) bool { return value == nil })
	}
	return d.addPacks(ctx, merged)
}

func (d *draft) drop(p *pack) {
	d.Packs = slices.DeleteFunc(d.Packs, func(info packInfo) bool { return info == p.packInfo })
	d.Garbage = append(d.Garbage, p.objects()...)
}

// addPacks stores values in as many packs as they fill.
func (d *draft) addPacks(ctx context.Context, all values) error {
	some, size := values{}, 0
	for i, name := range slices.Sorted(maps.Keys(all)) {
		some[name] = all[name]
		size += len(name) + len(all[name])
		if size < fullBytes && i < len(all)-1 {
			continue
		}
		if err := d.addPack(ctx, encodePack(some)); err != nil {
			return err
		}
		some, size = values{}, 0
	}
	return nil
}

func (d *draft) addPack(ctx context.Context, data []byte) error {
	medium := d.store.medium
	stored := compress(data)
	parts := slices.Collect(slices.Chunk(stored, medium.Largest()))
	info := packInfo{newPackName(d.Sequence), len(parts), digest.Bytes(stored), int64(len(data))}
	p := &pack{packInfo: info, medium: medium, cache: d.store.cache}
	d.Packs, d.written = append(d.Packs, info), append(d.written, p)
	for i, object := range info.objects() {
		if err := medium.Write(ctx, object, parts[i], nil); err != nil {
			return err
		}
	}
	return p.keep(data)
}

// finish returns the state that the draft describes.
func (d *draft) finish() (next *state, err error) {
	d.Newest = compress(encodePack(d.newest))
	next = &state{root: d.root, newest: d.newest}
	next.stored, err = d.encode()
	if len(next.stored) > d.store.medium.Largest() {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s is full, with %d packs; run 'portolan gc', or move the catalog to a bucket", d.store, len(d.Packs))
	}
	return next, err
}

// discard deletes the packs of a draft that will never be stored.
func (d *draft) discard(ctx context.Context) {
	for _, p := range d.written {
		d.store.cache.remove(p.Name)
		d.store.deleteLeftovers(ctx, p.objects())
	}
}
