package iceberg_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	iceberggo "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
)

type restBehaviour int

const (
	keepsHistory restBehaviour = iota
	refusesTags
	keepsNewestOnly
	losesReplies
	fixesLocations   // once a table is made
	choosesLocations // and fixes them
)

// restServer is the part of the Iceberg REST protocol that Portolan uses.
type restServer struct {
	behaviour  restBehaviour
	warehouse  string
	mu         sync.Mutex
	namespaces map[string]bool
	tables     map[[2]string]table.Metadata
	commits    map[[2]string]int
}

type restError struct {
	Code    int    `json:"code"`
	Type    string `json:"type"`
	Message string `json:"message"`
}

func startREST(t *testing.T, behaviour restBehaviour) string {
	s := &restServer{
		behaviour: behaviour, warehouse: "file://" + t.TempDir(),
		namespaces: map[string]bool{}, tables: map[[2]string]table.Metadata{}, commits: map[[2]string]int{},
	}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*http.Request, [2]string) any{
		"GET /v1/config":                            func(*http.Request, [2]string) any { return struct{}{} },
		"GET /v1/namespaces":                        s.listNamespaces,
		"POST /v1/namespaces":                       s.createNamespace,
		"GET /v1/namespaces/{ns}":                   s.loadNamespace,
		"GET /v1/namespaces/{ns}/tables":            s.listTables,
		"POST /v1/namespaces/{ns}/tables":           s.createTable,
		"GET /v1/namespaces/{ns}/tables/{table}":    func(_ *http.Request, key [2]string) any { return s.load(key) },
		"POST /v1/namespaces/{ns}/tables/{table}":   s.commit,
		"DELETE /v1/namespaces/{ns}/tables/{table}": func(_ *http.Request, key [2]string) any { delete(s.tables, key); return nil },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			reply := handle(r, [2]string{r.PathValue("ns"), r.PathValue("table")})
			if failure, failed := reply.(restError); failed {
				w.WriteHeader(failure.Code)
				reply = map[string]any{"error": failure}
			} else if reply == nil {
				w.WriteHeader(http.StatusNoContent)
			}
			_ = json.NewEncoder(w).Encode(reply)
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

const separator = "\x1f"

func (s *restServer) listNamespaces(r *http.Request, _ [2]string) any {
	found := [][]string{}
	for namespace := range s.namespaces {
		if parts := strings.Split(namespace, separator); strings.Join(parts[:len(parts)-1], separator) == r.FormValue("parent") {
			found = append(found, parts)
		}
	}
	return map[string]any{"namespaces": found}
}

func (s *restServer) createNamespace(r *http.Request, _ [2]string) any {
	var body struct{ Namespace []string }
	_ = json.NewDecoder(r.Body).Decode(&body)
	s.namespaces[strings.Join(body.Namespace, separator)] = true
	return body
}

func (s *restServer) loadNamespace(_ *http.Request, key [2]string) any {
	if !s.namespaces[key[0]] {
		return restError{404, "NoSuchNamespaceException", key[0]}
	}
	return nil
}

func (s *restServer) listTables(_ *http.Request, key [2]string) any {
	found := []any{}
	for other := range s.tables {
		if other[0] == key[0] {
			found = append(found, map[string]any{"namespace": strings.Split(other[0], separator), "name": other[1]})
		}
	}
	return map[string]any{"identifiers": found}
}

func (s *restServer) createTable(r *http.Request, key [2]string) any {
	var body struct {
		Name, Location string
		Schema         *iceberggo.Schema
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	if key[1] = body.Name; s.tables[key] != nil {
		return restError{409, "AlreadyExistsException", body.Name}
	}
	location := s.warehouse + "/" + strings.ReplaceAll(key[0], separator, "/") + "/" + body.Name
	if body.Location != "" && s.behaviour != choosesLocations {
		location = body.Location
	}
	s.tables[key], _ = table.NewMetadata(body.Schema, iceberggo.UnpartitionedSpec, table.UnsortedSortOrder, location, nil)
	return s.load(key)
}

func (s *restServer) load(key [2]string) any {
	if s.tables[key] == nil {
		return restError{404, "NoSuchTableException", key[1]}
	}
	return map[string]any{"metadata": s.tables[key], "metadata-location": fmt.Sprintf("s3://private/%d.metadata.json", s.commits[key])}
}

func (s *restServer) commit(r *http.Request, key [2]string) any {
	var body struct {
		Requirements table.Requirements
		Updates      table.Updates
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return restError{400, "BadRequestException", err.Error()}
	}
	base := s.tables[key]
	for _, requirement := range body.Requirements {
		if err := requirement.Validate(base); err != nil {
			return restError{409, "CommitFailedException", err.Error()}
		}
	}
	if old := base.CurrentSnapshot(); old != nil && s.behaviour == keepsNewestOnly {
		body.Updates = append(body.Updates, table.NewRemoveSnapshotsUpdate([]int64{old.SnapshotID}, false))
	}
	next, err := table.UpdateTableMetadata(base, body.Updates, "")
	if err != nil || s.behaviour == refusesTags {
		return restError{400, "BadRequestException", fmt.Sprint("refused: ", err)}
	}
	if s.behaviour >= fixesLocations && next.Location() != base.Location() {
		return restError{400, "BadRequestException", "a table's location cannot change"}
	}
	s.tables[key] = next
	if s.commits[key]++; s.behaviour == losesReplies && key[1] == "parks" {
		return restError{502, "CommitStateUnknownException", "bad gateway"}
	}
	return s.load(key)
}
