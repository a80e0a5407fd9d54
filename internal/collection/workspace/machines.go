package workspace

import (
	"context"
	"errors"
	"io/fs"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/collection/state"
	"portolan/internal/collection/sweep"
	"portolan/internal/remote/store"
)

// Machines are the others that write to a catalog's commit graph.
type Machines interface {
	// Interrupt is as [sweep.Machines] describes it.
	Interrupt(ctx context.Context, folders []string) (map[string]bool, error)

	// Turn returns the name of whoever has the turn in a collection's folder, or "".
	Turn(ctx context.Context, id backend.CollectionID) (string, error)
	// PassTurn gives the turn to a name, or to nobody. Unless from is empty, it does so only if from has it.
	PassTurn(ctx context.Context, id backend.CollectionID, from, to string) error
}

// Unseen returns what a sweep must know of the writers on other machines.
func (f *Folder) Unseen() sweep.Machines {
	if f.Machines == nil {
		return sweep.Machines{}
	}
	return sweep.Machines{Interrupt: f.Machines.Interrupt}
}

// Sweeps returns how often the writers of a head's collection had been interrupted when it was read.
// The files that were stored under another count must not be committed.
func Sweeps(h *state.Head) int {
	if h.Shared == nil {
		return 0
	}
	return h.Shared.Sweeps
}

// Turn is for work that a lost race cannot undo, such as replacing a file where it is. While anybody has
// the turn, no machine deletes a file of the collection that no commit has named. It never expires, and
// nobody waits for it: the next to need it takes it, and whoever had it fails.
type Turn struct {
	machines Machines // It is nil if there are no others.
	id       backend.CollectionID
	name     string
}

// TakeTurn takes the turn in a collection's folder.
func (f *Folder) TakeTurn(ctx context.Context, id backend.CollectionID) (Turn, error) {
	t := Turn{f.Machines, id, durable.Token()}
	if t.machines == nil {
		return t, nil
	}
	return t, t.machines.PassTurn(ctx, id, "", t.name)
}

// End gives the turn up, once the work is done.
func (t Turn) End(ctx context.Context) error {
	if t.machines == nil {
		return nil
	}
	return t.machines.PassTurn(ctx, t.id, t.name, "")
}

// Check fails if another has taken the turn.
func (t Turn) Check(ctx context.Context) error {
	if t.machines == nil {
		return nil
	}
	name, err := t.machines.Turn(ctx, t.id)
	if err == nil && name != t.name {
		return fault.Errorf(backend.ErrConflict, "a colleague has taken over the work on the files of %s", t.id)
	}
	return err
}

// Replace writes over a file. It looks at the file before the turn, and whoever takes the turn changes them
// in the other order. So however long this process is suspended, it undoes nothing of theirs.
func (t Turn) Replace(ctx context.Context, files store.Store, key string, data []byte, contentType string) error {
	opts := store.PutOptions{ContentType: contentType, Immutable: true}
	if t.machines == nil {
		return store.Write(ctx, files, key, data, opts)
	}
	info, err := files.Stat(ctx, key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := t.Check(ctx); err != nil {
		return err
	}
	conditional := opts
	conditional.Expect = &info.Revision
	err = store.Write(ctx, files, key, data, conditional)
	if errors.Is(err, errors.ErrUnsupported) { // A purge must work in any warehouse.
		return store.Write(ctx, files, key, data, opts)
	}
	return err
}
