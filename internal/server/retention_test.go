package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/location"
	"portolan/internal/server"
	"portolan/internal/test/testenv"
)

func onEachLake(t *testing.T, test func(*testing.T, ownEngine)) {
	for _, name := range []string{"iceberg", "nessie"} {
		t.Run(name, func(t *testing.T) { test(t, serve(t, name, nil, server.Options{}).lake("main")) })
	}
}

func local(at string) string {
	path, _ := location.Path(at)
	return path
}

func TestAPolicyExpiresSnapshotsAndFreesDroppedTables(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		e.create("t")
		e.create("old")
		e.put("old", 9)
		e.drop("old")
		tagged := e.put("t", 1)
		stats := func(snapshot int64) {
			at := fmt.Sprintf("%s/metadata/%d.stats", e.load("t").Location(), snapshot)
			must(t, os.WriteFile(local(at), []byte("x"), 0o666))
			e.expect("statistics", e.update("t", `{"action": "set-statistics", "snapshot-id": %d, "statistics": {"snapshot-id": %[1]d,
				"statistics-path": %q, "file-size-in-bytes": 1, "file-footer-size-in-bytes": 1, "blob-metadata": []}}`, snapshot, at).status, 200)
		}
		stats(tagged)
		e.update("t", `{"action": "set-snapshot-ref", "ref-name": "audit", "type": "tag", "snapshot-id": %d}`, tagged)
		stats(e.put("t", 2))
		e.put("t", 3, 4, 5)

		all := e.warehoused("")
		for _, policy := range []string{"", "all", "1h", "dev=1"} {
			e.expect("under "+policy, e.collect(policy), backend.CollectResult{})
		}
		planned, err := e.tryCollect("2", true)
		must(t, err)
		e.expect("after a dry run", e.warehoused(""), all)
		e.expect("the plan", planned.Expired,
			[]backend.ExpiredTable{{Name: "lake.old", Snapshots: 1, Dropped: true}, {Name: "lake.t", Snapshots: 2}})
		e.expect("the run", e.collect("2"), planned)

		e.expect("history", e.history("t"), "1,4,5")
		e.expect("data files", len(e.warehoused(".parquet")), 3)
		e.expect("statistics", len(e.warehoused(fmt.Sprint(tagged, ".stats"))), len(e.warehoused(".stats")))
		e.expect("the log, which may have no gap", e.ok("GET /iceberg/v1/main/namespaces/lake/tables/t", "").at("metadata/snapshot-log/0/snapshot-id"),
			fmt.Sprint(e.load("t").Metadata().Snapshots()[1].SnapshotID))
		folders, _ := filepath.Glob(filepath.Join(e.warehouseDir(), "lake", "old*"))
		e.expect("the dropped table's folder", folders, []string(nil))
		e.expect("again", e.collect("2").Files, 0)
		e.expect("a longer policy", e.collect("all").Files, 0)

		e.put("t", 6)
		e.collect("1")
		e.expect("history", e.history("t"), "1,6")
		e.drop("t")
		e.collect("1")
		e.expect("files left", len(e.warehoused("")), 0)
	})
}

func TestAnAgeKeepsWhatWasCurrentWithinIt(t *testing.T) {
	e := serve(t, "iceberg", nil, server.Options{}).lake("main")
	e.create("t")
	e.put("t", 1, 2, 3, 4)
	file := local(e.load("t").MetadataLocation())
	data, err := os.ReadFile(file)
	must(t, err)
	var doc map[string]any
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	must(t, decoder.Decode(&doc))
	for i, days := range []int{50, 40, 20, 10} {
		for _, list := range []string{"snapshots", "snapshot-log"} {
			doc[list].([]any)[i].(map[string]any)["timestamp-ms"] = time.Now().AddDate(0, 0, -days).UnixMilli()
		}
	}
	doc["metadata-log"] = []any{}
	data, err = json.Marshal(doc)
	must(t, err)
	must(t, os.WriteFile(file, data, 0o666))

	e.collect("30d")
	e.expect("30 days ago it had", e.history("t"), "2,3,4")
	e.collect("1d+2")
	e.expect("with a count", e.history("t"), "3,4")
}

func TestGCSparesAWriteThatIsUnderWay(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		folder := local(e.create("t").Location())
		e.put("t", 1, 2)
		pending := e.stage("t", 3)
		failed := filepath.Join(folder, "data", "failed.parquet")
		must(t, os.WriteFile(failed, nil, 0o666))
		must(t, os.Chtimes(failed, time.Time{}, time.Now().Add(-2*time.Hour)))
		e.collect("1")
		_, err := pending.Commit(t.Context())
		must(t, err)
		e.expect("history", e.history("t"), "2,3")
		e.expect("what a failed write left", e.warehoused("failed"), []string{})
	})
}

func TestTablesMayShareFilesAndFolders(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		ctx := t.Context()
		outer := e.create("outer", catalog.WithLocation(e.Warehouse+"/shared"))
		e.create("inner", catalog.WithLocation(outer.Location()+"/data/inner"))
		e.put("inner", 1)
		e.put("outer", 2)
		_, err := e.rest.RegisterTable(ctx, []string{"lake", "copy"}, e.load("outer").MetadataLocation())
		must(t, err)
		e.put("outer", 3)
		tasks, err := e.load("outer").Scan().PlanFiles(ctx)
		must(t, err)
		data, err := os.ReadFile(local(tasks[0].File.FilePath()))
		must(t, err)
		testenv.WriteTree(t, e.warehouseDir(), map[string]string{"incoming/mine.parquet": string(data)})
		for name, file := range map[string]string{"added": tasks[0].File.FilePath(), "guest": e.Warehouse + "/incoming/mine.parquet"} {
			tx := e.create(name).NewTransaction()
			must(t, tx.AddFiles(ctx, []string{file}, nil, false))
			_, err = tx.Commit(ctx)
			must(t, err)
		}
		e.create("apart", catalog.WithProperties(iceberg.Properties{table.WriteDataPathKey: e.Warehouse + "/apart"}))
		e.put("apart", 7, 8)
		_, err = e.rest.RenameTable(ctx, []string{"lake", "inner"}, []string{"lake", "renamed"})
		must(t, err)
		e.drop("outer")
		e.drop("guest")

		e.collect("1")
		e.expect("rows", []string{e.rows("renamed"), e.rows("copy"), e.rows("added"), e.rows("apart")}, []string{"1", "2", "3", "8"})
		e.expect("files under a write path", len(e.warehoused("apart/")), 1)
		for _, name := range []string{"renamed", "copy", "added", "apart"} {
			e.drop(name)
		}
		e.collect("1")
		e.expect("data", e.warehoused(".parquet"), []string{"incoming/mine.parquet"})
	})
}

func TestDeleteFilesStayWithTheirSnapshots(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		e.create("t", catalog.WithProperties(iceberg.Properties{table.WriteDeleteModeKey: "merge-on-read"}))
		e.put("t", 1)
		tx := e.load("t").NewTransaction()
		must(t, tx.AppendTable(t.Context(), e.table("t", 2, 3), 2, nil))
		must(t, tx.Delete(t.Context(), iceberg.EqualTo(iceberg.Reference("id"), int64(2)), nil))
		_, err := tx.Commit(t.Context())
		must(t, err)
		e.collect("1")
		e.expect("history", e.history("t"), "1 3")
		e.expect("two data files and one of deletes", len(e.warehoused(".parquet")), 3)
	})
}

func TestGCSparesAnotherCatalogsTable(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		e.create("t")
		e.put("t", 1)
		other := serve(t, "iceberg", settings{"iceberg.warehouse": e.Warehouse}, server.Options{}).lake("main")
		other.create("unused")
		_, err := other.rest.RegisterTable(t.Context(), []string{"lake", "t"}, e.load("t").MetadataLocation())
		must(t, err)
		other.put("t", 2)
		e.drop("t")
		for _, path := range e.warehoused("") {
			must(t, os.Chtimes(filepath.Join(e.warehouseDir(), path), time.Time{}, time.Now().Add(-48*time.Hour)))
		}
		e.collect("1")
		e.expect("its history", other.history("t"), "1,2")
	})
}

func TestGCStopsAtWhatItCannotRead(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		e.create("sound")
		e.put("sound", 1, 2)
		e.create("t")
		e.put("t", 1)
		broken := e.load("t")
		manifest := filepath.Join(e.warehouseDir(), e.warehoused("-m1.avro")[len(e.warehoused("-m1.avro"))-1])
		for _, file := range []string{local(broken.MetadataLocation()), local(broken.CurrentSnapshot().ManifestList), manifest} {
			data, err := os.ReadFile(file)
			must(t, err)
			for _, damage := range []func() error{
				func() error { return os.WriteFile(file, data[:len(data)-20], 0o666) }, func() error { return os.Remove(file) },
			} {
				must(t, damage())
				all := e.warehoused("")
				_, err = e.tryCollect("1", false)
				testenv.Fails(t, err, backend.ErrDamaged, filepath.Base(file))
				e.expect("files", e.warehoused(""), all)
			}
			must(t, os.WriteFile(file, data, 0o666))
		}
		e.expect("history", e.history("sound"), "1,2")
	})
}

func TestEachRefKeepsItsOwnHistory(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	main := s.lake("main")
	main.create("t")
	expired := main.put("t", 1)
	first := s.head("main")
	main.put("t", 2)
	s.ok("POST /api/v2/trees?name=kept&type=TAG", `{"name": "main", "hash": %q}`, s.head("main"))
	main.put("t", 3, 4)
	s.branch("dev")
	s.branch("gone")
	dev, gone := s.lake("dev"), s.lake("gone")
	dev.put("t", 5, 6, 7)
	gone.create("scratch")
	gone.put("scratch", 8)
	gone.put("t", 9)
	s.ok("DELETE /api/v2/trees/gone@"+s.head("gone"), "")
	heads := s.ok("GET /api/v2/trees", "").text

	s.expect("with no policy", s.collect("").Files, 0)
	s.collect("1, d*=2")
	s.expect("refs", s.ok("GET /api/v2/trees", "").text, heads)
	s.expect("histories", []string{main.history("t"), dev.history("t"), s.lake("kept").history("t")}, []string{"2,4", "2,4,6,7", "2"})
	s.expect("data files", len(s.warehoused(".parquet")), 4)
	s.expect("the deleted branch's table", s.warehoused("scratch"), []string{})
	s.expect("the commit before", s.lake("dev~1").rows("t"), "6")

	file, err := os.ReadFile(local(s.ok("GET /api/v2/trees/main/contents/lake.t", "").at("content/metadataLocation")))
	must(t, err)
	s.expect("a Nessie client sees it", strings.Contains(string(file), fmt.Sprint(`"snapshot-id":`, expired)), false)
	for line, body := range map[string]string{
		"GET /iceberg/v1/main@" + first + "/namespaces/lake/tables/t": "",
		"GET /api/v2/trees/main@" + first + "/contents/lake.t":        "",
		"POST /api/v2/trees?name=late&type=BRANCH":                    fmt.Sprintf(`{"name": "main", "hash": %q}`, first),
		"PUT /api/v2/trees/main@" + s.head("main"):                    fmt.Sprintf(`{"name": "main", "hash": %q}`, first),
		"POST /api/v2/trees/dev@" + s.head("dev") + "/history/transplant": fmt.Sprintf(
			`{"fromRefName": "main", "hashesToTransplant": [%q], "defaultKeyMergeMode": "FORCE"}`, first),
	} {
		if a := s.call(line, body); a.status != 404 || !strings.Contains(a.text, "has expired") {
			t.Errorf("%s: %v", line, a)
		}
	}
	rollback := main.update("t", `{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": %d}`, expired)
	s.expect("a rollback", rollback.status, 400)

	s.ok("POST /api/v2/trees/main@"+s.head("main")+"/history/merge", `{"fromRefName": "dev", "fromHash": %q}`, s.head("dev"))
	s.expect("merged", main.rows("t"), "7")
}

func TestViewsExpire(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.lake("main").create("t")
	s.ok("POST /iceberg/v1/main/namespaces/lake/views", `{"name": "v", "schema": {"type": "struct", "schema-id": 0, "fields": []},
		"view-version": {"version-id": 1, "timestamp-ms": 1, "schema-id": 0, "summary": {}, "default-namespace": ["lake"],
		"representations": [{"type": "sql", "sql": "select 1", "dialect": "spark"}]}}`)
	const view = "/namespaces/lake/views/v"
	s.ok("POST /iceberg/v1/main"+view, `{"updates": [{"action": "set-properties", "updates": {"a": "b"}}]}`)
	s.collect("1")
	s.expect("files", len(s.warehoused("lake/v_")), 1)
	s.ok("GET /iceberg/v1/main"+view, "")
	s.expect("the commit before", strings.Contains(s.call("GET /iceberg/v1/main~1"+view, "").text, "has expired"), true)
	s.ok("DELETE /iceberg/v1/main"+view, "")
	s.expect("freed", s.collect("1").Expired, []backend.ExpiredTable{{Name: "lake.v", Dropped: true}})
	s.expect("files", s.warehoused("lake/v_"), []string{})
}

// A tag at an old commit is either refused or readable, however it falls among the steps of gc.
func TestRefsAndWritesBesideGC(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	main := s.lake("main")
	main.create("t")
	main.put("t", 0)
	for round := range 12 {
		old := s.head("main")
		main.put("t", 2*round+1)
		pending := main.stage("t", 2*round+2)
		done := make(chan error)
		go func() {
			_, err := s.tryCollect("1", false)
			done <- err
		}()
		time.Sleep(time.Duration(round) * 700 * time.Microsecond)
		tag := s.call("POST /api/v2/trees?name=late&type=TAG", `{"name": "main", "hash": %q}`, old)
		_, err := pending.Commit(t.Context())
		must(t, <-done)
		must(t, err)
		main.history("t")
		if tag.status == 200 {
			s.expect("the tag's rows", s.lake("late").rows("t"), fmt.Sprint(2*round))
			s.ok("DELETE /api/v2/trees/late@"+old, "")
		} else if !strings.Contains(tag.text, "has expired") {
			t.Fatal(tag)
		}
	}
}

func TestAMisspeltRefInThePolicyDeletesNothing(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		e.create("t")
		e.put("t", 1, 2)
		for _, policy := range []string{"1, mian=all", "1, Main=2", "man=90d, *=1"} {
			_, err := e.tryCollect(policy, false)
			testenv.Fails(t, err, backend.ErrInvalid, "did you mean main?")
		}
		e.expect("history", e.history("t"), "1,2")
		e.collect("1, audit=all, etl/*=3, mail=1")
		e.expect("with rules for refs that are yet to be made", e.history("t"), "2")
	})
}

func TestPruneSparesAFileThatAnEnginesTableHas(t *testing.T) {
	onEachLake(t, func(t *testing.T, e ownEngine) {
		ctx := t.Context()
		e.publish(3)
		parks, err := e.rest.LoadTable(ctx, []string{"portolake", "parks"})
		must(t, err)
		tasks, err := parks.Scan().PlanFiles(ctx)
		must(t, err)
		file, user := tasks[0].File.FilePath(), e
		e.publish(4)
		if e.Repo != nil {
			e.branch("dev")
			user = e.lake("dev")
		}
		must(t, user.rest.CreateNamespace(ctx, []string{"lake"}, nil))
		added, err := user.rest.CreateTable(ctx, []string{"lake", "added"}, parks.Schema())
		must(t, err)
		tx := added.NewTransaction()
		must(t, tx.AddFiles(ctx, []string{file}, nil, false))
		_, err = tx.Commit(ctx)
		must(t, err)
		rows := user.rows("added")

		pruned, err := flat.New(e.Main).Prune(ctx, "parks", backend.PruneOptions{Keep: 1})
		must(t, err)
		e.expect("pruned", len(pruned.Pruned), 1)
		e.collect("1")
		e.expect("rows", user.rows("added"), rows)
		user.drop("added")
		e.collect("1")
		e.expect("once nothing needs it", e.warehoused(filepath.Base(file)), []string{})
	})
}
