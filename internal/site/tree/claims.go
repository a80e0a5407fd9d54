package tree

import (
	"context"
	"encoding/json"
	"maps"

	"portolan/internal/base/durable"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// A file is claimed before it is written, so that after a crash it is known to be Portolan's and is not
// taken to be whole. A tracker names the files of every version. So where it is long, claims go in a small
// journal beside it, which the next Save of any writer takes in and deletes.

const (
	journalEnd = ".claims.json"

	shortTrackerBytes = 32 << 10
)

// Claim is Note for a file that is about to be written. Call SaveClaims before that.
func (t *Tracker) Claim(key, source string, size int64) {
	t.Note(key, source, size)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.claims[key] = t.files[key]
}

// SaveClaims stores the claims. Like Save, it returns store.ErrChanged if another writer has been first.
// A tracker that has just been split is saved whole, so that earlier releases are shut out from then on.
func (t *Tracker) SaveClaims(ctx context.Context) error {
	isLong := len(t.saved) > shortTrackerBytes || len(t.pieces) > 0
	if t.key != RemoteTracker || !isLong || t.format != t.savedFormat {
		return t.Save(ctx)
	}
	if len(t.claims) == 0 {
		return nil
	}
	if err := t.checkUnchanged(ctx); err != nil {
		return err
	}
	data, err := json.Marshal(trackerFile{Format: wholeFormat, Files: t.claims})
	if err != nil {
		return err
	}
	key := besideTracker + durable.Token() + journalEnd
	if err := store.Write(ctx, t.home, key, data, store.PutOptions{ContentType: mediatype.JSON}); err != nil {
		return err
	}
	t.journals = append(t.journals, key)
	clear(t.claims)
	return nil
}

// readJournals lets claims overrule the tracker's own file. At worst, a file is then written once more.
func (t *Tracker) readJournals(ctx context.Context) error {
	t.journals = t.beside(journalEnd)
	for _, key := range t.journals {
		data, err := store.ReadOptional(ctx, t.home, key)
		if err != nil {
			return err
		}
		journal, err := parse(data, t.home.Location(key))
		if err != nil {
			return err
		}
		maps.Copy(t.files, journal.Files)
	}
	return nil
}
