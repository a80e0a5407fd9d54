// Package packs is a graphstore.Store on anything that can hold objects and write one of them
// conditionally: a folder, a bucket, DynamoDB or MongoDB.
//
// Values are in immutable packs, which are cached on this machine. One small object, the
// root, lists the packs and holds the latest changes. A write ends with one
// compare-and-swap of the root. docs/storage.md has the stored format.
package packs

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"portolan/internal/base/durable"
	"portolan/internal/base/parallel"
	"portolan/internal/graph/graphstore"
)

// Store implements graphstore.Store and graphstore.Tidier.
type Store struct {
	medium Medium
	cache  cache

	last      atomic.Pointer[state] // It is the newest state that has been read or written.
	reading   *semaphore.Weighted   // It is held to read the root, and to set last.
	rootReads atomic.Int64          // It counts the reads of the root that have begun.

	writing *semaphore.Weighted
	writer  string // It names this store in the root, and is guarded by writing.
}

// state is a root that is ready to be read. It never changes.
type state struct {
	root
	newest values
	packs  []*pack
	stored []byte

	// These are zero for a root that this store wrote, and has not read back.
	revision string
	read     int64 // It is the number of the read that found the root.
	readAt   time.Time
}

// Open returns the store in a medium, which it closes when it is closed itself. It caches
// packs in a folder that no other graph uses. With no folder it holds them in memory.
func Open(m Medium, cacheFolder string) *Store {
	return &Store{
		medium: m, cache: cache(cacheFolder), writer: durable.Token(),
		reading: semaphore.NewWeighted(1), writing: semaphore.NewWeighted(1),
	}
}

func (s *Store) String() string { return s.medium.String() }

// Close implements graphstore.Store.
func (s *Store) Close() error { return s.medium.Close() }

// Get implements graphstore.Store.
func (s *Store) Get(ctx context.Context, name string) (value []byte, err error) {
	err = s.view(ctx, func(at *state) error {
		var found bool
		value, found = at.newest[name]
		for i := len(at.packs) - 1; i >= 0 && !found; i-- {
			chosen, err := at.packs[i].read(ctx, named(name))
			if err != nil {
				return err
			}
			value, found = chosen[name]
		}
		return nil
	})
	return value, err
}

// Scan implements graphstore.Store.
func (s *Store) Scan(ctx context.Context, prefix string) (found values, err error) {
	err = s.view(ctx, func(at *state) error {
		found = values{}
		for _, p := range at.packs {
			chosen, err := p.read(ctx, startingWith(prefix))
			if err != nil {
				return err
			}
			maps.Copy(found, chosen)
		}
		maps.Copy(found, at.newest)
		return nil
	})
	maps.DeleteFunc(found, func(name string, value []byte) bool {
		return value == nil || !strings.HasPrefix(name, prefix)
	})
	return found, err
}

// view calls read with the present state, and with a later one if a pack is merged away meanwhile.
func (s *Store) view(ctx context.Context, read func(*state) error) (err error) {
	at := s.last.Load()
	if at == nil || !graphstore.IsRecent(ctx) {
		at, err = s.refresh(ctx)
	}
	for err == nil {
		err = at.load(ctx)
		if err == nil {
			err = read(at)
		}
		if !isGone(err) {
			break
		}
		at, err = s.after(ctx, err)
	}
	return err
}

// load has the packs that are not in the cache fetched side by side.
func (at *state) load(ctx context.Context) error {
	const atOnce = 4
	unread := slices.DeleteFunc(slices.Clone(at.packs), (*pack).isRead)
	return parallel.Each(ctx, atOnce, unread, func(ctx context.Context, p *pack) error {
		_, err := p.index(ctx)
		return err
	})
}

// after returns a state that does without the pack that a goneError names.
func (s *Store) after(ctx context.Context, failure error) (*state, error) {
	gone, _ := errors.AsType[goneError](failure)
	at, err := s.refresh(ctx)
	if err == nil && slices.Contains(at.Packs, gone.packInfo) {
		return nil, graphstore.Damaged(s.medium, packFolder+"/"+gone.Name)
	}
	return at, err
}

// refresh returns the state that a read finds which begins after the call. Callers that
// wait at the same time share one read.
func (s *Store) refresh(ctx context.Context) (*state, error) {
	begun := s.rootReads.Load()
	if err := s.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer s.reading.Release(1)
	last := s.last.Load()
	if last != nil && last.read > begun {
		return last, nil
	}
	at := &state{read: s.rootReads.Add(1), readAt: time.Now()}
	var err error
	at.stored, at.revision, err = s.readRoot(ctx)
	switch {
	case err != nil:
	case last != nil && bytes.Equal(last.stored, at.stored):
		at.root, at.newest = last.root, last.newest
	case last != nil || at.stored != nil: // A root that has been seen cannot be missing.
		at.root, at.newest, err = decodeRoot(s.medium, at.stored)
	}
	if err != nil {
		return nil, err
	}
	s.adopt(at, nil)
	return at, nil
}

// readRoot returns nil for a medium that has never had a root. One that has lost its root must
// not pass for empty, or the files of all its commits would pass for garbage.
func (s *Store) readRoot(ctx context.Context) (data []byte, revision string, err error) {
	data, revision, err = s.medium.Read(ctx, rootName)
	if data != nil || err != nil {
		return data, revision, err
	}
	objects, err := s.medium.List(ctx, packFolder)
	if !slices.ContainsFunc(objects, func(object string) bool { return writtenFor(object) > 1 }) {
		return nil, "", err
	}
	// The first roots may have been written between those two requests.
	data, revision, err = s.medium.Read(ctx, rootName)
	if data == nil && err == nil {
		err = graphstore.Damaged(s.medium, rootName)
	}
	return data, revision, err
}

// adopt makes a state the last one, and drops from the cache the packs that it does without.
// written are the packs that this store has just made for it. The caller holds s.reading.
func (s *Store) adopt(at *state, written []*pack) {
	last := s.last.Load()
	known := map[packInfo]*pack{}
	if last != nil {
		written = slices.Concat(written, last.packs)
	}
	for _, p := range written {
		known[p.packInfo] = p
	}
	for _, info := range at.Packs {
		if known[info] == nil {
			known[info] = &pack{packInfo: info, medium: s.medium, cache: s.cache}
		}
		at.packs = append(at.packs, known[info])
	}
	if last == nil || !slices.Equal(last.Packs, at.Packs) {
		s.cache.keepOnly(at.Packs)
	}
	s.last.Store(at)
}
