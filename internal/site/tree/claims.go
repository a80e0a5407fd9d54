package tree

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"

	"portolan/internal/base/durable"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// A file is claimed before it is written, so that after a crash it is known to be Portolan's and is not
// taken to be whole. A tracker names the files of every version. So where it is long, claims go in a small
// journal beside it, which the next Save of any writer takes in and deletes.

const (
	journalStart = ".portolan-files."
	journalEnd   = ".claims.json"

	shortTrackerBytes = 32 << 10
)

// IsTracker reports whether a key on a remote is that of a tracker, or of one of its journals.
func IsTracker(key string) bool { return path.Base(key) == RemoteTracker || isJournal(path.Base(key)) }

func isJournal(key string) bool {
	return strings.HasPrefix(key, journalStart) && strings.HasSuffix(key, journalEnd) && !strings.Contains(key, "/")
}

// Claim is Note for a file that is about to be written. Call SaveClaims before that.
func (t *Tracker) Claim(key, source string, size int64) {
	t.Note(key, source, size)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.claims[key] = t.files[key]
}

// SaveClaims stores the claims. Like Save, it returns store.ErrChanged if another writer has been first.
func (t *Tracker) SaveClaims(ctx context.Context) error {
	if t.key != RemoteTracker || len(t.saved) <= shortTrackerBytes {
		return t.Save(ctx)
	}
	if len(t.claims) == 0 {
		return nil
	}
	info, err := t.home.Stat(ctx, t.key)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if info.Revision != t.revision {
		return fmt.Errorf("%s: %w", t.home.Location(t.key), store.ErrChanged)
	}
	data, err := json.Marshal(trackerFile{Format: trackerFormat, Files: t.claims})
	if err != nil {
		return err
	}
	key := journalStart + durable.Token() + journalEnd
	if err := store.Write(ctx, t.home, key, data, store.PutOptions{ContentType: mediatype.JSON}); err != nil {
		return err
	}
	t.journals = append(t.journals, key)
	clear(t.claims)
	return nil
}

// readJournals lets claims overrule the tracker's own file. At worst, a file is then written once more.
func (t *Tracker) readJournals(ctx context.Context) error {
	for key := range t.Present {
		if t.key != RemoteTracker || !isJournal(key) {
			continue
		}
		data, err := store.ReadOptional(ctx, t.home, key)
		if err != nil {
			return err
		}
		if err := t.merge(key, data); err != nil {
			return err
		}
		t.journals = append(t.journals, key)
	}
	return nil
}

func (t *Tracker) deleteJournals(ctx context.Context) error {
	for _, key := range t.journals {
		if err := t.home.Delete(ctx, key); err != nil {
			return err
		}
	}
	t.journals = nil
	return nil
}
