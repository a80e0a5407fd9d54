// Package scrub takes what is left of purged versions out of the files that stay: a
// deleted data file's bounds in the next version's manifest, and a version's summary in
// older metadata.
//
// Commits and manifest lists name those files and their lengths, and cannot change. So
// each is replaced where it is, by one of the same length.
package scrub

import (
	"bytes"
	"compress/flate"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portolan/internal/base/gz"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/avrofile"
	"portolan/internal/remote/store"
)

// Table scrubs those files of a table's folder, by key, that are metadata.
func Table(ctx context.Context, files store.Store, keys []string, purged map[int64]string) error {
	cleanMetadata := func(data []byte) ([]byte, error) { return metadataFile(data, purged) }
	for _, key := range keys {
		var err error
		switch {
		case strings.HasSuffix(key, ".metadata.json"):
			err = replace(ctx, files, key, cleanMetadata)
		case isManifest(key):
			err = replace(ctx, files, key, manifest)
		}
		if err != nil {
			return fmt.Errorf("clean %s: %w", files.Location(key), err)
		}
	}
	return nil
}

func isManifest(key string) bool {
	isList := strings.HasPrefix(path.Base(key), "snap-")
	return !strings.HasPrefix(key, "data/") && strings.HasSuffix(key, ".avro") && !isList
}

// replace passes a file through clean, which returns nil to leave it as it is.
func replace(ctx context.Context, files store.Store, key string, clean func([]byte) ([]byte, error)) error {
	data, err := store.ReadOptional(ctx, files, key)
	if err != nil || data == nil {
		return err
	}
	data, err = clean(data)
	if err != nil || data == nil {
		return err
	}
	return store.Write(ctx, files, key, data, store.PutOptions{ContentType: mediatype.Of(key), Immutable: true})
}

var summaryKeys = []string{
	"portolake.message", "portolake.changes", "portolake.assets", "portolake.schema", "portolake.notes",
}

// metadataFile is metadata for a file that may be packed. Nothing records the length of a packed one.
func metadataFile(file []byte, purged map[int64]string) ([]byte, error) {
	data, err := gz.Unpack(file, "it")
	if err != nil {
		return nil, err
	}
	data, err = metadata(data, purged)
	if data == nil || !gz.IsPacked(file) {
		return data, err
	}
	return gz.Pack(data, flate.BestCompression), nil
}

// metadata returns nil if there is nothing to take out.
func metadata(data []byte, purged map[int64]string) ([]byte, error) {
	var doc struct {
		Snapshots []struct {
			ID      int64           `json:"snapshot-id"`
			Summary json.RawMessage `json:"summary"`
		}
	}
	if err := json.Unmarshal(data, &doc); err != nil {
		return nil, err
	}
	changed := false
	for _, s := range doc.Snapshots {
		var summary map[string]json.RawMessage
		if purged[s.ID] == "" || json.Unmarshal(s.Summary, &summary) != nil {
			continue
		}
		before := len(summary)
		maps.DeleteFunc(summary, func(key string, _ json.RawMessage) bool { return slices.Contains(summaryKeys, key) })
		if len(summary) == before {
			continue
		}
		short, err := json.Marshal(summary)
		if err != nil {
			return nil, err
		}
		short = append(short, spaces(len(s.Summary)-len(short))...)
		data = bytes.Replace(data, s.Summary, short, 1)
		changed = true
	}
	if !changed {
		return nil, nil
	}
	return data, nil
}

func spaces(count int) []byte { return bytes.Repeat([]byte(" "), max(0, count)) }

const paddingKey = "portolake.padding"

// manifest drops the entries of deleted files, which no scan reads. It returns nil if there are none.
func manifest(data []byte) ([]byte, error) {
	found := false
	err := avrofile.Visit(data, func(entry avrofile.Record) error {
		found = found || entry["status"] == avrofile.Deleted
		return nil
	})
	if err != nil || !found {
		return nil, err
	}
	bare, err := liveEntries(data, paddingKey, 0)
	if err != nil {
		return nil, err
	}
	// The padding's own length takes up to four bytes, so some totals need a longer key.
	missing := len(data) - len(bare)
	for _, key := range []string{paddingKey, paddingKey + "-"} {
		for padding := missing; padding >= max(0, missing-5); padding-- {
			padded, err := liveEntries(data, key, padding)
			if err != nil || len(padded) == len(data) {
				return padded, err
			}
		}
	}
	return nil, errors.New("it is no shorter without its deleted files; purge or prune the version that it belongs to")
}

// liveEntries returns a manifest without its deleted files, and with so many spaces under a key of its header.
func liveEntries(data []byte, key string, padding int) ([]byte, error) {
	pad := func(header map[string][]byte) {
		maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, paddingKey) })
		header[key] = spaces(padding)
	}
	omitDeleted := func(entry avrofile.Record) error {
		if entry["status"] == avrofile.Deleted {
			return avrofile.ErrOmit
		}
		return nil
	}
	return avrofile.Edit{Level: flate.BestCompression, Header: pad, Record: omitDeleted}.Apply(data)
}
