package server_test

import (
	"fmt"
	"strings"
	"testing"

	"portolan/internal/server"
)

const apiV1 = "/api/v1/"

// changeV1 sends a line such as "POST branch/dev/commit", with the hash that the ref in it has now.
func (s site) changeV1(line, body string, args ...any) answer {
	method, path, _ := strings.Cut(line, " ")
	return s.call(method+" "+apiV1+"trees/"+path+"?expectedHash="+s.head(strings.Split(path, "/")[1]), body, args...)
}

func TestNessieV1Reads(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	first := s.commit("main", namespace, s.put("main", "ns.a", 1), s.put("main", "top", 2))
	s.ok("POST "+apiV1+"trees/tree?sourceRefName=main", `{"type": "BRANCH", "name": "a/b", "hash": %q}`, first)
	second := s.changeV1("POST branch/a%2Fb/commit",
		`{"commitMeta": {"message": "m", "author": "etl", "signedOffBy": "lead", "hash": null}, "operations": [%s]}`,
		s.put("main", "ns.a", 3)).at("hash")
	for request, want := range map[string]string{
		"config maxSupportedApiVersion":                                               "2",
		"trees/tree hash":                                                             first,
		"trees?maxRecords=1 references/*/name":                                        "[a/b]",
		"trees/tree/a%2Fb?fetch=ALL metadata/commitMetaOfHEAD/signedOffBy":            "lead",
		"trees/tree/main/entries entries/1":                                           "map[name:map[elements:[ns a]] type:ICEBERG_TABLE]",
		"trees/tree/main/entries?namespaceDepth=1 entries/*/name/elements":            "[[ns] [top]]",
		"trees/tree/main/entries?namespaceDepth=2 entries/*/name/elements":            "[[ns a]]",
		"trees/tree/a%2Fb/log logEntries/*/commitMeta/properties":                     "[map[] map[job:7]]",
		"trees/tree/a%2Fb/log?startHash=" + second + " logEntries/*/parentCommitHash": "[" + first + "]",
		"trees/tree/DETACHED/log?endHash=" + first + " logEntries/*/commitMeta/hash":  "[" + first + "]",
		"contents/ns.a snapshotId":                                                    "1",
		"contents/ns.a?ref=a/b snapshotId":                                            "3",
		"contents/ns.a?ref=a/b&hashOnRef=" + first + " snapshotId":                    "1",
		"diffs/a%2Fb...*" + first + " diffs/*/from/snapshotId":                        "[3]",
		"namespaces/main namespaces/*/elements":                                       "[[ns]]",
	} {
		path, field, _ := strings.Cut(request, " ")
		s.expect(request, s.ok("GET "+apiV1+path, "").at(field), want)
	}
	const log = "GET " + apiV1 + "trees/tree/a%2Fb/log?maxRecords=1&pageToken="
	next := s.ok(log+s.ok(log, "").at("token"), "")
	s.expect("second page", next.at("logEntries/*/commitMeta/hash")+next.at("hasMore"), "["+first+"]false")
}

func TestNessieV1Changes(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.publish(1)
	s.branch("dev")
	const shop = apiV1 + "namespaces/namespace/dev/shop"
	s.ok("PUT "+shop, `{"properties": {"a": "1"}}`)
	s.ok("PUT "+shop+".old", `{}`)
	s.ok("POST "+shop, `{"propertyUpdates": {"b": "2"}, "propertyRemovals": ["a"]}`)
	s.expect("properties", s.ok("GET "+shop, "").at("properties"), "map[b:2]")

	const drop = `{"operations": [{"type": "DELETE", "key": {"elements": ["portolake", "parks"]}}]}`
	before, source := s.head("main"), fmt.Sprintf(`"fromRefName": "dev", "fromHash": %q`, s.head("dev"))
	for want, answers := range map[string][]answer{
		"409 NAMESPACE_ALREADY_EXISTS": {s.call("PUT "+shop, `{}`)},
		"409 NAMESPACE_NOT_EMPTY":      {s.call("DELETE "+shop, "")},
		"404 NAMESPACE_NOT_FOUND":      {s.call("PUT "+shop+".no.parent", `{}`), s.call("DELETE "+shop+".no", "")},
		"409 REFERENCE_CONFLICT":       {s.call("DELETE "+apiV1+"trees/branch/dev?expectedHash="+before, "")},
		"400 BAD_REQUEST": {
			s.changeV1("POST branch/main/commit", drop),
			s.changeV1("DELETE tag/dev", ""),
			s.changeV1("POST branch/main/merge", `{%s, "keepIndividualCommits": true}`, source),
			s.call("POST "+apiV1+"trees/branch/main/merge", `{%s}`, source),
			s.call("GET "+apiV1+"trees/tree/main~1/log", ""),
		},
	} {
		for _, a := range answers {
			s.expect(a.text, a.refusal(), want)
		}
	}
	s.expect("merge", s.changeV1("POST branch/main/merge", `{%s}`, source).at("details/*/conflictType"), "[NONE NONE]")
	s.expect("assign", s.changeV1("PUT branch/dev", `{"name": "main", "hash": %q}`, before).status, 204)
	s.expect("assigned", s.head("dev"), before)
	s.expect("delete", s.changeV1("DELETE branch/dev", "").status, 204)
	s.expect("refs", s.ok("GET "+trees, "").at("references/*/name"), "[main]")
}

func TestAChangeMayStepBackFromAHash(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.commit("main", s.put("main", "t", 1))
	head := s.commit("main", s.put("main", "t", 2))
	s.expect("a key that has changed since", s.commitAt("main@"+head+"~1", s.put("main", "t", 3)).status, 409)
	s.expect("another key", s.commitAt("main@"+head+"~1", s.put("main", "u", 3)).status, 200)
	s.expect("tables", s.ok("GET "+trees+"main/entries?content=true", "").at("entries/*/content/snapshotId"), "[2 3]")
}

func TestFunctionsAreMerged(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{})
	s.branch("dev")
	function := func(fields string) string {
		return `{"type": "PUT", "key": {"elements": ["f"]}, "content": {"type": "UDF", ` + fields + `}}`
	}
	for _, wrong := range []string{`"versionId": 1`, `"metadataLocation": "file:///elsewhere/f.json"`} {
		s.expect(wrong, s.commitAt("dev@"+s.head("dev"), function(wrong)).status, 400)
	}
	s.commit("dev", function(`"versionId": "one", "signatureId": "s", "sqlText": "x / 2"`))
	s.ok("POST "+trees+"main@"+s.head("main")+"/history/merge", `{"fromRefName": "dev", "fromHash": %q}`, s.head("dev"))
	a := s.ok("GET "+trees+"main/contents/f", "")
	s.expect("content", a.at("content"), "map[id:"+a.at("content/id")+" signatureId:s sqlText:x / 2 type:UDF versionId:one]")
}

func TestANamespaceHasALocation(t *testing.T) {
	onEachCatalog(t, func(t *testing.T, start func(*testing.T) site) {
		s := start(t)
		create := func(namespace, given string) string {
			a := s.ok("POST "+v1+"namespaces/"+namespace+"/tables", `{"name": "t", "location": %q, %s}`, given, schema)
			folder, _, _ := strings.Cut(strings.TrimPrefix(a.at("metadata/location"), s.Warehouse), "_")
			return folder
		}
		for name, wanted := range map[string]string{"plain": "", "chosen": s.Warehouse + "/x/", "outside": "file:///x"} {
			s.ok("POST "+v1+"namespaces", `{"namespace": [%q], "properties": {"location": %q}}`, name, wanted)
		}
		s.expect("shown", s.ok("GET "+v1+"namespaces/plain", "").at("properties/location"), s.Warehouse+"/plain")
		s.expect("tables", create("plain", "")+" "+create("chosen", "")+" "+create("outside", ""), "/plain/t /x/t /outside/t")

		shown := s.ok("POST "+v1+"namespaces", `{"namespace": ["portolake"]}`).at("properties/location")
		s.expect("a collection, as Trino asks for it", create("portolake", shown+"/t-0123"), "/portolake/t")
	})
}
