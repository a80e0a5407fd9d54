package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/config"
	"portolan/internal/site/versionsfile"
	"portolan/internal/workdir"
)

// CheckWritable refuses to change a head that is frozen, or whose history is not all there is.
func (w *Workspace) CheckWritable(ctx context.Context, h *state.Head) error {
	if err := h.Frozen(); err != nil {
		return err
	}
	return w.CheckPlace(ctx, h)
}

// CheckPlace refuses to give a head a version that would overwrite another's history.
func (w *Workspace) CheckPlace(ctx context.Context, h *state.Head) error {
	if h.Table == nil {
		return w.CheckNew(ctx, h.ID)
	}
	return w.CheckNotOlder(ctx, h)
}

// CheckNew refuses a new collection whose folder would overlap another collection's,
// or whose folder holds a history that the first publish would overwrite.
func (w *Workspace) CheckNew(ctx context.Context, id backend.CollectionID) error {
	// Looking before listing means that a file seen here belongs to a listed table,
	// if it belongs to any.
	var inTheWay string
	for _, name := range []string{layout.VersionsDir, layout.Versions} {
		_, err := os.Lstat(w.Path(id.Href(name)))
		if err == nil {
			inTheWay = w.Path(id.Href(name))
		}
	}
	if err := w.checkNotMigrated(); err != nil {
		return err
	}
	known, err := w.Tables.List(ctx)
	if err != nil {
		return err
	}
	if slices.Contains(known, id) {
		return tables.ErrRace
	}
	if w.Ref != nil { // All refs share one warehouse, and a merge brings a collection to main's folders.
		elsewhere, err := w.Ref.Everywhere(ctx)
		if err != nil || slices.Contains(elsewhere, id) {
			return err
		}
		known = append(known, elsewhere...)
	}

	for _, other := range known {
		if err := CheckApart(id, other); err != nil {
			return err
		}
	}
	for _, dir := range layout.Folders(string(id))[1:] {
		info, err := os.Stat(w.Path(dir))
		if err == nil && (!info.IsDir() || workdir.IsForeign(w.Path(dir))) {
			return fault.Errorf(backend.ErrInvalid,
				"%s is a file, a remote or another catalog, so it cannot hold the collection %q; choose another name",
				w.Path(dir), id)
		}
	}
	if inTheWay != "" {
		return fault.Errorf(backend.ErrConflict, "%s would be overwritten, and the catalog's database has no "+
			"collection %q; if it had one, restore %s from a backup, and else move that away", inTheWay, id, w.database())
	}
	return w.checkNewFolder(ctx, id)
}

// checkNotMigrated refuses to make a table in a database that migrate has left behind
// since the catalog was opened.
func (w *Workspace) checkNotMigrated() error {
	if w.Ref != nil {
		return nil
	}
	now, err := config.Load(w.Config.Root, nil)
	if err != nil {
		return err
	}
	if now.HasGraph() && now.Stored(config.Backend) != w.Config.Stored(config.Backend) {
		return fault.Errorf(backend.ErrConflict, "the catalog has just been migrated; run the command again")
	}
	return nil
}

func (w *Workspace) database() string {
	if w.Mount != nil {
		return w.Config.TeamAddress()
	}
	if w.Ref != nil {
		return layout.Graph
	}
	return layout.Database
}

// CheckApart refuses a collection whose folder would overlap another's.
func CheckApart(id, other backend.CollectionID) error {
	mine, theirs := strings.Split(string(id), "/"), strings.Split(string(other), "/")
	for i := range min(len(mine), len(theirs)) {
		if layout.Fold(mine[i]) != layout.Fold(theirs[i]) {
			return nil
		}
		if mine[i] != theirs[i] {
			return fault.Errorf(backend.ErrInvalid, "collection %q differs from %q only by case in %q, which macOS "+
				"and Windows ignore; spell it the same, or choose another name", id, other, mine[i])
		}
	}
	return fault.Errorf(backend.ErrInvalid,
		"collection %q cannot exist beside %q, because one collection cannot contain another; choose another name",
		id, other)
}

// CheckNotOlder refuses a database that has gone back in time, as when it is
// restored from an old backup: it would issue numbers a second time.
func (w *Workspace) CheckNotOlder(ctx context.Context, h *state.Head) error {
	if !w.Public() {
		return nil
	}
	path := w.Path(h.ID.Href(layout.Versions))
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrPermission) { // One that is missing or damaged is written afresh.
		return err
	}
	known := h.Ledger.BySnapshot()
	for _, entry := range h.Ledger {
		known[entry.Former] = entry // A crash can leave a renumbered version listed.
	}
	for _, listed := range versionsfile.Issued(data) {
		if listed.SnapshotID == 0 || known[listed.SnapshotID].Version != "" { // The Python tool lists no snapshots.
			continue
		}
		if err := w.checkUnchanged(ctx, h); err != nil {
			return err
		}
		return fault.Errorf(backend.ErrConflict, "%s lists version %s, which the catalog's database does not have; "+
			"restore a newer %s, or run 'portolan sync', or delete that file to forget the version",
			path, listed.Version, w.database())
	}
	return nil
}

// checkUnchanged returns tables.ErrRace if others now see another table than h has.
func (w *Workspace) checkUnchanged(ctx context.Context, h *state.Head) error {
	if w.Stage != nil {
		w = w.Stage.Parent
	}
	now, err := w.Tables.Load(ctx, h.ID)
	if err != nil {
		return err
	}
	if now == nil || now.MetadataLocation != h.Table.MetadataLocation {
		return tables.ErrRace
	}
	return nil
}

// CheckPresent refuses a version that has lost a file.
func (w *Workspace) CheckPresent(ctx context.Context, h *state.Head, s *table.Snapshot) error {
	r, err := h.Record(ctx, s)
	if err != nil {
		return err
	}
	sizes, err := h.Table.Files.List(ctx, "data")
	if err != nil {
		return err
	}
	for _, a := range r.Assets {
		for _, f := range a.Files() {
			size, here := sizes[f.Key]
			if !here && w.Lazy() {
				info, _ := w.Data(h).Stat(ctx, f.Key) // One that cannot be seen counts as missing.
				size = info.Size
			}
			if size != f.Size {
				return h.Damaged(s, f.Key, state.ErrMissing)
			}
		}
	}
	return nil
}

// CheckApart refuses a first version for a table that an engine has made, if its folder would
// overlap that of a collection on any ref.
func (w *Workspace) CheckApart(ctx context.Context, id backend.CollectionID) error {
	known, err := w.Everywhere(ctx)
	if err != nil {
		return err
	}
	for _, other := range known {
		if other == id {
			continue
		}
		if err := CheckApart(id, other); err != nil {
			return err
		}
	}
	return nil
}
