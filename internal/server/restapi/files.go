package restapi

import (
	"path/filepath"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/internal/base/durable"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
)

// This file checks where a client's files are.

// makeFolders prepares a new table on a local disk, because DuckDB makes no folders.
func makeFolders(folder string) error {
	path, local := location.Path(folder)
	if !local {
		return nil
	}
	if err := durable.MkdirAll(filepath.Join(path, "data")); err != nil {
		return err
	}
	return durable.MkdirAll(filepath.Join(path, "metadata"))
}

// checkFolder refuses a new location outside the warehouse, or among the collections.
func (r *request) checkFolder(key graph.Key, kind graph.Type, folder string) error {
	if err := tables.Confine(folder, r.Warehouse); err != nil {
		return err
	}
	own, _ := location.Within(r.newFolder(key, kind), r.Warehouse)
	given, _ := location.Within(folder, r.Warehouse)
	top, _, _ := strings.Cut(given, "/")
	if strings.EqualFold(top, tables.Name) && given != own {
		return graph.Invalidf("%s is in the folder of the collections; give another location, or none", folder)
	}
	return nil
}

// checkTable refuses what next has that old did not, if it leads out of the warehouse or to a
// file that cannot be read. old is nil for a new table.
func (r *request) checkTable(key graph.Key, old *tables.Table, next table.Metadata) error {
	var before table.Metadata
	if old != nil {
		before = old.Metadata
	}
	if err := r.checkLocations(key, before, next); err != nil {
		return err
	}
	storage := admit.Storage{Open: r.Main.OpenStore, Warehouse: r.Warehouse, Borrowed: r.Repo.BorrowedFolder}
	return storage.CheckFiles(r.ctx, old, next)
}

func (r *request) checkLocations(key graph.Key, old, next table.Metadata) error {
	if next.Version() > 2 {
		return graph.Invalidf("this server keeps tables in format versions 1 and 2, and not %d", next.Version())
	}
	folder := fence.Folder(next)
	if old == nil || fence.Folder(old) != folder {
		if err := r.checkFolder(key, graph.Table, folder); err != nil {
			return err
		}
	}
	known := locationsIn(old)
	for at := range locationsIn(next) {
		// A table that is itself elsewhere, as its owner set it up, may use its own folder.
		if !known[at] && tables.Confine(at, folder) != nil {
			if err := r.Repo.Confine(r.ctx, at, r.Warehouse); err != nil {
				return err
			}
		}
	}
	return nil
}

func locationsIn(m table.Metadata) map[string]bool {
	found := map[string]bool{}
	if m == nil {
		return found
	}
	folders := []string{"write.data.path", "write.metadata.path", "write.object-storage.path", "write.folder-storage.path"}
	for _, key := range folders {
		if at, set := m.Properties()[key]; set {
			found[at] = true
		}
	}
	for _, s := range m.Snapshots() {
		found[s.ManifestList] = true
	}
	for file := range m.Statistics() {
		found[file.StatisticsPath] = true
	}
	for file := range m.PartitionStatistics() {
		found[file.StatisticsPath] = true
	}
	return found
}
