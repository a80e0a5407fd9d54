package contents

import (
	"context"
	"os"

	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/collection/state"
	"portolan/internal/remote/sparse"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// This file opens the stored files that have a version's rows.

// Rows returns the version's rows, which can be read until Close. A stored file that is not
// on this machine is downloaded when it is opened.
func (v *Version) Rows() dataset.Set {
	if v == nil {
		return dataset.Set{}
	}
	return v.rows(v.Record.Assets, v.download)
}

// Glance returns the rows of some of the version's assets, for a reader that needs only parts
// of their files. Those parts are read where they are.
func (v *Version) Glance(assets []state.Asset) dataset.Set { return v.rows(assets, v.inPlace) }

func (v *Version) rows(assets []state.Asset, open rowset.Opener) dataset.Set {
	set := dataset.Set{Fields: v.Record.Fields}
	for _, a := range assets {
		f, unstored := v.Unstored[a.Name]
		switch {
		case !a.Tabular:
		case unstored:
			f.Asset, f.Identity = a.Name, a.Identity()
			set.Files = append(set.Files, f)
		case a.Set != nil:
			set.Files = append(set.Files, v.set(a, open).Data()...)
		default:
			set.Files = append(set.Files, v.tableFile(a, open))
		}
	}
	return set
}

func (v *Version) tableFile(a state.Asset, open rowset.Opener) dataset.File {
	stored := a.TableFile()
	f := dataset.File{Asset: a.Name, Rows: a.Rows, Fields: v.Record.Fields, Key: stored.Key, Identity: a.Identity()}
	if !v.Record.Python {
		f.Fields = v.Record.Shapes[a.Shape]
	}
	f.Open = func(ctx context.Context) (dataset.Bytes, int64, error) {
		if stored.Key == "" {
			return v.openUnstored(ctx, a)
		}
		data, err := open(ctx, rowset.File{Key: stored.Key, SHA256: stored.SHA256, Size: stored.Size})
		return data, stored.Size, err
	}
	return f
}

func (v *Version) download(ctx context.Context, f rowset.File) (dataset.Bytes, error) {
	if folder, local := v.Head.Table.Files.(store.Folder); local {
		if err := v.ws.Fetch(ctx, v.Head, state.StoreFile(f)); err != nil {
			return nil, err
		}
		path, err := folder.Path(f.Key)
		if err != nil {
			return nil, err
		}
		return os.Open(path)
	}
	return v.temporaryCopy(ctx, f)
}

func (v *Version) temporaryCopy(ctx context.Context, f rowset.File) (dataset.Bytes, error) {
	path, err := v.copyOf(f.SHA256, func(into store.Store, key string) error {
		return store.Copy(ctx, v.ws.Data(v.Head), state.StoreFile(f), into, key, store.PutOptions{}, func(int64) {})
	})
	if err != nil {
		return nil, err
	}
	return os.Open(path)
}

// openUnstored opens an asset of the Python tool.
func (v *Version) openUnstored(ctx context.Context, a state.Asset) (dataset.Bytes, int64, error) {
	path, err := v.copyOf(a.SHA256, func(into store.Store, key string) error {
		original, err := v.ws.OpenUnstored(ctx, v.Head, a.Public())
		if err != nil {
			return fault.Errorf(ErrNoRows, "%w", err)
		}
		defer original.Close()
		return into.Put(ctx, key, original, store.PutOptions{})
	})
	if err != nil {
		return nil, 0, err
	}
	return dataset.Local(path)(ctx)
}

// copyOf returns the path of a temporary copy of the file with a hash. fetch makes it, once.
func (v *Version) copyOf(sum string, fetch func(into store.Store, key string) error) (string, error) {
	v.guard.Lock()
	defer v.guard.Unlock()
	if path := v.copies[sum]; path != "" {
		return path, nil
	}
	if err := v.makeFolder(); err != nil {
		return "", err
	}
	into, name := store.Folder(v.folder), durable.Token()
	if err := fetch(into, name); err != nil {
		return "", err
	}
	v.copies[sum] = into.Join(name)
	return v.copies[sum], nil
}

// makeFolder makes the folder of downloads, once. The caller holds the guard.
func (v *Version) makeFolder() (err error) {
	if v.folder == "" {
		v.copies, v.parts = map[string]string{}, map[string]*sparse.File{}
		v.folder, err = os.MkdirTemp("", "portolan-")
	}
	return err
}
