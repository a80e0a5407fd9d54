package mirror

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/remote/restcatalog"
)

// putInCatalog offers the table in the remote's static REST catalog, unless it has no current version.
func (u *upload) putInCatalog(ctx context.Context, t *placedTable) (err error) {
	isInTheWay := func(a backend.Asset) bool { return strings.HasPrefix(u.id.Href(a.Name)+"/", restcatalog.Dir+"/") }
	if slices.ContainsFunc(u.source.Current.Assets, isInTheWay) {
		return nil
	}
	var metadata []byte
	if u.source.Current.Current {
		metadata, err = u.withTimeline(t.TableMetadata) // An earlier release may have written the file.
		if err != nil {
			return err
		}
	}
	catalog := restcatalog.Catalog{Store: u.site.Target, Repair: u.opts.Thorough, Warn: u.warn}
	if u.Address.Folder() == "" && !u.opts.DryRun {
		catalog.Bucket = u.guard
	}
	return catalog.Put(ctx, u.id, t.Iceberg.MetadataLocation, metadata)
}

type logEntry struct {
	At       int64 `json:"timestamp-ms"`
	Snapshot int64 `json:"snapshot-id"`
}

// withTimeline returns Iceberg metadata whose snapshot log is the collection's timeline. Engines travel
// in time by that log. The table's own tells when one catalog learnt of a change, and has gaps.
func (u *upload) withTimeline(metadata []byte) ([]byte, error) {
	var current int64
	if u.source.Current.Current {
		current = u.source.Current.SnapshotID
	}
	log := []logEntry{}
	for _, move := range u.source.Ledger.Timeline(u.source.Rollbacks, current) {
		if move.To.Kept() {
			log = append(log, logEntry{move.At, move.To.Snapshot})
		} else { // A log cannot have a gap: the version before it would seem to have stayed current.
			log = log[:0]
		}
	}
	var doc map[string]json.RawMessage
	if err := json.Unmarshal(metadata, &doc); err != nil {
		return nil, err
	}
	var updated int64
	_ = json.Unmarshal(doc["last-updated-ms"], &updated) // If it is missing, the log supplies it.
	for _, entry := range log {
		updated = max(updated, entry.At)
	}
	doc["snapshot-log"], _ = json.Marshal(log) // These are only numbers.
	doc["last-updated-ms"], _ = json.Marshal(updated)
	return json.Marshal(doc)
}
