package iceberg_test

import (
	"errors"
	"testing"

	"portolan/backend"
	"portolan/internal/gates"
	"portolan/internal/testenv"
)

// The archive holds a catalog, its remote and a pull from it, as format 1 has them.
// It is never written again: a new format gets an archive of its own.
func TestFormatOneOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/format-1.tar.gz")
	parks := testenv.Tree(t, dir+"/pulled/parks")["parks.parquet"]
	remote := settings{"remote": dir + "/remote"}
	original, clone := openCatalog(t, dir+"/catalog", remote), newCatalog(t, remote)
	_, err := clone.VersioningBackend.(backend.Cloner).Clone(t.Context(), remote["remote"])
	must(t, err)
	for _, c := range []*catalog{original, clone} {
		versions, err := c.ListVersions(t.Context(), "parks")
		must(t, err)
		equal(t, "versions", []any{len(versions), versions[0].Current, versions[0].Message, versions[1].WithdrawnReason}, []any{2, true, "two", "bad notes"})
		equal(t, "1.1.0", c.contents("1.1.0"), map[string]string{"notes.txt": "two\n", "parks.parquet": parks})
		equal(t, "1.2.0", c.contents("1.2.0"), map[string]string{"notes.txt": "three\n", "parks.parquet": parks})
		equal(t, "rows", c.scan().NumRows(), 100)
	}
	pulled, err := original.Pull(t.Context(), remote["remote"], dir+"/pulled", "parks", backend.PullOptions{Locked: true})
	must(t, err)
	equal(t, "up to date", pulled.UpToDate, true)
	equal(t, "next version", original.publish("notes.txt", []byte("four")).Number, "1.3.0")
	original.expectDrift(backend.DriftNone)
}

// Format 2 adds converted assets, marks, gates and partial pulls.
func TestFormatTwoOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/format-2.tar.gz")
	parks := testenv.Tree(t, dir+"/pulled/parks")["parks.geojson"]
	remote := settings{"remote": dir + "/remote"}
	original, clone := openCatalog(t, dir+"/catalog", remote), newCatalog(t, remote)
	_, err := clone.VersioningBackend.(backend.Cloner).Clone(t.Context(), remote["remote"])
	must(t, err)
	for _, c := range []*catalog{original, clone} {
		versions, err := c.ListVersions(t.Context(), "parks")
		must(t, err)
		equal(t, "versions", []any{len(versions), versions[0].Held, versions[1].WithdrawnReason, versions[2].Current}, []any{3, true, "bad notes", true})
		for number, notes := range map[string]string{"1.0.0": "one\n", "1.1.0": "two\n", "1.3.0": "four\n"} {
			equal(t, number, c.contents(number), map[string]string{"notes.txt": notes, "parks.geojson": parks})
		}
		equal(t, "rows", c.scan().NumRows(), 104)
		_, err = c.try("notes.txt", []byte("secret\n"))
		equal(t, "a purged file is refused", errors.Is(err, backend.ErrConflict), true)
		_, err = c.Publish(t.Context(), "old", file(t, "notes.txt", []byte("more")))
		equal(t, "a retired collection is refused", errors.Is(err, backend.ErrConflict), true)
		_, err = c.try("again.geojson", []byte(parks))
		equal(t, "the gate holds", errors.Is(err, gates.ErrFailed), true)
	}
	for _, folder := range []string{"/pulled", "/subset"} {
		pulled, err := original.Pull(t.Context(), remote["remote"], dir+folder, "parks", backend.PullOptions{Locked: true})
		must(t, err)
		equal(t, folder+" is up to date", pulled.UpToDate, true)
	}
	equal(t, "next version", original.publish("notes.txt", []byte("five")).Number, "1.4.0")
	original.expectDrift(backend.DriftNone)
}
