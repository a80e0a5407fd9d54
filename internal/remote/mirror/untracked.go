package mirror

import (
	"context"
	"errors"
	"io/fs"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/site/versionsfile"
)

// Only tracked files are deleted. So a tracker that has been lost, or has lost a piece, would leave a
// purged version's files on the remote. This file finds them by other signs.

// claimUntracked claims the table's files that are plainly Portolan's, and that no kept version needs.
// It must come before versions.json is replaced, because only that still names the data.
func (u *upload) claimUntracked(ctx context.Context, c Comparison, t *placedTable) error {
	untracked := map[string]int64{}
	for key, size := range u.tracker.Present {
		name, inside := strings.CutPrefix(key, inTable(""))
		if inside && !t.needed[name] && name != t.metadataKey && !u.tracker.Owns(key) {
			untracked[key] = size
		}
	}
	known, changes := u.source.Ledger.BySnapshot(), int64(u.changes())
	hasData := false
	for key, size := range untracked {
		count, numbered := numberIn(key, "metadata/%d-")
		isOlder := numbered && count <= changes && strings.HasSuffix(key, metadataSuffix)
		if isOlder || known[snapshotIn(key)].Version != "" {
			u.tracker.Claim(key, tableSource, size)
		}
		hasData = hasData || strings.HasPrefix(key, inTable("data/"))
	}
	if !hasData || u.theirs == nil {
		return nil
	}

	for _, entry := range u.theirs.Versions {
		mayBeErased := c.erasedHere && entry.Incremental
		if known[entry.SnapshotID].Kept() && !mayBeErased {
			continue
		}
		keys, err := u.dataOf(ctx, entry)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if size, ok := untracked[key]; ok {
				u.tracker.Claim(key, tableSource, size)
			}
		}
	}
	return nil
}

// snapshotIn returns the snapshot that a record, a manifest or a manifest list is named after, or zero.
func snapshotIn(key string) int64 {
	for _, format := range []string{layout.Record, "metadata/manifest-%d-", "metadata/snap-%d"} {
		if snapshot, ok := numberIn(key, format); ok {
			return snapshot
		}
	}
	return 0
}

// dataOf returns the keys of the stored files that an entry of the remote's versions.json names.
func (u *upload) dataOf(ctx context.Context, entry versionsfile.Entry) (keys []string, _ error) {
	assets, err := versionsfile.FetchAssets(ctx, u.Store, entry)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, backend.ErrDamaged) {
		return nil, err
	}
	for _, asset := range assets {
		keys = append(keys, strings.TrimPrefix(asset.StoredHref, u.id.Href("")))
		if asset.Table != nil {
			keys = append(keys, strings.TrimPrefix(asset.Table.Href, u.id.Href("")))
		}
		if asset.Set != nil && asset.Set.Set != nil {
			for _, file := range asset.Set.Files() {
				keys = append(keys, inTable(file.Key))
			}
		}
	}
	return keys, nil
}
