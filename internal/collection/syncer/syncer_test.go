package syncer_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/collection/announce"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func TestAColleaguesDescriptionIsNotUndone(t *testing.T) {
	r := catalogtest.NewRemote(t)
	testenv.WriteTree(t, r.Dir, map[string]string{".portolan/metadata.yaml": "license: CC0-1.0\n"})
	r.Put("a.txt", []byte("1"))
	colleague := r.NewClone()
	document := strings.Replace(testenv.Tree(t, colleague.Dir)["parks/collection.json"], "{", `{"city:field": 7,`, 1)
	testenv.WriteTree(t, colleague.Dir, map[string]string{
		".portolan/metadata.yaml": "license: ODbL-1.0\n", "parks/README.md": "# Theirs\n", "parks/collection.json": document,
		".portolan/config.yaml": "public_url: https://data.example.org\n",
	})
	colleague = catalogtest.Open(t, colleague.Dir, catalogtest.Settings{"remote": r.Address})
	colleague.Mend()

	testenv.WriteTree(t, r.Dir, map[string]string{"parks/AGENTS.md": "# Ours\n"})
	r.Put("a.txt", []byte("2"))
	colleague.Mend()
	r.ExpectDrift(backend.DriftNone)
	files := r.Tree()
	for _, want := range []string{`"city:field": 7`, "ODbL-1.0", "https://data.example.org/parks/iceberg/"} {
		testenv.Equal(t, want, strings.Contains(files["parks/collection.json"], want), true)
	}
	testenv.Equal(t, "pages", files["parks/README.md"]+files["parks/AGENTS.md"], "# Theirs\n# Ours\n")
}

func TestUnrelatedCatalogsShareARemote(t *testing.T) {
	r := catalogtest.NewRemote(t)
	testenv.WriteTree(t, r.Dir, map[string]string{"README.md": "# First\n"})
	r.Put("a.txt", []byte("1"))
	guest := catalogtest.Open(t, filepath.Join(t.TempDir(), "guest"), catalogtest.Settings{"remote": r.Address})
	_, err := guest.Publish(t.Context(), "roads", catalogtest.File(t, "a.txt", []byte("1")))
	testenv.Must(t, err)
	_, err = guest.Publish(t.Context(), "parks/small", catalogtest.File(t, "a.txt", []byte("1")))
	testenv.Fails(t, err, backend.ErrConflict, "cannot contain another")
	testenv.Equal(t, "README", r.Tree()["README.md"], "# First\n")
	r.ExpectDrift(backend.DriftNone)
}

func TestRemoteThatIsDown(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	testenv.Must(t, os.Rename(r.Address, r.Address+"-unmounted"))
	result, err := r.Try("a.txt", []byte("2"))
	testenv.Fails(t, err, backend.ErrPostAdd, "portolan sync")
	testenv.Equal(t, "the version stands", r.Contents(result.Number)["a.txt"], "2")
	if _, err := r.CheckDrift(t.Context(), "parks"); err == nil {
		t.Error("a remote that cannot be reached gave no error")
	}
	testenv.Must(t, os.Rename(r.Address+"-unmounted", r.Address))
	r.ExpectDrift(backend.DriftAhead)
	r.Mend()
}

func TestADamagedStoredFileIsNotUploaded(t *testing.T) {
	r := catalogtest.NewRemote(t)
	stored := r.Offline().Put("a.txt", []byte("good")).Assets[0].Stored.Path
	testenv.WriteTree(t, r.TableDir(), map[string]string{stored: "evil"})
	_, err := r.TrySync(backend.SyncOptions{})
	testenv.Fails(t, err, backend.ErrDamaged, stored)
	testenv.Equal(t, "files on the remote", strings.Contains(fmt.Sprint(r.Tree()), "evil"), false)
}

func TestCurrentFilesCanBeTurnedOff(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	r.Catalog = catalogtest.Open(t, r.Dir, catalogtest.Settings{"remote": r.Address, "current_files": "false"})
	testenv.Equal(t, "deleted", r.Mend().Deleted, 1)
	_, err := os.Stat(filepath.Join(r.Address, "parks/a.txt"))
	testenv.Fails(t, err, os.ErrNotExist, "")
	testenv.Equal(t, "pulled", r.Pulled(r.Address, "")["a.txt"], "1")
}

func TestTheHintIsANumberThatOnlyGrows(t *testing.T) {
	r := catalogtest.NewRemote(t)
	expect := func(hint int) {
		t.Helper()
		files := r.Tree()
		index, err := versionsfile.Parse([]byte(files["parks/versions.json"]), "it")
		testenv.Must(t, err)
		hinted := func(n int) string { return files[fmt.Sprintf("parks/iceberg/metadata/v%d.metadata.json", n)] }
		testenv.Equal(t, "hint", files["parks/iceberg/metadata/version-hint.text"], fmt.Sprint(hint))
		testenv.Equal(t, "its file is the current metadata", currentOf(t, hinted(hint)), currentOf(t, files[index.MetadataHref]))
		testenv.Equal(t, "the next file, and an old one", hinted(hint+1)+hinted(hint-4), "")
	}
	for n := 1; n <= 5; n++ {
		r.Put("a.txt", fmt.Append(nil, n))
		expect(n)
	}
	r.Mend()
	expect(5)
	r.RollBackTo("1.0.0")
	expect(6)

	r.Offline().Put("b.txt", []byte("ours"))
	r.NewClone().Put("c.txt", []byte("theirs"))
	expect(7)
	_, err := r.TrySync(backend.SyncOptions{Force: true})
	testenv.Must(t, err)
	expect(8)
}

// currentOf returns what engines read of Iceberg metadata.
func currentOf(t *testing.T, metadata string) any {
	var doc struct {
		Current   int64 `json:"current-snapshot-id"`
		Refs      any
		Snapshots []struct {
			List string `json:"manifest-list"`
		}
	}
	testenv.Must(t, json.Unmarshal([]byte(metadata), &doc))
	return doc
}

func TestACloneOfTheWebSiteUploadsANewCollectionForTheSameAddress(t *testing.T) {
	r := catalogtest.NewRemote(t)
	web := httptest.NewServer(http.FileServer(http.Dir(r.Address)))
	defer web.Close()
	testenv.Must(t, r.Workspace.EnsureConfig())
	testenv.Must(t, r.Workspace.Config.Set("public_url", web.URL))
	r.Put("a.txt", []byte("1"))

	clone := catalogtest.New(t, nil)
	_, err := clone.Clone(t.Context(), web.URL)
	testenv.Must(t, err)
	testenv.Must(t, clone.Workspace.Config.Set("remote", r.Address))
	_, err = clone.Publish(t.Context(), "trees", catalogtest.File(t, "b.txt", []byte("2")))
	testenv.Must(t, err)
	testenv.Equal(t, "public_url", clone.Workspace.Config.Get("public_url"), web.URL)
	for name, text := range r.Tree() {
		testenv.Equal(t, name+" names the folder", strings.Contains(text, r.Address), false)
	}
}

func TestADescriptionThatArrivesDuringAnUploadIsNotUndone(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Describe("license: CC0-1.0\n")
	stored := r.Put("a.txt", []byte("1")).Assets[0].Stored.Path
	colleague := r.NewClone()
	testenv.Must(t, os.Remove(filepath.Join(r.Address, "parks/iceberg", stored)))
	edit := sync.OnceFunc(func() {
		colleague.Describe("license: ODbL-1.0\n")
		colleague.Mend()
	})
	slow := catalogtest.OpenWith(t, backend.Options{
		Dir: r.Dir, Settings: catalogtest.Settings{"remote": r.Address}, Progress: func(backend.Progress) { edit() },
	})
	_, err := slow.TrySync(backend.SyncOptions{})
	testenv.Must(t, err)

	colleague.Mend()
	slow.Mend()
	for _, c := range []*catalogtest.Catalog{colleague, slow} {
		testenv.Equal(t, "the new licence", strings.Contains(c.Folder()["parks/collection.json"], "ODbL-1.0"), true)
	}
	testenv.Equal(t, "the new licence is public", strings.Contains(r.Tree()["parks/collection.json"], "ODbL-1.0"), true)
}

func TestACloneOfAWebSiteThatStatesNoLengths(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	files := r.Tree()
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		text, found := files[strings.TrimPrefix(request.URL.Path, "/")]
		if !found {
			http.NotFound(w, request)
			return
		}
		_ = http.NewResponseController(w).Flush()
		fmt.Fprint(w, text)
	}))
	defer web.Close()
	clone := catalogtest.New(t, nil)
	_, err := clone.Clone(t.Context(), web.URL)
	testenv.Must(t, err)
	testenv.Equal(t, "content", clone.Contents("1.0.0")["a.txt"], "1")
}

func TestCloningATeamsAddressSaysHowToJoin(t *testing.T) {
	address := t.TempDir()
	testenv.WriteTree(t, address, map[string]string{"portolan-team.json": "{}"})
	_, err := catalogtest.New(t, nil).Clone(t.Context(), address)
	testenv.Fails(t, err, backend.ErrNotFound, "portolan init DIR --team "+address)
}

func TestPostPublishCommandsFindTheCatalogComplete(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the command needs sh")
	}
	r := catalogtest.NewRemote(t)
	testenv.WriteTree(t, r.Dir, map[string]string{".portolan/config.yaml": `hooks:
  post-publish:
    - echo $(ls ../remote/*/collection.json | wc -l) $(grep -hc '"child"' catalog.json ../remote/catalog.json) >> ../seen
    - grep -qv '"c3"'
`})
	c := catalogtest.Open(t, r.Dir, catalogtest.Settings{"remote": filepath.Join(r.Dir, "../remote")})
	var ids []backend.CollectionID
	var want string
	for n := 1; n <= 12; n++ {
		ids = append(ids, backend.CollectionID(fmt.Sprint("c", n)))
		listed := n + n%2 // The lists are written once for two collections.
		want += fmt.Sprintln(listed, listed, listed)
	}
	err := announce.Each(t.Context(), c.Workspace, ids, func(ctx context.Context, id backend.CollectionID) error {
		_, err := c.Publish(ctx, id, catalogtest.File(t, "a.txt", []byte("1")))
		return err
	})
	testenv.Fails(t, err, backend.ErrPostAdd, "c3")
	seen, err := os.ReadFile(filepath.Join(r.Dir, "../seen"))
	testenv.Must(t, err)
	testenv.Equal(t, "collections that were there, and that were listed", string(seen), want)
}

func TestARemoteThatIsDownStopsNoRoundOfCollections(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	testenv.Must(t, r.Workspace.Config.Set("hooks.post-publish", "exit 0"))
	testenv.Must(t, os.Rename(r.Address, r.Address+"-unmounted"))
	var ids, visited []backend.CollectionID
	for n := range 11 {
		ids = append(ids, backend.CollectionID(fmt.Sprint("c", n)))
	}
	err := announce.Each(t.Context(), r.Workspace, ids, func(ctx context.Context, id backend.CollectionID) error {
		_, err := r.Publish(ctx, id, catalogtest.File(t, "a.txt", []byte("1")))
		testenv.Fails(t, err, backend.ErrPostAdd, "not mounted")
		visited = append(visited, id)
		return nil
	})
	testenv.Fails(t, err, backend.ErrPostAdd, "not mounted")
	testenv.Equal(t, "collections", visited, ids)
}
