package tree

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// This file reads and writes a tracker's own file.

// RemoteTracker is the file, in each folder of a remote, that lists what Portolan wrote.
const RemoteTracker = ".portolan-files.json"

// besideTracker starts the names of a remote tracker's journals and pieces.
const besideTracker = ".portolan-files."

// IsTracker reports whether a key on a remote is that of a tracker, or of one of its journals or pieces.
func IsTracker(key string) bool { return strings.HasPrefix(path.Base(key), besideTracker) }

// A tracker is in the second format only once Split has been called.
const (
	wholeFormat = 1
	splitFormat = 2
)

// trackerFile is the form of a tracker's own file, of a journal and of a piece.
type trackerFile struct {
	Format int      `json:"format"`
	Pieces []string `json:"pieces,omitempty"` // A later piece overrules an earlier one, and Files overrules them all.
	Files  entries  `json:"files"`
}

// parse finds no entries in a file that is missing or damaged, so their files are only written again.
func parse(data []byte, location string) (trackerFile, error) {
	var file trackerFile
	_ = json.Unmarshal(data, &file)
	if file.Format > splitFormat {
		return file, fault.Errorf(backend.ErrNewerFormat,
			"%s is in format %d, and this release reads up to %d; upgrade portolan", location, file.Format, splitFormat)
	}
	return file, nil
}

// Track loads the tracker of folder from key in home. present is a listing of the
// part of the folder that is to be tracked.
func Track(ctx context.Context, folder, home store.Store, key string, present map[string]int64) (*Tracker, error) {
	saved, revision, err := store.ReadRevision(ctx, home, key)
	if err != nil {
		return nil, err
	}
	file, err := parse(saved, home.Location(key))
	if err != nil {
		return nil, err
	}
	t := &Tracker{
		Present: present, Folder: folder, home: home, key: key, saved: saved, revision: revision,
		format: max(wholeFormat, file.Format), savedFormat: file.Format, claims: entries{},
	}
	if err := t.readPieces(ctx, file.Pieces); err != nil {
		return nil, err
	}
	t.files = t.inPieces()
	maps.Copy(t.files, file.Files)
	return t, t.readJournals(ctx)
}

// Uploaded returns those of some pages in a remote's folder that a catalog has put there as its publisher's own.
func Uploaded(ctx context.Context, folder store.Store, names []string) ([]string, error) {
	data, err := store.ReadOptional(ctx, folder, RemoteTracker)
	if err != nil {
		return nil, err
	}
	file, err := parse(data, folder.Location(RemoteTracker))
	if err != nil {
		return nil, err
	}
	isUnlisted := func(name string) bool {
		_, listed := file.Files[name] // No piece has such a page.
		return !listed
	}
	return slices.DeleteFunc(slices.Clone(names), isUnlisted), nil
}

// Save stores the tracker if it has changed. It returns store.ErrChanged if
// another writer has stored it since it was loaded.
func (t *Tracker) Save(ctx context.Context) error {
	file := trackerFile{Format: t.format, Files: t.files}
	if t.format == splitFormat {
		var err error
		file.Pieces, file.Files, err = t.writePieces(ctx)
		if err != nil {
			return err
		}
	}
	data, err := json.Marshal(file)
	if err != nil {
		return err
	}
	isEmpty := t.saved == nil && len(t.files) == 0
	if !isEmpty && !bytes.Equal(data, t.saved) {
		if err := t.write(ctx, data); err != nil {
			return err
		}
	}
	clear(t.claims)
	return t.deleteAll(ctx, &t.journals)
}

// write replaces the tracker's own file. Whoever else is writing a piece has then lost the race for that file.
func (t *Tracker) write(ctx context.Context, data []byte) error {
	opts := store.PutOptions{ContentType: mediatype.JSON, Expect: &t.revision}
	err := store.Write(ctx, t.home, t.key, data, opts)
	if err != nil {
		return err
	}
	t.saved, t.savedFormat = data, t.format
	t.revision, err = t.storedRevision(ctx)
	if err != nil {
		return err
	}
	return t.deleteAll(ctx, &t.spare)
}

// storedRevision is empty if the tracker has no file, as after a dry run.
func (t *Tracker) storedRevision(ctx context.Context) (string, error) {
	info, err := t.home.Stat(ctx, t.key)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return info.Revision, err
}

// checkUnchanged returns store.ErrChanged if another writer has stored the tracker.
func (t *Tracker) checkUnchanged(ctx context.Context) error {
	revision, err := t.storedRevision(ctx)
	if err == nil && revision != t.revision {
		return fmt.Errorf("%s: %w", t.home.Location(t.key), store.ErrChanged)
	}
	return err
}

// beside returns the journals or the pieces that were there at the start, by the ending of their names.
func (t *Tracker) beside(ending string) (keys []string) {
	if t.key != RemoteTracker {
		return nil
	}
	for key := range t.Present {
		if strings.HasPrefix(key, besideTracker) && strings.HasSuffix(key, ending) && !strings.Contains(key, "/") {
			keys = append(keys, key)
		}
	}
	return keys
}

// deleteAll deletes the files in a list, and empties it.
func (t *Tracker) deleteAll(ctx context.Context, keys *[]string) error {
	for _, key := range *keys {
		if err := t.home.Delete(ctx, key); err != nil {
			return err
		}
	}
	*keys = nil
	return nil
}
