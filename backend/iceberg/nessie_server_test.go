package iceberg_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// nessie is a new, empty branch of the real Nessie if there is one, and else of a small server.
type nessie struct {
	*wire.Client
	t           *testing.T
	uri, branch string
	warehouse   string
}

func newNessie(t *testing.T) nessie {
	n := nessie{t: t, uri: os.Getenv("TEST_NESSIE_URI"), branch: "team/" + durable.Token(), warehouse: t.TempDir()}
	if n.uri == "" {
		n.uri = startSmallNessie(t)
	}
	var err error
	n.Client, err = wire.Connect(t.Context(), n.uri, "")
	testenv.Must(t, err)
	_, err = n.Create(t.Context(), backend.Branch, n.branch, graph.Ref{Type: backend.Branch, Name: "main", Hash: graph.Origin})
	testenv.Must(t, err)
	return n
}

func (n nessie) settings(ref string) catalogtest.Settings {
	return catalogtest.Settings{"iceberg.type": "nessie", "iceberg.uri": n.uri, "iceberg.ref": ref, "iceberg.warehouse": n.warehouse}
}

// fork makes a ref at the branch's head.
func (n nessie) fork(kind backend.RefType) graph.Ref {
	head, err := n.Resolve(n.t.Context(), n.branch)
	testenv.Must(n.t, err)
	ref, err := n.Create(n.t.Context(), kind, "fork-"+durable.Token(), head)
	testenv.Must(n.t, err)
	return ref
}

func (n nessie) drop(ref graph.Ref) {
	_, err := n.Delete(n.t.Context(), graph.Ref{Type: ref.Type, Name: ref.Name})
	testenv.Must(n.t, err)
}

// smallNessie is the part of Nessie's API that a team catalog and its tests use.
type smallNessie struct {
	refs    map[string]wire.Reference
	commits map[graph.Hash]map[graph.Key]*wire.Content
}

func startSmallNessie(t *testing.T) string {
	s := smallNessie{map[string]wire.Reference{}, map[graph.Hash]map[graph.Key]*wire.Content{graph.Origin: {}}}
	var mu sync.Mutex
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request, wire.Reference) any{
		"GET /api/v2/config": func(*http.Request, wire.Reference) any {
			return map[string]any{"maxSupportedApiVersion": 2, "defaultBranch": "main"}
		},
		"GET /api/v2/trees": func(*http.Request, wire.Reference) any {
			return wire.References{References: slices.Collect(maps.Values(s.refs))}
		},
		"POST /api/v2/trees":                      s.create,
		"DELETE /api/v2/trees/{ref}":              func(_ *http.Request, at wire.Reference) any { delete(s.refs, at.Name); return nil },
		"GET /api/v2/trees/{ref}/entries":         s.entries,
		"POST /api/v2/trees/{ref}/contents":       s.contents,
		"POST /api/v2/trees/{ref}/history/commit": s.commit,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			mu.Lock()
			defer mu.Unlock()
			name, hash, _ := strings.Cut(r.PathValue("ref"), "@")
			at, known := s.refs[name]
			at.Hash = cmp.Or(graph.Hash(hash), at.Hash)
			var reply any = wire.Failure{Status: 404, Code: graph.RefNotFound, Message: name + " was not found"}
			if known || name == "" {
				reply = handle(r, at)
			}
			if failure, failed := reply.(wire.Failure); failed {
				w.WriteHeader(failure.Status)
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + wire.Path
}

func (s smallNessie) create(r *http.Request, ref wire.Reference) any {
	_ = json.NewDecoder(r.Body).Decode(&ref)
	ref.Name, ref.Type = r.FormValue("name"), backend.RefType(r.FormValue("type"))
	s.refs[ref.Name] = ref
	return wire.OneReference{Reference: ref}
}

func (s smallNessie) entries(_ *http.Request, at wire.Reference) any {
	reply := wire.Entries{Effective: at}
	for key, content := range s.commits[at.Hash] {
		reply.Entries = append(reply.Entries, wire.Entry{Name: wire.KeyOf(key), Type: content.Type, Content: content})
	}
	return reply
}

func (s smallNessie) contents(_ *http.Request, at wire.Reference) any {
	var found []any
	for key, content := range s.commits[at.Hash] {
		found = append(found, map[string]any{"key": wire.KeyOf(key), "content": content})
	}
	return map[string]any{"contents": found, "effectiveReference": at}
}

func (s smallNessie) commit(r *http.Request, seen wire.Reference) any {
	var body wire.CommitRequest
	_ = json.NewDecoder(r.Body).Decode(&body)
	head := s.refs[seen.Name]
	next := maps.Clone(s.commits[head.Hash])
	for _, op := range body.Operations {
		key := graph.KeyOf(op.Key.Elements...)
		if next[key] != s.commits[seen.Hash][key] {
			return wire.Failure{Status: 409, Code: graph.RefConflict, Message: key.String() + " has changed"}
		}
		op.Content.ID = cmp.Or(op.Content.ID, durable.Token())
		next[key] = op.Content
	}
	head.Hash = graph.Hash(fmt.Sprintf("%064x", len(s.commits)))
	s.refs[head.Name], s.commits[head.Hash] = head, next
	return wire.Committed{Target: head}
}
