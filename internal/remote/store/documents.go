package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"

	"portolan/internal/base/bounded"
	"portolan/internal/base/mediatype"
)

// This file reads and writes objects that are small enough to be held whole.

// Read returns a whole document.
func Read(ctx context.Context, s Store, key string) ([]byte, error) {
	r, err := s.Open(ctx, key, 0, -1)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return bounded.ReadSized(r, sizeOf(r), s.Location(key))
}

// sizeOf returns the size of what is a whole local file, and else zero.
func sizeOf(r io.Reader) int64 {
	file, local := r.(*os.File)
	if !local {
		return 0
	}
	info, err := file.Stat()
	if err != nil {
		return 0
	}
	return info.Size()
}

// ReadOptional is Read, but returns nil for a missing document.
func ReadOptional(ctx context.Context, s Store, key string) ([]byte, error) {
	data, err := Read(ctx, s, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// Write writes a whole document.
func Write(ctx context.Context, s Store, key string, data []byte, opts PutOptions) error {
	if err := bounded.CheckDocument(data, s.Location(key)); err != nil {
		return err
	}
	opts.Size = int64(len(data))
	return s.Put(ctx, key, bytes.NewReader(data), opts)
}

// ReadRevision is ReadOptional for a document that will be written conditionally.
// The revision is taken first: if the document changes in between, that write fails.
func ReadRevision(ctx context.Context, s Store, key string) (data []byte, revision string, err error) {
	info, err := s.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	r, err := s.Open(ctx, key, 0, -1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, info.Revision, nil
	}
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	data, err = bounded.ReadSized(r, info.Size, s.Location(key))
	return data, info.Revision, err
}

// WriteIfChanged writes a document that may change, unless the store has the same one.
func WriteIfChanged(ctx context.Context, s Store, key string, data []byte) error {
	old, err := ReadOptional(ctx, s, key)
	if err != nil || bytes.Equal(old, data) {
		return err
	}
	return Write(ctx, s, key, data, PutOptions{ContentType: mediatype.Of(key)})
}

// revised is the content of an object, with the revision that the server sent with it.
type revised struct {
	io.ReadCloser
	revision string
}

func revisionOf(r io.Reader) string {
	content, _ := r.(revised)
	return content.revision
}

// ReadAtOnce is ReadRevision in one request, where the store sends the revision with the object.
func ReadAtOnce(ctx context.Context, s Store, key string) (data []byte, revision string, err error) {
	r, err := s.Open(ctx, key, 0, -1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	if revisionOf(r) == "" {
		return ReadRevision(ctx, s, key)
	}
	data, err = bounded.Read(r, s.Location(key))
	return data, revisionOf(r), err
}
