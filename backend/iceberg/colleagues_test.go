package iceberg_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// during returns the catalog with a function that runs once, as an upload starts
// on a file whose name matches.
func during(r catalogtest.Remote, matches func(name string) bool, do func()) backend.VersioningBackend {
	var once sync.Once
	var uploading atomic.Bool // the first transfer is the copy into the warehouse
	b, err := backend.Open(r.T.Context(), "iceberg", backend.Options{Dir: r.Dir, Settings: catalogtest.Settings{"remote": r.Address}, Progress: func(p backend.Progress) {
		if uploading.CompareAndSwap(false, p.Name != "a.txt"); uploading.Load() && matches(p.Name) {
			once.Do(do)
		}
	}})
	testenv.Must(r.T, err)
	r.T.Cleanup(func() { testenv.Must(r.T, backend.Close(b)) })
	return b
}

func TestASlowUploadDoesNotReplaceANewerOnesFiles(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	colleague := r.NewClone()
	slow := during(r, func(name string) bool { return name == "a.txt" }, func() {
		_, err := colleague.TrySync(backend.SyncOptions{})
		_, publishErr := colleague.Try("a.txt", []byte("3"))
		testenv.Equal(t, "the colleague's error", errors.Join(err, publishErr), nil)
	})
	_, err := slow.Publish(t.Context(), "parks", catalogtest.File(t, "a.txt", []byte("2")))
	testenv.Must(t, err)
	testenv.Equal(t, "current file", r.Tree()["parks/a.txt"], "3")
	colleague.ExpectDrift(backend.DriftNone)
}

func TestPruneFindsTheFilesOfAnUploadThatFailed(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	index := filepath.Join(r.Address, "parks/versions.json")
	failing := during(r, func(string) bool { return true }, func() {
		testenv.Equal(t, "error", errors.Join(os.Rename(index, index+"~"), os.Mkdir(index, 0o777)), nil)
	})
	_, err := failing.Publish(t.Context(), "parks", catalogtest.File(t, "a.txt", []byte("personal data")))
	testenv.Fails(t, err, backend.ErrPostAdd, "sync")
	testenv.Must(t, errors.Join(os.Remove(index), os.Rename(index+"~", index)))
	testenv.Equal(t, "it was uploaded", strings.Contains(fmt.Sprint(r.Tree()), "personal data"), true)

	r.Offline().Put("a.txt", []byte("3"))
	r.MustPrune(backend.PruneOptions{Keep: 1})
	testenv.Equal(t, "it is still there", strings.Contains(fmt.Sprint(r.Tree()), "personal data"), false)
}
