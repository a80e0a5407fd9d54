package admit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"portolan/internal/base/durable"
	"portolan/internal/base/parallel"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// addedFile is a file that a commit says is there.
type addedFile struct {
	files     store.Store
	key       string
	size      int64
	isParquet bool
}

func checkAdded(ctx context.Context, files []addedFile) error {
	const atOnce = 16
	return parallel.Each(ctx, atOnce, files, func(ctx context.Context, f addedFile) error { return f.check(ctx) })
}

func (f addedFile) check(ctx context.Context) error {
	at := f.files.Location(f.key)
	info, err := f.files.Stat(ctx, f.key)
	if err != nil {
		return refuseIfMissing(at, err)
	}
	if info.Size != f.size {
		return refuseFile(at, "has %d bytes and not the %d that the commit says", info.Size, f.size)
	}
	if !f.isParquet {
		return nil
	}
	ending := make([]byte, len("PAR1"))
	if f.size > int64(len(ending)) {
		_, err = store.ReaderAt(ctx, f.files, f.key).ReadAt(ending, f.size-int64(len(ending)))
	}
	if err != nil {
		return refuseIfMissing(at, err)
	}
	if string(ending) != "PAR1" && string(ending) != "PARE" { // An encrypted file has the second.
		return refuseFile(at, "does not end as a Parquet file does")
	}
	return nil
}

func refuseIfMissing(at string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || durable.IsFolder(err) {
		return refuseFile(at, "is missing")
	}
	return err
}

func refuseFile(at, format string, args ...any) error {
	return graph.Errorf(graph.BadRequest, "the commit names %.500q, which %s; write its files to the server's warehouse, "+
		"and then commit again", at, fmt.Sprintf(format, args...))
}
