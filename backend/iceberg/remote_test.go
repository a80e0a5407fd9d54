package iceberg_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestRemotes(t *testing.T) {
	testenv.Slow(t)
	for _, kind := range services.Stores {
		for name, check := range map[string]func(*testing.T, catalogtest.Remote){
			"FollowsEveryChange": followsEveryChange, "IsRepaired": isRepaired, "IsCloned": isCloned, "LargeFile": largeFile,
			"KeepsStrangersFiles": keepsStrangersFiles, "KeepsOtherHistories": keepsOtherHistories, "RacingCatalogs": racingCatalogs,
		} {
			t.Run(kind+"/"+name, func(t *testing.T) { check(t, catalogtest.RemoteAt(t, services.NewStore(t, kind))) })
		}
	}
}

func followsEveryChange(t *testing.T, r catalogtest.Remote) {
	old, latest := catalogtest.Parquet(t, 100), catalogtest.Parquet(t, 110)
	first := r.Put("Parks #1 50%.parquet", old)
	r.Put("Parks #1 50%.parquet", latest)
	r.Put("docs/über.txt", []byte("notes"))
	r.ExpectDrift(backend.DriftNone)
	testenv.Equal(t, "1.0.0", r.Pulled(r.Address, "1.0.0"), map[string]string{"Parks #1 50%.parquet": string(old)})
	testenv.Equal(t, "current file", r.Tree()["parks/Parks #1 50%.parquet"], string(latest))

	r.RollBackTo("1.1.0")
	testenv.Equal(t, "^1", r.Pulled(r.Address, "^1"), map[string]string{"Parks #1 50%.parquet": string(latest)})
	testenv.Equal(t, "a withdrawn version by its number", r.Pulled(r.Address, "1.2.0")["docs/über.txt"], "notes")
	r.MustPrune(backend.PruneOptions{Keep: 1})
	r.ExpectDrift(backend.DriftNone)
	_, err := r.Pull(t.Context(), r.Address, t.TempDir(), "parks", backend.PullOptions{Range: "1.0.0"})
	testenv.Fails(t, err, backend.ErrNotFound, "was pruned")
	for key, content := range r.Tree() {
		if key == "parks/docs/über.txt" || key == "parks/versions/1.0.0.json" || strings.HasSuffix(key, first.Assets[0].Stored.Path) {
			t.Errorf("%s is still on the remote", key)
		}
		if strings.Contains(content, r.Dir) || strings.Contains(content, "test-secret") || strings.Contains(content, ".portolan/warehouse") {
			t.Errorf("%s holds a path of the publisher's or a secret", key)
		}
	}
}

func isRepaired(t *testing.T, r catalogtest.Remote) {
	r.Offline().Put("a.parquet", catalogtest.Parquet(t, 1))
	r.ExpectDrift(backend.DriftAhead)
	planned, err := r.TrySync(backend.SyncOptions{DryRun: true})
	testenv.Must(t, err)
	testenv.Equal(t, "files after a dry run", len(r.Tree()), 0)
	testenv.Equal(t, "result", r.Mend(), planned)
	testenv.Equal(t, "a second sync", r.Mend(), backend.SyncResult{})

	r.Put("a.parquet", catalogtest.Parquet(t, 2))
	r.Offline().RollBackTo("1.0.0")
	r.ExpectDrift(backend.DriftRolledBack)
	r.Mend()
	for _, part := range []string{"iceberg/data/", "/manifest-", "/snap-", "/version-hint", "parks/a.parquet", "versions/1.1.0.json", "catalog.json"} {
		keys := slices.Sorted(maps.Keys(r.Tree()))
		testenv.Must(t, r.Files.Delete(t.Context(), keys[slices.IndexFunc(keys, func(key string) bool { return strings.Contains(key, part) })]))
		drift, err := r.CheckDrift(t.Context(), "parks")
		testenv.Must(t, err)
		testenv.Equal(t, "drift without "+part, drift.HasDrift(), true)
		testenv.Equal(t, "uploads for "+part, r.Mend().Uploaded, 1)
	}
	r.Write("parks/versions.json", `{"versions": [`)
	r.Mend()

	// A file that is missing here is still needed there.
	before := r.Tree()
	testenv.Must(t, os.RemoveAll(r.TableDir()+"/data"))
	r.Mend()
	testenv.Equal(t, "remote", r.Tree(), before)
}

func isCloned(t *testing.T, r catalogtest.Remote) {
	testenv.WriteTree(t, r.Dir, map[string]string{
		".portolan/metadata.yaml": "license: CC0-1.0 # private remark\n", ".portolan/config.yaml": "hooks:\n  post-publish: 'true private'\n",
		"parks/README.md": "# Written by hand\n",
	})
	r.Catalog = catalogtest.Open(t, r.Dir, catalogtest.Settings{"remote": r.Address})
	for rows := range 3 {
		r.Put("a.parquet", catalogtest.Parquet(t, rows+1))
	}
	r.RollBackTo("1.1.0")
	testenv.Equal(t, "the remote holds a remark or a hook", strings.Contains(fmt.Sprint(r.Tree()), "private"), false)

	clone := r.NewClone()
	want := []map[string]string{r.Contents("1.0.0"), r.Contents("1.2.0")}
	testenv.Must(t, os.RemoveAll(r.Dir))
	testenv.Equal(t, "contents", []map[string]string{clone.Contents("1.0.0"), clone.Contents("1.2.0")}, want)
	testenv.Equal(t, "rows", scan(clone).NumRows(), 2)
	clone.ExpectDrift(backend.DriftNone)
	testenv.Equal(t, "next version", clone.Put("b.parquet", catalogtest.Parquet(t, 1)).Number, "1.3.0")
	files := testenv.Tree(t, clone.Dir)
	testenv.Equal(t, "metadata", files[".portolan/metadata.yaml"], "license: CC0-1.0\n")
	testenv.Equal(t, "README", files["parks/README.md"], "# Written by hand\n")
}

func largeFile(t *testing.T, r catalogtest.Remote) {
	data := bytes.Repeat([]byte("0123456789abcdef!"), 1<<20) // several parts of an upload
	r.Put("scan.tif", data)
	testenv.Equal(t, "the file came back", r.Pulled(r.Address, "")["scan.tif"] == string(data), true)
}

func keepsStrangersFiles(t *testing.T, r catalogtest.Remote) {
	strangers := map[string]string{"README.md": "theirs", "parks/b.txt": "theirs", "parks/iceberg/data/x.parquet": "theirs"}
	for key, content := range strangers {
		r.Write(key, content)
	}
	r.Put("a.txt", []byte("1"))
	_, err := r.Try("b.txt", []byte("ours"))
	testenv.Fails(t, err, backend.ErrPostAdd, "parks/b.txt was not written by Portolan")
	testenv.Equal(t, "b.txt", r.Pulled(r.Address, "")["b.txt"], "ours")
	r.RollBackTo("1.0.0")
	r.MustPrune(backend.PruneOptions{Keep: 1})
	for key, content := range strangers {
		testenv.Equal(t, key, r.Tree()[key], content)
	}
}

func keepsOtherHistories(t *testing.T, r catalogtest.Remote) {
	r.Put("a.txt", []byte("first"))
	colleague := r.NewClone()
	colleague.Put("a.txt", []byte("colleague"))
	r.ExpectDrift(backend.DriftBehind)
	_, err := r.Prune(t.Context(), "parks", backend.PruneOptions{})
	testenv.Fails(t, err, backend.ErrConflict, "portolan sync")
	r.Mend()
	testenv.Equal(t, "contents taken in", r.Contents("1.1.0")["a.txt"], "colleague")

	colleague.RollBackTo("1.0.0")
	r.ExpectDrift(backend.DriftRolledBack)
	r.Mend()
	testenv.Equal(t, "current contents", r.Contents("")["a.txt"], "first")

	colleague.Put("a.txt", []byte("theirs"))
	r.Offline().Put("a.txt", []byte("ours"))
	r.ExpectDrift(backend.DriftDiverged)
	before := r.Tree()
	_, err = r.TrySync(backend.SyncOptions{})
	testenv.Fails(t, err, backend.ErrConflict, "diverged")
	opts := catalogtest.File(t, "a.txt", []byte("from a new catalog"))
	opts.DryRun = true
	planned, err := catalogtest.New(t, catalogtest.Settings{"remote": r.Address}).Publish(t.Context(), "parks", opts)
	testenv.Must(t, err)
	testenv.Equal(t, "a new catalog's next version", planned.Number, "1.3.0")
	testenv.Equal(t, "remote", r.Tree(), before)

	_, err = r.TrySync(backend.SyncOptions{Force: true})
	testenv.Must(t, err)
	r.ExpectDrift(backend.DriftNone)
	testenv.Equal(t, "contents", r.Pulled(r.Address, "1.3.0")["a.txt"], "ours") // 1.2.0 has meant other data
}

func racingCatalogs(t *testing.T, r catalogtest.Remote) {
	r.Put("a.txt", []byte("first"))
	errs, results := make([]error, 3), make([]backend.PublishResult, 3)
	var group sync.WaitGroup
	for i, c := range []*catalogtest.Catalog{r.NewClone(), r.NewClone(), r.NewClone()} {
		opts := catalogtest.File(t, "a.txt", fmt.Append(nil, i))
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
		testenv.Must(t, err)
		testenv.Equal(t, "contents of "+results[i].Number, r.Pulled(r.Address, results[i].Number)["a.txt"], fmt.Sprint(i))
		testenv.Equal(t, "its own collection is linked", strings.Contains(r.Tree()["catalog.json"], fmt.Sprint("own-", i)), true)
	}
}

func TestAReaderGetsOneVersionWhole(t *testing.T) {
	testenv.Slow(t)
	r := catalogtest.NewRemote(t)
	release := func(n int) error {
		opts := catalogtest.File(t, "a.txt", fmt.Append(nil, n))
		opts.Assets["b.txt"] = opts.Assets["a.txt"]
		_, err := r.Publish(t.Context(), "parks", opts)
		return err
	}
	testenv.Must(t, release(0))
	done := make(chan error)
	go func() {
		var err error
		for n := 1; n < 10; n++ {
			err = errors.Join(err, release(n))
		}
		done <- err
	}()
	for {
		files := r.Pulled(r.Address, "")
		testenv.Equal(t, "b.txt", files["b.txt"], files["a.txt"])
		select {
		case err := <-done:
			testenv.Must(t, err)
			return
		default:
		}
	}
}
