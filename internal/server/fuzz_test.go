package server_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"portolan/internal/graph"
	"portolan/internal/server"
)

// Whatever is wrong with a request is the client's fault, and is reported so.
func FuzzRequest(f *testing.F) {
	const tables = v1 + "namespaces/ns/tables"
	origin := trees + "main@" + string(graph.Origin)
	f.Add(uint8(0), "/api/v2/trees/main~1/entries?max-records=1&filter=true", "")
	f.Add(uint8(1), origin+"/history/commit",
		`{"commitMeta": {"message": "m"}, "operations": [{"type": "PUT", "key": {"elements": ["a"]}, "content": {"type": "NAMESPACE"}}]}`)
	f.Add(uint8(1), origin+"/history/merge", `{"fromRefName": "main", "fromHash": "`+string(graph.Origin)+`"}`)
	f.Add(uint8(1), tables, `{"name": "u", `+schema+`}`)
	f.Add(uint8(1), tables+"/t", `{"requirements": [], "updates": [{"action": "add-schema", `+schema+`}]}`)
	f.Add(uint8(3), tables+"/t@main", "")
	methods := []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete}
	f.Fuzz(func(t *testing.T, method uint8, path, body string) {
		if _, err := url.Parse("http://127.0.0.1" + path); err != nil || !strings.HasPrefix(path, "/") {
			t.Skip("no client can send this path")
		}
		s := serve(t, "nessie", nil, server.Options{})
		s.ok("POST /iceberg/v1/main/namespaces", `{"namespace": ["ns"]}`)
		s.ok("POST "+tables, `{"name": "t", `+schema+`}`)
		reply := s.call(methods[int(method)%len(methods)]+" "+path, body)
		if reply.status >= http.StatusInternalServerError {
			t.Errorf("got %d: %s", reply.status, reply.text)
		}
	})
}
