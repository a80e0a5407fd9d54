package gc_test

import (
	"os"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestCollectFreesADeletedBranch(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: 1})})
	before := c.Lasting()
	dev := c.Branch("dev")
	dev.Put("parks", branchtest.Files{"q.parquet": branchtest.Rows(t, fixture.Table{Rows: 2, FirstID: 5})})
	dev.Put("roads", branchtest.Files{"r": "1"})
	hash := dev.Head()
	c.Expect("while it exists", c.Collect().Files, 0)
	c.Remove(backend.Branch, "dev")
	testenv.WriteTree(t, c.Dir, branchtest.Files{".portolan/warehouse/portolake/killed/data/x": "left by a first publish"})

	all := c.Lasting()
	planned, err := c.CollectGarbage(t.Context(), backend.CollectOptions{OlderThan: new(time.Duration), DryRun: true})
	testenv.Must(t, err)
	young, err := c.CollectGarbage(t.Context(), backend.CollectOptions{})
	testenv.Must(t, err)
	c.Expect("files so far", c.Lasting(), all)
	c.Expect("spared", young, backend.CollectResult{Spared: planned.Files})
	c.Expect("freed", c.Collect(), planned)
	c.Expect("files", c.Lasting(), before)
	_, err = c.CreateReference(t.Context(), backend.Branch, "late", hash)
	testenv.Fails(t, err, backend.ErrNotFound, "was not found")
}
