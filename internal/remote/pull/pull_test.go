package pull_test

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/remote/pull"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

var content = bytes.Repeat([]byte("0123456789abcdef!"), 200_000)

func asset(data []byte, href, more string) string {
	return fmt.Sprintf(`{"a.bin": {"sha256": %q, "size_bytes": %d, "href": %q %s}}`, digest.Bytes(data), len(data), href, more)
}

func index(current string, entries ...string) string {
	return fmt.Sprintf(`{"spec_version": "1.0.0", "current_version": %q, "versions": [%s]}`, current, strings.Join(entries, ","))
}

func entry(number, assets string) string {
	return fmt.Sprintf(`{"version": %q, "created": "2026-01-15T10:30:00.5", "assets": %s}`, number, assets)
}

func pullFrom(t *testing.T, remote, dir, wanted string) (backend.PullResult, error) {
	p := pull.Puller{Opener: new(store.Opener), Warn: func(string) {}, Progress: func(backend.Progress) {}}
	return p.Pull(t.Context(), remote, dir, "parks", backend.PullOptions{Range: wanted})
}

// serve has 1.0.0 in order, and hands the requests for 2.0.0's file to handle.
func serve(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, count int32)) (url, dir string) {
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/parks/versions.json":
			fmt.Fprintln(w, index("2.0.0", entry("1.0.0", asset([]byte("old"), "parks/a.bin", `, "stored_href": "old"`)),
				entry("2.0.0", asset(content, "parks/a.bin", `, "stored_href": "new"`))))
		case "/old":
			fmt.Fprintln(w, "old, and a footer")
		default:
			handle(w, r, count.Add(1))
		}
	}))
	t.Cleanup(server.Close)
	dir = t.TempDir()
	_, err := pullFrom(t, server.URL, dir, "1.0.0")
	testenv.Must(t, err)
	return server.URL, dir
}

func sound(w http.ResponseWriter, r *http.Request) {
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func cut(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", fmt.Sprint(len(content)))
	_, _ = w.Write(content[:len(content)/2])
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func TestFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault   http.HandlerFunc
		message string
		passes  bool
	}{
		"flipped byte": {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(append([]byte("1"), content[1:]...)) }, "SHA-256", true},
		"short file":   {func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content[:10]) }, "SHA-256", true},
		"cut":          {cut, "cannot be reached", true},
		"500":          {status(500), "500 Internal Server Error", true},
		"429":          {status(429), "429 Too Many Requests", true},
		"404":          {status(404), "missing from the remote", false},
		"403":          {status(403), "credentials", false},
	} {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && c.passes && c.message != "SHA-256" {
				t.Skip("it waits for every retry")
			}
			t.Parallel()
			url, dir := serve(t, func(w http.ResponseWriter, r *http.Request, _ int32) { c.fault(w, r) })
			lock := testenv.Tree(t, dir)[pull.LockName]
			if _, err := pullFrom(t, url, dir, ""); err == nil || !strings.Contains(err.Error(), c.message) {
				t.Errorf("got %v, want an error that says %q", err, c.message)
			}
			if files := testenv.Tree(t, dir); files["parks/a.bin"] != "old" || files[pull.LockName] != lock {
				t.Error("a failed pull changed the folder")
			}

			url, dir = serve(t, func(w http.ResponseWriter, r *http.Request, count int32) {
				if count == 1 {
					c.fault(w, r)
				} else {
					sound(w, r)
				}
			})
			_, err := pullFrom(t, url, dir, "")
			if files := testenv.Tree(t, dir); c.passes != (err == nil && files["parks/a.bin"] == string(content)) || len(files) != 2 {
				t.Errorf("after one fault: got %v and %d files", err, len(files))
			}
		})
	}
}

func TestTheNextPullResumes(t *testing.T) {
	var asked atomic.Value
	url, dir := serve(t, func(w http.ResponseWriter, r *http.Request, count int32) {
		asked.Store(r.Header.Get("Range"))
		[]http.HandlerFunc{cut, status(404), sound}[count-1](w, r)
	})
	if _, err := pullFrom(t, url, dir, ""); err == nil {
		t.Fatal("the first pull did not fail")
	}
	_, err := pullFrom(t, url, dir, "")
	testenv.Must(t, err)
	if want := fmt.Sprintf("bytes=%d-%d", len(content)/2, len(content)-1); asked.Load() != want || testenv.Tree(t, dir)["parks/a.bin"] != string(content) {
		t.Errorf("asked for %v, want %s and the whole file", asked.Load(), want)
	}
}

func TestPathsThatLeaveTheCollectionAreRefused(t *testing.T) {
	var documents []string
	for _, href := range []string{"../../x", "parks/../x", "/etc/x", `..\x`, "C:/x", "https://127.0.0.1:1/x", "parks/.portolan/config.yaml", ""} {
		documents = append(documents, asset([]byte("x"), href, ""))
	}
	for _, stored := range []string{"../x", "/etc/hostname", "https://127.0.0.1:1/x"} {
		documents = append(documents, asset([]byte("x"), "parks/a.bin", fmt.Sprintf(`, "stored_href": %q`, stored)))
	}
	for _, assets := range documents {
		root := t.TempDir()
		testenv.WriteTree(t, root, map[string]string{"remote/parks/versions.json": index("1.0.0", entry("1.0.0", assets)), "x": "x"})
		if _, err := pullFrom(t, root+"/remote", root+"/out", ""); !errors.Is(err, backend.ErrInvalid) || len(testenv.Tree(t, root)) != 2 {
			t.Errorf("%s: got %v", assets, err)
		}
	}
}

func TestRemoteOfThePythonTool(t *testing.T) {
	for _, href := range []string{"parks/a.bin", "a.bin"} {
		remote, dir := t.TempDir(), t.TempDir()
		testenv.WriteTree(t, remote, map[string]string{"parks/a.bin": "new", "parks/versions.json": index("1.1.0",
			entry("1.0.0", asset([]byte("old"), href, "")), entry("1.1.0", asset([]byte("new"), href, `, "mtime": 1.5`)))})
		if _, err := pullFrom(t, remote, dir, "1.0.0"); err == nil || !strings.Contains(err.Error(), "kept no copy") {
			t.Errorf("an old version: got %v", err)
		}
		if _, err := pullFrom(t, remote, dir, ""); err != nil || testenv.Tree(t, dir)["parks/a.bin"] != "new" {
			t.Errorf("the current version: got %v", err)
		}
	}
}

func TestRanges(t *testing.T) {
	var entries []string
	for _, number := range []string{"1.2.0", "1.10.0", "1.2.1", "2.0.0", "3.0.0-rc.1"} {
		entries = append(entries, entry(number, "{}"))
	}
	remote := t.TempDir()
	testenv.WriteTree(t, remote, map[string]string{"parks/versions.json": index("2.0.0", append(entries, entry("1.11.0", `{}, "withdrawn": true`))...)})
	for wanted, want := range map[string]string{
		"": "2.0.0", "^1.2": "1.10.0", "~1.2.0": "1.2.1", "1.2": "1.2.1", ">=1 <3": "2.0.0", ">=0.0.0-0": "2.0.0",
		"v1.11.0": "1.11.0", "3.0.0-rc.1": "3.0.0-rc.1", "^4": "", "latest!": "",
	} {
		if result, err := pullFrom(t, remote, t.TempDir(), wanted); result.RemoteVersion != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v; want %q", wanted, result.RemoteVersion, err, want)
		}
	}
}

func TestLockfilesThatCannotBeTrusted(t *testing.T) {
	for lock, family := range map[string]error{
		`{"lockfile_version": 4}`: backend.ErrNewerFormat,
		"<<<<<<< HEAD":            backend.ErrInvalid,
		`{"lockfile_version": 1, "collections": {"parks": {"files": {"../x": {}}}}}`: backend.ErrInvalid,
	} {
		dir := t.TempDir()
		testenv.WriteTree(t, dir, map[string]string{pull.LockName: lock})
		if _, err := pull.ReadLock(dir); !errors.Is(err, family) {
			t.Errorf("%s: got %v", lock, err)
		}
	}
}

func TestUpgradesThatChangeTheShapeOfTheFolder(t *testing.T) {
	remote, dir, stored := t.TempDir(), t.TempDir(), `, "stored_href": "x"`
	for i, href := range []string{"parks/docs/a", "parks/docs", "parks/Docs", "parks/Docs/a"} {
		number := fmt.Sprintf("1.%d.0", i)
		testenv.WriteTree(t, remote, map[string]string{"x": "x", "parks/versions.json": index(number, entry(number, asset([]byte("x"), href, stored)))})
		_, err := pullFrom(t, remote, dir, "")
		if files := testenv.Tree(t, dir); err != nil || len(files) != 2 || files[href] != "x" {
			t.Errorf("%s: got %v and %v", href, err, files)
		}
	}
	testenv.WriteTree(t, remote, map[string]string{"x": "y", "parks/versions.json": index("1.3.0", entry("1.3.0", asset([]byte("y"), "parks/Docs/a", stored)))})
	if _, err := pullFrom(t, remote, dir, "1.3.0"); !errors.Is(err, backend.ErrDamaged) {
		t.Errorf("other bytes under the same number: got %v", err)
	}
}

func TestManyPullsShareTheWritesOfTheLockfile(t *testing.T) {
	const count = 40
	remote, dir := t.TempDir(), t.TempDir()
	p := pull.Puller{Opener: new(store.Opener), Warn: func(string) {}, Progress: func(backend.Progress) {}}
	into := p.Into(dir)
	recorded := func() int {
		lock, err := pull.ReadLock(dir)
		testenv.Must(t, err)
		return len(lock.Collections)
	}
	states := map[int]bool{}
	for i := range count {
		id := fmt.Sprint("c", i)
		testenv.WriteTree(t, remote, map[string]string{
			id + "/a.bin": id, id + "/versions.json": index("1.0.0", entry("1.0.0", asset([]byte(id), id+"/a.bin", ""))),
		})
		_, err := into.Pull(t.Context(), remote, backend.CollectionID(id), backend.PullOptions{})
		testenv.Must(t, err)
		states[recorded()] = true
	}
	testenv.Must(t, into.Close())
	testenv.Equal(t, "collections in the lockfile", recorded(), count)
	testenv.Equal(t, "files", len(testenv.Tree(t, dir)), count+1)
	if len(states) > count/2 {
		t.Errorf("the lockfile was written %d times", len(states))
	}
}

func TestEditsThatAreOnlyInADatabasesLogAreNotLost(t *testing.T) {
	remote, dir := t.TempDir(), t.TempDir()
	first, second := "SQLite format 3\x00 one", "SQLite format 3\x00 two"
	testenv.WriteTree(t, remote, map[string]string{
		"first": first, "second": second,
		"parks/versions.json": index("2.0.0",
			entry("1.0.0", asset([]byte(first), "parks/a.gpkg", `, "stored_href": "first"`)),
			entry("2.0.0", asset([]byte(second), "parks/a.gpkg", `, "stored_href": "second"`))),
	})
	_, err := pullFrom(t, remote, dir, "1.0.0")
	testenv.Must(t, err)
	testenv.WriteTree(t, dir, map[string]string{"parks/a.gpkg-wal": "edit"})
	_, err = pullFrom(t, remote, dir, "1.0.0")
	testenv.Must(t, err)
	_, err = pullFrom(t, remote, dir, "2.0.0")
	if err == nil || !strings.Contains(err.Error(), "not yet written into it") {
		t.Errorf("got %v, want a refusal", err)
	}
	testenv.Equal(t, "the file", testenv.Tree(t, dir)["parks/a.gpkg"], first)
}
