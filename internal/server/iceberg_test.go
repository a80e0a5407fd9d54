package server_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/backend/backendtest"
	"portolan/internal/backends/flat"
	"portolan/internal/base/digest"
	"portolan/internal/server"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// onEachCatalog runs a test on each backend, in each kind of database.
func onEachCatalog(t *testing.T, test func(*testing.T, func(*testing.T) site)) {
	for _, name := range []string{"iceberg", "nessie"} {
		t.Run(name, func(t *testing.T) { test(t, func(t *testing.T) site { return serve(t, name, nil, server.Options{}) }) })
		t.Run(name+" on postgres", func(t *testing.T) {
			test(t, func(t *testing.T) site {
				return serve(t, name, settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": services.NewStore(t, "s3")}, server.Options{})
			})
		})
	}
}

func (s site) colleague(ref string) backend.VersioningBackend {
	b, err := backend.Open(s.t.Context(), "iceberg", backend.Options{Dir: filepath.Join(s.t.TempDir(), "client"), Settings: settings{"iceberg.uri": s.url + "/iceberg/" + ref}})
	must(s.t, err)
	return b
}

func TestIcebergBackendConformsAsAClient(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs the whole suite twice")
	}
	for _, name := range []string{"iceberg", "nessie"} {
		t.Run(name, func(t *testing.T) {
			backendtest.Run(t, func(t *testing.T) backend.VersioningBackend {
				return serve(t, name, nil, server.Options{}).colleague("")
			})
		})
	}
}

func TestClientCannotBreakBranches(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	s.branch("dev")
	main, dev := s.colleague("main"), s.colleague("dev")
	_, err := main.Publish(t.Context(), "parks", points(t, 2))
	must(t, err)
	s.expect("the server's STAC", s.ok("GET /parks/collection.json", "").at("version"), "1.1.0")
	_, errPublish := dev.Publish(t.Context(), "parks", points(t, 3))
	_, errPrune := main.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
	testenv.Fails(t, errPublish, errPublish, "only on main")
	testenv.Fails(t, errPrune, errPrune, "prune it in the catalog's folder")
	_, err = main.(backend.Collector).CollectGarbage(t.Context(), backend.CollectOptions{})
	testenv.Fails(t, err, backend.ErrUnsupported, "the server has branches")
	must(t, errors.Join(backend.Close(main), backend.Close(dev)))
}

const (
	v1     = "/iceberg/v1/main/"
	schema = `"schema": {"type": "struct", "fields": [{"id": 1, "name": "id", "type": "long", "required": false}]}`
)

func change(table, requirement, update string) string {
	return fmt.Sprintf(`{"identifier": {"namespace": ["ns"], "name": %q}, "requirements": [%s], "updates": [%s]}`, table, requirement, update)
}

func setting(key string) string {
	return fmt.Sprintf(`{"action": "set-properties", "updates": {%q: "v"}}`, key)
}

func TestTransactionsAndViews(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, start func(*testing.T) site) {
		s := start(t)
		s.ok("POST "+v1+"namespaces", `{"namespace": ["ns"]}`)
		for _, name := range []string{"a", "b", "c"} {
			s.ok("POST "+v1+"namespaces/ns/tables", `{"name": %q, %s}`, name, schema)
		}
		properties := func(table string) string {
			return s.ok("GET "+v1+"namespaces/ns/tables/"+table, "").at("metadata/properties/k")
		}
		const wrong = `{"type": "assert-current-schema-id", "current-schema-id": 5}`
		transact := func(requirement string) answer {
			return s.call("POST "+v1+"transactions/commit", `{"table-changes": [%s, %s]}`, change("a", "", setting("k")), change("b", requirement, setting("k")))
		}
		s.expect("failed", transact(wrong).refusal()+properties("a"), "409 CommitFailedException<nil>")
		s.expect("made", transact("").refusal()+properties("a")+properties("b"), "204 vv")

		var writers errgroup.Group
		for i := range 6 {
			writers.Go(func() error {
				s.ok("POST "+v1+"namespaces/ns/tables/c", change("c", "", setting(fmt.Sprint("w", i))))
				return nil
			})
		}
		must(t, writers.Wait())
		for i := range 6 {
			s.expect("each writer's property", s.ok("GET "+v1+"namespaces/ns/tables/c", "").at(fmt.Sprint("metadata/properties/w", i)), "v")
		}

		const version = `"view-version": {"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": {}, "default-namespace": ["ns"],
			"representations": [{"type": "sql", "sql": "SELECT 1", "dialect": "spark"}]}`
		s.ok("POST "+v1+"namespaces/ns/views", `{"name": "v", %s, %s}`, schema, version)
		s.ok("POST "+v1+"views/rename", `{"source": {"namespace": ["ns"], "name": "v"}, "destination": {"namespace": ["ns"], "name": "w"}}`)
		s.ok("POST "+v1+"namespaces/ns/views/w", change("w", "", setting("k")))
		s.expect("view", s.ok("GET "+v1+"namespaces/ns/views/w", "").at("metadata/properties/k"), "v")
		s.expect("views", s.ok("GET "+v1+"namespaces/ns/views", "").at("identifiers/*/name"), "[w]")
		page := s.ok("GET /iceberg/main/v1/main/namespaces/ns/tables?pageToken=&pageSize=2", "")
		s.expect("first page", page.at("identifiers/*/name"), "[a b]")
		s.expect("second", s.ok("GET /iceberg/v1/namespaces/ns/tables?pageToken="+page.at("next-page-token"), "").at("identifiers/*/name"), "[c]")

		for want, a := range map[string]answer{
			"404 NoSuchTableException":         s.call("GET "+v1+"namespaces/ns/tables/w", ""),
			"404 NoSuchViewException":          s.call("DELETE "+v1+"namespaces/ns/views/a", ""),
			"404 NoSuchNamespaceException":     s.call("POST "+v1+"namespaces", `{"namespace": ["x", "y"]}`),
			"404 NoSuchReferenceException":     s.call("GET /iceberg/nope/v1/config", ""),
			"409 AlreadyExistsException":       s.call("POST "+v1+"namespaces/ns/tables", `{"name": "w", %s}`, schema),
			"409 NamespaceNotEmptyException":   s.call("DELETE "+v1+"namespaces/ns", ""),
			"422 UnprocessableEntityException": s.call("POST "+v1+"namespaces/ns/properties", `{"removals": ["k"], "updates": {"k": "v"}}`),
			"405 BadRequestException":          s.call("PUT "+v1+"namespaces", ""),
		} {
			s.expect(a.text, a.refusal(), want)
		}
	})
}

func TestBadUpdatesChangeNothing(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, start func(*testing.T) site) {
		s := start(t)
		first, outside := s.publish(1).SnapshotID, t.TempDir()
		s.publish(2)
		const parks = v1 + "namespaces/portolake/tables/parks"
		before := s.ok("GET "+parks, "")
		snapshot := `{"action": "add-snapshot", "snapshot": {"snapshot-id": 5, "sequence-number": 9, "timestamp-ms": 99999999999999, "manifest-list": "%s/l.avro", "summary": {"operation": "append"%s}}}`
		for _, update := range []string{
			fmt.Sprintf(`{"action": "remove-snapshots", "snapshot-ids": [%d]}`, first),
			fmt.Sprintf(`{"action": "set-snapshot-ref", "ref-name": "v1.0.0", "type": "tag", "snapshot-id": %d, "max-ref-age-ms": 1}`, first),
			`{"action": "remove-snapshot-ref", "ref-name": "main"}`, `{"action": "upgrade-format-version", "format-version": 3}`,
			`{"action": "set-properties", "updates": {"portolake.ledger": "[]"}}`, setting("write.data.path"),
			fmt.Sprintf(snapshot, s.Warehouse, `, "portolake.version": "5.0.0"`), fmt.Sprintf(snapshot, outside, ""),
			fmt.Sprintf(`{"action": "set-location", "location": %q}`, outside), fmt.Sprintf(`{"action": "set-location", "location": "%s/other"}`, s.Warehouse),
			`{"action": "nope"}`, `{"action": "add-schema"}`, `null`, `{`,
		} {
			s.expect(update, s.call("POST "+parks, change("parks", "", update)).refusal(), "400 BadRequestException")
		}
		s.expect("table", s.ok("GET "+parks, ""), before)
		s.expect("outside", len(testenv.Tree(t, outside)), 0)
	})
}

func TestPullAndCloneFromTheServer(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, start func(*testing.T) site) {
		s := start(t)
		want := s.publish(1).Assets[0].SHA256
		current := s.publish(2).Assets[0]
		dir := t.TempDir()
		_, err := flat.New(s.Main).Pull(t.Context(), s.url, dir, "parks", backend.PullOptions{Range: "1.0.0"})
		must(t, err)
		s.expect("pulled", digest.Bytes([]byte(testenv.Tree(t, dir)["parks/p.parquet"])), want)
		ids, err := openBackend(t, "iceberg", filepath.Join(dir, "clone"), nil).(backend.Cloner).Clone(t.Context(), s.url)
		must(t, err)
		s.expect("cloned", ids, []backend.CollectionID{"parks"})

		testenv.WriteTree(t, s.dir, map[string]string{".env": "A=secret", "parks/p.parquet": "edited", "parks/draft.txt": "secret", "notes/README.md": "secret"})
		s.expect("the current asset", digest.Bytes([]byte(s.ok("GET /parks/p.parquet", "").text)), current.SHA256)
		s.expect("its end", s.with("Range", "bytes=-4").ok("GET /parks/p.parquet", ""), answer{206, "PAR1"})
		for _, path := range []string{
			".env", ".portolan/config.yaml", ".portolan/nessie.db", ".portolan/iceberg.db", "parks/draft.txt", "notes/README.md", "parks/versions",
			"parks/%2e%2e/.env", "parks/iceberg/data/../../../../config.yaml", ".portolan/warehouse/portolake/parks/data/", "parks/versions/assets/1.json",
		} {
			s.expect(path, s.call("GET /"+path, "").status, 404)
		}
	})
}
