package admit

import (
	"context"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/location"
	"portolan/internal/catalog/manifests"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// Storage is where a server's tables are. Nothing else is read on a client's word.
type Storage struct {
	Open      tables.OpenStore
	Warehouse string
	// Borrowed returns the folder of an imported table that holds a location, or "". It may be nil.
	Borrowed func(ctx context.Context, at string) (string, error)
}

// CheckFiles refuses a table's next metadata if it newly names a file that is missing, cannot be
// read or is outside the warehouse. old is nil for a new table. Of the files that old names it
// reads only the parent's manifest list, and the manifests that the commit has replaced.
func (s Storage) CheckFiles(ctx context.Context, old *tables.Table, next table.Metadata) error {
	c := &fileCheck{
		Storage: s, roots: []string{s.Warehouse}, stores: map[string]store.Store{}, next: next, sound: map[string]bool{},
	}
	if old != nil {
		c.old = old.Metadata
		// The owner may have set a table up outside the warehouse.
		end := strings.LastIndex(old.MetadataLocation, "/metadata/")
		if end > 0 {
			c.roots = append(c.roots, old.MetadataLocation[:end])
		}
	}
	for _, snapshot := range c.newSnapshots() {
		if err := c.checkSnapshot(ctx, snapshot); err != nil {
			return err
		}
	}
	return checkAdded(ctx, c.added)
}

// fileCheck is one call of CheckFiles.
type fileCheck struct {
	Storage
	roots  []string
	stores map[string]store.Store // by root

	old, next table.Metadata
	sound     map[string]bool // the locations that need no further look
	added     []addedFile
}

// newSnapshots returns the snapshots that the commit adds, changes or makes current. Of a table
// that comes with a history it returns those that refs point at, since others may have expired.
func (c *fileCheck) newSnapshots() (found []table.Snapshot) {
	if c.old == nil {
		for _, ref := range c.next.Refs() {
			s := c.next.SnapshotByID(ref.SnapshotID)
			if s != nil {
				found = append(found, *s)
			}
		}
		return found
	}
	lists := map[int64]string{}
	for _, s := range c.old.Snapshots() {
		lists[s.SnapshotID] = s.ManifestList
	}
	current := c.next.CurrentSnapshot()
	if current != nil && c.becomesCurrent(current) {
		delete(lists, current.SnapshotID)
	}
	return slices.DeleteFunc(slices.Clone(c.next.Snapshots()), func(s table.Snapshot) bool {
		list, known := lists[s.SnapshotID]
		return known && list == s.ManifestList
	})
}

func (c *fileCheck) becomesCurrent(s *table.Snapshot) bool {
	was := c.old.CurrentSnapshot()
	return was == nil || was.SnapshotID != s.SnapshotID
}

func (c *fileCheck) checkSnapshot(ctx context.Context, s table.Snapshot) error {
	list, err := c.readList(ctx, s.ManifestList)
	if err != nil {
		return err
	}
	c.trustBase(ctx, s, list)
	for _, m := range list {
		if c.sound[m.FilePath()] {
			continue
		}
		entries, err := c.readManifest(ctx, m)
		if err != nil {
			return err
		}
		c.sound[m.FilePath()] = true
		for _, entry := range entries {
			if err := c.add(ctx, entry.DataFile()); err != nil {
				return err
			}
		}
	}
	return nil
}

// trustBase takes as sound what a snapshot has from the table as it was. What cannot be read of
// that is not trusted, and is then checked like the rest, so a commit can mend a broken table.
func (c *fileCheck) trustBase(ctx context.Context, s table.Snapshot, list []iceberg.ManifestFile) {
	base := c.baseOf(s)
	if base == nil {
		return
	}
	before, _ := c.readList(ctx, base.ManifestList)
	staying := map[string]bool{}
	for _, m := range list {
		staying[m.FilePath()] = true
	}
	for _, m := range before {
		if staying[m.FilePath()] {
			c.sound[m.FilePath()] = true
			continue
		}
		entries, _ := c.readManifest(ctx, m)
		for _, entry := range entries {
			c.sound[entry.DataFile().FilePath()] = true
		}
	}
}

// baseOf returns the nearest snapshot from s backward that the table had already, or nil.
func (c *fileCheck) baseOf(s table.Snapshot) *table.Snapshot {
	if c.old == nil {
		return nil
	}
	seen := map[int64]bool{}
	for id := &s.SnapshotID; id != nil && !seen[*id]; {
		base := c.old.SnapshotByID(*id)
		if base != nil {
			return base
		}
		seen[*id] = true
		child := c.next.SnapshotByID(*id)
		if child == nil {
			return nil
		}
		id = child.ParentSnapshotID
	}
	return nil
}

func (c *fileCheck) readList(ctx context.Context, at string) ([]iceberg.ManifestFile, error) {
	data, err := c.read(ctx, at)
	if err != nil {
		return nil, err
	}
	list, err := manifests.ReadList(data, c.next.Version())
	if err != nil {
		return nil, refuseFile(at, "cannot be read as a manifest list (%.300v)", err)
	}
	return list, nil
}

func (c *fileCheck) readManifest(ctx context.Context, m iceberg.ManifestFile) ([]iceberg.ManifestEntry, error) {
	data, err := c.read(ctx, m.FilePath())
	if err != nil {
		return nil, err
	}
	if int64(len(data)) != m.Length() {
		return nil, refuseFile(m.FilePath(), "has %d bytes and not the %d that its list says", len(data), m.Length())
	}
	entries, err := manifests.ReadLive(data, m)
	if err != nil {
		return nil, refuseFile(m.FilePath(), "cannot be read as a manifest (%.300v)", err)
	}
	return entries, nil
}

func (c *fileCheck) read(ctx context.Context, at string) ([]byte, error) {
	files, key, err := c.find(ctx, at)
	if err != nil {
		return nil, err
	}
	data, err := store.Read(ctx, files, key)
	return data, refuseIfMissing(at, err)
}

// find returns the store and the key of a location.
func (c *fileCheck) find(ctx context.Context, at string) (_ store.Store, key string, err error) {
	for _, root := range c.roots {
		if tables.Confine(at, root) != nil {
			continue
		}
		if c.stores[root] == nil {
			c.stores[root], err = c.Open(ctx, root)
		}
		key, _ = location.Within(location.Spelling(at), location.Spelling(root))
		return c.stores[root], key, err
	}
	if c.Borrowed != nil {
		root, err := c.Borrowed(ctx, at)
		if err != nil {
			return nil, "", err
		}
		if root != "" && !slices.Contains(c.roots, root) {
			c.roots = append(c.roots, root)
			return c.find(ctx, at)
		}
	}
	return nil, "", refuseFile(at, "is outside the warehouse, %s", c.roots[0])
}

func (c *fileCheck) add(ctx context.Context, f iceberg.DataFile) error {
	if c.sound[f.FilePath()] {
		return nil
	}
	files, key, err := c.find(ctx, f.FilePath())
	if err != nil {
		return err
	}
	c.sound[f.FilePath()] = true
	c.added = append(c.added, addedFile{
		files: files, key: key, size: f.FileSizeBytes(),
		isParquet: strings.EqualFold(string(f.FileFormat()), string(iceberg.ParquetFile)),
	})
	return nil
}
