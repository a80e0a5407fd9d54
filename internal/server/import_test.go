package server_test

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/nessiewire"
	"portolan/internal/repo/migrate"
	"portolan/internal/server"
	"portolan/internal/test/testenv"
)

// importFrom returns the new commits and each ref's outcome, and the warnings.
func (s site) importFrom(address string, dryRun bool) (outcomes string, done migrate.Imported, warnings string, err error) {
	client, err := nessiewire.Connect(s.t.Context(), address, "secret\r\n")
	if err != nil {
		return "", done, "", err
	}
	opts := backend.Options{DryRun: dryRun, Warn: func(text string) { warnings += text + "\n" }}
	done, err = migrate.From(s.t.Context(), s.Main.Config, opts, client)
	outcomes = fmt.Sprint(done.Commits)
	for _, ref := range done.Refs {
		outcomes += fmt.Sprint(" ", ref.Name, ":", ref.Outcome)
	}
	return outcomes, done, warnings, err
}

func (s site) imports(from site, want string) migrate.Imported {
	s.t.Helper()
	outcomes, done, _, err := s.importFrom(from.url, false)
	if strings.Contains(want, ":left") {
		testenv.Fails(s.t, err, backend.ErrConflict, "stay as they are")
	} else {
		must(s.t, err)
	}
	s.expect("the import", outcomes, want)
	return done
}

// commitAs commits operations through Nessie's API.
func (s site) commitAs(author, branch, operations string, args ...any) {
	s.t.Helper()
	s.ok("POST /api/v2/trees/"+branch+"@"+s.head(branch)+"/history/commit", `{"commitMeta": {"message": "by %s",
		"authors": [%[1]q], "authorTime": "2020-02-03T04:05:06Z", "allSignedOffBy": ["gis"],
		"allProperties": {"job": ["a", "b"]}}, "operations": [%s]}`, author, fmt.Sprintf(operations, args...))
}

func putNamespace(name string) string {
	return fmt.Sprintf(`{"type": "PUT", "key": {"elements": [%q]}, "content": {"type": "NAMESPACE", "elements": [%[1]q],
		"properties": {"owner": "gis"}}}`, name)
}

func (s site) fork(kind, name string) {
	s.t.Helper()
	s.ok("POST /api/v2/trees?name="+name+"&type="+kind, `{"type": "BRANCH", "name": "main", "hash": %q}`, s.head("main"))
}

func (s site) mergeInto(target, hash string) {
	s.t.Helper()
	s.ok("POST /api/v2/trees/"+target+"@"+s.head(target)+"/history/merge", `{"fromRefName": "DETACHED", "fromHash": %q}`, hash)
}

// told returns all that a server says of a ref but its hashes.
func (s site) told(ref string) (lines []string) {
	s.t.Helper()
	client, err := nessiewire.Connect(s.t.Context(), s.url, "")
	must(s.t, err)
	at, err := client.Resolve(s.t.Context(), ref)
	must(s.t, err)
	commits, err := client.Commits(s.t.Context(), at, 250, func(_ string, why error) { s.t.Error(why) })
	must(s.t, err)
	for _, c := range commits {
		line := fmt.Sprint(c.Meta, c.Time.Truncate(time.Microsecond), len(c.Parents))
		entries := s.ok("GET /api/v2/trees/@"+string(c.Hash)+"/entries?content=true", "")
		for _, part := range []string{"name", "contentId", "type", "content/metadataLocation", "content/snapshotId", "content/versionId", "content/properties"} {
			line += entries.at("entries/*/" + part)
		}
		lines = append(lines, line)
	}
	return lines
}

// importStory builds a history on any server of Nessie's API, whose tables name files below a folder.
func importStory(t *testing.T, old site, folder string) {
	table := func(name, id string, n int) string {
		return fmt.Sprintf(`{"type": "PUT", "key": {"elements": ["moving", %q]}, "content": {"type": "ICEBERG_TABLE", %s
			"metadataLocation": "%s/t/metadata/%d.json", "snapshotId": %[4]d, "schemaId": 1, "specId": 2, "sortOrderId": 3}}`, name, id, folder, n)
	}
	old.commitAs("etl", "main", putNamespace("moving")+","+table("a.b", "", 1)+`, {"type": "PUT", "key": {"elements": ["moving", "v"]},
		"content": {"type": "ICEBERG_VIEW", "metadataLocation": "%s/v/metadata/1.json", "versionId": 4, "schemaId": 0}}`, folder)
	id := fmt.Sprintf(`"id": %q,`, old.ok("GET /api/v2/trees/main/contents/.moving.a*.b", "").at("content/id"))
	old.fork("TAG", "moving-tag")
	old.fork("BRANCH", "moving-merged")
	for n := range 20 { // That is more than a first page.
		old.commitAs("etl", "moving-merged", "%s", table("a.b", id, n+2))
	}
	old.commitAs("survey", "main", "%s", putNamespace("moving-too"))
	old.mergeInto("main", old.head("moving-merged"))
	old.ok("DELETE /api/v2/trees/moving-merged@"+old.head("moving-merged"), "")
	old.fork("BRANCH", "moving-dev")
	old.commitAs("etl", "moving-dev", `{"type": "DELETE", "key": {"elements": ["moving", "a.b"]}}, %s`, table("renamed", id, 21))
	old.commitAs("etl", "moving-dev", `{"type": "DELETE", "key": {"elements": ["moving", "renamed"]}}, %s`, table("renamed", "", 30))

	s := serve(t, "nessie", nil, server.Options{})
	planned, _, _, err := s.importFrom(old.url, true)
	must(t, err)
	s.expect("after a dry run", s.head("main"), string(graph.Origin))
	s.imports(old, planned)
	for _, ref := range []string{"main", "main^2", "moving-dev", "moving-tag"} {
		s.expect(ref, s.told(ref), old.told(ref))
	}
	s.expect("a tag", s.ok("GET /api/v2/trees/moving-tag", "").at("reference/type"), "TAG")
	_, again, _, err := s.importFrom(old.url, false)
	must(t, err)
	s.expect("new commits", again.Commits, 0)
	s.mergeInto("main", s.head("moving-dev"))
}

func TestImportKeepsTheWholeHistory(t *testing.T) {
	old := serve(t, "nessie", nil, server.Options{})
	importStory(t, old, old.Warehouse)
}

func TestImportFromARealNessie(t *testing.T) {
	address := os.Getenv("TEST_NESSIE_URI")
	if address == "" {
		t.Skip("TEST_NESSIE_URI is not set; scripts/nessie provides a server")
	}
	importStory(t, site{t: t, url: strings.TrimSuffix(address, "/api/v2"), client: http.DefaultClient}, "file://"+t.TempDir())
}

func TestImportAgainUndoesNoWork(t *testing.T) {
	old, s := serve(t, "nessie", nil, server.Options{}), serve(t, "nessie", nil, server.Options{})
	old.commitAs("etl", "main", "%s", putNamespace("a"))
	for _, name := range []string{"both", "deleted", "here"} {
		old.fork("BRANCH", name)
	}
	s.imports(old, "1 both:created deleted:created here:created main:moved")
	s.commitAs("us", "both", "%s", putNamespace("ours"))
	s.commitAs("us", "here", "%s", putNamespace("ours"))
	s.ok("DELETE /api/v2/trees/deleted@"+s.head("deleted"), "")
	s.imports(old, "0 both:unchanged deleted:unchanged here:unchanged main:unchanged")

	for _, name := range []string{"both", "deleted", "main"} {
		old.commitAs(name, name, "%s", putNamespace("theirs"))
	}
	ours := s.head("both")
	done := s.imports(old, "3 both:left deleted:left here:unchanged main:moved")
	s.expect("the ref that was left", s.head("both"), ours)
	s.expect("the advice", strings.Contains(done.Refs[0].Reason, "portolan merge "+done.Refs[0].Hash.Short()+" --into both"), true)
	s.mergeInto("both", string(done.Refs[0].Hash))
	s.collect("")
	s.imports(old, "1 both:unchanged deleted:left here:unchanged main:unchanged")

	another := serve(t, "nessie", nil, server.Options{})
	s.imports(another, "0 main:left")
	another.commitAs("etl", "main", "%s", putNamespace("z"))
	s.imports(another, "1 main:left")
}

func TestAnInterruptedImportGoesOn(t *testing.T) {
	old, s := serve(t, "nessie", nil, server.Options{}), serve(t, "nessie", nil, server.Options{})
	old.commitAs("etl", "main", "%s", putNamespace("a"))
	old.fork("BRANCH", "dev")
	old.commitAs("etl", "main", "%s", putNamespace("b"))
	target, err := url.Parse(old.url)
	must(t, err)
	allowed := 0
	flaky := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		allowed--
		switch {
		case r.Header.Get("Authorization") != "Bearer secret":
			t.Error("a request has no token")
		case allowed < 0:
			http.Error(w, "gone", http.StatusBadGateway)
		default:
			r.Header.Del("Authorization")
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	defer flaky.Close()
	err = fs.ErrClosed
	for requests := 0; err != nil && requests < 10; requests++ {
		allowed = requests
		_, _, _, err = s.importFrom(flaky.URL, false)
	}
	must(t, err)
	whole := serve(t, "nessie", nil, server.Options{})
	whole.imports(old, "2 dev:created main:moved")
	s.expect("refs", s.ok("GET /api/v2/trees", "").text, whole.ok("GET /api/v2/trees", "").text)
}

func TestImportedTablesCanBeWrittenAndAreNeverCollected(t *testing.T) {
	for _, shared := range []bool{false, true} {
		old := serve(t, "nessie", nil, server.Options{})
		theirs := old.lake("main")
		theirs.create("t", catalog.WithProperties(iceberg.Properties{table.WriteDataPathKey: old.Warehouse + "/apart"}))
		theirs.create("dropped")
		theirs.put("dropped", 9)
		theirs.put("t", 1, 2)
		old.publish(1)
		var where settings
		if shared {
			where = settings{"iceberg.warehouse": old.Warehouse}
		}
		s := serve(t, "nessie", where, server.Options{})
		_, _, warnings, err := s.importFrom(old.url, false)
		must(t, err)
		s.expect("a collection", strings.Contains(warnings, "left out portolake.parks"), true)

		ours := s.lake("main")
		ours.put("t", 3, 4)
		ours.drop("dropped")
		theirs.put("t", 5)
		content := s.ok("GET /api/v2/trees/main/contents/lake.t", "")
		s.commitAs("java", "main", `{"type": "DELETE", "key": {"elements": ["lake", "t"]}}, {"type": "PUT", "key": {"elements": ["lake", "u"]},
			"content": {"type": "ICEBERG_TABLE", "id": %q, "metadataLocation": %q, "snapshotId": %s}}`,
			content.at("content/id"), content.at("content/metadataLocation"), content.at("content/snapshotId"))
		s.ok("POST /iceberg/v1/main/namespaces", `{"namespace": ["portolake"]}`)
		renamed := s.call("POST /iceberg/v1/main/tables/rename",
			`{"source": {"namespace": ["lake"], "name": "u"}, "destination": {"namespace": ["portolake"], "name": "u"}}`)
		s.expect("as a collection", strings.Contains(renamed.text, "another server may use"), true)

		all := old.warehoused("")
		for _, path := range all {
			must(t, os.Chtimes(filepath.Join(old.warehouseDir(), path), time.Time{}, time.Now().Add(-48*time.Hour)))
		}
		s.collect("1")
		s.expect("the old server's files", old.warehoused(""), all)
		s.expect("histories", []string{ours.history("u"), theirs.history("t")}, []string{"1,2,3,4", "1,2,5"})
		if !shared {
			for _, at := range []string{old.Warehouse + "/other/metadata/1.json", old.Warehouse + "/apart/../other/1.json"} {
				refused := s.call("POST /api/v2/trees/main@"+s.head("main")+"/history/commit", `{"commitMeta": {"message": "m"}, "operations":
					[{"type": "PUT", "key": {"elements": ["x"]}, "content": {"type": "ICEBERG_TABLE", "metadataLocation": %q}}]}`, at)
				s.expect(at, refused.status, 400)
			}
		}
	}
}

// mockNessie has the branch main at commit aaaaaaaa, and one log entry for each hash.
func mockNessie(t *testing.T, log map[string]string) string {
	mock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, rest, _ := strings.Cut(r.URL.Path, "@")
		hash, route, _ := strings.Cut(rest, "/")
		switch {
		case route == "entries":
			fmt.Fprint(w, `{"entries": [{"name": {"elements": ["cut", "off"]}, "content": {"type": "ICEBERG_TABLE", "metadataLocation": "/none/metadata/1.json"}}]}`)
		case route == "history" && log[hash] == "":
			http.Error(w, `{"status": 404, "message": "no such commit", "errorCode": "REFERENCE_NOT_FOUND"}`, http.StatusNotFound)
		case route == "history":
			fmt.Fprintf(w, `{"logEntries": [%s]}`, log[hash])
		default:
			fmt.Fprint(w, `{"maxSupportedApiVersion": 2, "references": [{"type": "BRANCH", "name": "main", "hash": "aaaaaaaa"}]}`)
		}
	}))
	t.Cleanup(mock.Close)
	return mock.URL
}

func TestImportOfOddHistories(t *testing.T) {
	entry := func(hash, operations string, parents ...string) string {
		return fmt.Sprintf(`{"commitMeta": {"hash": %q, "parentCommitHashes": ["%s"]}, "operations": [%s]}`, hash, strings.Join(parents, `","`), operations)
	}
	s := serve(t, "nessie", nil, server.Options{})
	for text, log := range map[string]map[string]string{
		"its own ancestor": {"aaaaaaaa": entry("aaaaaaaa", "", "bbbbbbbb"), "bbbbbbbb": entry("bbbbbbbb", "", "aaaaaaaa")},
		"no such commit":   {"aaaaaaaa": entry("aaaaaaaa", "", "bbbbbbbb")},
		"does not give":    {"aaaaaaaa": entry("bbbbbbbb", "", "cccccccc")},
		"which is none":    {"aaaaaaaa": entry("aaaaaaaa", "", "../x")},
	} {
		if _, _, _, err := s.importFrom(mockNessie(t, log), false); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("%s: %v", text, err)
		}
	}
	const odd = `{"type": "PUT", "key": {"elements": ["delta"]}, "content": {"type": "DELTA_LAKE_TABLE"}},
		{"type": "PUT", "key": {"elements": ["relative"]}, "content": {"type": "ICEBERG_TABLE", "metadataLocation": "portolake/x"}}`
	outcomes, _, warnings, err := s.importFrom(mockNessie(t, map[string]string{
		"aaaaaaaa": entry("aaaaaaaa", odd, "bbbbbbbb", "cccccccc"), "bbbbbbbb": entry("bbbbbbbb", "", string(graph.Origin)),
	}), false)
	must(t, err)
	s.expect("outcomes", outcomes, "2 main:moved")
	s.expect("keys", s.ok("GET /api/v2/trees/main/entries", "").at("entries/*/name/elements"), "[[cut] [cut off]]")
	for _, text := range []string{"left out delta", "left out relative", "can be read from here"} {
		s.expect(text, strings.Contains(warnings, text), true)
	}
}

func TestImportFromAWrongAddress(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.commitAs("etl", "main", "%s", putNamespace("a"))
	_, done, _, err := s.importFrom(s.url, false)
	testenv.Fails(t, err, backend.ErrInvalid, "serves this catalog")
	s.expect("commits", done.Commits, 0)

	_, _, _, err = s.importFrom(s.url+"/nessie", false)
	testenv.Fails(t, err, backend.ErrInvalid, "is not Nessie's API")

	page := httptest.NewServer(http.NotFoundHandler())
	defer page.Close()
	_, _, _, err = s.importFrom(strings.Replace(page.URL, "//", "//sesame@", 1), false)
	s.expect("the error", strings.HasPrefix(fmt.Sprint(err), page.URL+"/api/v2 answered 404"), true)
}
