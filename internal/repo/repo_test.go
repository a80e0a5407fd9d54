package repo_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestPruneSparesWhatRefsHold(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "first"})
	first := c.Head()
	c.Put("parks", branchtest.Files{"a": "tagged"})
	_, err := c.CreateReference(t.Context(), backend.Tag, "t", "")
	testenv.Must(t, err)
	c.Put("parks", branchtest.Files{"a": "base", "b": "shared"})
	dev := c.Branch("dev")
	dev.Put("parks", branchtest.Files{"a": "draft 1"})
	dev.Put("parks", branchtest.Files{"a": "draft 2"})
	c.Put("parks", branchtest.Files{"c": "passing"})
	c.Put("parks", branchtest.Files{"b": "last", "c": ""})
	c.MustPrune("parks")
	c.Expect("main", c.History("parks"), "1.1.0 1.2.0 1.4.0*")
	c.Expect("dev", dev.History("parks"), "1.1.0 1.2.0 1.3.0-dev.1 1.3.0-dev.2*")
	c.Expect("tag", c.At("t").Contents("parks", ""), branchtest.Files{"a": "tagged"})

	_, err = c.At(first).CurrentVersion(t.Context(), "parks")
	testenv.Fails(t, err, backend.ErrNotFound, "1.0.0 in commit "+first[:12]+", and that version was pruned")
	_, err = c.CreateReference(t.Context(), backend.Branch, "late", first)
	testenv.Fails(t, err, backend.ErrNotFound, "pruned")
	_, err = c.ResetReference(t.Context(), backend.Branch, "main", first)
	testenv.Fails(t, err, backend.ErrNotFound, "pruned")

	dev.MustPrune("parks")
	c.Expect("dev prunes only its own", dev.History("parks"), "1.1.0 1.2.0 1.3.0-dev.2*")
	c.Expect("stored", c.Stored(), []string{"base", "draft 2", "last", "shared", "tagged"})
	c.Expect("merge", c.MergeFrom("dev"), "parks@1.5.0")
	c.Remove(backend.Branch, "dev")
	c.Remove(backend.Tag, "t")
	c.MustPrune("parks")
	c.Collect()
	c.Expect("stored", c.Stored(), []string{"draft 2", "last"})
	c.Expect("contents", c.Contents("parks", ""), branchtest.Files{"a": "draft 2", "b": "last"})
}

func TestMovedCatalogWorksOnEveryRef(t *testing.T) {
	c := branchtest.New(t, nil)
	part := func(n int) string { return branchtest.Rows(t, fixture.Table{Rows: n, FirstID: n * n}) }
	c.Put("parks", branchtest.Files{"a.parquet": part(1)})
	c.Put("parks", branchtest.Files{"a.parquet": part(2)})
	c.Branch("dev").Put("parks", branchtest.Files{"b.parquet": part(3)})
	for _, next := range []int{4, 5} {
		old := c
		c.Dir = filepath.Join(t.TempDir(), "moved")
		testenv.Must(t, os.CopyFS(c.Dir, os.DirFS(old.Dir)))
		testenv.Must(t, os.RemoveAll(filepath.Join(old.Dir, ".portolan/warehouse")))
		c = c.At("main")
		c.Expect("STAC names the old folder", strings.Contains(c.Lasting()["parks/README.md"], old.Dir), false)
		c.Collect()
		c.Expect("first commit", c.At("main*9999-01-01~"+fmt.Sprint(next-3)).Contents("parks", ""), branchtest.Files{"a.parquet": part(1)})
		c.At("dev").Put("parks", branchtest.Files{"c.parquet": part(next)})
		c.MergeFrom("dev")
		c.Expect("merged", c.Contents("parks", ""), branchtest.Files{"a.parquet": part(2), "b.parquet": part(3), "c.parquet": part(next)})
		c.Expect("written in the old folder", len(old.Stored()), 0)
	}
}

func TestNumbersAcrossBranches(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: 1})})
	patch := func(o *backend.PublishOptions) { o.Bump = backend.BumpPatch }

	fix := c.Branch("fix/typo_1.x")
	c.Expect("patch", fix.Put("parks", branchtest.Files{"n": "1"}, patch), "1.0.1-fix-typo-1-x.1")
	c.Expect("merged patch", c.MergeFrom("fix/typo_1.x"), "parks@1.0.1")
	c.Remove(backend.Branch, "fix/typo_1.x")
	c.Collect()
	c.Expect("counter of a name used again", c.Branch("fix/typo_1.x").Put("parks", branchtest.Files{"n": "2"}), "1.1.0-fix-typo-1-x.2")

	dev := c.Branch("dev")
	narrow := branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: 1, Columns: []arrow.Field{fixture.ID, fixture.Geometry}})}
	c.Expect("break", dev.Put("parks", narrow)+" "+dev.Put("parks", branchtest.Files{"m": "1"}), "2.0.0-dev.1 2.0.0-dev.2")
	c.Expect("main meanwhile", c.Put("parks", branchtest.Files{"o": "1"}), "1.1.0")
	c.Expect("merged break", c.MergeFrom("dev"), "parks@2.0.0")

	dev.Put("parks", branchtest.Files{"m": "2"}, func(o *backend.PublishOptions) { o.Breaking = true })
	dev.Put("parks", branchtest.Files{"m": "3"})
	c.Expect("declared break", c.MergeFrom("dev"), "parks@3.0.0")
	c.Expect("main into dev", dev.MergeFrom("main"), "parks@3.1.0-dev.5")
	dev.Put("parks", branchtest.Files{"m": "4"})
	c.Expect("a break counts once", c.MergeFrom("dev"), "parks@3.1.0")
	c.Expect("again", c.MergeFrom("dev"), "")
	c.Expect("asked", dev.Put("parks", branchtest.Files{"m": "5"}, func(o *backend.PublishOptions) { o.Version = "7.0.0" }), "7.0.0-dev.7")
	c.Expect("merged as asked", c.MergeFrom("dev"), "parks@7.0.0")
	c.Expect("contents", c.Contents("parks", ""), branchtest.Files{"p.parquet": narrow["p.parquet"], "m": "5", "n": "1", "o": "1"})

	idle := c.Branch("idle")
	c.Put("parks", branchtest.Files{"o": "2"})
	c.Expect("catching up needs no pre-release", idle.MergeFrom("main"), "parks@7.1.0")
}

func TestPublishAllIsOneCommitOrNone(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("roads", branchtest.Files{"r": "1"})
	all, head := c.Lasting(), c.Head()
	changes := map[backend.CollectionID]backend.PublishOptions{"parks": branchtest.Options(t, branchtest.Files{"p": "1"}), "roads": branchtest.Options(t, branchtest.Files{"missing": ""})}
	_, err := c.PublishAll(t.Context(), changes)
	testenv.Fails(t, err, backend.ErrNotFound, "missing")
	c.Expect("files", c.Lasting(), all)
	changes["roads"] = branchtest.Options(t, branchtest.Files{"r": "2"})
	_, err = c.PublishAll(t.Context(), changes)
	testenv.Must(t, err)
	log, err := c.Log(t.Context(), "", 1)
	testenv.Must(t, err)
	c.Expect("commit", append(log[0].Keys, log[0].Parents...), []string{"portolake.parks", "portolake.roads", head})
}

func TestOnlyTheHeadOfABranchTakesWrites(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "1"})
	c.Branch("dev").Put("parks", branchtest.Files{"a": "2"})
	_, err := c.CreateReference(t.Context(), backend.Tag, "t", "dev")
	testenv.Must(t, err)
	all := c.Lasting()
	for _, ref := range []string{"t", "dev~0", c.Head()} {
		at := c.At(ref)
		_, publish := at.Publish(t.Context(), "parks", branchtest.Options(t, branchtest.Files{"a": "3"}))
		_, rollback := at.Rollback(t.Context(), "parks", "1.0.0", backend.RollbackOptions{})
		_, prune := at.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
		_, merge := at.Merge(t.Context(), "dev", backend.MergeOptions{})
		for _, err := range []error{publish, rollback, prune, merge} {
			testenv.Fails(t, err, backend.ErrInvalid, "only a branch can be changed")
		}
	}
	c.Expect("files", c.Lasting(), all)
}
