package replicate

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"slices"

	"portolan/internal/base/layout"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
)

// This file copies the files of a remote's table into the catalog.

// isTeamCatalog reports whether the tables are listed outside the catalog's folder, where others see them.
func isTeamCatalog(ws *workspace.Workspace) bool {
	place, err := tables.Locate(ws.Config.Root, ws.Config.Iceberg())
	return err == nil && place.SQLite != ws.Path(layout.Database)
}

// destination returns the store that a remote table's files go to. A REST or Glue catalog tells that
// only once it has a table, so an empty one is made, and the head that is returned has it.
func destination(ctx context.Context, ws *workspace.Workspace, ours *state.Head, theirs *upstream.Table, dryRun bool,
) (*state.Head, store.Store, error) {
	files, err := ws.TableStore(ctx, ours)
	if err != nil {
		return nil, nil, err
	}
	if dryRun && files == nil { // any empty folder will do, since nothing is written
		files = store.Folder(ws.Path(layout.Scratch + "/" + string(ours.ID)))
	}
	if dryRun {
		return ours, &store.Overlay{Store: unfetched{Store: files, remote: theirs.Table.Files}}, nil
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

// copyTable copies a remote table's files to the catalog's own store, and returns its metadata
// for that place. It also returns how many files it copied, or in a dry run would copy.
func copyTable(ctx context.Context, ws *workspace.Workspace, ours *state.Head, theirs *upstream.Table, to store.Store,
	dryRun bool,
) (metadata []byte, copied int, err error) {
	needs, err := theirs.Needs(ctx, state.All)
	if err != nil {
		return nil, 0, err
	}
	present, err := to.List(ctx, "")
	if err != nil {
		return nil, 0, err
	}
	lazy := ws.Lazy() && !isTeamCatalog(ws) // colleagues and engines read its tables too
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
	if err := mirror.CopyFiles(ctx, theirs.Table.Files, recorder, needs, present, ws.Progress); err != nil {
		return nil, 0, err
	}
	job := relocate.Job{
		From: theirs.Table.Files, To: recorder, NewLocation: to.Location(""), Present: present, Public: true, Recheck: true,
	}
	metadata, err = job.Metadata(ctx, theirs.Metadata)
	if err == nil && erased {
		lists := slices.DeleteFunc(slices.Clone(recorder.Written), func(key string) bool { return !relocate.IsList(key) })
		err = relocate.Spread(ctx, to, lists...)
	}
	return metadata, copied + len(recorder.Written), err
}

// unfetched is a table's store in a dry run, which downloads no data. Guards and gates read the
// files that it lacks from the remote, and so judge as a real run does.
type unfetched struct {
	store.Store
	remote store.Store
}

func (u unfetched) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	file, err := u.Store.Open(ctx, key, offset, length)
	if errors.Is(err, fs.ErrNotExist) {
		return u.remote.Open(ctx, key, offset, length)
	}
	return file, err
}

func (u unfetched) Stat(ctx context.Context, key string) (store.Info, error) {
	info, err := u.Store.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return u.remote.Stat(ctx, key)
	}
	return info, err
}
