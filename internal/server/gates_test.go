package server_test

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/config"
	"portolan/internal/review/gates"
	"portolan/internal/server"
	"portolan/internal/test/enginetest"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func onEachBackend(t *testing.T, test func(t *testing.T, name string)) {
	for _, name := range []string{"iceberg", "nessie"} {
		t.Run(name, func(t *testing.T) { test(t, name) })
	}
}

// configure changes the server's settings as a command in its folder would.
func (s site) configure(key, value string) { setIn(s.t, s.dir, key, value) }

func setIn(t *testing.T, dir, key, value string) {
	t.Helper()
	c, err := config.Load(dir, nil)
	must(t, err)
	must(t, c.Set(key, value))
}

func (s site) stored() []string {
	return slices.Sorted(maps.Keys(testenv.Tree(s.t, filepath.Join(s.dir, ".portolan/warehouse"))))
}

func (s site) portolanClient() *flat.Catalog {
	b := s.colleague("")
	s.t.Cleanup(func() { must(s.t, backend.Close(b)) })
	return b.(*flat.Catalog)
}

func (s site) engine(ref string) enginetest.Engine {
	client, err := rest.NewCatalog(s.t.Context(), "test", s.url+"/iceberg/"+ref)
	must(s.t, err)
	return enginetest.Engine{T: s.t, Catalog: client, ID: "parks"}
}

func TestColleagueMeetsTheServersGates(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		s := serve(t, name, nil, server.Options{})
		s.publish(100)
		s.configure("gates.max_row_change", "20%")
		before, colleague := s.stored(), s.portolanClient()

		_, err := colleague.Publish(t.Context(), "parks", points(t, 3))
		testenv.Fails(t, err, gates.ErrFailed, "max_row_change")
		s.expect("files", s.stored(), before)
		s.expect("rows", s.engine("").Count(), int64(100))

		passed, err := colleague.Publish(t.Context(), "parks", points(t, 90))
		must(t, err)
		s.expect("the next number", passed.Number, "1.1.0")
		opts := points(t, 3)
		opts.SkipGates = true
		skipped, err := colleague.Publish(t.Context(), "parks", opts)
		must(t, err)
		s.expect("the skip is recorded", skipped.SkippedGates, true)
	})
}

func TestColleaguesFirstVersionAndReleaseMeetTheGates(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		s := serve(t, name, nil, server.Options{})
		s.publish(100)
		s.configure("gates.min_rows", "10")
		colleague := s.portolanClient()
		_, err := colleague.Publish(t.Context(), "roads", points(t, 3))
		testenv.Fails(t, err, gates.ErrFailed, "min_rows")
		for _, file := range s.stored() {
			s.expect(file+" is left", strings.Contains(file, "roads") && !strings.HasSuffix(file, ".metadata.json"), false)
		}
		first, err := colleague.Publish(t.Context(), "roads", points(t, 10))
		must(t, err)
		s.expect("the first number", first.Number, "1.0.0")

		s.engine("").DeleteFrom(3, table.WriteModeCopyOnWrite)
		before := s.stored()
		_, err = colleague.ReleaseWrites(t.Context(), "parks", backend.PublishOptions{})
		testenv.Fails(t, err, gates.ErrFailed, "min_rows")
		s.expect("files", s.stored(), before)
	})
}

func TestColleagueMeetsWhatTheServersRemoteKnows(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		remote := settings{"remote": services.NewStore(t, "folder")}
		s := serve(t, name, remote, server.Options{})
		s.publish(100)
		dir := t.TempDir()
		office := openBackend(t, "iceberg", dir, remote).(*flat.Catalog)
		_, err := office.Clone(t.Context(), remote["remote"])
		must(t, err)
		setIn(t, dir, "collections.parks.gates.min_rows", "10")
		office = openBackend(t, "iceberg", dir, remote).(*flat.Catalog)
		_, err = office.Publish(t.Context(), "parks", points(t, 100))
		must(t, err)
		before, colleague := s.stored(), s.portolanClient()

		_, err = colleague.Publish(t.Context(), "parks", points(t, 3))
		testenv.Fails(t, err, gates.ErrFailed, "min_rows")
		must(t, office.Retire(t.Context(), "parks", &backend.Retirement{Reason: "Ended"}))
		_, err = colleague.Publish(t.Context(), "parks", points(t, 50))
		testenv.Fails(t, err, err, "portolan sync")
		s.expect("files", s.stored(), before)
	})
}

func TestColleagueMeetsBansAndRetirement(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		s := serve(t, name, nil, server.Options{})
		owner, colleague := flat.New(s.Main), s.portolanClient()
		s.publish(30)
		s.publish(20)
		s.publish(10)
		_, err := owner.Purge(t.Context(), "parks", backend.PurgeOptions{Versions: []string{"1.0.0"}, Reason: "Private"})
		must(t, err)
		_, err = owner.Withdraw(t.Context(), "parks", "1.1.0", "Garbled")
		must(t, err)
		for rows, reason := range map[int]string{30: "Private", 20: "Garbled"} {
			_, err = colleague.Publish(t.Context(), "parks", points(t, rows))
			testenv.Fails(t, err, backend.ErrConflict, reason)
		}
		must(t, owner.Retire(t.Context(), "parks", &backend.Retirement{Reason: "Ended"}))
		_, err = colleague.Publish(t.Context(), "parks", points(t, 5))
		testenv.Fails(t, err, backend.ErrConflict, "retired (Ended)")
	})
}

// toMain are the ways to bring the last commits of dev to main.
var toMain = map[string]func(s site, commits []string) error{
	"merge": func(s site, _ []string) error {
		_, err := s.branches().Merge(s.t.Context(), "dev", backend.MergeOptions{})
		return err
	},
	"cherry-pick": func(s site, commits []string) error {
		_, err := s.branches().CherryPick(s.t.Context(), commits, backend.MergeOptions{})
		return err
	},
	"reset": func(s site, _ []string) error {
		_, err := s.branches().ResetReference(s.t.Context(), backend.Branch, "main", "dev")
		return err
	},
	"API merge": func(s site, _ []string) error {
		return s.call("POST "+trees+"main@"+s.head("main")+"/history/merge",
			`{"fromRefName": "dev", "fromHash": %q, "defaultKeyMergeMode": "FORCE"}`, s.head("dev")).failure()
	},
	"API transplant": func(s site, commits []string) error {
		return s.call("POST "+trees+"main@"+s.head("main")+"/history/transplant",
			`{"fromRefName": "dev", "hashesToTransplant": ["%s"]}`, strings.Join(commits, `", "`)).failure()
	},
	"API reset": func(s site, _ []string) error {
		return s.call("PUT "+trees+"main@"+s.head("main"), `{"name": "dev", "hash": %q}`, s.head("dev")).failure()
	},
}

func (a answer) failure() error {
	if a.status < 300 {
		return nil
	}
	return errors.New(a.refusal() + ": " + a.at("message"))
}

type branches interface {
	backend.Merger
	backend.Brancher
}

func (s site) branches() branches { return openBackend(s.t, "nessie", s.dir, nil).(branches) }

// commitsOfDev returns those that main lacks, oldest first.
func (s site) commitsOfDev() []string {
	hashes := strings.Fields(strings.Trim(s.ok("GET "+trees+"dev/history", "").at("logEntries/*/commitMeta/hash"), "[]"))
	hashes = hashes[:slices.Index(hashes, s.head("main"))]
	slices.Reverse(hashes)
	return hashes
}

func TestUnreleasedDeletionDoesNotReachMainUngated(t *testing.T) {
	for _, mode := range []string{table.WriteModeCopyOnWrite, table.WriteModeMergeOnRead} {
		t.Run(mode, func(t *testing.T) {
			s := serve(t, "nessie", nil, server.Options{})
			s.publish(100)
			s.configure("gates.max_row_change", "20%")
			s.branch("dev")
			s.engine("dev").DeleteFrom(3, mode)
			head, before := s.head("main"), s.stored()
			for route, bring := range toMain {
				err := bring(s, s.commitsOfDev())
				testenv.Fails(t, err, err, "max_row_change")
				s.expect("main after a "+route, s.head("main"), head)
				s.expect("files after a "+route, s.stored(), before)
			}
			s.expect("rows", s.engine("main").Count(), int64(100))

			_, err := s.branches().Merge(t.Context(), "dev", backend.MergeOptions{SkipGates: true})
			must(t, err)
			s.expect("rows when the gates are skipped", s.engine("main").Count(), int64(3))
		})
	}
}

func TestUnreleasedRowLevelDeletesReachMainIfTheyPassTheGates(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(100)
	s.configure("gates.max_row_change", "20%")
	s.branch("dev")
	s.engine("dev").DeleteFrom(90, table.WriteModeMergeOnRead)
	_, err := s.branches().Merge(t.Context(), "dev", backend.MergeOptions{})
	must(t, err)
	s.expect("rows", s.engine("main").Count(), int64(90))
}

func TestUnreleasedDeletionInANewCollectionIsGated(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.commit("main", namespace)
	s.branch("dev")
	_, err := openBackend(t, "nessie", s.dir, settings{"ref": "dev"}).Publish(t.Context(), "parks", points(t, 100))
	must(t, err)
	s.configure("gates.max_row_change", "20%")
	s.engine("dev").DeleteFrom(3, table.WriteModeCopyOnWrite)
	head := s.head("main")
	for route, bring := range toMain {
		reason := "max_row_change"
		if strings.HasSuffix(route, "reset") {
			reason = "merge the branch"
		}
		err := bring(s, s.commitsOfDev())
		testenv.Fails(t, err, err, reason)
		s.expect("main after a "+route, s.head("main"), head)
	}
}

func TestUnreleasedWritesThatPassTheGatesAreCarried(t *testing.T) {
	for route, bring := range toMain {
		t.Run(route, func(t *testing.T) {
			s := serve(t, "nessie", nil, server.Options{})
			s.publish(100)
			s.configure("gates.max_row_change", "20%")
			s.branch("dev")
			s.engine("dev").DeleteFrom(90, table.WriteModeCopyOnWrite)
			must(t, bring(s, s.commitsOfDev()))
			s.expect("rows", s.engine("main").Count(), int64(90))
		})
	}
}
