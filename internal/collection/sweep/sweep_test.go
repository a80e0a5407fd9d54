package sweep_test

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/sweep"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

// listed starts a sweep of a table's folder, whose files are all a minute old.
func listed(t *testing.T, shared bool, tree map[string]string) (*sweep.Sweep, store.Folder) {
	dir, past := t.TempDir(), time.Now().Add(-time.Minute)
	testenv.WriteTree(t, dir, tree)
	for key := range tree {
		testenv.Must(t, os.Chtimes(filepath.Join(dir, key), past, past))
	}
	s, err := sweep.New(t.TempDir(), backend.CollectOptions{OlderThan: new(time.Duration)}, shared)
	testenv.Must(t, err)
	s.List(t.Context(), store.Folder(dir))
	testenv.Must(t, s.Listed(t.Context()))
	return s, store.Folder(dir)
}

func left(t *testing.T, files store.Folder) []string {
	return slices.Sorted(maps.Keys(testenv.Tree(t, string(files))))
}

func TestOnlyWhatIsNotNeededGoes(t *testing.T) {
	s, files := listed(t, false, map[string]string{
		"data/a": "", "data/b": "", "data/engine/c": "", "engine.d/metadata/d": "",
		"metadata/m.at-0123abcd.avro": "", "owners/o.json": "",
	})
	s.Keep(files.Location("data/a"))
	s.Keep(files.Location("metadata/m.avro"))
	_, err := s.Finish(t.Context())
	testenv.Must(t, err)
	testenv.Equal(t, "left", left(t, files), []string{"data/a", "metadata/m.at-0123abcd.avro", "owners/o.json"})
}

func TestTeamSparesWhatAnotherMachineMayBeWriting(t *testing.T) {
	s, files := listed(t, true, map[string]string{"data/committed": "", "data/unknown": ""})
	s.Settle(files.Location("data/committed"))
	_, err := s.Finish(t.Context())
	testenv.Must(t, err)
	testenv.Equal(t, "left", left(t, files), []string{"data/unknown"})
}

func TestFolderSharedWithAnEarlierReleaseIsSpared(t *testing.T) {
	versions := ledger.Ledger{{Version: "1.0.0", Snapshot: 7, State: ledger.Live}}
	encoded, err := json.Marshal(versions)
	testenv.Must(t, err)
	metadata, err := json.Marshal(map[string]any{
		"properties": map[string]string{"portolake.format": "2", ledger.Property: string(encoded)},
	})
	testenv.Must(t, err)
	tree := map[string]string{"data/a": "", "metadata/1.metadata.json": string(metadata)}

	s, files := listed(t, false, tree)
	s.Issued(files, ledger.Ledger{{Version: "1.0.0", Snapshot: 8}})
	_, err = s.Finish(t.Context())
	testenv.Fails(t, err, backend.ErrConflict, "1.metadata.json")
	testenv.Equal(t, "files of another catalog", len(left(t, files)), 2)

	s, files = listed(t, false, tree)
	s.Issued(files, versions)
	_, err = s.Finish(t.Context())
	testenv.Must(t, err)
	testenv.Equal(t, "this catalog's garbage", len(left(t, files)), 0)
}

// skewed is a store whose clock is ahead of this machine's.
type skewed struct {
	store.Store
	lead time.Duration
}

func (s skewed) Stat(ctx context.Context, key string) (store.Info, error) {
	info, err := s.Store.Stat(ctx, key)
	info.Modified = info.Modified.Add(s.lead)
	return info, err
}

func TestAgesAreByTheStoresClock(t *testing.T) {
	for _, lead := range []time.Duration{-30 * time.Hour, 30 * time.Hour} {
		dir, past := t.TempDir(), time.Now().Add(-25*time.Hour)
		testenv.WriteTree(t, dir, map[string]string{"data/young": "", "data/old": ""})
		testenv.Must(t, os.Chtimes(filepath.Join(dir, "data/old"), past, past))
		s, err := sweep.New(t.TempDir(), backend.CollectOptions{}, true)
		testenv.Must(t, err)
		s.List(t.Context(), skewed{store.Folder(dir), lead})
		testenv.Must(t, s.Listed(t.Context()))
		_, err = s.Finish(t.Context())
		testenv.Must(t, err)
		testenv.Equal(t, "left", left(t, store.Folder(dir)), []string{"data/young"})
	}
}
