package contents

import (
	"context"
	"io"
	"os"

	"portolan/internal/collection/state"
	"portolan/internal/remote/sparse"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// This file reads parts of the stored files that are not on this machine.

// smallFile is the size up to which a file that can be checked only as a whole is fetched whole.
const smallFile = 1 << 20

type ranges struct{ io.ReaderAt }

func (ranges) Close() error { return nil }

func (v *Version) inPlace(ctx context.Context, f rowset.File) (dataset.Bytes, error) {
	if _, local := v.Head.Table.Files.(store.Folder); local {
		_, missing := v.Head.Table.Files.Stat(ctx, f.Key)
		if missing == nil || !v.ws.Lazy() {
			return v.download(ctx, f)
		}
	}
	tail := v.tails()[f.Key]
	if tail.Size == 0 && f.Size <= smallFile {
		return v.temporaryCopy(ctx, f)
	}
	files := v.ws.Data(v.Head)
	ranged, err := store.ServesRanges(ctx, files, f.Key)
	switch {
	case err != nil:
		return nil, err
	case !ranged:
		return v.temporaryCopy(ctx, f)
	case tail.Size == 0:
		return ranges{store.ReaderAt(ctx, files, f.Key)}, nil
	}
	parts, err := v.partsOf(ctx, state.StoreFile(f), tail)
	if err != nil {
		return nil, err
	}
	return ranges{parts.Reader(ctx)}, nil
}

// tailsOf returns the size and the hash of the tail of each table file, by key. The size is zero if it has none.
func tailsOf(assets state.Assets) map[string]store.File {
	tails := map[string]store.File{}
	for _, a := range assets {
		if a.Set == nil {
			tails[a.TableFile().Key] = store.File{Size: a.Tail.Size, SHA256: a.Tail.SHA256}
			continue
		}
		for _, piece := range a.Set.Pieces {
			tails[piece.Key] = store.File{Size: piece.Tail.Size, SHA256: piece.Tail.SHA256}
		}
	}
	return tails
}

// partsOf returns what has been fetched of a file so far, which is kept until Close.
func (v *Version) partsOf(ctx context.Context, file, tail store.File) (*sparse.File, error) {
	v.guard.Lock()
	defer v.guard.Unlock()
	if parts := v.parts[file.Key]; parts != nil {
		return parts, nil
	}
	if err := v.makeFolder(); err != nil {
		return nil, err
	}
	scratch, err := os.CreateTemp(v.folder, "")
	if err != nil {
		return nil, err
	}
	v.scratch = append(v.scratch, scratch)
	parts, err := sparse.Open(ctx, v.ws.Data(v.Head), file, tail, scratch)
	if err != nil {
		return nil, err
	}
	v.parts[file.Key] = parts
	return parts, nil
}
