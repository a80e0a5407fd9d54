package nessie_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/test/fixture"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestBranchIsPublicOnlyOnceMerged(t *testing.T) {
	c := newCatalog(t, settings{"remote": services.NewStore(t, "folder")})
	old, parks, roads := files{"p.parquet": rows(t, fixture.Table{Rows: 2})}, files{"p.parquet": rows(t, fixture.Table{Rows: 3})}, files{"r.txt": "roads"}
	c.publish("parks", old)
	before, remote, stac := c.head(), testenv.Tree(t, c.settings["remote"]), testenv.Tree(t, c.dir+"/parks")
	dev := c.branch("dev")
	c.expect("numbers", dev.publish("parks", parks)+" "+dev.publish("city/roads", roads), "1.1.0-dev.1 1.0.0-dev.1")
	c.expect("main", c.history("parks")+c.history("city/roads"), "1.0.0*")
	c.expect("remote", testenv.Tree(t, c.settings["remote"]), remote)
	c.expect("STAC", testenv.Tree(t, c.dir+"/parks"), stac)

	stored, all := c.stored(), c.lasting()
	c.expect("dry run", summary(c.Merge(t.Context(), "dev", backend.MergeOptions{DryRun: true})), "city/roads@1.0.0, parks@1.1.0")
	c.expect("files after a dry run", c.lasting(), all)
	c.expect("merge", c.merge("dev"), "city/roads@1.0.0, parks@1.1.0")
	c.expect("data files", c.stored(), stored)
	c.expect("one commit", c.at("main~1").head(), before)
	c.expect("main", c.history("parks"), "1.0.0 1.1.0*")
	c.expect("parks", c.contents("parks", ""), parks)
	c.expect("earlier", c.at("main@"+before).contents("parks", ""), old)
	pulled, err := c.pull("city/roads", "")
	must(t, err)
	c.expect("pulled", pulled, roads)
	drift, err := dev.CheckDrift(t.Context(), "parks")
	c.expect("drift", err == nil && !drift.HasDrift(), true)
}

func TestAssetsMergeOrConflictByName(t *testing.T) {
	part := func(n int) string { return rows(t, fixture.Table{Rows: n, FirstID: n * n}) }
	for behavior, want := range map[backend.Behavior]files{
		backend.Force: {"a.parquet": part(10), "b.parquet": part(20), "both": "dev", "new": "dev", "edited": "dev", "same": "x"},
		backend.Drop:  {"a.parquet": part(10), "b.parquet": part(20), "both": "main", "new": "main", "same": "x"},
	} {
		c := newCatalog(t, nil)
		c.publish("parks", files{"a.parquet": part(1), "b.parquet": part(2), "both": "0", "edited": "0", "same": "0", "gone": "0"})
		dev := c.branch("dev")
		dev.publish("lakes", files{"l": "1"})
		dev.publish("parks", files{"a.parquet": part(10), "both": "dev", "new": "dev", "edited": "dev", "same": "x", "gone": ""})
		c.publish("parks", files{"b.parquet": part(20), "both": "main", "new": "main", "edited": "", "same": "x"})
		head, all := c.head(), c.lasting()
		c.expect("conflicts", c.merge("dev"), "VALUE_DIFFERS parks/both, KEY_DOES_NOT_EXIST parks/edited, KEY_EXISTS parks/new")
		c.expect("head", c.head(), head)
		c.expect("files", c.lasting(), all)
		c.expect("merge", c.merge("dev", behavior), "lakes@1.0.0, parks@1.2.0")
		c.expect(string(behavior), c.contents("parks", ""), want)
	}
}

func TestNumbersAcrossBranches(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"p.parquet": rows(t, fixture.Table{Rows: 1})})
	patch := func(o *backend.PublishOptions) { o.Bump = backend.BumpPatch }

	fix := c.branch("fix/typo_1.x")
	c.expect("patch", fix.publish("parks", files{"n": "1"}, patch), "1.0.1-fix-typo-1-x.1")
	c.expect("merged patch", c.merge("fix/typo_1.x"), "parks@1.0.1")
	c.remove(backend.Branch, "fix/typo_1.x")
	c.collect()
	c.expect("counter of a name used again", c.branch("fix/typo_1.x").publish("parks", files{"n": "2"}), "1.1.0-fix-typo-1-x.2")

	dev := c.branch("dev")
	narrow := files{"p.parquet": rows(t, fixture.Table{Rows: 1, Columns: []arrow.Field{fixture.ID, fixture.Geometry}})}
	c.expect("break", dev.publish("parks", narrow)+" "+dev.publish("parks", files{"m": "1"}), "2.0.0-dev.1 2.0.0-dev.2")
	c.expect("main meanwhile", c.publish("parks", files{"o": "1"}), "1.1.0")
	c.expect("merged break", c.merge("dev"), "parks@2.0.0")

	dev.publish("parks", files{"m": "2"}, func(o *backend.PublishOptions) { o.Breaking = true })
	dev.publish("parks", files{"m": "3"})
	c.expect("declared break", c.merge("dev"), "parks@3.0.0")
	c.expect("main into dev", dev.merge("main"), "parks@3.1.0-dev.5")
	dev.publish("parks", files{"m": "4"})
	c.expect("a break counts once", c.merge("dev"), "parks@3.1.0")
	c.expect("again", c.merge("dev"), "")
	c.expect("asked", dev.publish("parks", files{"m": "5"}, func(o *backend.PublishOptions) { o.Version = "7.0.0" }), "7.0.0-dev.7")
	c.expect("merged as asked", c.merge("dev"), "parks@7.0.0")
	c.expect("contents", c.contents("parks", ""), files{"p.parquet": narrow["p.parquet"], "m": "5", "n": "1", "o": "1"})

	idle := c.branch("idle")
	c.publish("parks", files{"o": "2"})
	c.expect("catching up needs no pre-release", idle.merge("main"), "parks@7.1.0")
}

func TestTwoBranchesMakeOneCollection(t *testing.T) {
	c := newCatalog(t, nil)
	with := func(column arrow.Field) string {
		return rows(t, fixture.Table{Rows: 2, Columns: []arrow.Field{column, fixture.Geometry}})
	}
	a, b, clashing := c.branch("a"), c.branch("b"), c.branch("c")
	a.publish("parks", files{"a.parquet": with(fixture.ID)})
	b.publish("parks", files{"b.parquet": with(fixture.Name)})
	clashing.publish("parks", files{"c.parquet": with(fixture.Column("id", arrow.BinaryTypes.String))})
	c.expect("merges", c.merge("b")+" "+c.merge("a"), "parks@1.0.0 parks@1.1.0")
	c.expect("assets", len(c.contents("parks", "")), 2)
	c.expect("two types of one column", c.merge("c", backend.Force), "KEY_CONFLICT parks/")

	_, err := a.Publish(t.Context(), "Parks/north", options(t, files{"x": "1"}))
	fails(t, err, backend.ErrInvalid, "only by case")
}

func TestRenamedAssetMerges(t *testing.T) {
	c := newCatalog(t, nil)
	data := rows(t, fixture.Table{Rows: 4})
	c.publish("parks", files{"old.parquet": data})
	c.branch("dev").publish("parks", files{"old.parquet": "", "new.parquet": data})
	c.publish("parks", files{"notes": "1"})
	c.expect("merge", c.merge("dev"), "parks@1.2.0")
	c.expect("contents", c.contents("parks", ""), files{"new.parquet": data, "notes": "1"})
}

func TestCherryPickIsAllOrNothing(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"a": "0", "b": "0", "c": "0"})
	dev := c.branch("dev")
	for _, name := range []string{"a", "b", "c"} {
		dev.publish("parks", files{name: "dev", name + ".parquet": rows(t, fixture.Table{Rows: 2, FirstID: int(name[0]) * 10})})
	}
	c.publish("parks", files{"b": "main"})
	pick := func(dryRun bool, commits ...string) string {
		return summary(c.CherryPick(t.Context(), commits, backend.MergeOptions{DryRun: dryRun}))
	}
	all := c.lasting()
	c.expect("conflict", pick(false, "dev~2", "dev~1"), "VALUE_DIFFERS parks/b")
	c.expect("dry run", pick(true, "dev~2", "dev"), "parks@1.2.0, parks@1.3.0")
	c.expect("files", c.lasting(), all)
	c.expect("pick", pick(false, "dev~2", "dev"), "parks@1.2.0, parks@1.3.0")
	got := c.contents("parks", "")
	c.expect("contents", got["a"]+got["b"]+got["c"]+got["b.parquet"], "devmaindev")
	c.expect("between them", c.at("main~1").history("parks"), "1.0.0 1.1.0 1.2.0*")
}

func TestPublishAllIsOneCommitOrNone(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("roads", files{"r": "1"})
	all, head := c.lasting(), c.head()
	changes := map[backend.CollectionID]backend.PublishOptions{"parks": options(t, files{"p": "1"}), "roads": options(t, files{"missing": ""})}
	_, err := c.PublishAll(t.Context(), changes)
	fails(t, err, backend.ErrNotFound, "missing")
	c.expect("files", c.lasting(), all)
	changes["roads"] = options(t, files{"r": "2"})
	_, err = c.PublishAll(t.Context(), changes)
	must(t, err)
	log, err := c.Log(t.Context(), "", 1)
	must(t, err)
	c.expect("commit", append(log[0].Keys, log[0].Parents...), []string{"portolake.parks", "portolake.roads", head})
}

func TestOnlyTheHeadOfABranchTakesWrites(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"a": "1"})
	c.branch("dev").publish("parks", files{"a": "2"})
	_, err := c.CreateReference(t.Context(), backend.Tag, "t", "dev")
	must(t, err)
	all := c.lasting()
	for _, ref := range []string{"t", "dev~0", c.head()} {
		at := c.at(ref)
		_, publish := at.Publish(t.Context(), "parks", options(t, files{"a": "3"}))
		_, rollback := at.Rollback(t.Context(), "parks", "1.0.0", backend.RollbackOptions{})
		_, prune := at.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
		_, merge := at.Merge(t.Context(), "dev", backend.MergeOptions{})
		for _, err := range []error{publish, rollback, prune, merge} {
			fails(t, err, backend.ErrInvalid, "only a branch can be changed")
		}
	}
	c.expect("files", c.lasting(), all)
}

func TestMergeThatChangesNothingIsRemembered(t *testing.T) {
	c := newCatalog(t, nil)
	c.publish("parks", files{"a": "1"})
	dev := c.branch("dev")
	dev.publish("parks", files{"a": "2"})
	c.publish("parks", files{"a": "2"})
	c.expect("same change", c.merge("dev"), "")
	heads := c.head() + dev.head()
	c.expect("to and fro", dev.merge("main")+c.merge("dev")+c.head()+dev.head(), heads)
	dev.publish("parks", files{"a": "1"})
	c.expect("undone on the branch", c.merge("dev"), "parks@1.2.0")

	dev.publish("parks", files{"a": "dev"})
	c.publish("parks", files{"a": "main"})
	c.expect("keeping dev's side", dev.merge("main", backend.Drop), "")
	c.expect("then merging", c.merge("dev"), "parks@1.4.0")
	c.expect("contents", c.contents("parks", ""), files{"a": "dev"})
}

func TestMergingAgainFinishesAnUpload(t *testing.T) {
	c := newCatalog(t, nil)
	c.branch("dev").publish("parks", files{"a": "1"})
	c.merge("dev")
	c.settings = settings{"remote": services.NewStore(t, "folder")}
	c.at("main").merge("dev")
	c.expect("uploaded", testenv.Tree(t, c.settings["remote"])["parks/a"], "1")
}
