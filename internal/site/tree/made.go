package tree

import (
	"context"
	"crypto/sha256"
	"io"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/remote/store"
)

// A made file has a version's rows in bytes that no version records. Its hash is kept at the end of
// its source in the tracker, where every catalog that shares the folder finds it.
const hashFollows = " sha256 "

// PutMade writes a made file, and notes its hash.
func (t *Tracker) PutMade(ctx context.Context, key, source string, body io.Reader, opts store.PutOptions) error {
	hash := sha256.New()
	if err := t.Folder.Put(ctx, key, io.TeeReader(body, hash), opts); err != nil {
		return err
	}
	t.Note(key, source+hashFollows+digest.Hex(hash), opts.Size)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Present[key] = opts.Size
	return nil
}

// MadeFrom returns the source that PutMade was given, or "" if the file is not there as it was written.
func (t *Tracker) MadeFrom(key string) string {
	source, _, hashed := strings.Cut(t.Source(key), hashFollows)
	if !hashed {
		return ""
	}
	return source
}

// Made returns the made files that are there, by key. Nothing may be writing.
func (t *Tracker) Made() map[string]backend.StoredFile {
	files := map[string]backend.StoredFile{}
	for key, file := range t.files {
		_, sum, hashed := strings.Cut(t.Source(key), hashFollows)
		if hashed {
			files[key] = backend.StoredFile{Path: key, SHA256: sum, Size: file.Size}
		}
	}
	return files
}
