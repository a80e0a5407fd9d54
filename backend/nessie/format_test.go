package nessie_test

import (
	"testing"

	"portolan/backend"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/testenv"
)

// The archive holds a migrated catalog with tables in format 2, its remote, and a pull from
// that. One collection is nested, and has too many assets to list in place.
func TestFormatTwoOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/graph-1-format-2.tar.gz")
	remote := branchtest.Settings{"remote": dir + "/remote"}
	original, clone := branchtest.Catalog{T: t, Dir: dir + "/catalog", Settings: remote}.At("main"), branchtest.New(t, remote)
	_, err := clone.Clone(t.Context(), remote["remote"])
	testenv.Must(t, err)
	for _, c := range []branchtest.Catalog{original, clone} {
		c.Expect("history", c.History("parks")+", "+c.History("maps/tiles"), "1.0.0 1.2.0 1.3.0*, 1.0.0 1.1.0*")
		c.Expect("parks", c.Contents("parks", ""), testenv.Tree(t, dir+"/pulled/parks"))
		c.Expect("tiles", c.Contents("maps/tiles", "1.0.0"), testenv.Tree(t, dir+"/pulled/maps/tiles"))
		_, err = c.Publish(t.Context(), "parks", branchtest.Options(t, branchtest.Files{"notes.txt": "secret\n"}))
		testenv.Fails(t, err, backend.ErrConflict, "purged")
	}
	for _, id := range []backend.CollectionID{"parks", "maps/tiles"} {
		pulled, err := original.Pull(t.Context(), remote["remote"], dir+"/pulled", id, backend.PullOptions{Locked: true})
		testenv.Must(t, err)
		original.Expect("up to date", pulled.UpToDate, true)
	}
	original.Expect("tag", original.At("year-end").Contents("parks", "")["notes.txt"], "one\n")
	original.Expect("merge", original.MergeFrom("dev"), "parks@1.4.0")
	for _, opts := range []backend.VerifyOptions{{}, {Remote: true}} {
		found, err := original.Verify(t.Context(), "parks", opts)
		testenv.Must(t, err)
		original.Expect("problems", len(found.Problems), 0)
	}
}

// The archive holds a catalog with tables in format 3, a tag and a branch, its remote, and a pull.
func TestFormatThreeOpensWhole(t *testing.T) {
	dir := testenv.Unpack(t, "../../testdata/graph-1-format-3.tar.gz")
	remote := branchtest.Settings{"remote": dir + "/remote"}
	original, clone := branchtest.Catalog{T: t, Dir: dir + "/catalog", Settings: remote}.At("main"), branchtest.New(t, remote)
	_, err := clone.Clone(t.Context(), remote["remote"])
	testenv.Must(t, err)
	for _, c := range []branchtest.Catalog{original, clone} {
		c.Expect("parks", c.Contents("parks", ""), testenv.Tree(t, dir+"/pulled/parks"))
		c.Expect("first notes", c.Contents("parks", "1.0.0")["notes.txt"], "one\n")
		_, err = c.Publish(t.Context(), "parks", branchtest.Options(t, branchtest.Files{"notes.txt": "secret\n"}))
		testenv.Fails(t, err, backend.ErrConflict, "purged")
	}
	original.Expect("tag", original.At("year-end").Contents("parks", "")["notes.txt"], "four\n")
	original.Expect("merge", original.MergeFrom("dev"), "parks@1.4.0")
	for _, opts := range []backend.VerifyOptions{{}, {Remote: true}} {
		found, err := original.Verify(t.Context(), "parks", opts)
		testenv.Must(t, err)
		original.Expect("problems", len(found.Problems), 0)
	}
}
