package site_test

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site"
	"portolan/internal/site/notes"
	"portolan/internal/site/tree"
	"portolan/internal/test/testenv"
)

var lists = []string{"index.html", "feed.xml", "data.json", "catalog.jsonld", "sitemap.xml"}

const address = "https://xn--caf-dma.example.org/a&b"

// publisher is a catalog that knows only its own collections.
type publisher struct {
	catalog store.Folder
	remote  store.Store
	address string
}

func newPublisher(t *testing.T, remote store.Store, address string) publisher {
	return publisher{store.Folder(t.TempDir() + "/city"), remote, address}
}

func viewOf(id backend.CollectionID) *site.View {
	v := backend.Version{Number: "1.0.0", Current: true, SnapshotID: 7, Created: time.UnixMilli(1e12), Message: "First"}
	release := backend.Release{Version: v, Table: &backend.Table{}}
	return &site.View{
		ID: id, Versions: []backend.Version{v}, Current: release,
		Ledger:  ledger.Ledger{{Version: v.Number, Snapshot: v.SnapshotID, Created: 1e12, State: ledger.Live}},
		Release: func(context.Context, backend.Version) (backend.Release, error) { return release, nil },
		Assets:  func(context.Context, backend.Version) ([]backend.Asset, error) { return nil, nil },
		Sets:    func(context.Context, backend.Version) (map[string]*rowset.Described, error) { return nil, nil },
		Notes:   func(context.Context, backend.Version) (notes.Notes, error) { return notes.Notes{}, nil },
	}
}

func (p publisher) publish(ctx context.Context, id backend.CollectionID) error {
	if err := site.Local(string(p.catalog), func(string) {}).WriteLocal(ctx, viewOf(id), site.Placement{}); err != nil {
		return err
	}
	remote := &site.Site{Tree: &tree.Tree{Catalog: p.catalog, Target: p.remote, Address: p.address, Warn: func(string) {}}}
	return remote.WriteLocal(ctx, viewOf(id), site.Placement{})
}

func readLists(t *testing.T, remote store.Store) map[string]string {
	t.Helper()
	files := map[string]string{}
	for _, name := range lists {
		data, err := store.Read(t.Context(), remote, name)
		testenv.Must(t, err)
		files[name] = string(data)
	}
	for _, name := range []string{"feed.xml", "sitemap.xml"} {
		testenv.Must(t, xml.Unmarshal([]byte(files[name]), new(struct{})))
	}
	for _, name := range []string{"data.json", "catalog.jsonld"} {
		testenv.Must(t, json.Unmarshal([]byte(files[name]), new(any)))
	}
	return files
}

func expectListed(t *testing.T, remote store.Store, ids ...string) {
	t.Helper()
	for name, text := range readLists(t, remote) {
		for _, id := range ids {
			testenv.Equal(t, name+" has "+id, strings.Contains(text, "/"+id+"/"), true)
		}
	}
}

func TestPublishersWhoRaceLoseNoCollection(t *testing.T) {
	remote := store.Folder(t.TempDir())
	var ids []string
	var all sync.WaitGroup
	for i := range 6 {
		id := fmt.Sprint([]string{"", "green/"}[i%2], "c", i)
		ids = append(ids, id)
		p := newPublisher(t, remote, address)
		all.Go(func() {
			if err := p.publish(t.Context(), backend.CollectionID(id)); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	expectListed(t, remote, ids...)
	page, err := store.Read(t.Context(), remote, "green/index.html")
	testenv.Must(t, err)
	testenv.Equal(t, "cards in the folder's page", strings.Count(string(page), "<li data-id"), 3)
}

// watched notes the folders that are read.
type watched struct {
	store.Store
	folders sync.Map
}

func (w *watched) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	w.folders.Store(path.Dir(key), true)
	return w.Store.Open(ctx, key, offset, length)
}

func TestAPublishReadsNoOtherCollectionAndKeepsTheAddress(t *testing.T) {
	remote := store.Folder(t.TempDir())
	first := newPublisher(t, remote, address)
	testenv.Must(t, first.publish(t.Context(), "a"))
	testenv.Must(t, first.publish(t.Context(), "green/small parks"))

	seen := &watched{Store: remote}
	testenv.Must(t, newPublisher(t, seen, "/private/folder").publish(t.Context(), "c"))
	for _, other := range []string{"a", "green", "green/small parks"} {
		_, read := seen.folders.Load(other)
		testenv.Equal(t, other+" is read", read, false)
	}
	expectListed(t, remote, "a", "green/small%20parks", "c")
	for name, text := range readLists(t, remote) {
		testenv.Equal(t, name+" names a folder", strings.Contains(text, "private"), false)
		testenv.Equal(t, name+" has the address", strings.Contains(text, "b/c/"), true)
	}
}

func TestALostListComesBackAsItWas(t *testing.T) {
	remote := store.Folder(t.TempDir())
	p := newPublisher(t, remote, address)
	testenv.Must(t, p.publish(t.Context(), "a"))
	testenv.Must(t, newPublisher(t, remote, address).publish(t.Context(), "green/b"))
	before := readLists(t, remote)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		testenv.Must(t, os.Remove(remote.Join(name)))
		testenv.Must(t, p.publish(t.Context(), "a"))
		testenv.Equal(t, "without "+name, readLists(t, remote), before)
	}

	p.address = "https://moved.example.org"
	testenv.Must(t, p.publish(t.Context(), "a"))
	for name, text := range readLists(t, remote) {
		testenv.Equal(t, name+" has moved", strings.Contains(text, p.address+"/green/b/"), true)
		testenv.Equal(t, name+" has the old address", strings.Contains(text, "caf"), false)
	}
}

func TestAListThatWasEditedIsLeftAlone(t *testing.T) {
	remote := store.Folder(t.TempDir())
	p := newPublisher(t, remote, address)
	testenv.Must(t, p.publish(t.Context(), "a"))
	edited := readLists(t, remote)
	for name, text := range edited {
		edited[name] = strings.Replace(text, "/a/", "/mine/", 1)
	}
	edited["a/feed.xml"] = "<feed/>"
	testenv.WriteTree(t, string(remote), edited)
	testenv.Must(t, p.publish(t.Context(), "a"))
	testenv.Must(t, p.publish(t.Context(), "b"))
	after := testenv.Tree(t, string(remote))
	for name, text := range edited {
		testenv.Equal(t, name, after[name], text)
	}
}
