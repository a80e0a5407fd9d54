package workdir_test

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/test/testenv"
	"portolan/internal/workdir"
)

func TestFilesGoToTheCollectionOfTheirFolder(t *testing.T) {
	root := newCatalog(t, map[string]string{
		"city/parks/north/a.csv": "1", "city/parks2/b.csv": "1", "roads/c.csv": "1", "roads/old/d.csv": "1",
	}, nil)
	groups, err := workdir.Chooser{Root: root}.Group([]string{root}, []backend.CollectionID{"city/parks"})
	testenv.Must(t, err)
	names := map[backend.CollectionID][]string{}
	for id, files := range groups {
		names[id] = slices.Sorted(maps.Keys(files))
	}
	testenv.Equal(t, "assets", names, map[backend.CollectionID][]string{
		"city/parks": {"north/a.csv"}, "city/parks2": {"b.csv"}, "roads": {"c.csv", "old/d.csv"},
	})
}

func TestStatusComparesEachAssetWithTheFileThatItCameFrom(t *testing.T) {
	root := newCatalog(t, map[string]string{
		"p/same.txt": "1", "p/edited.txt": "2", "p/new.txt": "1", "p/stops.csv": "2",
		"p/x.gdb/a00000001.gdbtable": "1", "p/x.gdb/a00000009.gdbtable": "1",
	}, nil)
	one := digest.Bytes([]byte("1"))
	status, err := workdir.Compare(t.Context(), root, "p", []backend.Asset{
		{Name: "edited.txt", SHA256: one, Size: 1},
		{Name: "gone.txt", SHA256: one, Size: 1},
		{Name: "same.txt", SHA256: one, Size: 1},
		{Name: "stops.parquet", Source: "stops.csv", SourceSHA256: one},
		{Name: "x.parquet", Source: "x.gdb/a00000001.gdbtable", SourceSHA256: one},
	})
	testenv.Must(t, err)
	testenv.Equal(t, "status", status, workdir.Status{
		New: []string{"new.txt"}, Changed: []string{"edited.txt", "stops.parquet"}, Missing: []string{"gone.txt"},
	})
}

// noVersions is an archive that has kept nothing.
type noVersions struct{ workdir.Archive }

func (noVersions) ListVersions(context.Context, backend.CollectionID) ([]backend.Version, error) {
	return nil, nil
}

func TestRestoreNamesEachFileInItsWayOnce(t *testing.T) {
	root := newCatalog(t, map[string]string{"p/a.txt": "edited", "p/b.txt": "merged", "p/c.txt/d": "1"}, nil)
	restore := workdir.Restore{
		Archive: noVersions{}, Collection: "p", Output: root, Published: []string{digest.Bytes([]byte("merged"))},
	}
	_, err := restore.Run(t.Context(), []backend.Asset{{Name: "a.txt"}, {Name: "b.txt"}})
	testenv.Fails(t, err, backend.ErrConflict, "would overwrite "+filepath.Join(root, "p", "a.txt")+", whose content")
	_, err = restore.Run(t.Context(), []backend.Asset{{Name: "c.txt"}})
	testenv.Fails(t, err, backend.ErrConflict, "is a folder, where a file must go")
}

func TestChangesInAGeoPackagesLogCountAsEdits(t *testing.T) {
	root := newCatalog(t, map[string]string{
		"p/a.gpkg": "1", "p/a.gpkg-wal": "an edit", "p/gone.gpkg-journal": "an edit", "p/open.gpkg": "1", "p/open.gpkg-wal": "",
	}, nil)
	one := digest.Bytes([]byte("1"))
	assets := []backend.Asset{
		{Name: "a.gpkg", SHA256: one, Size: 1},
		{Name: "gone.gpkg", SHA256: one, Size: 1},
		{Name: "open.gpkg", SHA256: one, Size: 1},
		{Name: "layer.parquet", Source: "a.gpkg", SourceSHA256: one},
	}
	status, err := workdir.Compare(t.Context(), root, "p", assets)
	testenv.Must(t, err)
	testenv.Equal(t, "changed", status.Changed, []string{"a.gpkg", "layer.parquet"})

	restore := workdir.Restore{Archive: noVersions{}, Collection: "p", Output: root, Force: true}
	_, err = restore.Run(t.Context(), assets[:1])
	testenv.Fails(t, err, backend.ErrConflict, "not yet written into it, in a.gpkg-wal")
	_, err = restore.Run(t.Context(), assets[1:2])
	testenv.Fails(t, err, backend.ErrConflict, "not yet written into it, in gone.gpkg-journal")
	_, err = restore.Run(t.Context(), assets[2:3])
	testenv.Must(t, err)
}

// oneVersion is an archive that has kept one version.
type oneVersion struct {
	workdir.Archive
	assets []backend.Asset
}

func (oneVersion) ListVersions(context.Context, backend.CollectionID) ([]backend.Version, error) {
	return []backend.Version{{Number: "1.1.0"}}, nil
}

func (v oneVersion) Release(context.Context, backend.CollectionID, string) (r backend.Release, _ error) {
	r.Assets = v.assets
	return r, nil
}

func TestRestoreLeavesNoPartOfAnotherVersionInADataset(t *testing.T) {
	restored := []string{"a.shp", "a.dbf", "b.tif", "c.tab", "z.zarr/0/0"}
	later := []string{"a.cpg", "b.tif.aux.xml", "b.tfw", "c.ind", "z.zarr/1/0", "notes.txt", "other.dbf"}
	files := map[string]string{"p/a.prj": "edited", "p/a.qix": "1", "p/z.zarr/2": "1", ".portolanignore": "*.tfw"}
	var assets []backend.Asset
	for _, name := range slices.Concat(restored, later, []string{"a.prj"}) {
		a := backend.Asset{Name: name, SHA256: digest.Bytes([]byte("1")), Size: 1}
		a.Stored.Path = "data/" + name
		assets = append(assets, a)
		files["p/"+name] = cmp.Or(files["p/"+name], "1")
	}
	root := newCatalog(t, files, nil)
	restore := workdir.Restore{Archive: oneVersion{assets: assets}, Collection: "p", Output: root, Force: true}
	_, err := restore.Run(t.Context(), assets[:len(restored)])
	testenv.Must(t, err)
	testenv.Must(t, os.Remove(filepath.Join(root, ".portolanignore")))
	names, _ := choose(t, root)
	testenv.Equal(t, "files", names, []string{
		"a.dbf", "a.prj", "a.qix", "a.shp", "b.tfw", "b.tif", "c.tab", "notes.txt", "other.dbf", "z.zarr/0/0", "z.zarr/2",
	})
}
