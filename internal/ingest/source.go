// Package ingest turns a user's file into a stored one: the same bytes, hashed and
// checked as they are copied, and for Parquet a new footer after them.
package ingest

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/digest"
	"portolan/internal/fault"
	"portolan/internal/parquetfile"
)

// Source is a file that is about to be published.
type Source struct {
	Name string // of the asset
	Path string
	Size int64

	// Parquet is nil unless the file is tabular.
	Parquet *parquetfile.File

	opened fs.FileInfo
}

var parquetExtensions = []string{".parquet", ".geoparquet", ".parq", ".pq"}

// NamedParquet reports whether a file's name says that it is Parquet.
func NamedParquet(name string) bool {
	return slices.Contains(parquetExtensions, strings.ToLower(filepath.Ext(name)))
}

// Open looks at a file and, if it is Parquet, reads its footer.
func Open(name, path string) (*Source, error) {
	info, err := os.Stat(path) // before opening, which would block on a pipe
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fault.Errorf(backend.ErrNotFound, "%s: there is no such file; check the path", path)
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fault.Errorf(backend.ErrInvalid, "%s is not a regular file; save the data to a file and publish that", path)
	case info.Size() == 0:
		return nil, fault.Errorf(backend.ErrInvalid, "%s: the file is empty; export it again, or leave it out", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	s := &Source{Name: name, Path: path, Size: info.Size(), opened: info}
	if NamedParquet(name) || NamedParquet(path) || parquetfile.Sniff(f, s.Size) {
		if s.Parquet, err = parquetfile.Open(f, s.Size); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return s, nil
}

// Matches reports whether the file holds the same bytes as a published asset.
func (s *Source) Matches(ctx context.Context, sha256 string, size int64) (bool, error) {
	return digest.Matches(ctx, s.Path, sha256, size)
}

// checkUnchanged refuses a file that was written to while it was read, because
// the copy may then be a mix of two states.
func (s *Source) checkUnchanged(f *os.File) error {
	now, err := f.Stat()
	if err != nil {
		return err
	}
	if !os.SameFile(now, s.opened) || now.Size() != s.Size || !now.ModTime().Equal(s.opened.ModTime()) ||
		(s.Parquet != nil && !s.Parquet.SameFooter(f)) {
		return fault.Errorf(backend.ErrConflict, "%s changed while it was being read; wait until it is written, then publish again", s.Path)
	}
	return nil
}
