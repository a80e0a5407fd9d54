package iceberg_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/remote/store"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func (c *catalog) pull(remote, wanted string) map[string]string {
	c.t.Helper()
	dir := c.t.TempDir()
	_, err := c.Pull(c.t.Context(), remote, dir, "parks", backend.PullOptions{Range: wanted})
	must(c.t, err)
	return testenv.Tree(c.t, dir+"/parks")
}

func (c *catalog) expectDrift(want backend.DriftState) {
	c.t.Helper()
	drift, err := c.CheckDrift(c.t.Context(), "parks")
	must(c.t, err)
	if drift.State != want {
		c.t.Errorf("drift is %s (%s), want %s", drift.State, drift.Message, want)
	}
}

func (c *catalog) sync(opts backend.SyncOptions) (backend.SyncResult, error) {
	return c.VersioningBackend.(backend.Syncer).Sync(c.t.Context(), "parks", opts)
}

func (c *catalog) mend() backend.SyncResult {
	c.t.Helper()
	result, err := c.sync(backend.SyncOptions{})
	must(c.t, err)
	c.expectDrift(backend.DriftNone)
	return result
}

// remote is a store, and a catalog that uploads to it.
type remote struct {
	*catalog
	address string
	files   store.Store
}

func newRemote(t *testing.T, kind string) remote {
	r := remote{address: services.NewStore(t, kind)}
	r.catalog = newCatalog(t, settings{"remote": r.address})
	opener := new(store.Opener)
	t.Cleanup(func() { must(t, opener.Close()) })
	var err error
	r.files, err = opener.OpenLocation(t.Context(), r.address)
	must(t, err)
	return r
}

func (r remote) tree() map[string]string {
	sizes, err := r.files.List(r.t.Context(), "")
	must(r.t, err)
	files := map[string]string{}
	for key := range sizes {
		data, err := store.Read(r.t.Context(), r.files, key)
		must(r.t, err)
		files[key] = string(data)
	}
	return files
}

func (r remote) put(key, content string) {
	must(r.t, store.Write(r.t.Context(), r.files, key, []byte(content), store.PutOptions{ContentType: "text/plain"}))
}

func (r remote) clone() *catalog {
	c := newCatalog(r.t, settings{"remote": r.address})
	_, err := c.VersioningBackend.(backend.Cloner).Clone(r.t.Context(), r.address)
	must(r.t, err)
	return c
}

// offline returns the same catalog without its remote.
func (r remote) offline() *catalog { return openCatalog(r.t, r.dir, nil) }

func TestRemotes(t *testing.T) {
	testenv.Slow(t)
	for _, kind := range services.Stores {
		for name, check := range map[string]func(*testing.T, remote){
			"FollowsEveryChange": followsEveryChange, "IsRepaired": isRepaired, "IsCloned": isCloned, "LargeFile": largeFile,
			"KeepsStrangersFiles": keepsStrangersFiles, "KeepsOtherHistories": keepsOtherHistories, "RacingCatalogs": racingCatalogs,
		} {
			t.Run(kind+"/"+name, func(t *testing.T) { check(t, newRemote(t, kind)) })
		}
	}
}

func followsEveryChange(t *testing.T, r remote) {
	old, latest := parquet(t, 100), parquet(t, 110)
	first := r.publish("Parks #1 50%.parquet", old)
	r.publish("Parks #1 50%.parquet", latest)
	r.publish("docs/über.txt", []byte("notes"))
	r.expectDrift(backend.DriftNone)
	equal(t, "1.0.0", r.pull(r.address, "1.0.0"), map[string]string{"Parks #1 50%.parquet": string(old)})
	equal(t, "current file", r.tree()["parks/Parks #1 50%.parquet"], string(latest))

	r.rollback("1.1.0")
	equal(t, "^1", r.pull(r.address, "^1"), map[string]string{"Parks #1 50%.parquet": string(latest)})
	equal(t, "a withdrawn version by its number", r.pull(r.address, "1.2.0")["docs/über.txt"], "notes")
	r.prune(backend.PruneOptions{Keep: 1})
	r.expectDrift(backend.DriftNone)
	_, err := r.Pull(t.Context(), r.address, t.TempDir(), "parks", backend.PullOptions{Range: "1.0.0"})
	fails(t, err, backend.ErrNotFound, "was pruned")
	for key, content := range r.tree() {
		if key == "parks/docs/über.txt" || key == "parks/versions/1.0.0.json" || strings.HasSuffix(key, first.Assets[0].Stored.Path) {
			t.Errorf("%s is still on the remote", key)
		}
		if strings.Contains(content, r.dir) || strings.Contains(content, "test-secret") || strings.Contains(content, ".portolan/warehouse") {
			t.Errorf("%s holds a path of the publisher's or a secret", key)
		}
	}
}

func isRepaired(t *testing.T, r remote) {
	r.offline().publish("a.parquet", parquet(t, 1))
	r.expectDrift(backend.DriftAhead)
	planned, err := r.sync(backend.SyncOptions{DryRun: true})
	must(t, err)
	equal(t, "files after a dry run", len(r.tree()), 0)
	equal(t, "result", r.mend(), planned)
	equal(t, "a second sync", r.mend(), backend.SyncResult{})

	r.publish("a.parquet", parquet(t, 2))
	r.offline().rollback("1.0.0")
	r.expectDrift(backend.DriftRolledBack)
	r.mend()
	for _, part := range []string{"iceberg/data/", "/manifest-", "/snap-", "/version-hint", "parks/a.parquet", "versions/1.1.0.json", "catalog.json"} {
		keys := slices.Sorted(maps.Keys(r.tree()))
		must(t, r.files.Delete(t.Context(), keys[slices.IndexFunc(keys, func(key string) bool { return strings.Contains(key, part) })]))
		drift, err := r.CheckDrift(t.Context(), "parks")
		must(t, err)
		equal(t, "drift without "+part, drift.HasDrift(), true)
		equal(t, "uploads for "+part, r.mend().Uploaded, 1)
	}
	r.put("parks/versions.json", `{"versions": [`)
	r.mend()

	// A file that is missing here is still needed there.
	before := r.tree()
	must(t, os.RemoveAll(r.tableDir()+"/data"))
	r.mend()
	equal(t, "remote", r.tree(), before)
}

func isCloned(t *testing.T, r remote) {
	testenv.WriteTree(t, r.dir, map[string]string{
		".portolan/metadata.yaml": "license: CC0-1.0 # private remark\n", ".portolan/config.yaml": "hooks:\n  post-publish: 'true private'\n",
		"parks/README.md": "# Written by hand\n",
	})
	r.catalog = openCatalog(t, r.dir, settings{"remote": r.address})
	for rows := range 3 {
		r.publish("a.parquet", parquet(t, rows+1))
	}
	r.rollback("1.1.0")
	equal(t, "the remote holds a remark or a hook", strings.Contains(fmt.Sprint(r.tree()), "private"), false)

	clone := r.clone()
	want := []map[string]string{r.contents("1.0.0"), r.contents("1.2.0")}
	must(t, os.RemoveAll(r.dir))
	equal(t, "contents", []map[string]string{clone.contents("1.0.0"), clone.contents("1.2.0")}, want)
	equal(t, "rows", clone.scan().NumRows(), 2)
	clone.expectDrift(backend.DriftNone)
	equal(t, "next version", clone.publish("b.parquet", parquet(t, 1)).Number, "1.3.0")
	files := testenv.Tree(t, clone.dir)
	equal(t, "metadata", files[".portolan/metadata.yaml"], "license: CC0-1.0\n")
	equal(t, "README", files["parks/README.md"], "# Written by hand\n")
}

func largeFile(t *testing.T, r remote) {
	data := bytes.Repeat([]byte("0123456789abcdef!"), 1<<20) // several parts of an upload
	r.publish("scan.tif", data)
	equal(t, "the file came back", r.pull(r.address, "")["scan.tif"] == string(data), true)
}

func keepsStrangersFiles(t *testing.T, r remote) {
	strangers := map[string]string{"README.md": "theirs", "parks/b.txt": "theirs", "parks/iceberg/data/x.parquet": "theirs"}
	for key, content := range strangers {
		r.put(key, content)
	}
	r.publish("a.txt", []byte("1"))
	_, err := r.try("b.txt", []byte("ours"))
	fails(t, err, backend.ErrPostAdd, "parks/b.txt was not written by Portolan")
	equal(t, "b.txt", r.pull(r.address, "")["b.txt"], "ours")
	r.rollback("1.0.0")
	r.prune(backend.PruneOptions{Keep: 1})
	for key, content := range strangers {
		equal(t, key, r.tree()[key], content)
	}
}

func keepsOtherHistories(t *testing.T, r remote) {
	r.publish("a.txt", []byte("first"))
	colleague := r.clone()
	colleague.publish("a.txt", []byte("colleague"))
	r.expectDrift(backend.DriftBehind)
	_, err := r.Prune(t.Context(), "parks", backend.PruneOptions{})
	fails(t, err, backend.ErrConflict, "portolan sync")
	r.mend()
	equal(t, "contents taken in", r.contents("1.1.0")["a.txt"], "colleague")

	colleague.rollback("1.0.0")
	r.expectDrift(backend.DriftRolledBack)
	r.mend()
	equal(t, "current contents", r.contents("")["a.txt"], "first")

	colleague.publish("a.txt", []byte("theirs"))
	r.offline().publish("a.txt", []byte("ours"))
	r.expectDrift(backend.DriftDiverged)
	before := r.tree()
	_, err = r.sync(backend.SyncOptions{})
	fails(t, err, backend.ErrConflict, "diverged")
	opts := file(t, "a.txt", []byte("from a new catalog"))
	opts.DryRun = true
	planned, err := newCatalog(t, settings{"remote": r.address}).Publish(t.Context(), "parks", opts)
	must(t, err)
	equal(t, "a new catalog's next version", planned.Number, "1.3.0")
	equal(t, "remote", r.tree(), before)

	_, err = r.sync(backend.SyncOptions{Force: true})
	must(t, err)
	r.expectDrift(backend.DriftNone)
	equal(t, "contents", r.pull(r.address, "1.3.0")["a.txt"], "ours") // 1.2.0 has meant other data
}

func racingCatalogs(t *testing.T, r remote) {
	r.publish("a.txt", []byte("first"))
	errs, results := make([]error, 3), make([]backend.PublishResult, 3)
	var group sync.WaitGroup
	for i, c := range []*catalog{r.clone(), r.clone(), r.clone()} {
		opts := file(t, "a.txt", fmt.Append(nil, i))
		opts.Allow = []backend.Guard{backend.GuardOverwrite}
		group.Go(func() {
			results[i], errs[i] = c.Publish(t.Context(), "parks", opts)
			if _, err := c.Publish(t.Context(), backend.CollectionID(fmt.Sprint("own-", i)), opts); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	for i, err := range errs {
		must(t, err)
		equal(t, "contents of "+results[i].Number, r.pull(r.address, results[i].Number)["a.txt"], fmt.Sprint(i))
		equal(t, "its own collection is linked", strings.Contains(r.tree()["catalog.json"], fmt.Sprint("own-", i)), true)
	}
}

func TestRemoteThatIsDown(t *testing.T) {
	r := newRemote(t, "folder")
	r.publish("a.txt", []byte("1"))
	must(t, os.Rename(r.address, r.address+"-unmounted"))
	result, err := r.try("a.txt", []byte("2"))
	fails(t, err, backend.ErrPostAdd, "portolan sync")
	equal(t, "the version stands", r.contents(result.Number)["a.txt"], "2")
	if _, err := r.CheckDrift(t.Context(), "parks"); err == nil {
		t.Error("a remote that cannot be reached gave no error")
	}
	must(t, os.Rename(r.address+"-unmounted", r.address))
	r.expectDrift(backend.DriftAhead)
	r.mend()
}

func TestADamagedStoredFileIsNotUploaded(t *testing.T) {
	r := newRemote(t, "folder")
	stored := r.offline().publish("a.txt", []byte("good")).Assets[0].Stored.Path
	testenv.WriteTree(t, r.tableDir(), map[string]string{stored: "evil"})
	_, err := r.sync(backend.SyncOptions{})
	fails(t, err, backend.ErrDamaged, stored)
	equal(t, "files on the remote", strings.Contains(fmt.Sprint(r.tree()), "evil"), false)
}

func TestAReaderGetsOneVersionWhole(t *testing.T) {
	testenv.Slow(t)
	r := newRemote(t, "folder")
	release := func(n int) error {
		opts := file(t, "a.txt", fmt.Append(nil, n))
		opts.Assets["b.txt"] = opts.Assets["a.txt"]
		_, err := r.Publish(t.Context(), "parks", opts)
		return err
	}
	must(t, release(0))
	done := make(chan error)
	go func() {
		var err error
		for n := 1; n < 10; n++ {
			err = errors.Join(err, release(n))
		}
		done <- err
	}()
	for {
		files := r.pull(r.address, "")
		equal(t, "b.txt", files["b.txt"], files["a.txt"])
		select {
		case err := <-done:
			must(t, err)
			return
		default:
		}
	}
}

func TestCurrentFilesCanBeTurnedOff(t *testing.T) {
	r := newRemote(t, "folder")
	r.publish("a.txt", []byte("1"))
	r.catalog = openCatalog(t, r.dir, settings{"remote": r.address, "current_files": "false"})
	equal(t, "deleted", r.mend().Deleted, 1)
	_, err := os.Stat(filepath.Join(r.address, "parks/a.txt"))
	fails(t, err, os.ErrNotExist, "")
	equal(t, "pulled", r.pull(r.address, "")["a.txt"], "1")
}
