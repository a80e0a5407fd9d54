package packs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/parallel"
	"portolan/internal/base/retry"
	"portolan/internal/graph/graphstore"
	"portolan/internal/remote/store"
)

// errLost means that another writer came first, and that nothing has changed.
var errLost = errors.New("another writer came first")

const (
	// youth is how long a root counts as likely to be the present one. Nothing rests on that but speed.
	youth = time.Second
	// patience is how long a writer tries for its turn.
	patience = 5 * time.Minute
)

// Write implements graphstore.Store.
func (s *Store) Write(ctx context.Context, build func() (values, error)) error {
	return s.change(ctx, func(d *draft) (bool, error) {
		changes, err := build()
		if err != nil || len(changes) == 0 {
			return false, err
		}
		if d.base.Sequence == 0 {
			if err := s.medium.Prepare(ctx); err != nil {
				return false, err
			}
		}
		return true, d.apply(ctx, changes)
	})
}

// edit fills in a draft, and reports whether there is anything to store.
type edit func(*draft) (changed bool, err error)

// change makes an edit of the present root, again and again until no other writer comes between.
func (s *Store) change(ctx context.Context, e edit) error {
	if err := s.writing.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.writing.Release(1)
	t := &turn{store: s}
	defer t.leave(ctx)
	for start := time.Now(); time.Since(start) < patience; {
		begun := s.rootReads.Load()
		base, err := t.await(ctx)
		if err != nil {
			return err
		}
		attempted := time.Now()
		err = s.attempt(ctx, base, base.read > begun, e)
		if !errors.Is(err, errLost) {
			return err
		}
		t.lost(time.Since(attempted))
	}
	return fault.Errorf(backend.ErrConflict,
		"other writers kept %s busy for %v, so nothing was changed; try again", s, patience)
}

// attempt makes an edit of one root. fresh says that the root was read for this attempt.
func (s *Store) attempt(ctx context.Context, base *state, fresh bool, e edit) error {
	d := s.newDraft(base)
	changed, err := e(d)
	switch {
	case isGone(err):
		_, err = s.after(ctx, err)
		if err == nil {
			err = errLost
		}
	case err != nil || !changed:
		// A refusal, or having nothing to do, stands only if it came of one state that was the present one.
		stale := s.confirm(ctx, base, fresh)
		if stale != nil {
			err = stale
		}
	default:
		err = s.commit(ctx, d)
	}
	if err != nil && !errors.Is(err, graphstore.ErrUnsettled) {
		d.discard(ctx)
	}
	return err
}

// confirm returns errLost if base is known to have been replaced. Unless trusted, it looks.
func (s *Store) confirm(ctx context.Context, base *state, trusted bool) (err error) {
	now := s.last.Load()
	if !trusted {
		now, err = s.refresh(ctx)
	}
	if err == nil && now.Sequence != base.Sequence {
		return errLost
	}
	return err
}

// commit stores a draft's root.
func (s *Store) commit(ctx context.Context, d *draft) error {
	next, err := d.finish()
	if err != nil {
		return err
	}
	// After a slow edit so many may have written that the root could not tell a loss from a lost reply.
	if err := s.confirm(ctx, d.base, time.Since(d.base.readAt) < 2*youth); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	ctx, done := store.Linger(ctx)
	defer done()
	err = s.swap(ctx, d.base, next)
	if errors.Is(err, graphstore.ErrUnsettled) {
		// That write may still arrive, and must not be taken for the next one.
		s.writer = durable.Token()
	}
	if err != nil {
		return err
	}
	_ = s.reading.Acquire(context.WithoutCancel(ctx), 1) // Only the end of its context makes this fail.
	defer s.reading.Release(1)
	if s.last.Load().Sequence < next.Sequence {
		s.adopt(next, d.written)
	}
	return nil
}

// errUnchanged means that a write failed, and that the root is still the one that it was to replace.
var errUnchanged = errors.New("the root has not changed")

// swap replaces the root. No failure is taken at its word, not even a refusal: a client sends a
// write again when the reply is lost, and is then refused although the write was made.
func (s *Store) swap(ctx context.Context, base, next *state) error {
	var failure error
	revision := base.revision
	again := retry.Policy{
		Tries: 3, FirstPause: 100 * time.Millisecond, LongestPause: time.Second,
		Retryable: func(err error) bool { return errors.Is(err, errUnchanged) },
	}
	refused := true // It stays true while no write can still be on its way.
	err := retry.Do(ctx, again, func() error {
		failure = s.medium.Write(ctx, rootName, next.stored, &revision)
		if failure == nil {
			return nil
		}
		refused = refused && isRefusal(failure)
		now, err := s.refresh(ctx)
		if err != nil {
			return err
		}
		if now.Sequence == base.Sequence {
			revision = now.revision
			return errUnchanged
		}
		made, known := now.includes(lastWrite{s.writer, next.Sequence})
		switch {
		case made:
			return nil
		case known:
			return errLost
		}
		return failure
	})
	switch {
	case err == nil || errors.Is(err, errLost):
		return err
	case refused && errors.Is(err, errUnchanged):
		return failure
	}
	return fmt.Errorf("%w; %w", failure, graphstore.ErrUnsettled)
}

// isRefusal reports whether a write has been answered, by a server or by this machine's disk.
func isRefusal(err error) bool {
	_, ofFile := errors.AsType[*fs.PathError](err)
	return ofFile || errors.Is(err, fs.ErrPermission) || errors.Is(err, errors.ErrUnsupported)
}

func (s *Store) deleteAll(ctx context.Context, objects []string) error {
	const atOnce = 8
	return parallel.Each(ctx, atOnce, objects, s.medium.Delete)
}

// deleteLeftovers deletes objects that nothing refers to, even if ctx has just ended.
func (s *Store) deleteLeftovers(ctx context.Context, objects []string) {
	ctx, done := store.Linger(ctx)
	defer done()
	_ = s.deleteAll(ctx, objects) // Tidy deletes a pack that stays, and the next writer a ticket.
}
