package team

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/internal/review/canon"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/rowset"
	"portolan/internal/test/testenv"
)

// These stories are about colleagues who edit the features of one incremental asset.

// lots returns a CSV file of features such as "1:a:x", which have an ID, an owner and a use, and may have
// a zone. It also has 40 features that nobody edits.
func lots(features string) string {
	zoned := strings.Count(strings.Fields(features)[0], ":") == 3
	header, blank := "lon,lat,id,owner,use", ""
	if zoned {
		header, blank = header+",zone", ","
	}
	lines := []string{header}
	for feature := range strings.FieldsSeq(features) {
		lines = append(lines, "5,52,"+strings.ReplaceAll(feature, ":", ","))
	}
	for id := range 40 {
		lines = append(lines, fmt.Sprintf("6,53,%d,o,u%s", 100+id, blank))
	}
	return strings.Join(lines, "\n") + "\n"
}

// export returns the arguments that publish some features from a file outside the catalog.
func (m *member) export(features string) string {
	return "publish lots " + m.outside(m.name+"/lots.csv", lots(features))
}

// work writes some features to the working file, and returns the arguments that publish it.
func (m *member) work(features string) string {
	m.write("lots/lots.csv", lots(features))
	return "publish lots"
}

// holds checks the features that a consumer gets, less those that nobody edits.
func (t *team) holds(want string) {
	t.Helper()
	dir := t.TempDir()
	t.member("consumer").ok("pull $REMOTE lots --output " + dir)
	f, err := rowset.Local(t.Context(), filepath.Join(dir, "lots", "lots.parquet"))
	must(t, err)
	fields := featurediff.Visible(f.Fields)
	var got []string
	must(t, canon.Read(t.Context(), f, fields, func(_ int64, values []canon.Value) error {
		var parts []string
		for i, v := range values {
			if slices.Contains([]string{"id", "owner", "use", "zone"}, fields[i].Name) {
				parts = append(parts, canon.Text(v, &fields[i]))
			}
		}
		if len(parts[0]) < 3 {
			got = append(got, strings.Join(parts, ":"))
		}
		return nil
	}))
	slices.Sort(got)
	if strings.Join(got, " ") != want || f.Rows != int64(len(got)+40) {
		t.Fatalf("a consumer gets %q among %d rows, want %q", got, f.Rows, want)
	}
}

// writer is one of export and work.
type writer func(m *member, features string) string

// withLots tells a story in which alice and then bob have published the features 1:a:x and 2:b:x.
// With the iceberg backend, bob's catalog has only metadata.
func withLots(t *testing.T, kind string, write writer, tell story) {
	testenv.Slow(t)
	t.Parallel()
	team := newTeam(t, kind)
	alice := team.founder("alice")
	alice.ok(write(alice, "1:a:x 2:b:x") + " --incremental --key id")
	bob := team.clone("bob", map[string]string{"iceberg": "--metadata-only"}[kind])
	bob.ok(write(bob, "1:a:x 2:b:x"), "Nothing has changed")
	tell(team, alice, bob)
}

// fromEachPlace tells a story of working files, and of exports from elsewhere.
func fromEachPlace(t *testing.T, tell func(t *team, alice, bob *member, write writer)) {
	for kind, write := range map[string]writer{"iceberg": (*member).export, "nessie": (*member).work} {
		t.Run(kind, func(t *testing.T) {
			withLots(t, kind, write, func(t *team, alice, bob *member) { tell(t, alice, bob, write) })
		})
	}
}

func TestAStaleExportIsMergedAndSoAreTheNext(t *testing.T) {
	fromEachPlace(t, func(t *team, alice, bob *member, write writer) {
		alice.ok(write(alice, "1:A:x 2:b:x 3:c:x"))
		bob.changesNothing(func() { bob.ok(write(bob, "1:a:y")+" --dry-run", "0 added, 1 removed, 1 changed") })
		bob.ok(write(bob, "1:a:y"), "lacks changes that 1.1.0 has")
		t.holds("1:A:y 3:c:x")
		bob.ok(write(bob, "1:a:y"), "Nothing has changed")

		// He edits the same value again, and takes back his removal.
		bob.ok(write(bob, "1:a:z 2:b:x"))
		t.holds("1:A:z 2:b:x 3:c:x")

		// She corrects his edit, and his next export does not repeat it.
		alice.ok(write(alice, "1:A:z 2:b:x 3:c:x"), "Nothing has changed")
		alice.ok(write(alice, "1:A:x 2:b:x 3:c:x"))
		bob.ok("sync")
		bob.ok(write(bob, "1:a:z 2:B:x"))
		t.holds("1:A:x 2:B:x 3:c:x")
		bob.ok("verify --remote")

		// An export that has caught up leaves nothing to remember.
		bob.ok(write(bob, "1:A:x 2:B:x 3:c:x 4:d:x"))
		bob.ok(write(bob, "1:a:x 4:d:x"))
		t.holds("1:a:x 4:d:x")
		testenv.Equal(t, "files of bases", len(testenv.Tree(t, bob.root+"/.portolan/bases")), 1)
	})
}

func TestAnExportThatHasTakenInTheMergedVersionIsPublishedAsItIs(t *testing.T) {
	withLots(t, "iceberg", (*member).export, func(t *team, alice, bob *member) {
		alice.ok(alice.export("1:A:x 2:b:x 3:c:x"))
		bob.ok(bob.export("1:a:x 2:B:x"))
		bob.ok("sync")
		bob.ok(bob.export("1:A:x 2:B:x"))
		t.holds("1:A:x 2:B:x")
	})
}

func TestOtherChangesDoNotEntitleAnExportToUndoWhatTheyTookIn(t *testing.T) {
	withLots(t, "iceberg", (*member).export, func(t *team, alice, bob *member) {
		changes := func(row string) string {
			return "publish lots --changes " + t.outside("changes.csv", "change,changed_columns,id,owner,lon,lat\n"+row+",5,52\n")
		}
		alice.ok(alice.export("1:A:x 2:b:y"))
		bob.fails(changes(`changed,"[""owner""]",1,B`), "feature 1")
		bob.ok(changes(`changed,"[""owner""]",2,B`))
		bob.ok(bob.export("1:a:z 2:B:x"))
		t.holds("1:A:z 2:B:y")

		alice.ok("publish lots " + t.outside("notes.txt", "Notes"))
		alice.ok(alice.export("1:A:x 2:b:w"))
		t.holds("1:A:z 2:B:w")
	})
}

type conflict struct {
	Key            string
	Columns        []string
	Source, Target map[string]string
}

func (m *member) conflicts(line, want string) {
	m.Helper()
	got, err := json.Marshal(dataOf[struct{ Conflicts []conflict }](m, m.fails(line+" --json")).Conflicts)
	must(m, err)
	testenv.Equal(m, line, strings.NewReplacer(`"`, "").Replace(string(got)), want)
}

func TestAStaleExportConflictsOnlyWhereBothEdited(t *testing.T) {
	fromEachPlace(t, func(t *team, alice, bob *member, write writer) {
		alice.ok(write(alice, "1:A:x 2:b:y"))
		line := write(bob, "1:B:z 2:b:x")
		bob.fails(line, `feature 1 was changed on both sides: it has owner = "B" in yours, and owner = "A" in 1.1.0 by alice`)
		bob.conflicts(line, "[{Key:1,Columns:[owner],Source:{owner:B},Target:{owner:A}}]")
		bob.ok(line + " --behavior drop")
		t.holds("1:A:z 2:b:y")

		// Having published does not entitle him to what he has still not seen.
		line = write(bob, "1:B:z 2:b:w")
		bob.fails(line, "feature 2")
		bob.ok(line + " --behavior force")
		t.holds("1:A:z 2:b:w")
		bob.ok(write(bob, "1:B:z") + " --allow overwrite")
		t.holds("1:B:z")
	})
}

func TestAStaleExportKeepsAColleaguesNewColumn(t *testing.T) {
	fromEachPlace(t, func(t *team, alice, bob *member, write writer) {
		alice.ok(write(alice, "1:a:x:north 2:b:x:south"))
		bob.ok(write(bob, "1:B:x 2:b:x"), "1.2.0")
		bob.ok(write(bob, "1:B:x 2:b:x 3:c:x"), "1.3.0")
		t.holds("1:B:x:north 2:b:x:south 3:c:x:")
	})
}

func TestWithoutItsBaseAnExportConflictsAsAWhole(t *testing.T) {
	fromEachPlace(t, func(t *team, alice, bob *member, write writer) {
		alice.ok(write(alice, "1:A:x 2:b:x"))
		alice.ok("prune lots --keep 1")
		bob.fails(write(bob, "1:a:x 2:B:x"), "was changed in 1.1.0 by alice", "is pruned")
	})
}

func TestAPurgeErasesWhatIsRememberedOfAnExport(t *testing.T) {
	withLots(t, "iceberg", (*member).export, func(t *team, alice, bob *member) {
		alice.ok(alice.export("1:A:x 2:b:x"))
		bob.ok(bob.export("1:a:x 2:B:x"))
		alice.ok(alice.export("1:A:y 2:b:x"))
		alice.ok("purge lots --feature 1 -m Asked --yes")
		bob.ok("sync")
		for _, m := range []*member{alice, bob} {
			testenv.Equal(t, "files of bases", len(testenv.Tree(t, m.root+"/.portolan/bases")), 1)
		}
		bob.fails(bob.export("2:C:x"), "--allow overwrite")
	})
}

func TestARestoreReplacesAWorkingFileThatWasMerged(t *testing.T) {
	withLots(t, "iceberg", (*member).export, func(t *team, alice, bob *member) {
		bob.ok("restore lots")
		t.member("maker").ok(bob.export("1:a:x 2:B:x") + " --incremental")
		t.member("maker").ok("restore lots")
		must(t, os.Rename(t.dir+"/maker/lots/lots.parquet", bob.root+"/lots/lots.parquet"))
		alice.ok(alice.export("1:A:x 2:b:x"))
		bob.ok("publish lots")
		t.holds("1:A:x 2:B:x")
		bob.ok("status", "changed by others")
		bob.ok("publish lots", "Nothing has changed", "portolan restore")
		bob.ok("restore lots")
		bob.ok("diff lots 1.2.0 ~/lots/lots.parquet", "0 added, 0 removed, 0 changed")
	})
}

func TestARebaseMergesFeatures(t *testing.T) {
	fromEachPlace(t, func(t *team, alice, bob *member, write writer) {
		bob.ok(write(bob, "1:a:y 2:b:x") + " --dry-run") // It fetches the hashes.
		bob.whileOffline(write(bob, "1:a:y 2:b:x"))
		bob.whileOffline(write(bob, "1:a:y 2:B:x"))
		alice.ok(write(alice, "1:A:x 2:C:z 3:c:x"))
		bob.changesNothing(func() {
			bob.conflicts("sync --rebase", "[{Key:2,Columns:[owner],Source:{owner:B},Target:{owner:C}}]")
			bob.ok("sync --rebase --behavior force --dry-run")
		})
		bob.ok("sync --rebase --behavior force")
		t.holds("1:A:y 2:B:z 3:c:x")
		bob.ok(write(bob, "1:a:w 2:B:x"))
		t.holds("1:A:w 2:B:z 3:c:x")
		bob.ok("verify --remote")
	})
}

// overtaken has a colleague's version reach the remote after the member's next publish has been planned.
func (m *member) overtaken(colleague *member, line string) {
	before, after := m.remote+"-before", m.remote+"-after"
	must(m, os.CopyFS(before, os.DirFS(m.remote)))
	colleague.ok(line)
	must(m, os.Rename(m.remote, after))
	must(m, os.Rename(before, m.remote))
	swap := fmt.Sprintf("if [ -d %s ]; then rm -r %s && mv %[1]s %[2]s; fi", after, m.remote)
	config, err := os.ReadFile(m.root + "/.portolan/config.yaml")
	must(m, err)
	if !strings.Contains(string(config), "pre-publish") {
		m.write(".portolan/config.yaml", string(config)+"hooks:\n  pre-publish: ['"+swap+"']\n")
	}
}

func TestTheLoserOfARaceMergesFeatures(t *testing.T) {
	fromEachPlace(t, func(t *team, alice, bob *member, write writer) {
		bob.overtaken(alice, write(alice, "1:A:x 2:b:x"))
		bob.ok(write(bob, "1:a:y 2:b:x"), "1.2.0")
		t.holds("1:A:y 2:b:x")
		bob.ok(write(bob, "1:a:z 2:b:x"))
		t.holds("1:A:z 2:b:x")

		bob.overtaken(alice, write(alice, "1:A:x 2:C:x"))
		bob.fails(write(bob, "1:a:z 2:B:x"), "first", "feature 2")
		t.holds("1:A:z 2:C:x")
	})
}

func TestBranchesMergeByFeature(t *testing.T) {
	withLots(t, "nessie", (*member).export, func(t *team, alice, _ *member) {
		alice.ok("branch dev")
		alice.ok(alice.export("1:a:y:north 2:B:x: 3:c:x:") + " --ref dev")
		alice.ok(alice.export("1:A:x 2:C:z 4:d:x"))
		alice.changesNothing(func() {
			alice.conflicts("merge dev", "[{Key:2,Columns:[owner],Source:{owner:B},Target:{owner:C}}]")
			alice.ok("merge dev --behavior force --dry-run", "1.2.0")
		})
		alice.ok("merge dev --behavior drop")
		t.holds("1:A:y:north 2:C:z: 3:c:x: 4:d:x:")

		// A second merge brings only what is new on the branch.
		alice.ok(alice.export("1:a:w:north 2:B:x: 3:c:x:") + " --ref dev")
		alice.ok("merge dev")
		t.holds("1:A:w:north 2:C:z: 3:c:x: 4:d:x:")
		alice.ok("merge main --into dev")
		alice.ok("diff lots main dev", "0 added, 0 removed, 0 changed")
		alice.ok("gc --older-than 0s")
		alice.ok("verify")
		alice.ok("verify --remote")
	})
}

func TestPicksAndRevertsGoByFeature(t *testing.T) {
	withLots(t, "nessie", (*member).export, func(t *team, alice, _ *member) {
		alice.ok("branch dev")
		for _, features := range []string{"1:a:y 2:b:x", "1:a:y 2:b:z", "1:a:y 2:b:z 3:c:x"} {
			alice.ok(alice.export(features) + " --ref dev")
		}
		alice.ok(alice.export("1:a:y 2:b:z 3:d:x") + " --ref dev")
		alice.ok(alice.export("1:A:x 2:b:x"))
		stored := testenv.Tree(t, alice.root+"/.portolan/warehouse")
		alice.ok("cherry-pick dev~2 dev~1 --dry-run")
		alice.fails("cherry-pick dev~2 dev", `feature 3 has owner = "d"`)
		testenv.Equal(t, "files", len(testenv.Tree(t, alice.root+"/.portolan/warehouse")), len(stored))
		alice.ok("cherry-pick dev~2 dev~1")
		t.holds("1:A:x 2:b:z 3:c:x")
		alice.ok("revert main~2")
		t.holds("1:a:x 2:b:z 3:c:x")
		alice.ok("cherry-pick dev~1")
		alice.ok("info lots", "1.4.0")
		alice.ok("verify --remote")
	})
}

func TestKeptOriginalsDoNotStopAMerge(t *testing.T) {
	withLots(t, "nessie", (*member).export, func(t *team, alice, bob *member) {
		alice.ok("branch dev")
		alice.ok(alice.export("1:a:y 2:b:x") + " --keep-source --ref dev")
		alice.ok(alice.export("1:A:x 2:b:x") + " --keep-source")
		alice.ok("merge dev")
		bob.ok(bob.export("1:a:x 2:B:x"))
		t.holds("1:A:y 2:B:x")
	})
}
