package resilience

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/server"
	"portolan/internal/server/facade"
	"portolan/internal/test/services"
)

// servers is what a world keeps behind proxies. Its methods do nothing if it is nil.
type servers struct {
	network
	settings  map[string]string
	warehouse store.Store // nil if it is in the catalog's folder
	db        *sql.DB
	rest      *webProxy

	bucket  store.Store
	touched sync.Map // the keys in it that may have changed
	aged    atomic.Bool
}

// useBucket returns the address of an empty store in S3, and the endpoint of its proxy.
func (s *servers) useBucket(t *testing.T, commits func(key string) bool) (address, endpoint string) {
	address = services.NewStore(t, "s3")
	opener := new(store.Opener)
	t.Cleanup(func() { must(t, opener.Close()) })
	var err error
	s.bucket, err = opener.OpenLocation(t.Context(), address)
	must(t, err)
	proxy := &webProxy{network: &s.network}
	proxy.opOf = func(r *http.Request) durable.Op {
		key := strings.TrimPrefix("s3:/"+r.URL.Path, address+"/")
		if s.touched.Store(key, true); commits(key) {
			return durable.OpCommit
		}
		return durable.Op(r.Method)
	}
	proxy.edit = func(reply *http.Response) {
		// A sweep writes that file to read the bucket's clock, so it must stay new.
		isClock := strings.Contains(reply.Request.URL.Path, "/metadata/clock-")
		if s.aged.Load() && !isClock {
			reply.Header.Set("Last-Modified", longAgo.UTC().Format(http.TimeFormat))
		}
	}
	return address, proxy.start(t, services.Address(t, "TEST_S3_ENDPOINT")).url
}

// withBucket has the remote in S3.
func withBucket(t *testing.T, w world) world {
	w.servers = new(servers)
	address, endpoint := w.servers.useBucket(t, func(key string) bool { return path.Base(key) == layout.Versions })
	w.remote, w.mirror = address+"?endpoint="+endpoint, w.servers.bucket
	return w
}

// withPostgres has the catalog in PostgreSQL, and its warehouse in S3.
func withPostgres(t *testing.T, w world) world {
	s, uri := new(servers), services.NewPostgres(t)
	address, endpoint := s.useBucket(t, func(string) bool { return false })
	s.settings = map[string]string{"iceberg.uri": s.postgresProxy(t, uri), "iceberg.warehouse": address, "iceberg.s3.endpoint": endpoint}
	var err error
	s.db, err = sql.Open("pgx", uri)
	must(t, err)
	t.Cleanup(func() { must(t, s.db.Close()) })
	w.servers, s.warehouse = s, s.bucket
	return w
}

// withREST has the catalog behind "portolan serve".
func withREST(t *testing.T, w world) world {
	s := &servers{warehouse: store.Folder(filepath.Join(w.in("server").dir(), layout.Warehouse))}
	s.rest = &webProxy{network: &s.network, opOf: func(r *http.Request) durable.Op {
		if path.Base(r.URL.Path) == string(parks) {
			return durable.OpCommit
		}
		return durable.Op(r.Method)
	}}
	s.settings = map[string]string{"iceberg.uri": s.rest.start(t, "").url + "/iceberg"}
	w.servers = s
	return w
}

// serve puts a world's catalog behind the proxy. It runs for one command, so that its folder can be restored.
func (p *webProxy) serve(ctx context.Context, w world) (stop func() error, _ error) {
	settings, err := config.Load(w.dir(), nil)
	if err != nil {
		return nil, err
	}
	ws, err := flat.Open(ctx, settings, backend.Options{})
	if err != nil {
		return nil, err
	}
	catalog, err := facade.Flat(ws)
	var s *server.Server
	if err == nil {
		s, err = server.Listen(catalog, server.Options{Address: "127.0.0.1:0", Log: slog.New(slog.DiscardHandler)})
	}
	if err != nil {
		return nil, errors.Join(err, ws.Close())
	}
	p.aim(s.URL)
	ctx, cancel := context.WithCancel(ctx)
	ended := make(chan error)
	go func() { ended <- s.Run(ctx) }()
	return func() error {
		p.next.CloseIdleConnections()
		cancel()
		return errors.Join(<-ended, ws.Close())
	}, nil
}

// attach lets a fault decide over the requests. detach waits for those that are under way.
func (s *servers) attach(f *faulty) (detach func()) {
	if s == nil {
		return func() {}
	}
	s.fault.Store(f)
	return func() {
		s.underWay.Lock()
		defer s.underWay.Unlock()
		s.fault.Store(nil)
	}
}

var longAgo = time.Now().Add(-24 * time.Hour)

// age makes a shared warehouse look old, since gc spares its young files for other machines.
func (s *servers) age(root string) (undo func()) {
	if s == nil || s.warehouse == nil {
		return func() {}
	}
	for path := range imageOf(root) {
		_ = os.Chtimes(path, time.Time{}, longAgo) // a file that stays young shows as an orphan
	}
	s.aged.Store(true)
	return func() { s.aged.Store(false) }
}

// objects returns what is in the bucket, by key.
func (s *servers) objects(ctx context.Context) (image, error) {
	found := image{}
	if s == nil || s.bucket == nil {
		return found, nil
	}
	sizes, err := s.bucket.List(ctx, "")
	for key := range sizes {
		if err == nil {
			found[key], err = store.Read(ctx, s.bucket, key)
		}
	}
	return found, err
}

func (s *servers) save(t *testing.T) (restore func()) {
	if s == nil {
		return func() {}
	}
	objects, err := s.objects(t.Context())
	must(t, err)
	s.touched.Clear()
	restoreTables := func() {}
	if s.db != nil {
		restoreTables = saveTables(t, s.db)
	}
	return func() {
		for key := range s.touched.Range {
			if data, was := objects[key.(string)]; was {
				must(t, store.Write(t.Context(), s.bucket, key.(string), data, store.PutOptions{ContentType: "application/octet-stream"}))
			} else {
				must(t, s.bucket.Delete(t.Context(), key.(string)))
			}
		}
		s.touched.Clear()
		restoreTables()
	}
}
