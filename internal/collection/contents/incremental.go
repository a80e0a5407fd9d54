package contents

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"portolan/internal/base/durable"
	"portolan/internal/collection/state"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// This file gives the rows of a version's incremental assets.

// Features are the rows of one incremental asset, or of an export of it.
type Features struct {
	rowset.Described
	Files []dataset.File
}

// Rows returns them as a set.
func (f *Features) Rows() dataset.Set { return dataset.Set{Fields: f.Fields, Files: f.Files} }

// Features returns an asset's rows, which can be read until Close. It returns nil unless the version
// has the asset, and that is incremental.
func (v *Version) Features(name string) *Features {
	a, _ := v.Record.Assets.Find(name)
	if a.Set == nil {
		return nil
	}
	set := v.Set(a)
	return &Features{Described: set.Described, Files: set.Data()}
}

// Set returns one of the version's incremental assets, which can be read until Close.
func (v *Version) Set(a state.Asset) *rowset.Stored { return v.set(a, v.download) }

func (v *Version) set(a state.Asset, open rowset.Opener) *rowset.Stored {
	return &rowset.Stored{Described: v.Record.Described(a), Asset: a.Name, Open: open}
}

// WriteWhole writes an incremental asset as one GeoParquet file at path, and proves its rows.
func (v *Version) WriteWhole(ctx context.Context, a state.Asset, path string) error {
	set := v.Set(a)
	files := set.Data()
	if export, offered := v.ws.Exports.Load(a.Identity()); offered {
		files = []dataset.File{export.(dataset.File)}
	}
	err := set.WriteProved(ctx, path, files, a.SHA256)
	if errors.Is(err, rowset.ErrUnproved) {
		return fmt.Errorf("%s was put together, but %w; run 'portolan verify --repair'", v.Head.ID.Href(a.Name), err)
	}
	return err
}

// OpenWhole is WriteWhole for a temporary file, which goes when it is closed. It also returns its size.
func (v *Version) OpenWhole(ctx context.Context, a state.Asset) (_ io.ReadCloser, size int64, err error) {
	folder, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return nil, 0, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(folder) // It is in the system's temporary folder.
		}
	}()
	path := filepath.Join(folder, "whole.parquet")
	if err := v.WriteWhole(ctx, a, path); err != nil {
		return nil, 0, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, 0, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, 0, err
	}
	return &temporary{file, folder}, info.Size(), nil
}

// temporary is the only file in a folder, and removes that when it is closed.
type temporary struct {
	*os.File
	folder string
}

func (t *temporary) Close() error { return errors.Join(t.File.Close(), os.RemoveAll(t.folder)) }

// HashLive returns the hashes of the live rows of some files. It writes them in the folder scratch.
func HashLive(ctx context.Context, files []dataset.File, scratch string) (all []rowset.Hashes, _ error) {
	for _, f := range files {
		hashes, err := rowset.Hash(ctx, f, nil, filepath.Join(scratch, durable.Token()))
		if err != nil {
			return nil, err
		}
		live, err := f.LiveRows(ctx)
		if err != nil {
			return nil, err
		}
		all = append(all, hashes.Only(live))
	}
	return all, nil
}
