package server_test

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"portolan/backend"
	"portolan/internal/repo/statements"
	"portolan/internal/server"
	"portolan/internal/server/nessieapi"
	"portolan/internal/server/releaseapi"
	"portolan/internal/test/testenv"
)

// A colleague withdraws a version. Just before that commit arrives, another is held in the server's folder.
func TestAHoldAndAWithdrawalAtOneMomentBothStand(t *testing.T) {
	for _, name := range []string{"iceberg", "nessie"} {
		s := serve(t, name, nil, server.Options{})
		for rows := 1; rows <= 3; rows++ {
			s.publish(rows)
		}
		local := openBackend(t, name, s.dir, nil).(backend.Curator)
		target, err := url.Parse(s.url)
		must(t, err)
		forward := httputil.NewSingleHostReverseProxy(target)
		var held atomic.Bool
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && !held.Swap(true) {
				if _, err := local.Hold(r.Context(), "parks", "1.0.0", true); err != nil {
					t.Error(err)
				}
			}
			forward.ServeHTTP(w, r)
		}))
		defer proxy.Close()
		colleague := openBackend(t, "iceberg", t.TempDir(), settings{"iceberg.uri": proxy.URL + "/iceberg"})
		_, err = colleague.(backend.Curator).Withdraw(t.Context(), "parks", "1.1.0", "wrong")
		must(t, err)
		versions, err := colleague.ListVersions(t.Context(), "parks")
		must(t, err)
		s.expect("raced, held, withdrawn", []bool{held.Load(), versions[0].Held, versions[1].Withdrawn}, []bool{true, true, true})
		refs := s.ok("GET /iceberg/v1/main/namespaces/portolake/tables/parks", "").at("metadata/refs")
		s.expect("has marks", strings.Contains(refs, "portolan-commit"), false)
	}
}

func TestAPlusInAPath(t *testing.T) {
	const namespaces = "/iceberg/v1/main/namespaces"
	s := serve(t, "iceberg", nil, server.Options{})
	for _, name := range []string{"a b", "a+b", "c d"} {
		s.ok("POST "+namespaces, `{"namespace": [%q]}`, name)
	}
	s.ok("POST "+namespaces+"/c+d/tables",
		`{"name": "e f", "schema": {"type": "struct", "fields": [{"id": 1, "name": "x", "type": "int", "required": false}]}}`)
	java := s.with("X-Client-Version", "Apache Iceberg 1.10.0 (commit 0)")
	found := func(s site, path string) string { return s.ok("GET "+namespaces+path, "").at("namespace/0") }
	s.expect("Java", []string{found(java, "/a+b"), found(java, "/a%2Bb")}, []string{"a b", "a+b"})
	s.expect("others", []string{found(s, "/a+b"), found(s, "/a%20b"), found(s, "/c+d")}, []string{"a+b", "a b", "c d"})
	java.ok("GET "+namespaces+"/c+d/tables/e+f", "")
	s.ok("GET "+namespaces+"/c+d/tables/e+f", "")
	s.expect("an escaped plus", s.call("GET "+namespaces+"/c%2Bd", "").status, http.StatusNotFound)
}

func TestNoRouteResetsPastTheFirstCommit(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	head := s.head("main")
	s.expect("API", s.call("PUT /api/v2/trees/main@"+head, `{"name": "main", "hash": "~50"}`).refusal(), "400 BAD_REQUEST")

	local := openBackend(t, "nessie", s.dir, nil).(backend.Brancher)
	_, err := local.ResetReference(t.Context(), backend.Branch, "main", "main~50")
	testenv.Fails(t, err, backend.ErrInvalid, "past the first commit")

	client, err := nessieapi.Connect(t.Context(), s.url, "")
	must(t, err)
	script, err := statements.Parse("ASSIGN BRANCH main TO main AT '2001-01-01T00:00:00Z'")
	must(t, err)
	for _, catalog := range []statements.Catalog{client, statements.Local{Repo: s.Repo}} {
		_, err = (&statements.Session{Target: statements.Target{Catalog: catalog}}).Run(t.Context(), script[0])
		testenv.Fails(t, err, backend.ErrInvalid, "past the first commit")
	}
	s.expect("head", s.head("main"), head)

	_, err = local.ResetReference(t.Context(), backend.Branch, "main", "main~1")
	must(t, err)
}

// runOn runs a statement as it would run after CONNECT TO an address.
func (s site) runOn(address, script string) (*statements.Result, error) {
	client, err := nessieapi.Connect(s.t.Context(), address, "")
	must(s.t, err)
	parsed, err := statements.Parse(script)
	must(s.t, err)
	session := statements.Session{Target: statements.Target{Catalog: client, Releaser: releaseapi.Client{Address: address}}}
	return session.Run(s.t.Context(), parsed[0])
}

// A proxy that sends http on to https does so with a 301, after which a client would only read.
func TestARedirectedChangeIsNotTakenForMade(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	redirecting := func(status int) string {
		proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, s.url+r.URL.RequestURI(), status)
		}))
		t.Cleanup(proxy.Close)
		return proxy.URL
	}
	for _, script := range []string{"CREATE BRANCH dev", "RELEASE parks"} {
		_, err := s.runOn(redirecting(http.StatusMovedPermanently), script)
		testenv.Fails(t, err, backend.ErrInvalid, s.url)
		_, err = s.runOn(redirecting(http.StatusPermanentRedirect), script)
		must(t, err)
	}
}

func TestAStatementReportsTheServersFailedUpload(t *testing.T) {
	s := serve(t, "nessie", settings{"hooks.post-publish": "exit 1"}, server.Options{})
	s.branch("dev")
	_, _ = openBackend(t, "nessie", s.dir, settings{"ref": "dev"}).Publish(t.Context(), "parks", points(t, 1))
	result, err := s.runOn(s.url, "MERGE BRANCH dev INTO main")
	testenv.Fails(t, err, backend.ErrPostAdd, "portolan sync")
	s.expect("the merge stands", strings.HasPrefix(result.Message, "Merged the branch dev into main"), true)
}

// DuckDB's ATTACH gives its ref as the warehouse.
func TestAMisspeltRefAsTheWarehouseIsNotTakenForMain(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	s.branch("dev")
	config := func(warehouse string) answer {
		return s.call("GET /iceberg/v1/config?warehouse="+url.QueryEscape(warehouse), "")
	}
	for _, wrong := range []string{"dve", "dve~1", "dev@0123456789ab", "0123456789ab", "dev*2026-13-01", "dev~x"} {
		s.expect(wrong+" is refused", config(wrong).status/100, 4)
	}
	for warehouse, prefix := range map[string]string{
		"dev~1": "dev~1", "warehouse": "main", s.Warehouse: "main", "abfss://lake@city.example/x": "main",
		"~/lake": "main",
	} {
		s.expect(warehouse, config(warehouse).at("defaults/prefix"), prefix)
	}
}
