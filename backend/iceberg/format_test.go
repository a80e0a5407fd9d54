package iceberg_test

import (
	"errors"
	"maps"
	"os"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/review/gates"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// The archive holds a catalog, its remote and a pull from it, as format 1 has them.
// It is never written again: a new format gets an archive of its own.
func TestFormatOneOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/format-1.tar.gz")
	parks := testenv.Tree(t, dir+"/pulled/parks")["parks.parquet"]
	remote := catalogtest.Settings{"remote": dir + "/remote"}
	original, clone := catalogtest.Open(t, dir+"/catalog", remote), catalogtest.New(t, remote)
	_, err := clone.Clone(t.Context(), remote["remote"])
	testenv.Must(t, err)
	for _, c := range []*catalogtest.Catalog{original, clone} {
		versions, err := c.ListVersions(t.Context(), "parks")
		testenv.Must(t, err)
		testenv.Equal(t, "versions", []any{len(versions), versions[0].Current, versions[0].Message, versions[1].WithdrawnReason}, []any{2, true, "two", "bad notes"})
		testenv.Equal(t, "1.1.0", c.Contents("1.1.0"), map[string]string{"notes.txt": "two\n", "parks.parquet": parks})
		testenv.Equal(t, "1.2.0", c.Contents("1.2.0"), map[string]string{"notes.txt": "three\n", "parks.parquet": parks})
		testenv.Equal(t, "rows", scan(c).NumRows(), 100)
	}
	pulled, err := original.Pull(t.Context(), remote["remote"], dir+"/pulled", "parks", backend.PullOptions{Locked: true})
	testenv.Must(t, err)
	testenv.Equal(t, "up to date", pulled.UpToDate, true)
	testenv.Equal(t, "next version", original.Put("notes.txt", []byte("four")).Number, "1.3.0")
	original.ExpectDrift(backend.DriftNone)
}

// Format 2 adds converted assets, marks, gates and partial pulls.
func TestFormatTwoOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/format-2.tar.gz")
	parks := testenv.Tree(t, dir+"/pulled/parks")["parks.geojson"]
	remote := catalogtest.Settings{"remote": dir + "/remote"}
	original, clone := catalogtest.Open(t, dir+"/catalog", remote), catalogtest.New(t, remote)
	_, err := clone.Clone(t.Context(), remote["remote"])
	testenv.Must(t, err)
	for _, c := range []*catalogtest.Catalog{original, clone} {
		versions, err := c.ListVersions(t.Context(), "parks")
		testenv.Must(t, err)
		testenv.Equal(t, "versions", []any{len(versions), versions[0].Held, versions[1].WithdrawnReason, versions[2].Current}, []any{3, true, "bad notes", true})
		for number, notes := range map[string]string{"1.0.0": "one\n", "1.1.0": "two\n", "1.3.0": "four\n"} {
			testenv.Equal(t, number, c.Contents(number), map[string]string{"notes.txt": notes, "parks.geojson": parks})
		}
		testenv.Equal(t, "rows", scan(c).NumRows(), 104)
		_, err = c.Try("notes.txt", []byte("secret\n"))
		testenv.Equal(t, "a purged file is refused", errors.Is(err, backend.ErrConflict), true)
		_, err = c.Publish(t.Context(), "old", catalogtest.File(t, "notes.txt", []byte("more")))
		testenv.Equal(t, "a retired collection is refused", errors.Is(err, backend.ErrConflict), true)
		_, err = c.Try("again.geojson", []byte(parks))
		testenv.Equal(t, "the gate holds", errors.Is(err, gates.ErrFailed), true)
	}
	for _, folder := range []string{"/pulled", "/subset"} {
		pulled, err := original.Pull(t.Context(), remote["remote"], dir+folder, "parks", backend.PullOptions{Locked: true})
		testenv.Must(t, err)
		testenv.Equal(t, folder+" is up to date", pulled.UpToDate, true)
	}
	testenv.Equal(t, "next version", original.Put("notes.txt", []byte("five")).Number, "1.4.0")
	original.ExpectDrift(backend.DriftNone)
}

// Format 3 adds authors, terms, the hashes of purged rows, and the bases of working files.
func TestFormatThreeOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/format-3.tar.gz")
	parks := testenv.Tree(t, dir+"/pulled/parks")["parks.parquet"]
	purged, err := os.ReadFile("../../testdata/parks-update.parquet")
	testenv.Must(t, err)
	original := catalogtest.Open(t, dir+"/catalog", nil)
	clone := catalogtest.New(t, catalogtest.Settings{"remote": dir + "/remote"})
	_, err = clone.Clone(t.Context(), dir+"/remote")
	testenv.Must(t, err)
	for _, c := range []*catalogtest.Catalog{original, clone} {
		versions, err := c.ListVersions(t.Context(), "parks")
		testenv.Must(t, err)
		testenv.Equal(t, "versions", []any{len(versions), versions[0].Held, versions[1].WithdrawnReason, versions[2].Author}, []any{3, true, "bad notes", "City GIS"})
		for number, notes := range map[string]string{"1.0.0": "one\n", "1.1.0": "two\n", "1.3.0": "four\n"} {
			testenv.Equal(t, number, c.Contents(number), map[string]string{"notes.txt": notes, "parks.parquet": parks})
		}
		testenv.Equal(t, "rows", scan(c).NumRows(), 100)
		_, err = c.Try("parks.parquet", purged)
		testenv.Fails(t, err, backend.ErrConflict, "purged")
	}
	pulled, err := original.Pull(t.Context(), dir+"/remote", dir+"/pulled", "parks", backend.PullOptions{Locked: true})
	testenv.Must(t, err)
	testenv.Equal(t, "up to date", pulled.UpToDate, true)
	testenv.Equal(t, "next version", original.Put("notes.txt", []byte("five")).Number, "1.4.0")
	original.ExpectDrift(backend.DriftNone)
	documents := testenv.Tree(t, dir+"/remote/parks/versions")
	for name, licence := range map[string]string{"1.0.0.json": "CC0-1.0", "1.4.0.json": "CC-BY-4.0"} {
		testenv.Equal(t, "the licence in "+name, strings.Contains(documents[name], `"license": "`+licence+`"`), true)
	}
}

// A later format may give any field another type, and must not be taken for damage.
func TestEveryNewerFileIsRefused(t *testing.T) {
	testenv.Slow(t)
	for _, c := range []struct{ file, from, to, command string }{
		{"catalog/.portolan/config.yaml", "format_version: 1", "format_version: 2", "publish"},
		{"catalog/.portolan/warehouse/portolake/parks/metadata/version-", `{"format":2,`, `{"format":4,"assets":1,`, "publish"},
		{"catalog/.portolan/derived/parks/files.json", `{"format":1,`, `{"format":3,"files":1,`, "sync"},
		{"remote/parks/.portolan-files.json", `{"format":1,`, `{"format":3,"files":1,`, "sync"},
		{"remote/parks/iceberg/settings.json", `"format": 1,`, `"format": 3, "metadata": 1,`, "publish sync forced-sync clone"},
		{"remote/parks/iceberg/metadata/", `"portolake.format":"2"`, `"portolake.format":"5"`, "clone"},
		{"remote/parks/versions.json", `"spec_version": "1.0.0",`, `"spec_version": "3.0.0", "versions": 1,`, "publish sync forced-sync clone pull"},
		{"pulled/portolan.lock", `"lockfile_version": 1,`, `"lockfile_version": 4, "collections": 1,`, "pull"},
	} {
		for command := range strings.FieldsSeq(c.command) {
			t.Run(c.file+" "+command, func(t *testing.T) {
				dir := testenv.Unpack(t, "../../testdata/format-2.tar.gz")
				newer := testenv.Tree(t, dir)
				maps.DeleteFunc(newer, func(path, text string) bool {
					return !strings.HasPrefix(path, c.file) || !strings.Contains(text, c.from)
				})
				for path, text := range newer {
					newer[path] = strings.Replace(text, c.from, c.to, 1)
				}
				testenv.WriteTree(t, dir, newer)
				testenv.Fails(t, tryOnArchive(t, dir, command), backend.ErrNewerFormat, "upgrade portolan")
				after := testenv.Tree(t, dir)
				for path, text := range newer {
					testenv.Equal(t, path, after[path], text)
				}
			})
		}
	}
}

func tryOnArchive(t *testing.T, dir, command string) error {
	remote, folder := dir+"/remote", dir+"/catalog"
	if command == "clone" {
		folder = dir + "/clone"
	}
	b, err := backend.Open(t.Context(), "iceberg", backend.Options{Dir: folder, Settings: catalogtest.Settings{"remote": remote}})
	if err != nil {
		return err
	}
	defer func() { testenv.Must(t, backend.Close(b)) }()
	switch command {
	case "publish":
		_, err = b.Publish(t.Context(), "parks", catalogtest.File(t, "notes.txt", []byte("five")))
	case "sync", "forced-sync":
		_, err = b.(backend.Syncer).Sync(t.Context(), "parks", backend.SyncOptions{Force: command != "sync"})
	case "clone":
		_, err = b.(backend.Cloner).Clone(t.Context(), remote)
	case "pull":
		_, err = b.Pull(t.Context(), remote, dir+"/pulled", "parks", backend.PullOptions{})
	}
	return err
}
