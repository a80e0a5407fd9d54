package server_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	_ "portolan/backend/iceberg"
	_ "portolan/backend/nessie"
	"portolan/internal/backends/flat"
	"portolan/internal/server"
	"portolan/internal/server/facade"
	"portolan/internal/test/fixture"
	"portolan/internal/test/servedtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

var must = testenv.Must

type settings = map[string]string

// site is a running server, and the catalog in its folder.
type site struct {
	*facade.Catalog
	t       *testing.T
	dir     string
	url     string
	client  *http.Client
	headers map[string]string // of each request
}

func openBackend(t *testing.T, name, dir string, s settings) backend.VersioningBackend {
	b, err := backend.Open(t.Context(), name, backend.Options{Dir: dir, Settings: s})
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close(b)) })
	return b
}

func serve(t *testing.T, name string, s settings, opts server.Options) site {
	at := site{t: t, dir: filepath.Join(t.TempDir(), "catalog"), client: &http.Client{Transport: &http.Transport{ExpectContinueTimeout: time.Minute}}}
	at.Catalog = servedtest.Open(t, name, at.dir, s)
	opts.Address, opts.Log = "127.0.0.1:0", slog.New(slog.DiscardHandler)
	listening, err := server.Listen(at.Catalog, opts)
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- listening.Run(ctx) }()
	t.Cleanup(func() {
		at.client.CloseIdleConnections()
		stop()
		must(t, <-done)
	})
	at.url = listening.URL
	return at
}

func (s site) with(header, value string) site {
	s.headers = map[string]string{header: value}
	return s
}

// answer is a reply.
type answer struct {
	status int
	text   string
}

// call sends a line such as "GET /api/v2/config", with a body that is formatted.
func (s site) call(line, body string, args ...any) answer {
	s.t.Helper()
	if len(args) > 0 {
		body = fmt.Sprintf(body, args...)
	}
	method, path, _ := strings.Cut(line, " ")
	request, err := http.NewRequest(method, s.url+path, bytes.NewReader([]byte(body)))
	must(s.t, err)
	request.Header = http.Header{"Content-Type": {"application/json"}, "Nessie-Client-Spec": {"2"}}
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	request.Host = s.headers["Host"]
	response, err := s.client.Do(request)
	must(s.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	must(s.t, err)
	return answer{response.StatusCode, string(data)}
}

// ok is call for a request that must succeed.
func (s site) ok(line, body string, args ...any) answer {
	s.t.Helper()
	a := s.call(line, body, args...)
	if a.status >= 300 {
		s.t.Fatalf("%s: %v", line, a)
	}
	return a
}

// at prints the JSON at a path such as "entries/*/name".
func (a answer) at(path string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(a.text))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // what is not JSON has nothing at any path
	return fmt.Sprint(pick(value, strings.Split(path, "/")))
}

func pick(value any, path []string) any {
	if len(path) == 0 {
		return value
	}
	list, isList := value.([]any)
	if i, err := strconv.Atoi(path[0]); err == nil && i < len(list) {
		return pick(list[i], path[1:])
	} else if isList {
		for i := range list {
			list[i] = pick(list[i], path[1:])
		}
		return list
	}
	object, _ := value.(map[string]any)
	return pick(object[path[0]], path[1:])
}

// refusal is the status, and the name that either API gives the error.
func (a answer) refusal() string {
	return fmt.Sprint(a.status, " ", strings.ReplaceAll(a.at("errorCode")+a.at("error/type"), "<nil>", ""))
}

func (s site) expect(what string, got, want any) {
	s.t.Helper()
	testenv.Equal(s.t, what, got, want)
}

func (s site) head(ref string) string {
	s.t.Helper()
	return s.ok("GET /api/v2/trees/"+ref, "").at("reference/hash")
}

func points(t *testing.T, rows int) backend.PublishOptions {
	path := filepath.Join(t.TempDir(), "p.parquet")
	must(t, fixture.Table{Rows: rows}.Write(path))
	return backend.PublishOptions{Assets: map[string]string{"p.parquet": path}}
}

func (s site) publish(rows int) backend.PublishResult {
	s.t.Helper()
	result, err := flat.New(s.Main).Publish(s.t.Context(), "parks", points(s.t, rows))
	must(s.t, err)
	return result
}
