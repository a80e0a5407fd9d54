package repo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/repo/sharednote"
)

// This file turns a piece of work into one transaction of the graph.

// notCommitted marks an error as one after which nothing has changed, unless that is unknown.
func notCommitted(err error) error {
	if err == nil || errors.Is(err, graphstore.ErrUnsettled) {
		return err
	}
	return fault.Errorf(tables.ErrNotCommitted, "%w", err)
}

// RecordCommit has Finish make one commit of some changes, if there are any.
func (w *Work) RecordCommit(ctx context.Context, message string, changes []graph.Change) {
	if len(changes) == 0 {
		return
	}
	w.Record = func(tx *graph.Tx) error {
		_, err := w.Append(ctx, tx, graph.Draft{Meta: graph.Meta{Message: message}, Changes: changes})
		return err
	}
}

// RecordNoCommit has Finish store only the notes of the staged collections.
func (w *Work) RecordNoCommit() { w.Record = func(*graph.Tx) error { return nil } }

// Finish implements tables.Transaction.
func (w *Work) Finish(ctx context.Context) error {
	if w.Record == nil {
		w.RecordCommit(ctx, w.message(), w.Changes())
	}
	if w.Record == nil {
		return nil
	}
	do := func(tx *graph.Tx) error {
		if err := w.checkIn(ctx, tx); err != nil {
			return err
		}
		return w.Record(tx)
	}
	if w.Rehearsal {
		return notCommitted(w.Graph.Rehearse(do))
	}
	return notCommitted(w.Update(ctx, do))
}

// Changes returns what is staged, as changes to keys.
func (w *Work) Changes() (changes []graph.Change) {
	for _, id := range slices.Sorted(maps.Keys(w.States)) {
		if s := w.States[id]; s.Changed {
			changes = append(changes, graph.Change{Key: tables.KeyOf(id), From: s.Read, To: s.Content})
		}
	}
	return changes
}

func (w *Work) message() string {
	if len(w.notes) == 1 {
		return w.notes[0]
	}
	text := fmt.Sprintf("Changed %d collections\n\n%s", len(w.notes), strings.Join(w.notes, "\n"))
	return strings.ToValidUTF8(text[:min(len(text), limits.MessageBytes)], "")
}

// Append commits a draft to the work's branch. A key that has changed since it was
// read is a lost race, and not a conflict for the user.
func (w *Work) Append(ctx context.Context, tx *graph.Tx, d graph.Draft) (*graph.Commit, error) {
	if err := w.CheckUnexpired(ctx, &tx.View, d.Changes...); err != nil {
		return nil, err
	}
	d.Meta, d.Implied = w.Signed(ctx, d.Meta), Top
	c, err := tx.Append(ctx, w.Head.Name, d)
	if graph.IsOutdated(err) {
		return nil, tables.ErrRace
	}
	return c, err
}

// checkIn stores the changed notes, if nothing that the work rests on has changed.
func (w *Work) checkIn(ctx context.Context, tx *graph.Tx) error {
	if w.moves != nil {
		now, err := countMoves(ctx, &tx.View)
		if err != nil {
			return err
		}
		if now != *w.moves {
			return tables.ErrRace
		}
	}
	var added []backend.CollectionID
	for id, s := range w.States {
		if !s.Changed {
			continue
		}
		stale, err := s.stale(ctx, &tx.View, id)
		if err != nil {
			return err
		}
		if stale {
			return tables.ErrRace
		}
		if err := s.Note.Permit(ctx, &tx.View, id); err != nil {
			return err
		}
		if w.IsShared() && s.unused && len(s.Note.Issued.Kept()) > 0 {
			added = append(added, id)
		}
		if err := s.Note.Store(tx, id); err != nil {
			return err
		}
		if err := notePurges(ctx, tx, id, s.purges); err != nil {
			return err
		}
	}
	return w.admitNew(ctx, tx, added)
}

func (s *Staged) stale(ctx context.Context, v *graph.View, id backend.CollectionID) (bool, error) {
	now, err := sharednote.Revision(ctx, v, id)
	return now != s.revision, err
}

func countMoves(ctx context.Context, v *graph.View) (count int, err error) {
	err = v.Note(ctx, movesNote, &count)
	return count, err
}

// Stale implements tables.Transaction.
func (w *Work) Stale(ctx context.Context, id backend.CollectionID) bool {
	s, err := w.Peek(ctx, id)
	if err != nil {
		return false
	}
	stale, _ := s.stale(ctx, &w.Graph.View, id)
	return stale
}

// Abandon implements tables.Transaction.
func (w *Work) Abandon(ctx context.Context) {
	for _, remove := range w.written {
		remove(ctx)
	}
}

// NoteMove records that a ref was made or reset, so that a prune that is under way looks at the refs again.
func NoteMove(ctx context.Context, tx *graph.Tx) error {
	return graph.EditNote(ctx, tx, movesNote, func(moves int) int { return moves + 1 })
}
