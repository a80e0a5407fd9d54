package resilience

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/config"
	"portolan/internal/review/canon"
	"portolan/internal/review/rowset"
	"portolan/internal/test/testenv"
)

// This file fails the writes of incremental collections, and checks random commands on them against a model.

// features is the note of each feature, by its key.
type features map[int]string

func newFeatures(count int) features {
	f := features{}
	for key := range count {
		f[key] = "first"
	}
	return f
}

// with returns the features with other notes. An empty one removes its feature.
func (f features) with(notes features) features {
	next := maps.Clone(f)
	maps.Copy(next, notes)
	maps.DeleteFunc(next, func(_ int, note string) bool { return note == "" })
	return next
}

func publishFeatures(f features, allow ...backend.Guard) command {
	return func(ctx context.Context, w world, c catalog) error {
		dir, err := os.MkdirTemp("", "export-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		text := "id,note,lon,lat\n"
		for key, note := range f { // A map gives its keys in another order each time.
			text += fmt.Sprintf("%d,%s,5.%03d,52\n", key, note, key)
		}
		path := filepath.Join(dir, "parks.csv")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			return err
		}
		return errorOf(c.Publish(ctx, parks, backend.PublishOptions{
			Assets: map[string]string{"parks.csv": path}, Key: []string{"id"}, Allow: allow,
			Input: backend.InputOptions{Incremental: new(true)},
		}))
	}
}

func purgeFeature(key int) command {
	return func(ctx context.Context, _ world, c catalog) error {
		return errorOf(c.Purge(ctx, parks, backend.PurgeOptions{Features: []string{strconv.Itoa(key)}, Reason: "asked"}))
	}
}

// eachNote visits every row of a Parquet file.
func eachNote(ctx context.Context, path string, visit func(key int, note string)) error {
	file, err := rowset.Local(ctx, path)
	if err != nil {
		return err
	}
	return canon.Read(ctx, file, rowset.KeyFields([]string{"id", "note"}), func(_ int64, values []canon.Value) error {
		key, _ := strconv.Atoi(string(values[0]))
		visit(key, string(values[1]))
		return nil
	})
}

func readFeatures(ctx context.Context, path string) (features, error) {
	f := features{}
	return f, eachNote(ctx, path, func(key int, note string) { f[key] += note })
}

// history is the features of each kept version, by its number.
type history map[string]features

func (h history) equal(other history) bool { return maps.EqualFunc(h, other, maps.Equal) }

func restoreHistory(ctx context.Context, c catalog) (history, error) {
	dir, err := os.MkdirTemp("", "restored-")
	if err != nil {
		return history{}, err
	}
	defer os.RemoveAll(dir)
	versions, err := c.ListVersions(ctx, parks)
	if err != nil {
		return history{}, err
	}
	h := history{}
	for _, v := range versions {
		release, err := c.Release(ctx, parks, v.Number)
		if err != nil {
			return history{}, err
		}
		whole, err := c.OpenAsset(ctx, parks, release.Assets[0])
		if err != nil {
			return history{}, err
		}
		data, err := io.ReadAll(whole)
		path := filepath.Join(dir, v.Number)
		err = errors.Join(err, whole.Close(), os.WriteFile(path, data, 0o666))
		if err != nil {
			return history{}, err
		}
		h[v.Number], err = readFeatures(ctx, path)
		if err != nil {
			return history{}, err
		}
		if int64(len(h[v.Number])) != v.Rows {
			return nil, fmt.Errorf("%s counts %d rows, and has %d", v.Number, v.Rows, len(h[v.Number]))
		}
	}
	return h, nil
}

// pullFeatures brings the consumer's one copy to a version, and reads it.
func (w world) pullFeatures(ctx context.Context, c catalog, number string) (features, error) {
	dir := filepath.Join(w.root, "consumer")
	_, err := c.Pull(ctx, w.remote, dir, parks, backend.PullOptions{Range: number})
	if err != nil {
		return features{}, err
	}
	return readFeatures(ctx, filepath.Join(dir, "parks/parks.parquet"))
}

// has checks the catalog, the remote and what a consumer gets of each version.
func has(want history) command {
	return func(ctx context.Context, w world, c catalog) error {
		got, err := restoreHistory(ctx, c)
		if err != nil {
			return err
		}
		if !got.equal(want) {
			return fmt.Errorf("the catalog has %v, want %v", got, want)
		}
		for number, f := range want {
			pulled, err := w.pullFeatures(ctx, c, number)
			if err != nil {
				return err
			}
			if !maps.Equal(pulled, f) {
				return fmt.Errorf("a consumer of %s gets %v, want %v", number, pulled, f)
			}
		}
		remote, err := c.Verify(ctx, parks, backend.VerifyOptions{Remote: true})
		if len(remote.Problems) > 0 {
			err = fmt.Errorf("the remote has %+v", remote.Problems)
		}
		return errors.Join(err, verify(ctx, c, true))
	}
}

func offerParquet(_ context.Context, w world, _ catalog) error {
	settings, err := config.Load(w.dir(), nil)
	if err != nil {
		return err
	}
	return settings.Set("downloads", "parquet")
}

// offers checks the remote's download, and the checksum that STAC gives for it.
func offers(want features) command {
	return func(ctx context.Context, w world, _ catalog) error {
		path := filepath.Join(w.remote, "parks/versions/latest/parks.parquet")
		got, err := readFeatures(ctx, path)
		if err != nil || !maps.Equal(got, want) {
			return errors.Join(err, fmt.Errorf("the download has %v, want %v", got, want))
		}
		sum, err := digest.File(ctx, path)
		if err != nil {
			return err
		}
		document, err := os.ReadFile(filepath.Join(w.remote, "parks/collection.json"))
		if err == nil && !strings.Contains(string(document), sum) {
			err = errors.New("collection.json lacks the download's checksum")
		}
		return err
	}
}

// checkGone looks for a row in every Parquet file of some folders, dead or not.
func checkGone(ctx context.Context, gone func(key int, note string) bool, dirs ...string) (err error) {
	for _, dir := range dirs {
		for path := range imageOf(dir) {
			if filepath.Ext(path) != ".parquet" || strings.Contains(filepath.Base(path), "deletes-") {
				continue
			}
			unread := eachNote(ctx, path, func(key int, note string) {
				if gone(key, note) {
					err = errors.Join(err, fmt.Errorf("%s still has %d, %s", path, key, note))
				}
			})
			err = errors.Join(err, unread)
		}
	}
	return err
}

func TestEveryWriteOfAnIncrementalCollectionCanFail(t *testing.T) {
	testenv.Slow(t)
	first := newFeatures(40)
	second := first.with(features{1: "secret", 2: "", 40: "new"})
	third := second.with(features{1: "third"})
	renewed := third.with(features{3: "", 4: "", 5: "", 6: "", 7: "renewed"})
	without := func(f features) features { return f.with(features{1: ""}) }
	before := history{"1.0.0": first, "1.1.0": second, "1.2.0": third}
	for i, s := range []struct {
		name    string
		command command
		after   history
		erases  bool
	}{
		{"publish", publishFeatures(without(third)), history{"1.3.0": without(third)}, false},
		{"checkpoint", publishFeatures(renewed), history{"1.3.0": renewed}, false},
		{"purge", purge("1.1.0"), history{"1.1.0": nil}, true},
		{"redact", purgeFeature(1), history{"1.0.0": without(first), "1.1.0": without(second), "1.2.0": without(third)}, true},
	} {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			after := maps.Clone(before)
			maps.Copy(after, s.after)
			maps.DeleteFunc(after, func(_ string, f features) bool { return f == nil })
			w := newWorld(t, backends[i%len(backends)])
			w.do(t, publishFeatures(first), offerParquet, publishFeatures(second), publishFeatures(third))
			newest := after[slices.Max(slices.Collect(maps.Keys(after)))]

			eachIsOldOrNew := func(ctx context.Context, _ world, c catalog) error {
				got, err := restoreHistory(ctx, c)
				for number, f := range got {
					if !maps.Equal(f, before[number]) && !maps.Equal(f, after[number]) {
						return fmt.Errorf("%s has %v", number, f)
					}
				}
				return err
			}
			w.atEachWrite(t, s.command, 107, func(outcome) error {
				err := w.run(t.Context(), inTurn(eachIsOldOrNew, s.command, collect, has(after), offers(newest)))
				if err != nil || !s.erases {
					return err
				}
				isSecret := func(_ int, note string) bool { return note == "secret" }
				return checkGone(t.Context(), isSecret, w.dir(), w.remote)
			})
		})
	}
}

// featureModel is an incremental collection that two catalogs take turns on.
type featureModel struct {
	world
	random  *rand.Rand
	folders []string
	kept    history
	numbers []string // These have been issued.
	current string
	lastKey int
	banned  map[int]bool
}

func TestRandomCommandsOnFeaturesMatchAModel(t *testing.T) {
	testenv.Slow(t)
	seeds, steps := uint64(1), 20
	if exhaustive() {
		seeds, steps = uint64(max(1, 12/strideOr(12))), 60
	}
	for i, name := range backends {
		for seed := range seeds {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				m := &featureModel{
					world: newWorld(t, name), random: rand.New(rand.NewPCG(seed, uint64(i))), folders: []string{"catalog", "colleague"},
					kept: history{"1.0.0": newFeatures(60)}, numbers: []string{"1.0.0"}, current: "1.0.0", lastKey: 60,
					banned: map[int]bool{},
				}
				m.do(t, publishFeatures(m.kept["1.0.0"]))
				m.in("colleague").do(t, clone)
				var told []string
				for range steps {
					who := m.random.IntN(len(m.folders))
					what, do := m.step(t, who)
					told = append(told, m.folders[who]+" "+what)
					w := m.in(m.folders[who])
					err := w.run(t.Context(), inTurn(syncWith(backend.SyncOptions{}), do, has(m.kept)))
					isBanned := func(key int, _ string) bool { return m.banned[key] }
					if err = errors.Join(err, checkGone(t.Context(), isBanned, w.dir(), w.remote)); err != nil {
						t.Fatalf("after %s:\n%v", strings.Join(told, "; "), err)
					}
				}
			})
		}
	}
}

// step changes the model, and returns the command that should do the same.
func (m *featureModel) step(t *testing.T, who int) (string, command) {
	kept := slices.DeleteFunc(slices.Clone(m.numbers), func(number string) bool { return m.kept[number] == nil })
	some := kept[m.random.IntN(len(kept))]
	keys := slices.Sorted(maps.Keys(m.kept[m.current]))
	anyKey := func() int { return keys[m.random.IntN(len(keys))] }
	switch m.random.IntN(14) {
	case 0, 1:
		m.current = some
		return "rolls back to " + some, rollback(some)
	case 2:
		for _, old := range kept[:max(0, len(kept)-2)] {
			if old != m.current {
				delete(m.kept, old)
			}
		}
		return "prunes", func(ctx context.Context, _ world, c catalog) error {
			return errorOf(c.Prune(ctx, parks, backend.PruneOptions{Keep: 2}))
		}
	case 3, 4:
		key := anyKey()
		m.banned[key] = true
		for _, f := range m.kept {
			delete(f, key)
		}
		return fmt.Sprint("purges feature ", key), purgeFeature(key)
	case 5:
		from := m.in(m.folders[who]).dir()
		m.folders[who] += "+"
		must(t, os.Rename(from, m.in(m.folders[who]).dir()))
		return "moves", collect
	case 6:
		isTwin := func(other string) bool { return other != some && maps.Equal(m.kept[other], m.kept[some]) }
		if some != m.current && !slices.ContainsFunc(kept, isTwin) {
			delete(m.kept, some)
			return "purges " + some, purge(some)
		}
	}
	number := fmt.Sprintf("1.%d.0", len(m.numbers))
	edits := features{}
	for range 1 + m.random.IntN(2) {
		m.lastKey++
		edits[anyKey()], edits[anyKey()] = "", "edited in "+number
		edits[m.lastKey] = "added in " + number
	}
	m.kept[number] = m.kept[m.current].with(edits)
	m.numbers, m.current = append(m.numbers, number), number
	return "publishes " + number, publishFeatures(m.kept[number], backend.GuardPurged)
}
