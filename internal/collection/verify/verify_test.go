package verify_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/collection/verify"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func check(r catalogtest.Remote, opts backend.VerifyOptions) backend.VerifyResult {
	r.T.Helper()
	result, err := r.Verify(r.T.Context(), "parks", opts)
	testenv.Must(r.T, err)
	return result
}

func TestDamageNamesItsVersionsAndIsRepairedFromTheRemote(t *testing.T) {
	r := catalogtest.NewRemote(t)
	stored := r.Put("a.txt", []byte("good")).Assets[0].Stored.Path
	r.Put("b.txt", []byte("other"))
	for content, cause := range map[string]string{"evil": "SHA-256", "cut": "it has 3 bytes"} {
		testenv.WriteTree(t, r.TableDir(), map[string]string{stored: content})
		problems := check(r, backend.VerifyOptions{}).Problems
		if len(problems) != 1 || !strings.Contains(problems[0].Message, cause) || problems[0].Derived {
			t.Fatalf("got %+v, want one problem that says %q", problems, cause)
		}
		testenv.Equal(t, "versions", problems[0].Versions, []string{"1.0.0", "1.1.0"})
		testenv.Equal(t, "problems on the remote", len(check(r, backend.VerifyOptions{Remote: true}).Problems), 0)
		testenv.Equal(t, "repaired", check(r, backend.VerifyOptions{Repair: true}).Repaired, problems)
		testenv.Equal(t, "contents", r.Contents("1.0.0")["a.txt"], "good")
	}
}

func TestALostDocumentIsOnlyDerived(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	testenv.Must(t, os.Remove(filepath.Join(r.Dir, "parks/collection.json")))
	problems := check(r, backend.VerifyOptions{}).Problems
	if len(problems) == 0 || slices.ContainsFunc(problems, func(p backend.Problem) bool { return !p.Derived }) {
		t.Errorf("got %+v, want only problems of derived files", problems)
	}
	testenv.Equal(t, "problems after a repair", len(check(r, backend.VerifyOptions{Repair: true}).Problems), 0)
}

func TestADamagedListOfAssetsIsNamedAndRepaired(t *testing.T) {
	r := catalogtest.NewRemote(t)
	files := map[string]string{}
	for i := range versionsfile.InlineAssets + 1 {
		files[fmt.Sprintf("%d.txt", i)] = "1"
	}
	dir := t.TempDir()
	testenv.WriteTree(t, dir, files)
	for name := range files {
		files[name] = filepath.Join(dir, name)
	}
	first, err := r.Publish(t.Context(), "parks", backend.PublishOptions{Assets: files})
	testenv.Must(t, err)
	r.Put("0.txt", []byte("2"))
	key := fmt.Sprintf("parks/versions/assets/%d.json", first.SnapshotID)
	whole := r.Tree()[key]
	r.Write(key, "X"+whole[1:])

	result := check(r, backend.VerifyOptions{Remote: true, Repair: true})
	if len(result.Problems) > 0 || len(result.Repaired) != 1 || !strings.HasSuffix(result.Repaired[0].File, key) {
		t.Errorf("got %+v, want the repair of %s", result, key)
	}
	testenv.Equal(t, "the list", r.Tree()[key], whole)
}

func TestARepairDeletesNoFileOfAStrangers(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	r.Write("parks/b.txt", "somebody's only copy")
	_, err := r.Try("b.txt", []byte("2"))
	testenv.Fails(t, err, backend.ErrConflict, "was not written by Portolan")
	r.Write("parks/a.txt", "damaged")

	result := check(r, backend.VerifyOptions{Remote: true, Repair: true})
	testenv.Equal(t, "files", []string{r.Tree()["parks/a.txt"], r.Tree()["parks/b.txt"]}, []string{"1", "somebody's only copy"})
	testenv.Equal(t, "repaired, and left", []int{len(result.Repaired), len(result.Problems)}, []int{1, 1})
}

func TestACatalogThatIsBehindDeletesNothingThatItCannotWriteAgain(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	r.NewClone().Put("a.txt", []byte("2"))
	r.Write("parks/a.txt", "1") // So it is while the colleague's upload is under way.
	check(r, backend.VerifyOptions{Remote: true, Repair: true})
	testenv.Equal(t, "the current file", r.Tree()["parks/a.txt"], "1")
}

func TestRepairsOfManyCollectionsLeaveTheListsToTheEnd(t *testing.T) {
	r := catalogtest.NewRemote(t)
	ids := []backend.CollectionID{"a", "b", "c"}
	for _, id := range ids {
		_, err := r.Publish(t.Context(), id, catalogtest.File(t, "a.txt", []byte("1")))
		testenv.Must(t, err)
	}
	for root, ofRemote := range map[string]bool{r.Dir: false, r.Address: true} {
		list := filepath.Join(root, "index.html")
		testenv.Must(t, os.Remove(list))
		opts := backend.VerifyOptions{Remote: ofRemote, Repair: true}
		testenv.Must(t, verify.Each(t.Context(), r.Workspace, ids, opts, func(ctx context.Context, id backend.CollectionID) error {
			testenv.Must(t, os.Remove(filepath.Join(root, id.Href("versions/1.0.0.json"))))
			result, err := r.Verify(ctx, id, opts)
			testenv.Equal(t, "repaired, and left", []int{len(result.Repaired), len(result.Problems)}, []int{1, 0})
			_, early := os.Stat(list)
			testenv.Fails(t, early, os.ErrNotExist, "")
			return err
		}))
		_, err := os.Stat(list)
		testenv.Must(t, err)
	}
	r.ExpectSound("a")
}
