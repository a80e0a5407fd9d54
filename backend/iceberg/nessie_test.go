package iceberg_test

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// collect runs gc, on files that are too old to be a running writer's.
func collect(c *catalogtest.Catalog, warehouse string) {
	c.T.Helper()
	long := time.Now().Add(-48 * time.Hour)
	for path := range testenv.Tree(c.T, warehouse) {
		testenv.Must(c.T, os.Chtimes(filepath.Join(warehouse, path), long, long))
	}
	_, err := c.CollectGarbage(c.T.Context(), backend.CollectOptions{})
	testenv.Must(c.T, err)
}

func holds(t *testing.T, dir, text string) bool {
	return strings.Contains(fmt.Sprint(testenv.Tree(t, dir)), text)
}

func TestNessieKeepsWhatOtherRefsUse(t *testing.T) {
	n := newNessie(t)
	c := catalogtest.New(t, n.settings(n.branch))
	c.Put("a.txt", []byte("the first text"))
	tag, branch := n.fork(backend.Tag), n.fork(backend.Branch)
	onBranch := catalogtest.New(t, n.settings(branch.Name))
	onBranch.Put("b.txt", []byte("the branch's text"))
	for i := range 12 { // The tag's metadata file leaves the table's log.
		c.Put("a.txt", []byte(fmt.Sprint("text ", i)))
	}
	c.MustPrune(backend.PruneOptions{Keep: 1})
	collect(c, n.warehouse)

	onTag := catalogtest.New(t, n.settings(tag.Name))
	testenv.Equal(t, "at the tag", onTag.Contents(""), map[string]string{"a.txt": "the first text"})
	testenv.Equal(t, "on the branch", onBranch.Contents("")["b.txt"], "the branch's text")
	onBranch.ExpectSound("parks")
	testenv.Equal(t, "what no ref has is kept", holds(t, n.warehouse, "text 3"), false)
	_, err := onTag.Try("a.txt", []byte("more"))
	testenv.Equal(t, "a publish on a tag is refused", strings.Contains(fmt.Sprint(err), "is not a branch"), true)

	n.drop(tag)
	n.drop(branch)
	collect(c, n.warehouse)
	testenv.Equal(t, "their files are kept", holds(t, n.warehouse, "the first text") || holds(t, n.warehouse, "branch's"), false)
	c.ExpectSound("parks")
}

func TestNessiePurgeNamesTheRefsInItsWay(t *testing.T) {
	n := newNessie(t)
	c := catalogtest.New(t, n.settings(n.branch))
	c.Put("a.txt", []byte("harmless"))
	before := n.fork(backend.Tag)
	c.Put("a.txt", []byte("personal data"))
	after := n.fork(backend.Tag)
	purge := backend.PurgeOptions{Versions: []string{"1.1.0"}, Reason: "a request"}
	_, err := c.Purge(t.Context(), "parks", purge)
	testenv.Fails(t, err, backend.ErrPostAdd, "cannot reach them: "+after.Name+";")
	testenv.Equal(t, "at the later tag", catalogtest.New(t, n.settings(after.Name)).Contents("")["a.txt"], "personal data")

	n.drop(after)
	_, err = c.Purge(t.Context(), "parks", purge)
	testenv.Must(t, err)
	testenv.Equal(t, "it is still there", holds(t, n.warehouse, "personal data"), false)
	testenv.Equal(t, "at the earlier tag", catalogtest.New(t, n.settings(before.Name)).Contents("")["a.txt"], "harmless")
}

// through returns the settings for reaching the branch by way of a proxy.
func (n nessie) through(handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) catalogtest.Settings {
	target, err := url.Parse(strings.TrimSuffix(n.uri, "/api/v2"))
	testenv.Must(n.t, err)
	server := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	n.t.Cleanup(proxy.Close)
	n.uri = proxy.URL + "/api/v2"
	return n.settings(n.branch)
}

func TestNessieCommitsThatAreLostOrRepeatedAreSettled(t *testing.T) {
	for _, repeats := range []bool{false, true} {
		n := newNessie(t)
		c := catalogtest.New(t, n.through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			body, _ := io.ReadAll(r.Body)
			send := func(w http.ResponseWriter) {
				r.Body = io.NopCloser(bytes.NewReader(body))
				server.ServeHTTP(w, r)
			}
			if strings.HasSuffix(r.URL.Path, "/commit") {
				send(httptest.NewRecorder())
				if !repeats {
					w.WriteHeader(http.StatusBadGateway)
					return
				}
			}
			send(w)
		}))
		c.Put("a.txt", []byte("one"))
		testenv.Equal(t, "version", c.Put("a.txt", []byte("two")).Number, "1.1.0")
		c.RollBackTo("1.0.0")
		testenv.Equal(t, "contents", c.Contents(""), map[string]string{"a.txt": "one"})
		c.ExpectSound("parks")
	}
}

func TestNessieSettingsThatAreWrongAreNamed(t *testing.T) {
	n := newNessie(t)
	open := func(s catalogtest.Settings) error {
		b, err := backend.Open(t.Context(), "iceberg", backend.Options{Dir: t.TempDir(), Settings: s})
		if err != nil {
			return err
		}
		defer backend.Close(b)
		_, err = b.Publish(t.Context(), "parks", catalogtest.File(t, "a.txt", []byte("one")))
		return err
	}
	guarded := n.through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Header.Get("Authorization") != "Bearer right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		r.Header.Del("Authorization")
		server.ServeHTTP(w, r)
	})
	testenv.Fails(t, open(guarded), fs.ErrPermission, "set iceberg.token")
	guarded["iceberg.token"] = "right"
	testenv.Must(t, open(guarded))

	testenv.Equal(t, "the ref is named", strings.Contains(fmt.Sprint(open(n.settings("nowhere"))), "correct iceberg.ref"), true)
	testenv.Fails(t, open(catalogtest.Settings{"iceberg.type": "nessie", "iceberg.uri": n.uri}), backend.ErrInvalid, "iceberg.warehouse")
	own := n.through(func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		w.Header().Set("Server", "portolan")
		server.ServeHTTP(w, r)
	})
	testenv.Fails(t, open(own), backend.ErrUnsupported, "set iceberg.type to rest")
}
