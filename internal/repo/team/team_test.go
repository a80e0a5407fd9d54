package team_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/backends/branched"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/request"
	"portolan/internal/collection/state"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/repo/team"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/testenv"
)

type files = branchtest.Files

func enter(ctx context.Context, dir, address string, progress func(backend.Progress)) (team.Entry, error) {
	settings, err := config.Load(dir, nil)
	if err != nil {
		return "", err
	}
	candidate, err := team.Consider(settings, address, backend.Options{Progress: progress})
	if err != nil {
		return "", err
	}
	return candidate.Enter(ctx)
}

// open opens a member's catalog as a command does.
func open(t *testing.T, dir string) branchtest.Catalog {
	t.Helper()
	settings, err := config.Load(dir, nil)
	testenv.Must(t, err)
	member, err := team.Open(t.Context(), settings, backend.Options{})
	testenv.Must(t, err)
	c := branchtest.Catalog{T: t, Dir: dir, Repo: member.Repo}
	c.Catalog, _, err = branched.New(member.Repo, "main")
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, c.Close()) })
	return c
}

func join(t *testing.T, address string) branchtest.Catalog {
	t.Helper()
	dir := t.TempDir()
	_, err := enter(t.Context(), dir, address, nil)
	testenv.Must(t, err)
	return open(t, dir)
}

func mustBeWhole(c branchtest.Catalog, id backend.CollectionID) {
	c.T.Helper()
	result, err := c.Verify(c.T.Context(), id, backend.VerifyOptions{})
	testenv.Must(c.T, err)
	c.Expect("problems", len(result.Problems), 0)
}

// publishPausing publishes, and calls pause once all its files are stored and only the commit is left.
func publishPausing(c branchtest.Catalog, id backend.CollectionID, assets files, pause func()) (attempts int, _ error) {
	ctx := c.T.Context()
	r, err := request.Prepare(ctx, c.Repo.Main, id, branchtest.Options(c.T, assets))
	testenv.Must(c.T, err)
	defer r.Files.Tidy(ctx)
	_, err = request.Commit(ctx, c.Repo.Main, c.Repo.Main.Ref.Begin, false, func(s *merge.Stage) error {
		r.Files.Unuse()
		err := s.Attempt(ctx, id, func(h *state.Head) error { return r.Attempt(ctx, s.Workspace, h) })
		if attempts++; attempts == 1 {
			pause()
		}
		return err
	})
	return attempts, err
}

func redate(t *testing.T, dir string, by time.Duration) {
	testenv.Must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(path, time.Time{}, time.Now().Add(by)))
	}))
}

func TestASuspendedWriterStoresItsFilesAgain(t *testing.T) {
	for _, skew := range []time.Duration{-48 * time.Hour, 0, 5 * time.Hour} {
		t.Run(skew.String(), func(t *testing.T) {
			address := t.TempDir()
			// The collector reaches the drive by another path.
			link := filepath.Join(t.TempDir(), "mount")
			testenv.Must(t, os.Symlink(address, link))
			writer, collector := join(t, address), join(t, link)
			writer.Put("parks", files{"a.txt": "a"})
			attempts, err := publishPausing(writer, "parks", files{"b.txt": "b"}, func() {
				redate(t, filepath.Join(address, "warehouse"), skew)
				collector.Expect("gc deleted files", collector.Collect().Files > 0, true)
			})
			testenv.Must(t, err)
			writer.Expect("attempts", attempts, 2)
			collector.Expect("contents", collector.Contents("parks", "1.1.0"), files{"a.txt": "a", "b.txt": "b"})
			collector.Expect("garbage", collector.Collect().Files, 0)
			mustBeWhole(collector, "parks")
		})
	}
}

func TestAPurgeTakesTheFilesOfASuspendedWriter(t *testing.T) {
	address := t.TempDir()
	writer, purger := join(t, address), join(t, address)
	writer.Put("parks", files{"a.txt": "a"})
	writer.Put("parks", files{"leak.txt": "secret"})
	writer.Put("parks", files{"leak.txt": ""})
	_, err := publishPausing(writer, "parks", files{"again.txt": "secret"}, func() {
		opts := backend.PurgeOptions{Versions: []string{"1.1.0"}, Assets: []string{"leak.txt"}, Reason: "Private"}
		_, err := purger.Purge(t.Context(), "parks", opts)
		testenv.Must(t, err)
		for name, content := range testenv.Tree(t, address) {
			purger.Expect(name+" is the secret", content == "secret", false)
		}
	})
	testenv.Fails(t, err, backend.ErrConflict, "purged")
	mustBeWhole(purger, "parks")
}

func TestGCTakesWhatAFirstPublishLeft(t *testing.T) {
	address := t.TempDir()
	c := join(t, address)
	testenv.WriteTree(t, address, files{"warehouse/portolake/parks/data/a-abcdefgh23456777.txt": "a"})
	c.Expect("deleted", c.Collect().Files, 1)
	c.Expect("number", c.Put("parks", files{"a.txt": "a"}), "1.0.0")
}

func TestTheTurnKeepsGCAndEarlierHoldersOut(t *testing.T) {
	address, ctx := t.TempDir(), t.Context()
	first, second := join(t, address), join(t, address)
	first.Put("parks", files{"a.txt": "a"})
	folder := store.Folder(filepath.Join(address, "warehouse/portolake/parks"))
	lost, err := first.Repo.Main.TakeTurn(ctx, "parks")
	testenv.Must(t, err)
	testenv.Must(t, lost.Replace(ctx, folder, "data/piece", []byte("first"), ""))
	second.Expect("deleted during the turn", second.Collect().Files, 0)

	held, err := second.Repo.Main.TakeTurn(ctx, "parks")
	testenv.Must(t, err)
	testenv.Fails(t, lost.Replace(ctx, folder, "data/piece", nil, ""), backend.ErrConflict, "taken over")
	testenv.Must(t, lost.End(ctx))
	second.Expect("deleted during the second turn", second.Collect().Files, 0)
	testenv.Must(t, held.End(ctx))
	second.Expect("deleted afterwards", second.Collect().Files, 1)
}

func TestTwoMembersCannotNestCollections(t *testing.T) {
	address := t.TempDir()
	first, second := join(t, address), join(t, address)
	_, err := publishPausing(first, "city", files{"a.txt": "a"}, func() { second.Put("city/parks", files{"a.txt": "a"}) })
	testenv.Fails(t, err, backend.ErrInvalid, "cannot contain")
}

func TestThoseWhoStartAtOnceGetOneTeam(t *testing.T) {
	address, dirs := t.TempDir(), []string{t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()}
	entries := make([]team.Entry, len(dirs))
	var all sync.WaitGroup
	for i, dir := range dirs {
		all.Go(func() {
			var err error
			if entries[i], err = enter(t.Context(), dir, address, nil); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	counts := map[team.Entry]int{}
	for i, dir := range dirs {
		counts[entries[i]]++
		testenv.Equal(t, "number", open(t, dir).Put("parks", files{fmt.Sprint(i, ".txt"): "a"}), fmt.Sprintf("1.%d.0", i))
	}
	testenv.Equal(t, "entries", counts, map[team.Entry]int{team.Started: 1, team.Joined: 3})
}

func TestAMoveThatIsCutShortLosesNothing(t *testing.T) {
	address, old := t.TempDir(), branchtest.New(t, nil)
	old.Put("parks", files{"a.txt": "a"})
	old.Branch("dev").Put("parks", files{"draft.txt": "draft"})

	// While the files are copied, the catalog is closed. It opens again if that fails.
	ctx, cancel := context.WithCancel(t.Context())
	var once sync.Once
	_, err := enter(ctx, old.Dir, address, func(backend.Progress) {
		once.Do(func() {
			_, err := old.Publish(t.Context(), "parks", branchtest.Options(t, files{"late.txt": "late"}))
			if !errors.Is(err, backend.ErrConflict) {
				t.Errorf("a publish during the move gave %v", err)
			}
			cancel()
		})
	})
	testenv.Fails(t, err, context.Canceled, "was not moved")
	old.Put("parks", files{"b.txt": "b"})
	log, err := old.Log(t.Context(), "main", 0)
	testenv.Must(t, err)
	_, err = enter(t.Context(), t.TempDir(), address, nil)
	testenv.Fails(t, err, backend.ErrConflict, "is being moved")

	// The second attempt ends before the catalog's settings name the team.
	settings := filepath.Join(old.Dir, ".portolan/config.yaml")
	before, err := os.ReadFile(settings)
	testenv.Must(t, err)
	for range 2 {
		testenv.Must(t, os.WriteFile(settings, before, 0o666))
		entry, err := enter(t.Context(), old.Dir, address, nil)
		testenv.Must(t, err)
		testenv.Equal(t, "entry", entry, team.Moved)
	}
	open(t, old.Dir)
	_, err = os.Stat(filepath.Join(old.Dir, ".portolan/warehouse"))
	testenv.Fails(t, err, fs.ErrNotExist, "")

	colleague := join(t, address)
	moved, err := colleague.Log(t.Context(), "main", 0)
	testenv.Must(t, err)
	testenv.Equal(t, "log", moved, log)
	colleague.Collect()
	colleague.MergeFrom("dev")
	colleague.Expect("contents", colleague.Contents("parks", "1.2.0"), files{"a.txt": "a", "b.txt": "b", "draft.txt": "draft"})
	mustBeWhole(colleague, "parks")
}

func TestATeamOfFormat1Opens(t *testing.T) {
	dir := testenv.Unpack(t, "../../../testdata/team-1.tar.gz")
	office := filepath.Join(dir, "office")
	entry, err := enter(t.Context(), office, "../drive", nil)
	testenv.Must(t, err)
	testenv.Equal(t, "entry", entry, team.Remained)
	open(t, office)

	c := join(t, filepath.Join(dir, "drive"))
	c.Expect("remote", c.Repo.Main.Config.Get(config.Remote), filepath.Join(dir, "site"))
	gates, err := c.Repo.Main.Config.Declared("parks")
	testenv.Must(t, err)
	c.Expect("gates", gates, config.Declared{"min_rows": "50"})
	testenv.Must(t, os.Mkdir(filepath.Join(dir, "site"), 0o777))
	c.MergeFrom("dev")
	release, err := c.Release(t.Context(), "parks", "1.2.0")
	testenv.Must(t, err)
	c.Expect("rows", release.Assets[0].Rows, int64(110))
	mustBeWhole(c, "parks")
}
