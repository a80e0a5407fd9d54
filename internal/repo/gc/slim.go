package gc

import (
	"context"
	"encoding/json"
	"errors"
	"path"

	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/remote/store"
	"portolan/internal/repo"
	"portolan/internal/repo/sharednote"
)

// This file takes the gone versions out of the metadata files that stay. Every reader leaves them out
// anyway. Commits name those files and cannot change, so each is replaced where it is.

// staying is a metadata file that may be worth slimming.
type staying struct {
	release int64
	gone    map[int64]ledger.Entry
	note    *sharednote.Note
}

func (c *collector) slim(ctx context.Context) error {
	if c.dryRun {
		return nil
	}
	releases := map[*sharednote.Note]ledger.Ledger{}
	for file, s := range c.staying {
		if c.sweep.Skips(c.Absolute(file)) {
			continue
		}
		if releases[s.note] == nil {
			releases[s.note] = c.Releases(ctx, s.note)
		}
		if err := c.slimFile(ctx, c.Absolute(file), s, releases[s.note]); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) slimFile(ctx context.Context, at string, s staying, releases ledger.Ledger) error {
	dir, name := path.Split(at)
	files, err := c.Main.OpenStore(ctx, dir)
	if err != nil {
		return err
	}
	old, revision, err := store.ReadRevision(ctx, files, name)
	if err != nil {
		return err
	}
	// A file that cannot be slimmed is either slim already, or for verify to report.
	data, _ := s.slimmed(old, releases)
	if data == nil || 2*len(data) > len(old) {
		return nil
	}
	opts := store.PutOptions{ContentType: mediatype.JSON, Immutable: true, Expect: &revision}
	err = store.Write(ctx, files, name, data, opts)
	if errors.Is(err, store.ErrChanged) { // A purge has cleaned the file, and that must not be undone.
		return nil
	}
	return err
}

func (s staying) slimmed(data []byte, releases ledger.Ledger) ([]byte, error) {
	metadata, err := table.ParseMetadataBytes(data)
	if err != nil || s.gone[s.release].State == ledger.Purged { // A merge then falls back on the versions before.
		return nil, err
	}
	h, err := state.Of("", &tables.Table{Metadata: metadata})
	if err != nil {
		return nil, err
	}
	removed := map[int64]bool{}
	for id := range h.Snapshots {
		if id != s.release && s.gone[id].Version != "" {
			removed[id] = true
		}
	}
	metadata, err = table.UpdateTableMetadata(metadata, h.Remove(removed), "")
	if err != nil {
		return nil, err
	}
	metadata, err = repo.Abridge(metadata, releases)
	if err != nil {
		return nil, err
	}
	doc, err := tables.Document(metadata)
	if err != nil {
		return nil, err
	}
	doc["metadata-log"] = []any{}
	return json.Marshal(doc)
}
