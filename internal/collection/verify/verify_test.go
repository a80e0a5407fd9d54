package verify_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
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
