package graphstore_test

import (
	"errors"
	"io"
	"net"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"portolan/internal/base/durable"
	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
	_ "portolan/internal/graph/graphstore/packs/dynamo"
	_ "portolan/internal/graph/graphstore/packs/mongo"
	"portolan/internal/remote/store"
	_ "portolan/internal/remote/store/clouds"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

// place is an empty database, on a line that can lose a reply.
type place struct {
	*line
	open func() graphstore.Store // Each call gives the store as another machine has it.
}

// onEachStore runs a test on every kind of store.
func onEachStore(t *testing.T, test func(*testing.T, place)) {
	for _, kind := range []string{"sqlite", "postgres", "folder", "s3", "gcs", "azure", "dynamodb", "mongodb"} {
		t.Run(kind, func(t *testing.T) {
			l := new(line)
			connect := newPlace(t, kind, l)
			test(t, place{l, func() graphstore.Store {
				s, err := connect()
				testenv.Must(t, err)
				t.Cleanup(func() { testenv.Must(t, s.Close()) })
				return s
			}})
		})
	}
}

func newPlace(t *testing.T, kind string, l *line) func() (graphstore.Store, error) {
	inPacks := func(medium packs.Medium, err error) (graphstore.Store, error) {
		return packs.Open(medium, t.TempDir()), err
	}
	properties := map[string]string{}
	var uri string
	switch kind {
	case "sqlite":
		l.beforeDisk(t, durable.OpCommit)
		path := filepath.Join(t.TempDir(), "a #1?", "graph.db")
		return func() (graphstore.Store, error) { return graphstore.SQLite(path), nil }
	case "postgres":
		uri = l.before(t, services.NewPostgres(t)) + "?sslmode=disable"
		return func() (graphstore.Store, error) { return graphstore.Postgres(uri, "the test database") }
	case "dynamodb":
		var endpoint string
		uri, endpoint = services.NewDynamoDB(t)
		properties["dynamodb.endpoint"] = l.before(t, endpoint)
	case "mongodb":
		uri = l.before(t, services.NewMongoDB(t))
	case "folder":
		l.beforeDisk(t, durable.OpRename)
	case "s3":
		properties["s3.endpoint"] = l.before(t, services.Address(t, "TEST_S3_ENDPOINT"))
	case "gcs":
		endpoint := l.before(t, beforeGCS(t, strings.NewReplacer()))
		t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(endpoint, "http://"))
	case "azure":
		const variable = "AZURE_STORAGE_CONNECTION_STRING"
		endpoint := services.Address(t, "TEST_AZURE_ENDPOINT")
		t.Setenv(variable, strings.Replace(os.Getenv(variable), endpoint, l.before(t, endpoint), 1))
	}
	if uri != "" {
		return func() (graphstore.Store, error) { return inPacks(packs.Connect(t.Context(), uri, properties)) }
	}
	at, err := store.ParseAddress(services.NewStore(t, kind), "")
	testenv.Must(t, err)
	return func() (graphstore.Store, error) { return inPacks(packs.Bucket(t.Context(), at, properties)) }
}

// beforeGCS returns the address of a proxy that edits each query. It also sends the emulator's own
// host name, without which that finds no object.
func beforeGCS(t *testing.T, edit *strings.Replacer) string {
	target, err := url.Parse(services.Address(t, "TEST_GCS_ENDPOINT"))
	testenv.Must(t, err)
	server := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.URL.RawQuery = edit.Replace(r.Out.URL.RawQuery)
	}})
	t.Cleanup(server.Close)
	return server.URL
}

// line loses the reply at which left comes down to zero. The request has then been carried out.
type line struct {
	left atomic.Int64
	op   durable.Op
}

func (l *line) loses() bool { return l.left.Add(-1) == 0 }

// beforeDisk puts the line before one kind of change to the local disk.
func (l *line) beforeDisk(t *testing.T, op durable.Op) {
	usual := durable.System
	l.op, durable.System = op, l
	t.Cleanup(func() { durable.System = usual })
}

func (l *line) Apply(op durable.Op, _ string, change func() error) error {
	err := change()
	if err == nil && op == l.op && l.loses() {
		return errors.New("no answer came")
	}
	return err
}

// before puts the line before a server, and returns the address that leads through it.
func (l *line) before(t *testing.T, address string) string {
	server, err := url.Parse(address)
	testenv.Must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go l.relay(client, server.Host)
		}
	}()
	return strings.Replace(address, server.Host, listener.Addr().String(), 1)
}

func (l *line) relay(client net.Conn, host string) {
	defer client.Close()
	server, err := net.Dial("tcp", host)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	for reply := make([]byte, 64<<10); ; {
		n, err := server.Read(reply)
		if err != nil || l.loses() {
			return
		}
		_, _ = client.Write(reply[:n])
	}
}
