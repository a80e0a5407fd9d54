package mirror

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
)

// This file decides about a folder on the remote that has no versions.json to compare with.

// checkUnlisted decides whether a folder with no readable versions.json may be
// written. Its tracker still says whether it holds more than this catalog knows.
func (u *upload) checkUnlisted(ctx context.Context) error {
	if u.opts.Force {
		return u.checkNumbersUnused(ctx)
	}
	_, hasIndex := u.tracker.Present[layout.Versions]
	_, hasDocument := u.tracker.Present[layout.Collection]
	foreign := len(u.tracker.Owned()) == 0 && (hasIndex || hasDocument)
	known, changes := u.source.Ledger.BySnapshot(), int64(u.changes())
	for _, key := range u.tracker.Owned() {
		if u.tracker.Source(key) != tableSource {
			continue
		}
		if snapshot, isRecord := numberIn(key, layout.Record); isRecord {
			foreign = foreign || known[snapshot].Version == ""
		}
		count, named := numberIn(key, "metadata/%d-")
		if named && strings.HasSuffix(key, metadataSuffix) {
			foreign = foreign || count > changes
		}
	}
	if foreign {
		return fault.Errorf(backend.ErrConflict,
			"%s has no readable %s, and holds a history that this catalog does not know; "+
				"sync the catalog that wrote it, or replace it with 'portolan sync --force'",
			u.folder.Location(""), layout.Versions)
	}
	return u.checkNesting(ctx)
}

// numberIn returns the number in the name of a table's file, if that starts as format says.
func numberIn(key, format string) (number int64, ok bool) {
	_, err := fmt.Sscanf(key, inTable(format), &number)
	return number, err == nil
}

// checkNumbersUnused refuses to replace a history that has lost its versions.json, if a version's
// own document shows that one of the catalog's numbers meant other data there.
func (u *upload) checkNumbersUnused(ctx context.Context) error {
	for _, entry := range u.source.Ledger {
		data, err := store.ReadOptional(ctx, u.folder, layout.VersionDocument(entry.Version))
		if err != nil {
			return err
		}
		var doc struct {
			Snapshot json.Number `json:"iceberg:current_snapshot_id"`
		}
		_ = json.Unmarshal(data, &doc) // A document that cannot be read promises nothing.
		if doc.Snapshot != "" && doc.Snapshot.String() != strconv.FormatInt(entry.Snapshot, 10) {
			return fault.Errorf(backend.ErrConflict, "the remote has issued %s %s for other data, and has lost its %s; "+
				"sync the catalog that wrote it first, or use another remote", u.id, entry.Version, layout.Versions)
		}
	}
	return nil
}

// checkNesting refuses a new collection that would contain, or lie in, another catalog's.
func (u *upload) checkNesting(ctx context.Context) error {
	other := ""
	for key := range u.tracker.Present {
		if path.Base(key) == layout.Versions && key != layout.Versions && !u.tracker.Owns(key) {
			other = u.id.Href(path.Dir(key))
		}
	}
	for dir := path.Dir(string(u.id)); dir != "."; dir = path.Dir(dir) {
		revision, err := u.guard.revisionOf(ctx, dir+"/"+layout.Versions)
		if err != nil {
			return err
		}
		if revision != "" {
			other = dir
		}
	}
	if other != "" {
		return fault.Errorf(backend.ErrConflict,
			"the remote has the collection %q, and one collection cannot contain another; publish %q under another name",
			other, u.id)
	}
	return nil
}
