package repo

import (
	"context"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
	"portolan/internal/repo/sharednote"
)

// This file has what the machines that share a graph tell each other about deleted files.

// IsShared reports whether other machines write to the graph.
func (r *Repo) IsShared() bool { return r.server != "" }

// Interrupt implements [workspace.Machines]. Every commit to a collection swaps its note, so a change
// that read the note before this loses its race.
func (r *Repo) Interrupt(ctx context.Context, folders []string) (interrupted map[string]bool, err error) {
	err = r.Update(ctx, func(tx *graph.Tx) error {
		all, err := sharednote.All(ctx, &tx.View)
		if err != nil {
			return err
		}
		swept := map[string]bool{}
		for _, folder := range folders {
			swept[folder] = true
			name, ours := strings.CutPrefix(r.Relative(folder), tables.Name+"/")
			id := backend.CollectionID(name)
			if ours && all[id] == nil && id.Validate() == nil { // Its first publish may be under way.
				all[id], err = sharednote.Read(ctx, &tx.View, id)
			}
			if err != nil {
				return err
			}
		}
		interrupted = map[string]bool{}
		for id, note := range all {
			folder := r.Folder(id, note)
			if !swept[folder] {
				continue
			}
			interrupted[folder] = note.Turn == ""
			if note.Turn != "" {
				continue
			}
			note.Sweeps++
			if err := note.Store(tx, id); err != nil {
				return err
			}
		}
		return nil
	})
	return interrupted, err
}

// Turn implements [workspace.Machines].
func (r *Repo) Turn(ctx context.Context, id backend.CollectionID) (string, error) {
	note, err := sharednote.Read(ctx, &r.Graph.View, id)
	return note.Turn, err
}

// PassTurn implements [workspace.Machines].
func (r *Repo) PassTurn(ctx context.Context, id backend.CollectionID, from, to string) error {
	return r.Update(ctx, func(tx *graph.Tx) error {
		note, err := sharednote.Read(ctx, &tx.View, id)
		if err != nil || (from != "" && note.Turn != from) {
			return err
		}
		note.Turn = to
		return note.Store(tx, id)
	})
}

// purgesNote, with a collection after it, is the note from which each machine learns what to delete.
const purgesNote = "purges/"

// Purges is all that has been purged from a collection, on any ref.
type Purges struct {
	Marks []int64  `json:"marks"` // These are the times of the marks, by which they are told apart.
	Files []string `json:"files"` // These are the starts of the purged files' hashes.
}

// Purges returns the purges of every collection that has had one.
func (r *Repo) Purges(ctx context.Context) (map[string]*Purges, error) {
	return graph.Notes[Purges](ctx, &r.Graph.View, purgesNote)
}

// notePurges adds the marks that a commit brings, in that commit.
func notePurges(ctx context.Context, tx *graph.Tx, id backend.CollectionID, marks ledger.Marks) error {
	if len(marks) == 0 {
		return nil
	}
	var known Purges
	if err := tx.Note(ctx, purgesNote+string(id), &known); err != nil {
		return err
	}
	before := len(known.Marks)
	for _, mark := range marks {
		if !slices.Contains(known.Marks, mark.At) {
			known.Marks = append(known.Marks, mark.At)
			known.Files = append(known.Files, strings.Fields(mark.Files)...)
		}
	}
	if len(known.Marks) == before {
		return nil
	}
	return tx.SetNote(purgesNote+string(id), known)
}

// admitNew checks the names of new collections against those that other machines may have just taken.
// It also tells a team's members to look for their descriptions.
func (r *Repo) admitNew(ctx context.Context, tx *graph.Tx, ids []backend.CollectionID) error {
	if len(ids) == 0 {
		return nil
	}
	all, err := sharednote.All(ctx, &tx.View)
	if err != nil {
		return err
	}
	maps.DeleteFunc(all, func(_ backend.CollectionID, note *sharednote.Note) bool { return len(note.Issued.Kept()) == 0 })
	for _, id := range ids {
		for other := range all {
			if other == id {
				continue
			}
			if err := workspace.CheckApart(id, other); err != nil {
				return err
			}
		}
		if r.Team.ID == "" {
			continue
		}
		shared := map[string]string{}
		if err := tx.Note(ctx, MembersNote+string(id), &shared); err != nil {
			return err
		}
		if err := tx.SetNote(MembersNote+string(id), shared); err != nil {
			return err
		}
	}
	return nil
}
