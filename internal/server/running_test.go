package server_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/base/layout"
	"portolan/internal/server"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// expectAlike compares every file of the static tree that either server has made.
func expectAlike(a, b site) {
	a.t.Helper()
	names := map[string]bool{"": true, "parks/p.parquet": true}
	for _, s := range []site{a, b} {
		s.ok("GET /catalog.json", "")
		must(a.t, fs.WalkDir(os.DirFS(filepath.Join(s.dir, layout.Served)), ".", func(name string, _ fs.DirEntry, err error) error {
			if strings.Contains(name, layout.Home) {
				return fs.SkipDir
			}
			names[name] = true
			return err
		}))
	}
	for name := range names {
		if name != "." {
			a.expect(name, a.call("GET /"+name, ""), b.call("GET /"+name, ""))
		}
	}
}

func TestTwoServersAnswerAlike(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		shared := settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": t.TempDir()}
		a, b := serve(t, name, shared, server.Options{}), serve(t, name, shared, server.Options{})
		for _, s := range []site{a, b} {
			testenv.WriteTree(t, s.dir, map[string]string{layout.Metadata: "title: City\nlicense: CC-BY-4.0\n"})
		}
		expectAlike(a, b)
		a.publish(1)
		_, err := flat.New(a.Main).Publish(t.Context(), "transport/stops", points(t, 1))
		must(t, err)
		b.expect("children", b.ok("GET /transport/catalog.json", "").at("links/*/href"), "[../catalog.json ../catalog.json ./README.md ./AGENTS.md ./stops/collection.json]")
		stored := b.ok("GET /parks/collection.json", "").at("assets/p.parquet/href")
		b.expect(stored, strings.HasPrefix(b.ok("GET /parks/"+strings.TrimPrefix(stored, "./"), "").text, "PAR1"), true)

		a.engine("").Append(`{"id": 50}`)
		b.ok("POST /api/release", `{"collection": "parks"}`)
		b.expect("its folder has a map", testenv.Tree(t, filepath.Join(b.dir, "parks"))["versions/maps/1.1.0.js"] != "", true)
		a.expect("the other's release", a.call("GET /parks/versions/1.1.0.json", "").status, 200)
		expectAlike(a, b)

		opts := points(t, 3)
		opts.Allow, opts.Replace = []backend.Guard{backend.GuardOverwrite}, true
		_, err = flat.New(a.Main).Publish(t.Context(), "parks", opts)
		must(t, err)
		_, err = flat.New(a.Main).Rollback(t.Context(), "parks", "1.0.0", backend.RollbackOptions{})
		must(t, err)
		_, err = flat.New(a.Main).Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
		must(t, err)
		expectAlike(a, b)
		b.expect("a pruned version", b.call("GET /parks/versions/1.1.0.json", "").status, 404)
		must(t, b.Refresh(t.Context()))
		b.expect("what its release left in its folder", testenv.Tree(t, filepath.Join(b.dir, "parks"))["versions/maps/1.1.0.js"], "")

		must(t, os.RemoveAll(filepath.Join(b.dir, layout.Served)))
		expectAlike(a, b)
		testenv.WriteTree(t, b.dir, map[string]string{"parks/README.md": "By hand"})
		b.expect("the publisher's own page", b.ok("GET /parks/README.md", "").text, "By hand")
		must(t, os.Remove(filepath.Join(b.dir, "parks/README.md")))
		b.expect("the generated page", b.ok("GET /parks/README.md", ""), a.ok("GET /parks/README.md", ""))
	})
}

// Each server guesses that the branch is where it left it, and is mostly wrong.
func TestTwoServersLoseNoCommit(t *testing.T) {
	shared := settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": t.TempDir()}
	servers := []site{serve(t, "nessie", shared, server.Options{}), serve(t, "nessie", shared, server.Options{})}
	start := servers[0].commit("main", namespace)
	const writers, each = 4, 25
	var group sync.WaitGroup
	won := make(chan bool, writers*each)
	for w := range writers {
		group.Go(func() {
			s := servers[w%2]
			for i := range each {
				own := fmt.Sprintf(`{"type": "PUT", "key": {"elements": ["own%d-%d"]}, "content": {"type": "NAMESPACE"}}`, w, i)
				s.expect("its own key", s.commitAt("main@"+start, own).status, 200)
				if s.commitAt("main@"+start, strings.Replace(own, fmt.Sprint("own", w), "shared", 1)).status == 200 {
					won <- true
				}
			}
		})
	}
	group.Wait()
	servers[0].expect("winners of the shared keys", len(won), each)
	for _, s := range servers {
		s.expect("commits", s.ok("GET "+trees+"main?fetch=ALL", "").at("reference/metadata/numTotalCommits"), fmt.Sprint(1+each+writers*each))
	}
}

func TestMetricsHaveNoTextOfAClient(t *testing.T) {
	s := serve(t, "nessie", nil, server.Options{Access: tokens(t, teamTokens, "")}).as("w")
	for _, line := range []string{"GET /secret", "SECRET /metrics", "SECRET " + trees, "GET " + trees + "secret", "GET " + v1 + "secret", "GET /api/v1/secret"} {
		s.call(line, "")
		s.as("secret").call(line, "")
	}
	text := s.as("r").ok("GET /metrics", "").text
	s.expect("a client's text", strings.Contains(strings.ToLower(text), "secret"), false)
	for _, line := range []string{
		`portolan_http_requests_total{api="nessie_v2",route="GET trees/{ref}",status="404"} 1`,
		`portolan_http_requests_total{api="nessie_v2",route="none",status="401"} 2`,
		"portolan_token_file_broken 0", "portolan_http_requests_in_flight 1",
	} {
		s.expect(line, strings.Contains(text, line+"\n"), true)
	}
}
