package server_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/apache/iceberg-go/catalog/rest"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/hosted"
	"portolan/internal/graph"
	"portolan/internal/server"
	"portolan/internal/test/enginetest"
	"portolan/internal/test/testenv"
)

const teamTokens = "write w name=gis\nwrite e name=etl refs=etl/*\nread r\n"

func (s site) engineAs(token, ref string, id backend.CollectionID) enginetest.Engine {
	client, err := rest.NewCatalog(s.t.Context(), "test", s.url+"/iceberg/"+ref, rest.WithOAuthToken(token),
		rest.WithCustomTransport(http.DefaultTransport))
	must(s.t, err)
	return enginetest.Engine{T: s.t, Catalog: client, ID: id}
}

func (s site) versions() string {
	return s.ok("GET /parks/versions.json", "").at("versions/*/version")
}

// A route that is added later may forget every check, and still cannot move a ref.
func TestRightsHoldBeneathTheRoutes(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		s := serve(t, name, nil, server.Options{})
		s.publish(1)
		job := rights.As(t.Context(), rights.Caller{Name: "etl", Refs: []string{"etl/*"}})
		_, err := flat.New(s.Main).Publish(job, "parks", points(t, 2))
		testenv.Fails(t, err, rights.ErrDenied, "main")
		s.expect("versions", s.versions(), "[1.0.0]")
		if s.Repo != nil {
			err = s.Repo.Graph.Update(job, func(tx *graph.Tx) error { return tx.SetNote("any", 1) })
			s.expect("a note alone is refused", errors.Is(err, rights.ErrDenied), true)
		}
	})
}

func TestBranchWriterCannotReachMain(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{Access: tokens(t, teamTokens, "")}).as("w")
	s.publish(1)
	s.publish(2)
	job := s.as("e")
	job.branch("etl/a")
	const tables = "POST /iceberg/v1/etl%2Fa/namespaces/portolake/tables"
	main := s.head("main") + s.ok("GET "+v1+"namespaces/portolake/tables/parks", "").text
	set := func(c site, name, value string) answer {
		return c.call(tables+"/parks", `{"requirements": [], "updates": [{"action": "set-properties", "updates": {%q: %q}}]}`, name, value)
	}

	// A client that says it is Portolan may keep the ledger, which would mark a version as pruned for all refs.
	var loaded struct {
		Metadata struct{ Properties map[string]string }
	}
	must(t, json.Unmarshal([]byte(s.ok("GET "+v1+"namespaces/portolake/tables/parks", "").text), &loaded))
	pruned := strings.Replace(loaded.Metadata.Properties["portolake.ledger"], `"live"`, `"pruned"`, 1)
	colleague := s.as("e")
	colleague.headers[hosted.ColleagueHeader] = "1"
	s.expect("a changed ledger", set(colleague, "portolake.ledger", pruned).status, 400)

	wide := `{"requirements": [], "updates": [{"action": "add-schema", "schema": {"type": "struct", "schema-id": 9, "fields": [{"id": 2147483000, "name": "x", "type": "long", "required": false}]}}]}`
	s.expect("all the field IDs", job.call(tables+"/parks", wide).status, 403)

	// On its branch it may drop the collection, but what takes its place brings no history.
	job.ok("DELETE /iceberg/v1/etl%2Fa/namespaces/portolake/tables/parks?purgeRequested=true", "")
	marks := `[{"action": "retire", "at_ms": 1}]`
	s.expect("forged marks", job.call(tables, `{"name": "parks", %s, "properties": {"portolake.marks": %q}}`, schema, marks).status, 400)

	// A collection inside the folder of one on main could have its files swept.
	job.ok("POST /iceberg/v1/etl%2Fa/namespaces", `{"namespace": ["portolake", "parks"]}`)
	job.ok("POST /iceberg/v1/etl%2Fa/namespaces/portolake%1Fparks/tables", `{"name": "data", `+schema+`}`)
	s.engineAs("e", "etl/a", "parks/data").Append(`{"id": 1}`)
	a := job.call("POST /api/release", `{"collection": "parks/data", "ref": "etl/a"}`)
	s.expect(a.text, fmt.Sprint(a.status >= 400, strings.Contains(a.text, `\"parks\"`)), "true true")

	// A merge that brings nothing would still upload.
	s.expect("an empty merge", job.call("POST "+trees+"main@"+s.head("main")+"/history/merge", `{"fromRefName": "main", "fromHash": %q}`, s.head("main")).status, 403)
	s.expect("main", s.head("main")+s.ok("GET "+v1+"namespaces/portolake/tables/parks", "").text, main)
	s.expect("the next version", s.publish(3).Number, "1.2.0")
}

func TestCommitterCannotBeForged(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{Access: tokens(t, teamTokens, "")}).as("w")
	forged := strings.Replace(making, `"message": "m"`, `"message": "m", "committer": "etl"`, 1)
	s.expect("a committer", s.call("POST "+trees+"main@"+s.head("main")+"/history/commit", forged).status, 400)
	s.ok(makeNamespace, `{"namespace": ["ns"]}`)
	s.commit("main", s.put("main", "ns.t", 1))
	log := s.ok("GET "+trees+"main/history", "")
	s.expect("committers and authors", log.at("logEntries/*/commitMeta/committer")+log.at("logEntries/*/commitMeta/authors"), "[gis gis][[etl] [gis]]")
}
