package clients

import (
	"context"
	"errors"
	"path"

	"portolan/backend"
	"portolan/internal/base/location"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

func touchesCollection(c graph.Change) bool {
	_, ours := tables.CollectionAt(c.Key)
	return (ours || repo.ReleaseOf(c.To) != 0) && !c.From.Equal(c.To)
}

// admitChange stages a client's change to a key that is, or could be, a collection. It
// returns the content to commit.
func admitChange(
	ctx context.Context, w *repo.Work, stage *merge.Stage, change graph.Change, writer admit.Writer,
) (*graph.Content, error) {
	id, ours := tables.CollectionAt(change.Key)
	if !ours {
		return nil, graph.Invalidf("a collection with released versions cannot be renamed to %s", change.Key)
	}
	if err := w.CheckNotBorrowed(ctx, change.Key, change.To); err != nil {
		return nil, err
	}
	s, err := w.State(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := graph.Refuse(graph.Compare(change.Key, change.From, s.Read)); err != nil {
		return nil, err
	}
	if change.To == nil && writer == admit.Owner && w.IsDefault() && s.Note.Trunk != "" {
		return nil, w.Follow(ctx, stage, change, w.Head.Hash, "the collection was dropped")
	}
	var next *tables.Table
	if change.To.Is(graph.Table) {
		next, err = w.ReadTable(ctx, id, change.To.Metadata, s.Note)
	}
	if errors.Is(err, backend.ErrDamaged) {
		return nil, graph.Invalidf(
			"%s must name a table's metadata file, and %s is none", change.Key, w.Absolute(change.To.Metadata))
	}
	if err != nil {
		return nil, err
	}
	a, err := judge(w, s.Table, next, writer)
	if err != nil {
		return nil, err
	}
	if !a.Versioned {
		s.PointAt(change.To)
		return change.To, nil
	}
	next.Shared = &tables.Shared{Fields: s.Note.Fields}
	if a.Released {
		if err := checkColleague(ctx, w, next, a); err != nil {
			return nil, err
		}
		next.Shared = nil // Its own field IDs count.
		if err := a.PassGates(ctx, stage.Workspace); err != nil {
			return nil, err
		}
		stage.Stage.Changed[id] = true
	}
	if err := a.Claim(ctx, stage.Workspace); err != nil {
		return nil, err
	}
	err = stageFromClient(ctx, w, next)
	if err != nil || s.Content == nil {
		return nil, err
	}
	s.Content.ID = change.To.ID
	return s.Content, nil
}

// judge is admit.Table on the work's branch. Either table may be nil.
func judge(w *repo.Work, old, next *tables.Table, writer admit.Writer) (admit.Admission, error) {
	if next == nil && (old == nil || !w.IsDefault()) { // A branch may drop what it likes.
		return admit.Admission{}, nil
	}
	a, err := admit.Table(old, next, writer)
	if err == nil && writer == admit.Colleague && !a.Released && !w.IsDefault() {
		// Any client can claim to be a colleague, and a branch's ledger reaches all refs.
		return admit.Table(old, next, admit.Foreign)
	}
	return a, err
}

// checkColleague refuses what Portolan on the iceberg backend does not know to be
// wrong, because it sees one line of history.
func checkColleague(ctx context.Context, w *repo.Work, next *tables.Table, a admit.Admission) error {
	if !w.IsDefault() {
		return graph.Invalidf(
			"a client can make versions only on %s; on %s, publish in the catalog's folder", backend.DefaultBranch, w.Head.Name)
	}
	note := w.States[next.ID].Note
	standing, err := state.Of(next.ID, next)
	if err != nil {
		return err
	}
	// A rebase also gives new field IDs, which is safe if no other ref has the collection.
	if len(a.Renumbered) == 0 && !note.Fields.Agrees(standing.Fields) {
		const message = "another branch has since used the field ID of a new column"
		return graph.Refuse([]graph.Conflict{{Type: graph.ValueDiffers, Key: tables.KeyOf(next.ID), Message: message}})
	}
	if !a.Pruned {
		return nil
	}
	others, err := w.OthersOf(ctx, next.ID)
	if err != nil || len(others.Tables) == 0 {
		return err
	}
	action := "prune"
	if len(a.Renumbered) > 0 {
		action = "rebase"
	}
	return graph.Invalidf("branches or tags share the files of %s, so %s it in the catalog's folder", next.ID, action)
}

// stageFromClient stages a collection's metadata that a client wrote. A Nessie client writes
// it among the engines' files, where another branch's clean-up could delete it, so it is copied.
func stageFromClient(ctx context.Context, w *repo.Work, t *tables.Table) error {
	key, _ := location.Within(t.MetadataLocation, t.Files.Location(""))
	if path.Dir(key) == "metadata" {
		return w.Stage(ctx, t)
	}
	data, err := tables.OpenStore(w.Main.OpenStore).Read(ctx, t.MetadataLocation)
	if err != nil {
		return err
	}
	return w.Write(ctx, t, data)
}
