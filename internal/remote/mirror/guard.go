package mirror

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/tree"
)

// guard keeps a slow upload from putting its files over those of a newer one, from
// another machine. Once armed, it lets a file that may change be written only while
// versions.json is still this upload's.
type guard struct {
	store.Store
	index    string // the key of versions.json
	revision string // of this upload's; empty until it is armed
}

func (g *guard) revisionOf(ctx context.Context, key string) (string, error) {
	info, err := g.Stat(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return info.Revision, err
}

// arm takes the remote's versions.json as this upload's, if it is index.
func (g *guard) arm(ctx context.Context, index []byte) error {
	now, revision, err := store.ReadRevision(ctx, g.Store, g.index)
	if err == nil && string(now) != string(index) {
		return g.overtaken()
	}
	g.revision = revision
	return err
}

func (g *guard) overtaken() error { return fmt.Errorf("%s: %w", g.Location(g.index), store.ErrChanged) }

// check returns store.ErrChanged if another upload has replaced versions.json.
func (g *guard) check(ctx context.Context) error {
	if g.revision == "" {
		return nil
	}
	now, err := g.revisionOf(ctx, g.index)
	if err == nil && now != g.revision {
		return g.overtaken()
	}
	return err
}

// Put looks at the file before versions.json. A newer upload writes them in the
// other order, so either the check fails or the conditional write does.
func (g *guard) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	if g.revision == "" || opts.Immutable {
		return g.Store.Put(ctx, key, body, opts)
	}
	if opts.Expect == nil {
		revision, err := g.revisionOf(ctx, key)
		if err != nil {
			return err
		}
		opts.Expect = &revision
	}
	// The tracker must be saved all the same, or what this upload wrote would be nobody's.
	if !tree.IsTracker(key) {
		if err := g.check(ctx); err != nil {
			return err
		}
	}
	return g.Store.Put(ctx, key, body, opts)
}

// checkUnlisted decides whether a folder with no readable versions.json may be
// written. Its tracker still says whether it holds more than this catalog knows.
func (u *upload) checkUnlisted(ctx context.Context) error {
	if u.opts.Force {
		return u.checkNumbersUnused(ctx)
	}
	_, hasIndex := u.tracker.Present[layout.Versions]
	_, hasDocument := u.tracker.Present[layout.Collection]
	foreign := len(u.tracker.Owned()) == 0 && (hasIndex || hasDocument)
	known := u.source.Ledger.BySnapshot()
	for _, key := range u.tracker.Owned() {
		var number int64
		if u.tracker.Source(key) != tableSource {
			continue
		} else if _, err := fmt.Sscanf(key, inTable(layout.Record), &number); err == nil {
			foreign = foreign || known[number].Version == ""
		} else if _, err := fmt.Sscanf(key, inTable("metadata/%d-"),
			&number); err == nil && strings.HasSuffix(key, metadataSuffix) {
			foreign = foreign || number > int64(u.changes())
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
		_ = json.Unmarshal(data, &doc) // a document that cannot be read promises nothing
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
		if revision, err := u.guard.revisionOf(ctx, dir+"/"+layout.Versions); err != nil {
			return err
		} else if revision != "" {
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
