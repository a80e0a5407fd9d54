package catchup

import (
	"context"
	"slices"

	"portolan/internal/base/layout"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/draft"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// This file copies the files of a remote's table into the catalog.

// destination returns the store that a remote table's files go to. A REST or Glue catalog tells that
// only once it has a table, so an empty one is made, and the head that is returned has it.
func destination(ctx context.Context, ws *workspace.Workspace, ours *state.Head, theirs *upstream.Table, dryRun bool,
) (*state.Head, store.Store, error) {
	files, err := ws.TableStore(ctx, ours)
	if err != nil {
		return nil, nil, err
	}
	if dryRun && files == nil { // Any empty folder will do, since nothing is written.
		files = store.Folder(ws.Path(layout.Scratch + "/" + string(ours.ID)))
	}
	if dryRun { // It downloads no data, so guards and gates read from the remote what the catalog lacks.
		remote := func(context.Context) (store.Store, error) { return theirs.Table.Files, nil }
		return ours, &store.Overlay{Store: store.Backed(files, remote)}, nil
	}
	if files != nil {
		return ours, files, nil
	}
	t, err := ws.Tables.Draft(ctx, ours.ID, theirs.Table.Metadata.Schemas()[0])
	if err != nil {
		return nil, nil, err
	}
	ours, err = state.Of(ours.ID, t)
	return ours, t.Files, err
}

// copyTable copies a remote table's files to the catalog's own store, and returns a draft of the table
// in that place. It also returns how many files it copied, or in a dry run would copy.
func copyTable(ctx context.Context, ws *workspace.Workspace, ours *state.Head, theirs *upstream.Table, to store.Store,
	dryRun bool,
) (next *draft.Draft, copied int, err error) {
	needs, err := theirs.Needs(ctx, state.All)
	if err != nil {
		return nil, 0, err
	}
	present, err := to.List(ctx, "")
	if err != nil {
		return nil, 0, err
	}
	lazy := ws.Lazy() && !ws.InTeamCatalog() // Others read a team catalog's tables, and need the data.
	for key := range needs {
		if !state.IsData(key) || (!dryRun && !lazy) {
			continue
		}
		delete(needs, key)
		if _, here := present[key]; !here && !lazy {
			copied++
		}
	}
	// An erasure that the remote lacks is done again, on the remote's files.
	erased := theirs.Marks.ErasedBeyond(ours.Marks) || ours.Marks.ErasedBeyond(theirs.Marks)
	if erased {
		relocate.ForgetReplaceable(present)
	}
	recorder := &store.Recorder{Store: to}
	if err := relocate.CopyFiles(ctx, theirs.Table.Files, recorder, needs, present, ws.Progress); err != nil {
		return nil, 0, err
	}
	job := relocate.Job{
		From: theirs.Table.Files, To: recorder, NewLocation: to.Location(""), Present: present, Public: true, Recheck: true,
	}
	metadata, err := job.Metadata(ctx, theirs.Metadata)
	if err != nil {
		return nil, 0, err
	}
	if erased {
		lists := slices.DeleteFunc(slices.Clone(recorder.Written), func(key string) bool { return !relocate.IsList(key) })
		if err := relocate.Spread(ctx, to, lists...); err != nil {
			return nil, 0, err
		}
	}
	next, err = draft.New(ws, ours, to, metadata, dryRun)
	return next, copied + len(recorder.Written), err
}
