package branches_test

import (
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestUndoingMainWithdrawsVersions(t *testing.T) {
	for name, undo := range map[string]func(branchtest.Catalog){
		"reset": func(c branchtest.Catalog) {
			before := c.At("main~1").Head()
			c.Reset("main", before)
			c.Expect("head", c.Head(), before)
		},
		"revert": func(c branchtest.Catalog) {
			c.Expect("revert", branchtest.Summary(c.Revert(c.T.Context(), "main", backend.MergeOptions{})), "parks@1.0.0, roads@")
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := branchtest.New(t, branchtest.Settings{"remote": filepath.Join(t.TempDir(), "remote")})
			roads := branchtest.Files{"r.parquet": branchtest.Rows(t, fixture.Table{Rows: 2})}
			c.Put("parks", branchtest.Files{"p": "1"})
			dev := c.Branch("dev")
			dev.Put("parks", branchtest.Files{"p": "2"})
			dev.Put("roads", roads)
			c.MergeFrom("dev")
			undo(c)
			c.Collect()

			c.Expect("histories", c.History("parks")+", "+c.History("roads"), "1.0.0* 1.1.0-, 1.0.0-")
			c.Expect("withdrawn rows", c.Contents("roads", "1.0.0"), roads)
			for wanted, want := range map[string]branchtest.Files{"parks@": {"p": "1"}, "parks@^1": {"p": "1"}, "parks@1.1.0": {"p": "2"}, "roads@1.0.0": roads} {
				id, version, _ := strings.Cut(wanted, "@")
				got, err := c.Pulled(backend.CollectionID(id), version)
				testenv.Must(t, err)
				c.Expect(wanted, got, want)
			}
			_, err := c.Pulled("roads", "")
			testenv.Fails(t, err, backend.ErrNotFound, "every version of roads was withdrawn")
			for _, dir := range []string{c.Dir, c.Settings["remote"]} {
				tree := testenv.Tree(t, dir)
				c.Expect("listed as a child", strings.Count(tree["catalog.json"], `"child"`), 1)
				c.Expect("deprecated", strings.Contains(tree["roads/collection.json"], `"deprecated": true`), true)
				c.Expect("current file", tree["roads/r.parquet"], "")
			}
			drift, err := c.CheckDrift(t.Context(), "roads")
			testenv.Must(t, err)
			c.Expect("drift", drift.Message, "in step")

			clone := branchtest.New(t, nil)
			_, err = clone.Clone(t.Context(), c.Settings["remote"])
			testenv.Must(t, err)
			c.Expect("clone", clone.History("parks")+", "+clone.History("roads"), "1.0.0* 1.1.0-, 1.0.0-")

			c.Expect("no number twice", c.Put("parks", branchtest.Files{"p": "3"})+" "+c.Put("roads", branchtest.Files{"r.parquet": branchtest.Rows(t, fixture.Table{Rows: 3})}), "1.2.0 1.1.0")
			c.Expect("children", strings.Count(testenv.Tree(t, c.Settings["remote"])["catalog.json"], `"child"`), 2)
		})
	}
}

func TestResetCanBeUndone(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"p": "1"})
	c.Put("parks", branchtest.Files{"p": "2"})
	head := c.Head()
	c.Reset("main", "main~2")
	c.Collect()
	c.Reset("main", head)
	c.Expect("history", c.History("parks"), "1.0.0 1.1.0*")
	c.Expect("contents", c.Contents("parks", ""), branchtest.Files{"p": "2"})
}

func TestMainNeverHoldsAPreRelease(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"p": "1"})
	c.Branch("dev").Put("parks", branchtest.Files{"p": "2"})
	_, err := c.ResetReference(t.Context(), backend.Branch, "main", "dev")
	testenv.Fails(t, err, backend.ErrConflict, "merge the branch")
	c.Expect("history", c.History("parks"), "1.0.0*")
}

func TestRevertKeepsLaterChanges(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "1", "b": "1"})
	c.Put("parks", branchtest.Files{"a": "2"})
	c.Put("parks", branchtest.Files{"b": "2"})
	c.Expect("revert", branchtest.Summary(c.Revert(t.Context(), "main~1", backend.MergeOptions{})), "parks@1.3.0")
	c.Expect("contents", c.Contents("parks", ""), branchtest.Files{"a": "1", "b": "2"})
}
