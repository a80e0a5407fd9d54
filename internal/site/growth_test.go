package site_test

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/site"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/downloads"
	"portolan/internal/site/tree"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/testenv"
)

// counted counts what is read and written, by key.
type counted struct {
	store.Store
	mu          sync.Mutex
	reads, sent map[string]int
}

func count(s store.Store) *counted {
	return &counted{Store: s, reads: map[string]int{}, sent: map[string]int{}}
}

func (c *counted) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reads[key]++
	return c.Store.Open(ctx, key, offset, length)
}

func (c *counted) Put(ctx context.Context, key string, body io.Reader, opts store.PutOptions) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sent[key]++
	return c.Store.Put(ctx, key, body, opts)
}

func TestABatchWritesEachListOnceAndAsOneByOne(t *testing.T) {
	ids := []backend.CollectionID{"a", "b", "c", "green/d", "green/e", "green/old/f", "grey/g"}
	single := store.Folder(t.TempDir())
	p := newPublisher(t, single, address)
	for _, id := range ids {
		testenv.Must(t, p.publish(t.Context(), id))
	}
	remote := count(store.Folder(t.TempDir()))
	p = newPublisher(t, remote, address)
	testenv.Must(t, catalogs.Each(t.Context(), ids, p.publish, p.publish))
	for _, name := range append(lists, "catalog.json", "README.md", "green/catalog.json", "green/old/index.html") {
		testenv.Equal(t, "writes of "+name, remote.sent[name], 1)
		want, _ := store.Read(t.Context(), single, name)
		got, _ := store.Read(t.Context(), remote, name)
		testenv.Equal(t, name, string(got), string(want))
	}

	clear(remote.reads)
	clear(remote.sent)
	testenv.Must(t, catalogs.Each(t.Context(), ids, p.publish, p.publish))
	testenv.Equal(t, "reads of a list", remote.reads["data.json"], 1)
	testenv.Equal(t, "writes", len(remote.sent), 0)
}

func TestABatchDoesNotUndoWhatAColleagueListsMeanwhile(t *testing.T) {
	remote := store.Folder(t.TempDir())
	p, colleague := newPublisher(t, remote, address), newPublisher(t, remote, address)
	testenv.WriteTree(t, string(colleague.catalog), map[string]string{"b/.portolan/metadata.yaml": "title: Beeches"})
	visit := func(ctx context.Context, id backend.CollectionID) error {
		if id == "c" {
			testenv.Must(t, colleague.publish(t.Context(), "b"))
		}
		return p.publish(ctx, id)
	}
	testenv.Must(t, catalogs.Each(t.Context(), []backend.CollectionID{"a", "b", "c"}, visit, p.publish))
	expectListed(t, remote, "a", "b", "c")
	files := testenv.Tree(t, string(remote))
	for _, name := range []string{"catalog.json", "index.html", "data.json"} {
		testenv.Equal(t, name+" has the colleague's title", strings.Contains(files[name], "Beeches"), true)
	}
}

// historyAt returns a view of some versions, of which those after one are withdrawn. It counts the
// versions whose assets are read.
func historyAt(versions, assets, current int, read *atomic.Int32) *site.View {
	view := viewOf("p")
	view.Versions, view.Ledger = nil, nil
	for i := range versions {
		v := backend.Version{
			Number: fmt.Sprintf("1.%d.0", i), SnapshotID: int64(i + 1), Created: time.UnixMilli(1e12), AssetCount: assets,
			Current: i == current, Withdrawn: i > current, Message: "<header>\n\n* a\n\n</header>",
		}
		entry := ledger.Entry{Version: v.Number, Snapshot: v.SnapshotID, Parent: int64(i), State: ledger.Live}
		if v.Withdrawn {
			v.WithdrawnReason, entry.State = "bad \"x\"\n</ul></header>", ledger.Withdrawn
		}
		view.Versions, view.Ledger = append(view.Versions, v), append(view.Ledger, entry)
	}
	var files []backend.Asset
	for i := range assets {
		name := fmt.Sprint(i, ".txt")
		files = append(files, backend.Asset{Name: name, Stored: backend.StoredFile{Path: "data/" + name}})
	}
	view.Current = backend.Release{Version: view.Versions[current], Assets: files, Table: &backend.Table{}}
	view.Assets = func(context.Context, backend.Version) ([]backend.Asset, error) { return files, nil }
	view.Release = func(_ context.Context, v backend.Version) (backend.Release, error) {
		read.Add(1)
		return backend.Release{Version: v, Assets: files, Table: &backend.Table{}}, nil
	}
	return view
}

var inTable = site.Placement{TableDir: "p/iceberg", Iceberg: &backend.IcebergTable{MetadataLocation: "m.json"}}

func TestARollbackEditsOldVersionsIntoWhatTheyWouldBeMadeAs(t *testing.T) {
	var read atomic.Int32
	write := func(root string, current int) map[string]string {
		read.Store(0)
		s := site.Local(root, func(string) {})
		testenv.Must(t, s.WriteLocal(t.Context(), historyAt(12, 3, current, &read), inTable))
		return testenv.Tree(t, root+"/p/versions")
	}
	edited := t.TempDir()
	write(edited, 11)
	for _, current := range []int{1, 0, 9} {
		got := write(edited, current)
		testenv.Equal(t, "versions that are read: the old current one and the new", int(read.Load()), 2)
		testenv.Equal(t, "files", got, write(t.TempDir(), current))
		testenv.Equal(t, "deprecated", strings.Contains(got["1.10.0.json"], `"deprecated": true`), true)
		testenv.Equal(t, "warning", strings.Contains(got["1.10.0.html"], "Do not use this version: bad"), true)
	}
}

func TestTheListOfVersionsDoesNotGrowAsVersionsTimesAssets(t *testing.T) {
	s := site.Local(t.TempDir(), func(string) {})
	tracker, err := s.Track(t.Context(), "p", map[string]int64{})
	testenv.Must(t, err)
	index, err := s.VersionsFile(t.Context(), historyAt(60, 100, 59, nil), inTable, tracker)
	testenv.Must(t, err)
	testenv.Equal(t, "assets in it", strings.Count(string(index), "stored_href"), versionsfile.InlineTotal)
	doc, err := versionsfile.Parse(index, "it")
	testenv.Must(t, err)
	testenv.Equal(t, "entries", len(doc.Versions), 60)
	for _, entry := range doc.Versions {
		assets, err := versionsfile.FetchAssets(t.Context(), s.Target, entry)
		testenv.Must(t, err)
		testenv.Equal(t, "assets of "+entry.Version, len(assets), 100)
	}
}

func TestALongTrackerIsSentOnceAndKeepsItsClaims(t *testing.T) {
	ctx, folder := t.Context(), count(store.Folder(t.TempDir()))
	load := func() *tree.Tracker {
		present, err := folder.List(ctx, "")
		testenv.Must(t, err)
		tracker, err := tree.Track(ctx, folder, folder, tree.RemoteTracker, present)
		testenv.Must(t, err)
		return tracker
	}
	first := load()
	for i := range 1000 {
		first.Note(fmt.Sprint("iceberg/data/", i), "table", 1)
	}
	testenv.Must(t, first.Save(ctx))

	killed, slow := load(), load()
	for _, key := range []string{"a", "b"} {
		killed.Claim(key, "claimed", -1)
		testenv.Must(t, killed.SaveClaims(ctx))
	}
	testenv.Equal(t, "writes of the tracker", folder.sent[tree.RemoteTracker], 1)
	testenv.Must(t, load().Save(ctx))
	left, err := folder.List(ctx, "")
	testenv.Must(t, err)
	delete(left, ".portolan-lock")
	testenv.Equal(t, "files", len(left), 1)
	testenv.Equal(t, "claims", []bool{load().Owns("a"), load().Owns("b")}, []bool{true, true})

	slow.Claim("c", "claimed", -1)
	testenv.Fails(t, slow.SaveClaims(ctx), store.ErrChanged, "")
}

func TestABatchIsListedEvenIfOneOfItsCollectionsCanNoLongerBeUploaded(t *testing.T) {
	remote := store.Folder(t.TempDir())
	p := newPublisher(t, remote, address)
	again := func(ctx context.Context, id backend.CollectionID) error {
		if id == "a" {
			return nil
		}
		return p.publish(ctx, id)
	}
	testenv.Must(t, catalogs.Each(t.Context(), []backend.CollectionID{"a", "b"}, p.publish, again))
	expectListed(t, remote, "a", "b")
}

func TestAListOfAssetsThatAKilledUploadWroteGoesWithItsVersion(t *testing.T) {
	root := t.TempDir()
	testenv.WriteTree(t, root, map[string]string{"p/versions/assets/9.json": `{"names.csv": {}}`})
	view := viewOf("p")
	view.Ledger = append(view.Ledger, ledger.Entry{Version: "1.1.0", Snapshot: 9, State: ledger.Purged})
	testenv.Must(t, site.Local(root, func(string) {}).WriteLocal(t.Context(), view, site.Placement{}))
	testenv.Equal(t, "the list", testenv.Tree(t, root)["p/versions/assets/9.json"], "")
}

func TestTheRemoteOfALongHistoryListsOnlyRecentVersionsInFull(t *testing.T) {
	for versions, want := range map[int]int{100: 100, 101: 20} {
		var read atomic.Int32
		files := &tree.Tree{Catalog: store.Folder(t.TempDir()), Target: store.Folder(t.TempDir()), Address: address}
		s := &site.Site{Tree: files}
		tracker, err := s.Track(t.Context(), "p", map[string]int64{})
		testenv.Must(t, err)
		index, err := s.VersionsFile(t.Context(), historyAt(versions, 1, versions-1, &read), inTable, tracker)
		testenv.Must(t, err)
		testenv.Equal(t, "entries with their assets", strings.Count(string(index), "stored_href"), want)
	}
}

func TestADownloadThatCannotBeMadeDoesNotStay(t *testing.T) {
	ctx, folder := t.Context(), store.Folder(t.TempDir())
	tracker, err := tree.Track(ctx, folder, folder, "files.json", map[string]int64{})
	testenv.Must(t, err)
	testenv.Must(t, tracker.PutMade(ctx, "versions/latest/p.csv", "old rows", strings.NewReader("a"), store.PutOptions{Size: 1}))
	source := downloads.Source{
		ID: "p", Current: viewOf("p").Current,
		Formats: func() ([]string, error) { return []string{"csv"}, nil },
		Rows:    func(context.Context) (dataset.Set, func(), error) { return dataset.Set{}, nil, backend.ErrDamaged },
	}
	unmade, err := source.Put(ctx, tracker, false, func(string) {})
	testenv.Must(t, err)
	testenv.Fails(t, unmade, backend.ErrDamaged, "")
	testenv.Equal(t, "files", testenv.Tree(t, string(folder)), map[string]string{})
}
