package hosted_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	_ "portolan/internal/catalog/hosted"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

var schema = iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})

// plainServer is a REST catalog that knows only the specification. It takes the table
// names that S3 Tables takes and, like it, drops a table only together with its files.
type plainServer struct {
	dir string

	mu       sync.Mutex
	tables   map[string]table.Metadata
	versions int
	// intercept handles the next request with that method, in place of the server.
	intercept map[string]http.HandlerFunc
}

func (s *plainServer) next(method string, handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept[method] = handler
}

func (s *plainServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	handler := s.intercept[r.Method]
	delete(s.intercept, r.Method)
	s.mu.Unlock()
	if handler != nil {
		handler(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name, status := s.handle(r)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]any{
		"metadata": s.tables[name], "metadata-location": fmt.Sprint(s.dir, "/", s.versions, ".json"),
		"error": map[string]any{"message": http.StatusText(status), "code": status},
	})
}

func (s *plainServer) handle(r *http.Request) (name string, status int) {
	var body struct {
		Name         string
		Requirements table.Requirements
		Updates      table.Updates
	}
	_ = json.NewDecoder(r.Body).Decode(&body)
	name = path.Base(r.URL.Path)
	switch {
	case !strings.Contains(r.URL.Path, "/tables"):
	case name == "tables":
		name = body.Name
		if !regexp.MustCompile(`^[a-z0-9][a-z0-9_]*$`).MatchString(name) {
			return name, http.StatusBadRequest
		}
		s.tables[name], _ = table.NewMetadata(schema, iceberg.UnpartitionedSpec, table.UnsortedSortOrder, s.dir, nil)
	case s.tables[name] == nil:
		return name, http.StatusNotFound
	case r.Method == http.MethodDelete && r.URL.Query().Get("purgeRequested") != "true":
		return name, http.StatusBadRequest
	case r.Method == http.MethodDelete:
		delete(s.tables, name)
		return name, http.StatusNoContent
	case r.Method == http.MethodPost:
		for _, requirement := range body.Requirements {
			if requirement.Validate(s.tables[name]) != nil {
				return name, http.StatusConflict
			}
		}
		next, err := table.UpdateTableMetadata(s.tables[name], body.Updates, "")
		if err != nil {
			return name, http.StatusBadRequest
		}
		s.tables[name] = next
		s.versions++
	}
	return name, http.StatusOK
}

// team is a catalog on a plainServer, with the collection parks.
type team struct {
	tables.Catalog
	t      *testing.T
	server *plainServer
}

func openService(t *testing.T, properties map[string]string) tables.Catalog {
	catalog, _, err := tables.Open(t.Context(), t.TempDir(), properties, false, new(store.Opener).OpenLocation)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, catalog.Close()) })
	return catalog
}

func newTeam(t *testing.T) team {
	testenv.Isolate()
	s := &plainServer{dir: t.TempDir(), tables: map[string]table.Metadata{}, intercept: map[string]http.HandlerFunc{}}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	c := team{openService(t, map[string]string{"uri": server.URL}), t, s}
	draft, err := c.Draft(t.Context(), "parks", schema)
	testenv.Must(t, err)
	_, err = c.Commit(t.Context(), draft, "", publishing(1))
	testenv.Must(t, err)
	return c
}

func publishing(id int64) []table.Update {
	snapshot := &table.Snapshot{
		SnapshotID: id, SequenceNumber: id, TimestampMs: time.Now().UnixMilli(), ManifestList: "list.avro",
		Summary: &table.Summary{Operation: table.OpAppend},
	}
	return []table.Update{
		table.NewAddSnapshotUpdate(snapshot),
		table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef, 0, 0, 0),
		table.NewSetSnapshotRefUpdate(fmt.Sprint("v", id), id, table.TagRef, 0, 0, 0),
	}
}

func setting(value string) []table.Update {
	return []table.Update{table.NewSetPropertiesUpdate(iceberg.Properties{"ledger": value})}
}

func (c team) load() *tables.Table {
	loaded, err := c.Load(c.t.Context(), "parks")
	testenv.Must(c.t, err)
	return loaded
}

func (c team) commit(updates []table.Update) error {
	_, err := c.Commit(c.t.Context(), c.load(), "", updates)
	return err
}

func TestOfTwoCommitsAtOneMomentOneLoses(t *testing.T) {
	for earlier := range 3 {
		for rivals := 1; rivals <= 3; rivals++ {
			for _, mine := range [][]table.Update{setting("mine"), publishing(2)} {
				c := newTeam(t)
				for i := range earlier {
					testenv.Must(t, c.commit(setting(fmt.Sprint("earlier ", i))))
				}
				c.server.next(http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
					for i := range rivals {
						if err := c.commit(setting(fmt.Sprint("rival ", i))); err != nil {
							t.Error(err)
						}
					}
					c.server.ServeHTTP(w, r)
				})
				testenv.Equal(t, "lost", errors.Is(c.commit(mine), tables.ErrRace), true)
				testenv.Equal(t, "ledger", c.load().Metadata.Properties()["ledger"], fmt.Sprint("rival ", rivals-1))
			}
		}
	}
}

func TestACommitOnAnOldStateLoses(t *testing.T) {
	c := newTeam(t)
	old := c.load()
	testenv.Must(t, c.commit(setting("held")))
	_, err := c.Commit(t.Context(), old, "", setting("withdrawn"))
	testenv.Equal(t, "lost", errors.Is(err, tables.ErrRace), true)
}

func TestMarksAreHiddenAndKeepNoSnapshot(t *testing.T) {
	c := newTeam(t)
	refs := func(m table.Metadata) []string { return slices.Sorted(maps.Keys(maps.Collect(m.Refs()))) }
	testenv.Equal(t, "after a publish", refs(c.server.tables["parks"]), []string{"main", "v1"})
	testenv.Must(t, c.commit(setting("held")))
	testenv.Must(t, c.commit(publishing(2)))
	testenv.Must(t, c.commit([]table.Update{
		table.NewRemoveSnapshotRefUpdate("v1"), table.NewRemoveSnapshotsUpdate([]int64{1}, false),
	}))
	testenv.Equal(t, "loaded", refs(c.load().Metadata), []string{"main", "v2"})
	testenv.Equal(t, "snapshots", len(c.load().Metadata.Snapshots()), 1)
	testenv.Equal(t, "stored", refs(c.server.tables["parks"]), []string{"main", "portolan-commit-0", "portolan-commit-2", "v2"})
	testenv.Equal(t, "tables, of which the probe's is gone", len(c.server.tables), 1)
}

func answering(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
}

func TestOnlyWhatIsSafeIsSentAgain(t *testing.T) {
	c := newTeam(t)
	c.server.next(http.MethodGet, answering(http.StatusBadGateway))
	c.server.next(http.MethodPost, answering(http.StatusTooManyRequests))
	testenv.Must(t, c.commit(setting("first")))

	c.server.next(http.MethodPost, answering(http.StatusBadGateway))
	err := c.commit(setting("second"))
	testenv.Equal(t, "unknown", err != nil && !errors.Is(err, tables.ErrRace), true)
	testenv.Equal(t, "ledger", c.load().Metadata.Properties()["ledger"], "first")
}

func TestACommitWhoseReplyIsLostIsNoLostRace(t *testing.T) {
	c := newTeam(t)
	c.server.next(http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		c.server.ServeHTTP(httptest.NewRecorder(), r)
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	testenv.Must(t, c.commit(publishing(2)))

	c.server.next(http.MethodPost, func(w http.ResponseWriter, r *http.Request) {
		c.server.ServeHTTP(httptest.NewRecorder(), r)
		if err := c.commit(publishing(4)); err != nil {
			t.Error(err)
		}
		w.WriteHeader(http.StatusGatewayTimeout)
	})
	err := c.commit(publishing(3))
	testenv.Equal(t, "unknown", err != nil && !errors.Is(err, tables.ErrRace), true)
}

func TestASilentServerIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer server.Close()
	properties := map[string]string{"uri": server.URL, "rest.client.socket-timeout-ms": "20"}
	_, _, err := tables.Open(t.Context(), t.TempDir(), properties, false, nil)
	if err == nil || !strings.Contains(err.Error(), "did not answer within 20ms") {
		t.Errorf("got %v", err)
	}
}

func TestRequestsAreSignedWithTheProfile(t *testing.T) {
	testenv.Isolate()
	file := filepath.Join(t.TempDir(), "credentials")
	testenv.Must(t, os.WriteFile(file, []byte("[maps]\naws_access_key_id=maps-key\naws_secret_access_key=x\n"), 0o600))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.Contains(r.Header.Get("Authorization"), "Credential=maps-key/") {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	for _, name := range []string{"glue.profile-name", "client.profile-name", "s3.profile-name"} {
		properties := map[string]string{"type": "glue", "glue.endpoint": server.URL, "warehouse": "s3://b", name: "maps"}
		_, err := openService(t, properties).List(t.Context())
		testenv.Must(t, err)
	}
	openService(t, map[string]string{"uri": server.URL, "rest.sigv4-enabled": "true", "client.profile-name": "maps"})
}
