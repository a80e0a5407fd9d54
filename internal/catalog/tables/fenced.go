package tables

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/remote/store"
)

// ErrFixedLocation marks the refusal of a commit that would have changed a table's location.
// Some REST catalogs allow no such change.
var ErrFixedLocation = errors.New("the catalog may not let a table's location change")

// FencedTwin returns the location of a copy of a metadata file that differs from it only by being
// fenced. It writes the copy beside the file if it is not there yet.
func (open OpenStore) FencedTwin(ctx context.Context, at string) (string, error) {
	stored, err := open.Metadata(ctx, at)
	if err != nil {
		return "", err
	}
	dir, name := path.Split(at)
	name = relocate.Key(name, fence.Location(fence.Folder(stored)))
	files, err := open(ctx, dir)
	if err != nil {
		return "", err
	}
	_, err = files.Stat(ctx, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return dir + name, err
	}

	fenced, err := fence.Apply(stored)
	if err != nil {
		return "", err
	}
	data, err := Encode(fenced)
	if err != nil {
		return "", err
	}
	if err := store.Write(ctx, files, name, data, asMetadata); err != nil {
		return "", fmt.Errorf("write a copy of %s that is safe for engines: %w", at, err)
	}
	return dir + name, nil
}

// Fence makes a table that was stored without a fence fit to be shown to an engine. What is
// stored does not change.
func (open OpenStore) Fence(ctx context.Context, t *Table) (err error) {
	if t.Frozen != nil {
		// It still names the folder that it was moved from, and nothing may be written there.
		return nil
	}
	// A warehouse that cannot be written is served all the same, because a REST client uses the
	// metadata in the reply, and not the file.
	_ = fence.MakeFolders(t.Metadata)
	if fence.Holds(t.Metadata) {
		return nil
	}
	twin, err := open.FencedTwin(ctx, t.MetadataLocation)
	if err == nil {
		t.MetadataLocation = twin
	}
	t.Metadata, err = fence.Apply(t.Metadata)
	return err
}
