// Package upstream reads how a collection stands on the catalog's remote. It changes nothing there.
package upstream

import (
	"context"
	"errors"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/target"
)

// Standing is a collection on the remote, beside a head of the catalog's own.
type Standing struct {
	Remote *target.Remote // It is nil if there is none, or it cannot be reached.
	mirror.Comparison
	id     backend.CollectionID
	issued ledger.Ledger // The remote has issued these.
}

// Look compares a head with the remote, and waits for as long as that takes to answer.
//
// A remote that cannot be reached holds up no change in the catalog. Nothing is skipped by
// that: the upload makes the same comparison, and runs the remote's gates, before anything
// becomes public.
func Look(ctx context.Context, ws *workspace.Workspace, h *state.Head) (Standing, error) {
	s := Standing{id: h.ID}
	if !ws.Public() {
		return s, nil
	}
	remote, err := ws.Remote(ctx)
	if remote == nil {
		return s, err
	}
	doc, err := remote.Index(ctx, h.ID)
	if err == nil {
		err = remote.CheckMounted()
	}
	switch {
	case ctx.Err() != nil:
		return s, ctx.Err()
	case errors.Is(err, backend.ErrNewerFormat):
		return s, err
	case err != nil:
		ws.Warnf("%s could not be compared with the remote, which is done before anything is uploaded: %v", h.ID, err)
		return s, nil
	}
	s.Remote = remote
	if doc == nil {
		return s, nil
	}
	theirs := mirror.HistoryOf(doc)
	s.Comparison, s.issued = mirror.Compare(HistoryOf(ws, h), theirs), theirs.Ledger
	if !s.RemoteLeads || ws.Machines == nil {
		return s, nil
	}
	// A colleague may have committed and uploaded since h was read. A change to h then just loses its race.
	now, err := ws.Main.Load(ctx, h.ID)
	if err == nil {
		s.Comparison = mirror.Compare(HistoryOf(ws, now), theirs)
	}
	return s, err
}

// Diverged reports whether each side has changes that the other lacks.
func (s Standing) Diverged() bool { return s.State == backend.DriftDiverged }

// Behind reports whether only the remote has moved on.
func (s Standing) Behind() bool { return s.RemoteLeads && !s.Diverged() }

// Knows reports whether a version has reached the remote.
func (s Standing) Knows(entry ledger.Entry) bool {
	there, _ := s.issued.Find(entry.Version)
	return there.Snapshot == entry.Snapshot
}

// RollbackRefusal is Refusal for a rollback. It is nil for one that takes back only what the remote
// has never had, because that is how a catalog gets rid of a change that cannot be rebased.
func (s Standing) RollbackRefusal(h *state.Head, number string) error {
	target, unknown := h.Find(number)
	if unknown != nil || (target.Snapshot == h.CurrentID() && !h.Unreleased()) {
		return s.Refusal()
	}
	for i, entry := range h.RolledBack(target, "", state.Signature{}).Ledger {
		if entry.State != h.Ledger[i].State && s.Knows(entry) {
			return s.Refusal()
		}
	}
	return nil
}

// Refusal returns an ErrConflict if the remote has what the catalog does not know, and else nil.
func (s Standing) Refusal() error {
	switch {
	case s.Diverged():
		return fault.Errorf(backend.ErrConflict, "nothing was changed, because %s has %s", s.id, s.Message)
	case s.Behind():
		return fault.Errorf(backend.ErrConflict, "nothing was changed, because %s is %s", s.id, s.Message)
	}
	return nil
}

// RefuseIfLed refuses to change a history that the remote has moved past. It is for changes,
// such as a rollback, that would affect versions which the user has not seen.
func RefuseIfLed(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	s, err := Look(ctx, ws, h)
	if err != nil {
		return err
	}
	return s.Refusal()
}

// BehindError stops a staged commit, so that its collection can catch up first.
type BehindError struct{ ID backend.CollectionID }

func (b BehindError) Error() string { return string(b.ID) + " is behind the remote" }

// History returns what a head knows of its collection.
func History(h *state.Head) mirror.History {
	return mirror.History{Ledger: h.Ledger, Rollbacks: h.Rollbacks, Current: h.Number(), Marks: h.Marks}
}

// HistoryOf is History for a head of the catalog's own.
func HistoryOf(ws *workspace.Workspace, h *state.Head) mirror.History {
	history := History(h)
	history.Hollow = ws.Lazy()
	return history
}
