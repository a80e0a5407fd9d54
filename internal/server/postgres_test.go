package server_test

import (
	"io"
	"net"
	"net/url"
	"sync/atomic"
	"testing"

	"portolan/internal/server"
	"portolan/internal/test/services"
)

// tally counts the writes to it.
type tally struct{ atomic.Int64 }

func (t *tally) Write(p []byte) (int, error) {
	t.Add(1)
	return len(p), nil
}

// countedPostgres returns the URI of an empty database, and the count of the requests that are sent to it.
func countedPostgres(t *testing.T) (string, *tally) {
	uri, err := url.Parse(services.NewPostgres(t))
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	database, requests := uri.Host, new(tally)
	relay := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", database)
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, io.TeeReader(client, requests))
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	uri.Host = listener.Addr().String()
	return uri.String(), requests
}

func TestANessieCommitTakesOneRoundTripToPostgres(t *testing.T) {
	uri, requests := countedPostgres(t)
	s := serve(t, "nessie", settings{"iceberg.uri": uri, "iceberg.warehouse": t.TempDir()}, server.Options{})
	var fewest int64 = 100 // The first commits connect and prepare, and any may have to check its connection.
	for snapshot := range 8 {
		seen, put := s.head("main"), s.put("main", "roads", snapshot+1)
		before := requests.Load()
		s.expect("the status", s.commitAt("main@"+seen, put).status, 200)
		fewest = min(fewest, requests.Load()-before)
	}
	s.expect("round trips", fewest, int64(1))
}
