package branches_test

import (
	"os"
	"path/filepath"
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

func TestBranchIsPublicOnlyOnceMerged(t *testing.T) {
	c := branchtest.New(t, branchtest.Settings{"remote": filepath.Join(t.TempDir(), "remote")})
	old, parks, roads := branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: 2})}, branchtest.Files{"p.parquet": branchtest.Rows(t, fixture.Table{Rows: 3})}, branchtest.Files{"r.txt": "roads"}
	c.Put("parks", old)
	before, remote, stac := c.Head(), testenv.Tree(t, c.Settings["remote"]), testenv.Tree(t, c.Dir+"/parks")
	dev := c.Branch("dev")
	c.Expect("numbers", dev.Put("parks", parks)+" "+dev.Put("city/roads", roads), "1.1.0-dev.1 1.0.0-dev.1")
	c.Expect("main", c.History("parks")+c.History("city/roads"), "1.0.0*")
	c.Expect("remote", testenv.Tree(t, c.Settings["remote"]), remote)
	c.Expect("STAC", testenv.Tree(t, c.Dir+"/parks"), stac)

	stored, all := c.Stored(), c.Lasting()
	c.Expect("dry run", branchtest.Summary(c.Merge(t.Context(), "dev", backend.MergeOptions{DryRun: true})), "city/roads@1.0.0, parks@1.1.0")
	c.Expect("files after a dry run", c.Lasting(), all)
	c.Expect("merge", c.MergeFrom("dev"), "city/roads@1.0.0, parks@1.1.0")
	c.Expect("data files", c.Stored(), stored)
	c.Expect("one commit", c.At("main~1").Head(), before)
	c.Expect("main", c.History("parks"), "1.0.0 1.1.0*")
	c.Expect("parks", c.Contents("parks", ""), parks)
	c.Expect("earlier", c.At("main@"+before).Contents("parks", ""), old)
	pulled, err := c.Pulled("city/roads", "")
	testenv.Must(t, err)
	c.Expect("pulled", pulled, roads)
	drift, err := dev.CheckDrift(t.Context(), "parks")
	c.Expect("drift", err == nil && !drift.HasDrift(), true)
}

func TestAssetsMergeOrConflictByName(t *testing.T) {
	part := func(n int) string { return branchtest.Rows(t, fixture.Table{Rows: n, FirstID: n * n}) }
	for behavior, want := range map[backend.Behavior]branchtest.Files{
		backend.Force: {"a.parquet": part(10), "b.parquet": part(20), "both": "dev", "new": "dev", "edited": "dev", "same": "x"},
		backend.Drop:  {"a.parquet": part(10), "b.parquet": part(20), "both": "main", "new": "main", "same": "x"},
	} {
		c := branchtest.New(t, nil)
		c.Put("parks", branchtest.Files{"a.parquet": part(1), "b.parquet": part(2), "both": "0", "edited": "0", "same": "0", "gone": "0"})
		dev := c.Branch("dev")
		dev.Put("lakes", branchtest.Files{"l": "1"})
		dev.Put("parks", branchtest.Files{"a.parquet": part(10), "both": "dev", "new": "dev", "edited": "dev", "same": "x", "gone": ""})
		c.Put("parks", branchtest.Files{"b.parquet": part(20), "both": "main", "new": "main", "edited": "", "same": "x"})
		head, all := c.Head(), c.Lasting()
		c.Expect("conflicts", c.MergeFrom("dev"), "VALUE_DIFFERS parks/both, KEY_DOES_NOT_EXIST parks/edited, KEY_EXISTS parks/new")
		c.Expect("head", c.Head(), head)
		c.Expect("files", c.Lasting(), all)
		c.Expect("merge", c.MergeFrom("dev", behavior), "lakes@1.0.0, parks@1.2.0")
		c.Expect(string(behavior), c.Contents("parks", ""), want)
	}
}

func TestTwoBranchesMakeOneCollection(t *testing.T) {
	c := branchtest.New(t, nil)
	with := func(column arrow.Field) string {
		return branchtest.Rows(t, fixture.Table{Rows: 2, Columns: []arrow.Field{column, fixture.Geometry}})
	}
	a, b, clashing := c.Branch("a"), c.Branch("b"), c.Branch("c")
	a.Put("parks", branchtest.Files{"a.parquet": with(fixture.ID)})
	b.Put("parks", branchtest.Files{"b.parquet": with(fixture.Name)})
	clashing.Put("parks", branchtest.Files{"c.parquet": with(fixture.Column("id", arrow.BinaryTypes.String))})
	c.Expect("merges", c.MergeFrom("b")+" "+c.MergeFrom("a"), "parks@1.0.0 parks@1.1.0")
	c.Expect("assets", len(c.Contents("parks", "")), 2)
	c.Expect("two types of one column", c.MergeFrom("c", backend.Force), "KEY_CONFLICT parks/")

	_, err := a.Publish(t.Context(), "Parks/north", branchtest.Options(t, branchtest.Files{"x": "1"}))
	testenv.Fails(t, err, backend.ErrInvalid, "only by case")
}

func TestRenamedAssetMerges(t *testing.T) {
	c := branchtest.New(t, nil)
	data := branchtest.Rows(t, fixture.Table{Rows: 4})
	c.Put("parks", branchtest.Files{"old.parquet": data})
	c.Branch("dev").Put("parks", branchtest.Files{"old.parquet": "", "new.parquet": data})
	c.Put("parks", branchtest.Files{"notes": "1"})
	c.Expect("merge", c.MergeFrom("dev"), "parks@1.2.0")
	c.Expect("contents", c.Contents("parks", ""), branchtest.Files{"new.parquet": data, "notes": "1"})
}

func TestCherryPickIsAllOrNothing(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "0", "b": "0", "c": "0"})
	dev := c.Branch("dev")
	for _, name := range []string{"a", "b", "c"} {
		dev.Put("parks", branchtest.Files{name: "dev", name + ".parquet": branchtest.Rows(t, fixture.Table{Rows: 2, FirstID: int(name[0]) * 10})})
	}
	c.Put("parks", branchtest.Files{"b": "main"})
	pick := func(dryRun bool, commits ...string) string {
		return branchtest.Summary(c.CherryPick(t.Context(), commits, backend.MergeOptions{DryRun: dryRun}))
	}
	all := c.Lasting()
	c.Expect("conflict", pick(false, "dev~2", "dev~1"), "VALUE_DIFFERS parks/b")
	c.Expect("dry run", pick(true, "dev~2", "dev"), "parks@1.2.0, parks@1.3.0")
	c.Expect("files", c.Lasting(), all)
	c.Expect("pick", pick(false, "dev~2", "dev"), "parks@1.2.0, parks@1.3.0")
	got := c.Contents("parks", "")
	c.Expect("contents", got["a"]+got["b"]+got["c"]+got["b.parquet"], "devmaindev")
	c.Expect("between them", c.At("main~1").History("parks"), "1.0.0 1.1.0 1.2.0*")
}

func TestMergeThatChangesNothingIsRemembered(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Put("parks", branchtest.Files{"a": "1"})
	dev := c.Branch("dev")
	dev.Put("parks", branchtest.Files{"a": "2"})
	c.Put("parks", branchtest.Files{"a": "2"})
	c.Expect("same change", c.MergeFrom("dev"), "")
	heads := c.Head() + dev.Head()
	c.Expect("to and fro", dev.MergeFrom("main")+c.MergeFrom("dev")+c.Head()+dev.Head(), heads)
	dev.Put("parks", branchtest.Files{"a": "1"})
	c.Expect("undone on the branch", c.MergeFrom("dev"), "parks@1.2.0")

	dev.Put("parks", branchtest.Files{"a": "dev"})
	c.Put("parks", branchtest.Files{"a": "main"})
	c.Expect("keeping dev's side", dev.MergeFrom("main", backend.Drop), "")
	c.Expect("then merging", c.MergeFrom("dev"), "parks@1.4.0")
	c.Expect("contents", c.Contents("parks", ""), branchtest.Files{"a": "dev"})
}

func TestMergingAgainFinishesAnUpload(t *testing.T) {
	c := branchtest.New(t, nil)
	c.Branch("dev").Put("parks", branchtest.Files{"a": "1"})
	c.MergeFrom("dev")
	c.Settings = branchtest.Settings{"remote": filepath.Join(t.TempDir(), "remote")}
	c.At("main").MergeFrom("dev")
	c.Expect("uploaded", testenv.Tree(t, c.Settings["remote"])["parks/a"], "1")
}
