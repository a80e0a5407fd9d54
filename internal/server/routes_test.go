package server_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/base/rights"
	"portolan/internal/graph"
	refs "portolan/internal/repo/branches"
	"portolan/internal/server"
	"portolan/internal/server/access"
	"portolan/internal/test/issuertest"
)

// need is what a route asks of its caller.
type need int

const (
	nothing need = iota
	aToken
	theRef // The caller must be allowed to change the ref.
)

// trial is a request that succeeds for a caller who has what it needs. Its path is the route's
// pattern, followed by query. In all its text, placeholders stand for what the catalog has.
type trial struct {
	needs       need
	query, body string
	with        []string // These are further placeholders, each before its value.
	status      int      // It is 0 for any success.
}

const (
	aView    = `"view-version": {"version-id": 1, "schema-id": 0, "timestamp-ms": 1, "summary": {}, "default-namespace": ["ns"], "representations": [{"type": "sql", "sql": "SELECT 1", "dialect": "spark"}]}`
	anUpdate = `"requirements": [], "updates": [{"action": "set-properties", "updates": {"a": "b"}}]`
	making   = `{"commitMeta": {"message": "m"}, "operations": [{"type": "PUT", "key": {"elements": ["made"]}, "content": {"type": "NAMESPACE"}}]}`
	source   = `{"type": "BRANCH", "name": "source", "hash": "{source}"}`
	merging  = `{"fromRefName": "source", "fromHash": "{source}"}`
	picking  = `{"fromRefName": "source", "hashesToTransplant": ["{source}"]}`
	wanting  = `{"requestedKeys": [{"elements": ["ns"]}]}`
	expected = "?expectedHash={hash}"
	inNS     = "/iceberg/v1/{prefix}/namespaces/{namespace}"
)

func renaming(from string) string {
	return fmt.Sprintf(`{"source": {"namespace": ["ns"], "name": %q}, "destination": {"namespace": ["ns"], "name": "new"}}`, from)
}

var (
	reads    = []trial{{needs: aToken}}
	anybody  = []trial{{needs: nothing}}
	atHash   = []string{"{ref}", "{branch}@{hash}"}
	onMain   = []string{"{prefix}", "main"} // The table's name then says which ref is meant.
	byName   = append(onMain, "{table}", "t@{branch}", "{view}", "v@{branch}")
	anEmpty  = []string{"{namespace}", "empty", "{key}", "empty"}
	aSpare   = []string{"{ref}", "{branch}-spare"}
	aSpareAt = []string{"{ref}", "{branch}-spare@{hash}"}
	aTag     = []string{"{ref}", "{branch}-tag"}
	aTagAt   = []string{"{ref}", "{branch}-tag@{hash}"}
)

func writes(query, body string, ways ...[]string) (trials []trial) {
	if ways == nil {
		ways = [][]string{nil}
	}
	for _, with := range ways {
		trials = append(trials, trial{needs: theRef, query: query, body: body, with: with})
	}
	return trials
}

// routes has every route of the server.
var routes = map[string][]trial{
	"GET /health": anybody, "GET /healthz": anybody, "GET /ready": anybody, "GET /readyz": anybody,
	"GET /metrics": reads,
	"GET /{file}": {
		{needs: aToken, with: []string{"{file}", "catalog.json"}}, {needs: aToken, with: []string{"{file}", "parks/p.parquet"}},
	},
	"GET /api/release":  reads,
	"POST /api/release": slices.Concat(writes("", `{"collection": "parks", "ref": "{branch}"}`), writes("", `{"collection": "parks", "ref": "{branch}", "dry_run": true}`)),

	"GET /iceberg/v1/config":                        reads,
	"POST /iceberg/v1/oauth/tokens":                 {{needs: aToken, status: 501}},
	"GET /iceberg/v1/{prefix}/namespaces":           reads,
	"POST /iceberg/v1/{prefix}/namespaces":          writes("", `{"namespace": ["made"]}`),
	"GET " + inNS:                                   reads,
	"HEAD " + inNS:                                  reads,
	"DELETE " + inNS:                                writes("", "", anEmpty),
	"POST " + inNS + "/properties":                  writes("", `{"updates": {"a": "b"}}`),
	"GET " + inNS + "/tables":                       reads,
	"POST " + inNS + "/tables":                      slices.Concat(writes("", `{"name": "new@{branch}", `+schema+`}`, nil, onMain), writes("", `{"name": "new", "stage-create": true, `+schema+`}`)),
	"POST " + inNS + "/register":                    writes("", `{"name": "new@{branch}", "metadata-location": "{metadata}"}`, nil, onMain),
	"GET " + inNS + "/tables/{table}":               reads,
	"HEAD " + inNS + "/tables/{table}":              reads,
	"POST " + inNS + "/tables/{table}":              writes("", "{"+anUpdate+"}", nil, byName),
	"DELETE " + inNS + "/tables/{table}":            writes("?purgeRequested=true", "", nil, byName),
	"GET " + inNS + "/tables/{table}/credentials":   reads,
	"POST " + inNS + "/tables/{table}/metrics":      reads,
	"POST /iceberg/v1/{prefix}/tables/rename":       slices.Concat(writes("", renaming("t")), writes("", strings.Replace(renaming("t@{branch}"), "new", "new@{branch}", 1), onMain)),
	"POST /iceberg/v1/{prefix}/transactions/commit": writes("", `{"table-changes": [{"identifier": {"namespace": ["ns"], "name": "t"}, `+anUpdate+`}, {"identifier": {"namespace": ["ns"], "name": "u"}, `+anUpdate+`}]}`),
	"GET " + inNS + "/views":                        reads,
	"POST " + inNS + "/views":                       writes("", `{"name": "new@{branch}", `+schema+", "+aView+"}", nil, onMain),
	"GET " + inNS + "/views/{view}":                 reads,
	"HEAD " + inNS + "/views/{view}":                reads,
	"POST " + inNS + "/views/{view}":                writes("", "{"+anUpdate+"}", nil, byName),
	"DELETE " + inNS + "/views/{view}":              writes("", "", nil, byName),
	"POST /iceberg/v1/{prefix}/views/rename":        writes("", renaming("v")),

	"GET /api/v2/config":                          reads,
	"GET /api/v2/config/repository":               {{needs: aToken, query: "?type=GARBAGE_COLLECTOR"}},
	"GET /api/v2/trees":                           reads,
	"POST /api/v2/trees":                          slices.Concat(writes("?type=branch&name={branch}-new", source), writes("?type=tag&name={branch}-new", source)),
	"GET /api/v2/trees/{ref}":                     reads,
	"PUT /api/v2/trees/{ref}":                     writes("", source, atHash, aTagAt),
	"DELETE /api/v2/trees/{ref}":                  writes("", "", aSpareAt, aTagAt),
	"GET /api/v2/trees/{ref}/entries":             reads,
	"GET /api/v2/trees/{ref}/history":             reads,
	"GET /api/v2/trees/{ref}/diff/{to}":           reads,
	"GET /api/v2/trees/{ref}/contents/{key}":      reads,
	"GET /api/v2/trees/{ref}/contents":            {{needs: aToken, query: "?key=ns"}},
	"POST /api/v2/trees/{ref}/contents":           {{needs: aToken, body: wanting}},
	"POST /api/v2/trees/{ref}/history/commit":     writes("", making, atHash),
	"POST /api/v2/trees/{ref}/history/merge":      writes("", merging, atHash),
	"POST /api/v2/trees/{ref}/history/transplant": writes("", picking, atHash),

	"GET /api/v1/config":                              reads,
	"GET /api/v1/trees":                               reads,
	"GET /api/v1/trees/tree":                          reads,
	"POST /api/v1/trees/tree":                         writes("?sourceRefName=source", `{"type": "BRANCH", "name": "{branch}-new", "hash": "{source}"}`),
	"GET /api/v1/trees/tree/{ref}":                    reads,
	"GET /api/v1/trees/tree/{ref}/entries":            reads,
	"GET /api/v1/trees/tree/{ref}/log":                reads,
	"PUT /api/v1/trees/branch/{ref}":                  writes(expected, source),
	"PUT /api/v1/trees/tag/{ref}":                     writes(expected, source, aTag),
	"DELETE /api/v1/trees/branch/{ref}":               writes(expected, "", aSpare),
	"DELETE /api/v1/trees/tag/{ref}":                  writes(expected, "", aTag),
	"POST /api/v1/trees/branch/{ref}/commit":          writes(expected, making),
	"POST /api/v1/trees/branch/{ref}/merge":           writes(expected, merging),
	"POST /api/v1/trees/branch/{ref}/transplant":      writes(expected, picking),
	"GET /api/v1/contents/{key}":                      reads,
	"POST /api/v1/contents":                           {{needs: aToken, body: wanting}},
	"GET /api/v1/diffs/{refs}":                        reads,
	"GET /api/v1/namespaces/{ref}":                    reads,
	"GET /api/v1/namespaces/namespace/{ref}/{key}":    reads,
	"PUT /api/v1/namespaces/namespace/{ref}/{key}":    writes("", `{"type": "NAMESPACE", "elements": ["made"]}`, []string{"{key}", "made"}),
	"POST /api/v1/namespaces/namespace/{ref}/{key}":   writes("", `{"propertyUpdates": {"a": "b"}}`),
	"DELETE /api/v1/namespaces/namespace/{ref}/{key}": writes("", "", anEmpty),
}

// caller is a kind of client.
type caller struct {
	kind, token string
	refusal     int // This is the status of all that needs a token, or 0 if the caller is let in.
	rights.Caller
}

func callers(t *testing.T) (*access.Gate, []caller) {
	issuer := issuertest.Start(t)
	gate := tokens(t, "read r\nwrite plain\nwrite w name=gis\nwrite e name=etl refs=etl*\nwrite m name=merger refs=main*\n"+
		"read oidc groups=readers\nwrite oidc groups=jobs refs=etl*\n", issuer.URL)
	type claims = issuertest.Claims
	return gate, []caller{
		{kind: "no token", refusal: 401},
		{kind: "unknown token", token: "x", refusal: 401},
		{kind: "expired OIDC", token: issuer.Token(claims{"groups": "jobs", "exp": time.Now().Unix() - 60}), refusal: 401},
		{kind: "OIDC for another service", token: issuer.Token(claims{"groups": "jobs", "aud": "other"}), refusal: 401},
		{kind: "OIDC with no rule", token: issuer.Token(nil), refusal: 403},
		{kind: "reader", token: "r"},
		{kind: "OIDC reader", token: issuer.Token(claims{"groups": "readers"})},
		{kind: "job", token: "e", Caller: rights.Caller{Name: "etl", Refs: []string{"etl*"}}},
		{kind: "OIDC job", token: issuer.Token(claims{"groups": "jobs"}), Caller: rights.Caller{Name: "u1", Refs: []string{"etl*"}}},
		{kind: "writer of main", token: "m", Caller: rights.Caller{Name: "merger", Refs: []string{"main*"}}},
		{kind: "named writer", token: "w", Caller: rights.Caller{Name: "gis", Refs: []string{"*"}}},
		{kind: "unnamed writer", token: "plain", Caller: rights.Caller{Refs: []string{"*"}}},
	}
}

func (s site) as(token string) site { return s.with("Authorization", "Bearer "+token) }

// ground is a catalog with something for every route to work on.
type ground struct {
	site
	values []string
	refs   []graph.Ref
}

func newGround(t *testing.T, name string, gate *access.Gate) *ground {
	s := serve(t, name, nil, server.Options{Access: gate}).as("w")
	s.publish(1)
	s.ok(makeNamespace, `{"namespace": ["ns"]}`)
	s.ok(makeNamespace, `{"namespace": ["empty"]}`)
	s.ok("POST "+v1+"namespaces/ns/views", `{"name": "v", %s, %s}`, schema, aView)
	s.ok("POST "+v1+"namespaces/ns/tables", `{"name": "u", %s}`, schema)
	metadata := s.ok("POST "+v1+"namespaces/ns/tables", `{"name": "t", %s}`, schema).at("metadata-location")
	g := &ground{site: s, values: []string{
		"{metadata}", metadata, "{namespace}", "ns", "{table}", "t", "{view}", "v", "{key}", "ns", "{to}", "source", "{refs}", "main...source",
	}}
	if s.Repo == nil {
		return g
	}
	for _, branch := range []string{"source", "etl", "etl-spare", "main-spare"} {
		s.branch(branch)
	}
	for _, tag := range []string{"etl-tag", "main-tag"} {
		s.ok("POST /api/v2/trees?type=tag&name="+tag, `{"name": "main", "hash": %q}`, s.head("main"))
	}
	g.values = append(g.values, "{hash}", s.head("main"), "{source}", s.commit("source", s.put("source", "ns.far", 1)))
	g.refs = g.allRefs()
	return g
}

func (g *ground) allRefs() []graph.Ref {
	all, err := g.Repo.Graph.Refs(g.t.Context())
	must(g.t, err)
	return all
}

// state prints all that a request could change.
func (g *ground) state() string {
	if g.Repo != nil {
		return fmt.Sprintf("%#v %v", g.allRefs(), g.stored())
	}
	line, err := g.At(g.t.Context(), "")
	must(g.t, err)
	var entries []any
	for _, namespace := range []graph.Key{"", "ns"} {
		for e, err := range line.Children(g.t.Context(), namespace, "") {
			must(g.t, err)
			entries = append(entries, e.Key, *e.Content)
		}
	}
	return fmt.Sprint(entries, g.stored())
}

// undo puts the refs back, and returns the committer of any commit that the request has made.
func (g *ground) undo() (committers []string) {
	ctx, now := g.t.Context(), g.allRefs()
	for _, ref := range now {
		if slices.Contains(g.refs, ref) {
			continue
		}
		c, err := g.Repo.Graph.Commit(ctx, ref.Hash)
		must(g.t, err)
		if !slices.Contains(g.values, string(ref.Hash)) {
			committers = append(committers, c.Committer)
		}
		if !slices.ContainsFunc(g.refs, func(old graph.Ref) bool { return old.Name == ref.Name }) {
			_, err = refs.Delete(ctx, g.Repo, ref)
			must(g.t, err)
		}
	}
	for _, ref := range g.refs {
		var err error
		if at := slices.IndexFunc(now, func(r graph.Ref) bool { return r.Name == ref.Name }); at < 0 {
			_, err = refs.Create(ctx, g.Repo, ref.Type, ref.Name, graph.Ref{Hash: ref.Hash})
		} else if now[at] != ref {
			_, err = refs.Assign(ctx, g.Repo, now[at], graph.Ref{Hash: ref.Hash})
		}
		must(g.t, err)
	}
	return committers
}

func (g *ground) send(pattern string, tr trial, branch string, c caller) answer {
	fill := strings.NewReplacer(slices.Concat(tr.with, g.values, []string{"{branch}", branch, "{ref}", branch, "{prefix}", branch})...).Replace
	s := g.as(c.token)
	s.headers["Nessie-Commit-Authors"], s.headers["Nessie-Commit-Committer"] = "somebody else", "somebody else"
	return s.call(fill(fill(pattern+tr.query)), fill(tr.body))
}

// try sends a request as each caller who must be refused, and then as each of the others.
func (g *ground) try(pattern string, tr trial, branch string, all []caller, afterWrite func(caller)) {
	g.t.Helper()
	var allowed []caller
	var before string
	if tr.needs == theRef {
		before = g.state()
	}
	what := fmt.Sprint(pattern, tr.query, tr.with, " on ", branch, ", as ")
	for _, c := range all {
		if tr.needs == nothing || (c.refusal == 0 && (tr.needs == aToken || c.MayChange(branch))) {
			allowed = append(allowed, c)
		} else {
			g.expect(what+c.kind, g.send(pattern, tr, branch, c).status, cmp.Or(c.refusal, 403))
		}
	}
	if tr.needs == theRef {
		g.expect(what+"those refused", g.state(), before)
	}
	for _, c := range allowed {
		a := g.send(pattern, tr, branch, c)
		if a.status != tr.status && (tr.status != 0 || a.status >= 300) {
			g.t.Errorf("%s%s: %v", what, c.kind, a)
		}
		if tr.needs == theRef {
			afterWrite(c)
		}
	}
}

func TestEveryRouteAgainstEveryCaller(t *testing.T) {
	gate, all := callers(t)
	g := newGround(t, "nessie", gate)
	for _, pattern := range server.Routes(g.Catalog) {
		if routes[pattern] == nil {
			t.Errorf("the route %q is not in the table", pattern)
		}
	}
	for _, pattern := range slices.Sorted(maps.Keys(routes)) {
		for _, tr := range routes[pattern] {
			for _, branch := range []string{backend.DefaultBranch, "etl"} {
				g.try(pattern, tr, branch, all, func(c caller) {
					for _, committer := range g.undo() {
						g.expect(pattern+": the committer", committer, cmp.Or(c.Name, g.Main.Committer()))
					}
				})
			}
		}
	}
}

func TestCatalogWithoutBranchesIsMain(t *testing.T) {
	gate, all := callers(t)
	all = all[:len(all)-2] // One writer of main is enough, since each needs a catalog of its own.
	g := newGround(t, "iceberg", gate)
	for _, pattern := range slices.Sorted(maps.Keys(routes)) {
		if !strings.Contains(pattern, " /api/v") {
			g.try(pattern, routes[pattern][0], backend.DefaultBranch, all, func(caller) { *g = *newGround(t, "iceberg", gate) })
		}
	}
}
