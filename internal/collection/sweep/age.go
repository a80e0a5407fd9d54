package sweep

import (
	"context"
	"fmt"
	"strings"
	"time"

	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
)

// This file judges the ages of files, each by the clock of the store that dated it.

const (
	// defaultGrace is how long an unused file is spared unless told otherwise. An engine may still
	// be about to commit it.
	defaultGrace = 24 * time.Hour

	// leastSharedGrace spares the files of engines, and of writers on other machines who cannot be interrupted.
	leastSharedGrace = time.Hour

	// coarseness covers the rounding of a store's times.
	coarseness = 2 * time.Second
)

// isPrivate reports whether only this machine writes to a file's folder.
func (s *Sweep) isPrivate(f file) bool {
	return f.store == store.Store(store.Folder(s.root)) && !strings.HasPrefix(f.key, layout.Warehouse)
}

// verdict is what a sweep does with a file that nothing needs.
type verdict int

const (
	spare verdict = iota
	remove
	suspectYoung // Its writer must be interrupted first.
	suspectOld   // It is so too, unless that writer is an engine.
)

func (s *Sweep) judge(ctx context.Context, f file, modified time.Time) (verdict, error) {
	at, r := f.store.Location(f.key), roundsIn(ctx)
	if s.discarded[Name(at)] || (r != nil && r.doomed[at]) {
		return remove, nil
	}
	settled := s.settled[Name(at)]
	unseen := s.shared && !settled && !s.isPrivate(f)
	running := !settled && !s.writer.IsZero()
	pending := f.engines && !settled // An engine does not say when it is writing to a table of its own.
	if s.grace == 0 && !unseen && !running && !pending {
		return remove, nil
	}
	lead, err := s.leadOf(ctx, f)
	if err != nil {
		return spare, err
	}
	modified = modified.Add(-lead)
	age := time.Since(modified)
	if lead != 0 {
		modified = modified.Add(coarseness)
	}
	old := age > leastSharedGrace
	switch {
	case s.grace > 0 && age <= s.grace, running && !modified.Before(s.writer):
		return spare, nil
	case pending && !old, unseen && !old && (r == nil || isEngines(f.key)):
		return spare, nil
	case !unseen || pending || r == nil || s.dryRun:
		return remove, nil
	case old:
		return suspectOld, nil
	}
	return suspectYoung, nil
}

// leadOf returns how far the clock that dated a file is ahead of this machine's. It asks the warehouse
// once, by writing a file there. A dry run writes nothing, and takes the two to agree.
func (s *Sweep) leadOf(ctx context.Context, f file) (time.Duration, error) {
	_, onDisk := f.store.(store.Folder)
	if s.dryRun || s.isPrivate(f) || (onDisk && !s.shared) {
		return 0, nil
	}
	if s.lead != nil {
		return *s.lead, nil
	}
	key := "metadata/clock-" + durable.Token()
	defer store.DeleteAll(ctx, f.store, []string{key})
	if err := store.Write(ctx, f.store, key, []byte("?"), store.PutOptions{ContentType: "text/plain"}); err != nil {
		return 0, fmt.Errorf("ask the warehouse for its time: %w", err)
	}
	info, err := f.store.Stat(ctx, key)
	if err != nil {
		return 0, fmt.Errorf("ask the warehouse for its time: %w", err)
	}
	s.lead = new(time.Until(info.Modified))
	return *s.lead, nil
}
