package site_test

import (
	"context"
	"os"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site"
	"portolan/internal/site/notes"
	"portolan/internal/site/tree"
	"portolan/internal/test/testenv"
)

// world is a catalog with one version of the collection p, and its remote.
type world struct {
	catalog, remote store.Folder
	warnings        string
}

func newWorld(t *testing.T, files map[string]string) *world {
	w := &world{catalog: store.Folder(t.TempDir()), remote: store.Folder(t.TempDir())}
	testenv.WriteTree(t, string(w.catalog), files)
	return w
}

// write writes the catalog's files, and then the remote's.
func (w *world) write(t *testing.T) error {
	t.Helper()
	release := backend.Release{Version: backend.Version{Number: "1.0.0", Current: true}, Table: &backend.Table{}}
	view := &site.View{
		ID: "p", Versions: []backend.Version{release.Version}, Current: release,
		Release: func(context.Context, backend.Version) (backend.Release, error) { return release, nil },
		Assets:  func(context.Context, backend.Version) ([]backend.Asset, error) { return nil, nil },
		Sets:    func(context.Context, backend.Version) (map[string]*rowset.Described, error) { return nil, nil },
		Notes:   func(context.Context, backend.Version) (notes.Notes, error) { return notes.Notes{}, nil },
	}
	warn := func(message string) { w.warnings += message + "\n" }
	testenv.Must(t, site.Local(string(w.catalog), warn).WriteLocal(t.Context(), view, site.Placement{}))

	remote := &site.Site{Tree: &tree.Tree{Catalog: w.catalog, Target: w.remote, Address: "https://example.org", Warn: warn}}
	tracker, err := remote.Track(t.Context(), "p", map[string]int64{})
	testenv.Must(t, err)
	if _, err := remote.VersionsFile(t.Context(), view, site.Placement{}, tracker); err != nil {
		return err
	}
	testenv.Must(t, remote.WriteCollection(t.Context(), view, site.Placement{}, tracker))
	return tracker.Save(t.Context())
}

func (w *world) checkNoSecret(t *testing.T) {
	t.Helper()
	for name, content := range testenv.Tree(t, string(w.remote)) {
		if strings.Contains(content, "hunter2") {
			t.Errorf("the remote's %s has the secret", name)
		}
	}
}

func TestNoLinkTakesAPrivateFileToTheRemote(t *testing.T) {
	const secret = `{"secret": "hunter2"}`
	for _, name := range []string{
		"p/README.md", "p/AGENTS.md", "p/CHANGELOG.md", "p/index.html", "p/thumbnail.png", "p/collection.json",
		"README.md", "index.html", "catalog.json",
	} {
		w := newWorld(t, map[string]string{".env": secret, "p/a.txt": ""})
		testenv.Must(t, os.Symlink(w.catalog.Join(".env"), w.catalog.Join(name)))
		testenv.Must(t, w.write(t))
		w.checkNoSecret(t)
		testenv.Equal(t, name+" is reported", strings.Contains(w.warnings, w.catalog.Join(name)), true)
		testenv.Equal(t, "the file behind "+name, testenv.Tree(t, string(w.catalog))[".env"], secret)
	}
}

func TestAThumbnailLinkSendsOnlyAPicture(t *testing.T) {
	for name, isSent := range map[string]bool{"map.jpg": true, "link.jpg": false, "owners.csv": false} {
		w := newWorld(t, map[string]string{
			".env": "hunter2", "p/owners.csv": "hunter2", "p/map.jpg": "picture",
			"p/collection.json": `{"assets": {"thumbnail": {"href": "./` + name + `"}}}`,
		})
		testenv.Must(t, os.Symlink("../.env", w.catalog.Join("p/link.jpg")))
		testenv.Must(t, w.write(t))
		w.checkNoSecret(t)
		testenv.Equal(t, name+" is sent", testenv.Tree(t, string(w.remote))["p/"+name] != "", isSent)
	}
}

func TestThePublishersPagesAndLinksReachTheRemote(t *testing.T) {
	w := newWorld(t, map[string]string{
		"p/about.md":   "# Mine",
		"catalog.json": `{"id": "city", "links": [{"rel": "self", "href": "https://example.org/catalog.json"}]}`,
	})
	testenv.Must(t, os.Symlink("about.md", w.catalog.Join("p/README.md")))
	testenv.WriteTree(t, string(w.remote), map[string]string{"index.html": "the web site's"})
	testenv.Must(t, w.write(t))
	testenv.Must(t, w.write(t))
	remote := testenv.Tree(t, string(w.remote))
	testenv.Equal(t, "README.md", remote["p/README.md"], "# Mine")
	testenv.Equal(t, "index.html", remote["index.html"], "the web site's")
	testenv.Equal(t, "self links", strings.Count(remote["catalog.json"], `"self"`), 1)
}

func TestAMisspeltLicenceStopsAnUpload(t *testing.T) {
	w := newWorld(t, map[string]string{"p/.portolan/metadata.yaml": "licence: MIT"})
	testenv.Fails(t, w.write(t), backend.ErrInvalid, `"licence"`)
}

func TestOnlyTrackedFilesAreSwept(t *testing.T) {
	folder := store.Folder(t.TempDir())
	testenv.WriteTree(t, string(folder), map[string]string{"theirs": "x"})
	tracker, err := tree.Track(t.Context(), folder, folder, "files.json", map[string]int64{"theirs": 1, "ours": 1})
	testenv.Must(t, err)
	renders := 0
	for range 2 {
		testenv.Must(t, tracker.Put(t.Context(), "ours", "source", false, func() ([]byte, error) {
			renders++
			return []byte("x"), nil
		}))
	}
	testenv.Equal(t, "renders", renders, 1)
	testenv.Must(t, tracker.Sweep(t.Context(), func(string, string) bool { return true }))
	testenv.Equal(t, "files", testenv.Tree(t, string(folder)), map[string]string{"theirs": "x"})
}
