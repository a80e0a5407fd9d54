// Package history follows one feature through a collection's versions.
package history

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/featurekey"
)

// Change is what became of a feature when a version became the current one.
type Change struct {
	Version string    `json:"version"`
	Created time.Time `json:"created"`
	Author  string    `json:"author"`
	Message string    `json:"message"`

	// Rollback says that the collection went back to the version. The three fields above are the rollback's.
	Rollback  bool `json:"rollback"`
	Withdrawn bool `json:"withdrawn"`
	// Unread has the versions just before that can no longer be read. Any of them may have made the change.
	Unread []string `json:"unread_versions"`

	Kind    featurediff.Kind           `json:"change"`
	Columns []string                   `json:"columns"` // These have changed. An added or removed feature lists none.
	Before  map[string]json.RawMessage `json:"before"`  // This is nil for an added feature.
	After   map[string]json.RawMessage `json:"after"`   // This is nil for a removed one.
}

// Of returns the changes to the feature that has a typed key, oldest first. It follows the current
// version, and so goes through rollbacks and the versions that they withdrew.
func Of(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, key []string, typed string,
) (changes []Change, err error) {
	err = ws.Attempts(ctx, id, ws.LoadKept, func(h *state.Head) error {
		if len(key) == 0 {
			return fault.Errorf(backend.ErrInvalid, "%s has no key, which says what a feature is; add --key COLUMN, or "+
				"run 'portolan config set collections.%[1]s.key COLUMN'", id)
		}
		if _, err := featurekey.Parts(key, typed); err != nil {
			return err
		}
		latest, err := h.Record(ctx, h.Latest())
		if err != nil {
			return err
		}
		s := &search{ws: ws, head: h, key: key, typed: typed, latest: latest.Fields, files: map[string]*found{}}
		changes, err = s.follow(ctx)
		if err != nil {
			return err
		}
		return s.conclude(changes)
	})
	return changes, err
}

func (s *search) follow(ctx context.Context) (changes []Change, _ error) {
	var before []feature
	var left ledger.Entry
	unread := []string{}
	for _, move := range s.head.Timeline() {
		about := s.describe(move, left)
		left = move.To
		after, readable, err := s.featuresIn(ctx, move.To)
		if err != nil {
			return nil, err
		}
		if !readable {
			unread = append(unread, move.To.Version)
			continue
		}
		about.Unread, unread = unread, []string{}
		changes = append(changes, compare(about, before, after)...)
		before = after
	}
	return changes, nil
}

// describe says who made a move, when and why. left is the version that was current until then.
func (s *search) describe(move ledger.Move, left ledger.Entry) Change {
	c := Change{
		Version: move.To.Version, Created: time.UnixMilli(move.At).UTC(),
		Rollback: move.Rollback, Withdrawn: move.To.State == ledger.Withdrawn,
	}
	snapshot := s.head.Snapshots[move.To.Snapshot]
	switch {
	case !move.Rollback:
		c.Author, c.Message = state.AuthorOf(snapshot), state.MessageOf(snapshot)
	case left.Created > move.To.Created: // Its reason is kept with the version that it withdrew.
		c.Author, c.Message = move.Author, left.Reason
	default:
		c.Author = move.Author
	}
	return c
}

// conclude says what the changes do not show, or why there are none.
func (s *search) conclude(changes []Change) error {
	id, key := s.head.ID, strings.Join(s.key, ", ")
	if !s.keyed {
		return fault.Errorf(backend.ErrNotFound, "no kept version of %s has the key %s; choose another with --key "+
			"(the nearest columns: %s)", id, key, words.Nearest(s.key[0], s.columns))
	}
	if len(s.keyless) > 0 {
		s.ws.Warnf("these versions of %s lack the key %s, and so are left out: %s", id, key, words.Few(s.keyless))
	}
	if s.head.Unreleased() {
		s.ws.Warnf("what an engine wrote to %s after its current version is left out", id)
	}
	if s.repeated {
		s.ws.Warnf("several rows of %s have had that key, and are matched by their content", id)
	}
	if len(changes) > 0 {
		return nil
	}
	where := "no version"
	if len(s.head.Ledger.Kept()) < len(s.head.Ledger) {
		where = "no kept version"
	}
	return fault.Errorf(backend.ErrNotFound, "%s of %s has a feature whose %s is %.80q; check the key's value",
		where, id, key, s.typed)
}
