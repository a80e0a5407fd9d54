package server_test

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/repo/statements"
	"portolan/internal/server"
	"portolan/internal/server/nessieapi"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

const trees = "/api/v2/trees/"

// put is the operation that makes or updates a table.
func (s site) put(ref, key string, snapshot int) string {
	id := strings.TrimPrefix(s.call("GET "+trees+ref+"/contents/"+key, "").at("content/id"), "<nil>")
	return fmt.Sprintf(`{"type": "PUT", "key": {"elements": ["%s"]}, "content": {"type": "ICEBERG_TABLE", "id": %q, "metadataLocation": "%s/t/metadata/%d.json", "snapshotId": %[4]d}}`,
		strings.ReplaceAll(key, ".", `", "`), id, s.Warehouse, snapshot)
}

const namespace = `{"type": "PUT", "key": {"elements": ["ns"]}, "content": {"type": "NAMESPACE", "elements": ["ns"]}}`

func (s site) commitAt(spec string, operations ...string) answer {
	return s.call("POST "+trees+spec+"/history/commit", `{"commitMeta": {"message": "m", "author": "etl", "properties": {"job": "7"}}, "operations": [%s]}`, strings.Join(operations, ","))
}

func (s site) commit(ref string, operations ...string) string {
	s.t.Helper()
	a := s.commitAt(ref+"@"+s.head(ref), operations...)
	s.expect(a.text, a.status, 200)
	return a.at("targetBranch/hash")
}

func (s site) branch(name string) {
	s.ok("POST /api/v2/trees?type=branch&name="+name, `{"type": "BRANCH", "name": "main", "hash": %q}`, s.head("main"))
}

func TestNessieReads(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.expect("origin", s.ok("GET /api/v2/config", "").at("noAncestorHash"), s.head("-"))
	first := s.commit("main", namespace, s.put("main", "ns.a", 0), s.put("main", "ns.b", 1), s.put("main", "top", -1))
	s.branch("etl/v1")
	second := s.commit("etl%2Fv1", s.put("main", "ns.a", 2), `{"type": "DELETE", "key": {"elements": ["top"]}}`)
	cel := func(expression string) string { return "filter=" + url.QueryEscape(expression) }
	for request, want := range map[string]string{
		"?fetch=ALL references/*/metadata/numCommitsAhead":                                                            "[1 <nil>]",
		"?" + cel("ref.name.startsWith('etl') && commit.author == 'etl'") + " references/*/name":                      "[etl/v1]",
		"main/entries entries/*/name/elements":                                                                        "[[ns] [ns a] [ns b] [top]]",
		"main/entries?prefix-key=ns&min-key=ns.a&content=true entries/*/content/snapshotId":                           "[0 1]",
		"main/entries?max-key=ns.a&key=ns.a&key=top entries/*/name/elements":                                          "[[ns a]]",
		"main/entries?" + cel("entry.contentType == 'NAMESPACE' && size(entry.keyElements) == 1") + " entries/*/type": "[NAMESPACE]",
		"etl/v1@/entries?" + cel("entry.encodedKey.startsWith('ns.')") + " effectiveReference/hash":                   second,
		"@" + first + "/contents/top effectiveReference/type":                                                         "DETACHED",
		"main/contents?key=top&key=absent contents/*/content/snapshotId":                                              "[-1]",
		"main/diff/etl/v1@ diffs/*/to/snapshotId":                                                                     "[2 <nil>]",
		"main/diff/etl%2Fv1?" + cel("key.namespace == ''") + " diffs/*/key/elements":                                  "[[top]]",
		"etl%2Fv1/history?fetch=ALL&limit-hash=" + second + " logEntries/*/operations/*/type":                         "[[PUT DELETE]]",
		"etl%2Fv1/history?" + cel("operations.exists(op, op.key == 'ns.b')") + " logEntries/*/commitMeta/hash":        "[" + first + "]",
		"main/history?" + cel("timestamp(commit.commitTime) <= timestamp('2001-01-01T00:00:00Z')") + " logEntries":    "[]",
		"etl%2Fv1~1/history logEntries/0/commitMeta/allProperties":                                                    "map[job:[7]]",
	} {
		path, field, _ := strings.Cut(request, " ")
		s.expect(request, s.ok("GET "+trees+path, "").at(field), want)
	}
	for path, field := range map[string]string{"": "references", "main/entries": "entries", "etl%2Fv1/history": "logEntries", "main/diff/etl%2Fv1": "diffs"} {
		var items []string
		for token := ""; token != "<nil>"; {
			a := s.ok("GET "+trees+path+"?max-records=1&page-token="+token, "")
			items, token = append(items, a.at(field+"/0")), a.at("token")
		}
		s.expect("pages of "+field, fmt.Sprint(items), s.ok("GET "+trees+path, "").at(field))
	}
}

func TestNessieRefusalsChangeNothing(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	stale := s.commit("main", s.put("main", "t", 1))
	s.ok("POST /api/v2/trees?name=t1&type=TAG", `{"type": "BRANCH", "name": "main", "hash": %q}`, stale)
	head, update := s.commit("main", s.put("main", "t", 2)), s.put("main", "t", 3)
	conflict := s.commitAt("main@"+stale, update)
	s.expect("details", conflict.at("errorDetails/conflicts/0/conflictType"), "VALUE_DIFFERS")
	s.expect("no details for an older client", s.with("Nessie-Client-Spec", "").commitAt("main@"+stale, update).at("errorDetails"), "<nil>")
	expensive := url.QueryEscape(strings.Repeat("[1,2,3,4,5,6,7,8,9].all(x, ", 8) + "true" + strings.Repeat(")", 8))
	for want, answers := range map[string][]answer{
		"409 REFERENCE_CONFLICT":       {conflict, s.call("DELETE "+trees+"t1@"+head, ""), s.call("PUT "+trees+"main@"+stale, `{"hash": %q}`, stale), s.commitAt("main@"+head, s.put("main", "no.t", 1))},
		"409 REFERENCE_ALREADY_EXISTS": {s.call("POST /api/v2/trees?name=t1&type=BRANCH", `{"hash": %q}`, head)},
		"404 REFERENCE_NOT_FOUND":      {s.call("GET "+trees+"nope", ""), s.commitAt("nope@"+head, update), s.commitAt("main@"+strings.Repeat("a", 64), update)},
		"404 CONTENT_NOT_FOUND":        {s.call("GET "+trees+"main/contents/nope", "")},
		"415 UNSUPPORTED_MEDIA_TYPE":   {s.with("Content-Type", "text/plain").commitAt("main@"+head, update)},
		"400 BAD_REQUEST": {
			s.commitAt("main", update), s.commitAt("main~1", update), s.commitAt("t1@"+stale, update), s.commitAt("main@" + head), s.commitAt("main@"+head, "{"),
			s.commitAt("main@"+head, strings.Replace(update, s.Warehouse, s.Warehouse+"/..", 1)), s.commitAt("main@"+head, strings.Repeat("[", 300)+strings.Repeat("]", 300)),
			s.call("POST "+trees+"main@"+head+"/history/commit", `{"commitMeta": {"committer": "me"}, "operations": [%s]}`, update),
			s.call("GET "+trees+"main@"+head, ""), s.call("DELETE "+trees+"main@"+head, ""), s.call("DELETE "+trees+"t1@"+stale+"?type=BRANCH", ""),
			s.call("POST /api/v2/trees?name=b&type=BRANCH", `{"name": "main"}`), s.call("GET "+trees+"?filter=ref.", ""), s.call("GET "+trees+"?filter=1", ""),
			s.call("GET "+trees+"?filter="+expensive, ""), s.call("GET "+trees+"?page-token=x", ""),
		},
	} {
		for _, a := range answers {
			s.expect(a.text, a.refusal(), want)
		}
	}
	s.expect("refs", s.ok("GET "+trees, "").at("references/*/hash"), fmt.Sprint([]string{head, stale}))
}

func TestNessieMergesAndTransplants(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.commit("main", s.put("main", "t", 1))
	s.branch("dev")
	s.branch("picked")
	first, second := s.commit("dev", s.put("dev", "t", 2)), s.commit("dev", s.put("dev", "u", 1))
	head := s.commit("main", s.put("main", "t", 3))
	merge := func(more string) answer {
		return s.call("POST "+trees+"main@"+head+"/history/merge", `{"fromRefName": "dev", "fromHash": %q %s}`, second, more)
	}
	s.expect("conflict", merge("").refusal(), "409 REFERENCE_CONFLICT")
	s.expect("as a result", merge(`, "isReturnConflictAsResult": true`).at("details/*/conflict/conflictType"), "[VALUE_DIFFERS <nil>]")
	for _, spelling := range []string{"dryRun", "isDryRun"} {
		a := merge(`, "defaultKeyMergeMode": "FORCE", "` + spelling + `": true`)
		s.expect(spelling, a.at("wasSuccessful")+a.at("wasApplied")+a.at("resultantTargetHash")+s.head("main"), "truefalse<nil>"+head)
	}
	ours := s.ok("GET "+trees+"main/contents/t", "").text
	ours = ours[strings.Index(ours, ":")+1 : strings.Index(ours, `,"effective`)]
	a := merge(fmt.Sprintf(`, "message": "both", "keyMergeModes": [{"key": {"elements": ["t"]}, "mergeBehavior": "NORMAL", "expectedTargetContent": %s, "resolvedContent": %s}]`,
		ours, strings.Replace(ours, `"snapshotId":3`, `"snapshotId":9`, 1)))
	s.expect(a.text, a.at("resultantTargetHash"), s.head("main"))
	s.expect("merged", s.ok("GET "+trees+"main/entries?content=true", "").at("entries/*/content/snapshotId"), "[9 1]")

	transplant := func(hashes ...any) answer {
		return s.call("POST "+trees+"picked@"+s.head("picked")+"/history/transplant", `{"fromRefName": "dev", "hashesToTransplant": [%q, %q]}`, hashes...)
	}
	s.expect("out of order", transplant(second, first).status, 400)
	s.expect("in order", transplant(first, second).at("wasApplied"), "true")
	s.expect("authors", s.ok("GET "+trees+"picked/history", "").at("logEntries/*/commitMeta/authors"), "[[etl] [etl] [etl]]")
}

func TestNessieKeepsTheRulesOfVersions(t *testing.T) {
	remote := services.NewStore(t, "folder")
	s := serve(t, "nessie", settings{"remote": remote}, server.Options{})
	old := s.publish(1).Table.Iceberg.MetadataLocation
	s.branch("dev")
	_, err := openBackend(t, "nessie", s.dir, settings{"ref": "dev"}).Publish(t.Context(), "parks", points(t, 2))
	must(t, err)
	s.ok("POST "+trees+"main@"+s.head("main")+"/history/merge", `{"fromRefName": "dev", "fromHash": %q}`, s.head("dev"))
	s.expect("on the remote", strings.Contains(testenv.Tree(t, remote)["parks/versions.json"], `"current_version": "1.1.0"`), true)

	head, id := s.head("main"), s.ok("GET "+trees+"main/contents/portolake.parks", "").at("content/id")
	const parks, drop = `"key": {"elements": ["portolake", "parks"]}`, `{"type": "DELETE", "key": {"elements": ["portolake", "parks"]}}`
	point := func(at string) string {
		return fmt.Sprintf(`{"type": "PUT", %s, "content": {"type": "ICEBERG_TABLE", "id": %q, "metadataLocation": %q}}`, parks, id, at)
	}
	draft := s.ok("GET "+trees+"dev/contents/portolake.parks", "").at("content/metadataLocation")
	for _, operation := range []string{point(old), point(draft), point(s.Warehouse + "/none.json"), drop} {
		s.expect(operation, s.commitAt("main@"+head, operation).refusal(), "400 BAD_REQUEST")
	}
	s.expect("assigning a pre-release", s.call("PUT "+trees+"main@"+head, `{"name": "dev", "hash": %q}`, s.head("dev")).status, 409)
	s.expect("head", s.head("main"), head)
}

func TestStatementsRunOnAServer(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	session := &statements.Session{Connect: func(ctx context.Context, address string, _ map[string]string) (statements.Target, error) {
		client, err := nessieapi.Connect(ctx, address, "")
		return statements.Target{Catalog: client}, err
	}}
	run := func(script string) (last *statements.Result, err error) {
		parsed, err := statements.Parse(script)
		for i := 0; i < len(parsed) && err == nil; i++ {
			last, err = session.Run(t.Context(), parsed[i])
		}
		return last, err
	}
	for _, step := range [][3]string{
		{"CONNECT TO " + s.url + "; CREATE BRANCH a/b; USE a/b; CREATE NAMESPACE n SET k = 1; CREATE TAG t; ALTER NAMESPACE n SET k = 2; SHOW LOG LIMIT 2", "message", "Changed the namespace n"},
		{"REVERT CONTENT OF n TO STATE ON t; MERGE a/b INTO main; SHOW NAMESPACE ON main n", "properties", "map[k:1]"},
		{"LIST CONTENTS ON main AT 2999-01-01 STARTING WITH portolake.", "key", "portolake.parks"},
		{"ASSIGN TAG t TO main; DROP BRANCH a/b; DROP BRANCH IF EXISTS a/b; DROP NAMESPACE n; LIST REFERENCES FILTER \"refType == 'TAG'\"", "name", "t"},
	} {
		result, err := run(step[0])
		must(t, err)
		s.expect(step[0], fmt.Sprint(result.Rows[0][step[1]]), step[2])
	}
	_, err := run("USE nope")
	testenv.Fails(t, err, backend.ErrNotFound, "nearest that exist")
}
