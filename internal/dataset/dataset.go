// Package dataset names the Parquet files that hold a version's rows, for the packages
// that read those rows.
package dataset

import (
	"context"
	"fmt"
	"io"
	"os"

	"portolan/internal/columns"
	"portolan/internal/parquetfile"
)

// Set is the rows of a version, which need not be published.
type Set struct {
	// Fields is the version's schema. A file may lack some of its columns, which are
	// then null, order them otherwise, or have them in a narrower type.
	Fields []columns.Field
	Files  []File
}

// File holds the rows of one asset.
type File struct {
	Asset  string
	Rows   int64
	Fields []columns.Field

	// Identity is the same for files that are known to hold the same rows. If it is
	// empty, nothing is known.
	Identity string

	// Open returns the file's bytes. The caller closes them.
	Open func(ctx context.Context) (_ Bytes, size int64, _ error)
}

// Bytes is an open file.
type Bytes interface {
	io.ReaderAt
	io.Closer
}

// Local returns a [File.Open] for a path.
func Local(path string) func(context.Context) (Bytes, int64, error) {
	return func(context.Context) (Bytes, int64, error) {
		info, err := os.Stat(path)
		if err != nil {
			return nil, 0, err
		}
		f, err := os.Open(path)
		return f, info.Size(), err
	}
}

// With opens the file for the length of a call, and names the asset in any error.
func (f File) With(ctx context.Context, do func(*parquetfile.File, io.ReaderAt) error) error {
	data, size, err := f.Open(ctx)
	if err != nil {
		return err
	}
	defer data.Close()
	footer, err := parquetfile.Inspect(data, size)
	if err == nil {
		err = do(footer, data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Asset, err)
	}
	return nil
}
