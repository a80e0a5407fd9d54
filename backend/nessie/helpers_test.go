package nessie_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	_ "portolan/backend/iceberg"
	_ "portolan/backend/nessie"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

var must, fails = testenv.Must, testenv.Fails

type (
	settings = map[string]string
	files    = map[string]string // contents by asset name
)

// catalog is a catalog at one ref. Its methods stop the test at an error that they do not return.
type catalog struct {
	t        *testing.T
	dir      string
	settings settings
	able
}

type able interface {
	backend.VersioningBackend
	backend.Browser
	backend.AssetOpener
	backend.Syncer
	backend.Cloner
	backend.Collector
	backend.Brancher
	backend.Merger
	backend.BatchPublisher
}

func newCatalog(t *testing.T, s settings) catalog {
	return catalog{t: t, dir: filepath.Join(t.TempDir(), "catalog"), settings: s}.at("main")
}

func (c catalog) at(ref string) catalog {
	c.t.Helper()
	s := settings{"ref": ref}
	maps.Copy(s, c.settings)
	b, err := backend.Open(c.t.Context(), "nessie", backend.Options{Dir: c.dir, Settings: s})
	must(c.t, err)
	c.t.Cleanup(func() { must(c.t, backend.Close(b)) })
	c.able = b.(able)
	return c
}

func (c catalog) branch(name string) catalog {
	c.t.Helper()
	_, err := c.CreateReference(c.t.Context(), backend.Branch, name, "")
	must(c.t, err)
	return c.at(name)
}

func (c catalog) head() string {
	c.t.Helper()
	ref, err := c.Resolve(c.t.Context(), "")
	must(c.t, err)
	return ref.Hash
}

func rows(t *testing.T, table fixture.Table) string {
	data, err := table.Bytes()
	must(t, err)
	return string(data)
}

// options publishes assets, and removes those whose content is empty.
func options(t *testing.T, assets files) backend.PublishOptions {
	opts, dir := backend.PublishOptions{Assets: map[string]string{}}, t.TempDir()
	testenv.WriteTree(t, dir, assets)
	for name, content := range assets {
		if content == "" {
			opts.Removed = append(opts.Removed, name)
		} else {
			opts.Assets[name] = filepath.Join(dir, name)
		}
	}
	return opts
}

func (c catalog) publish(id backend.CollectionID, assets files, change ...func(*backend.PublishOptions)) string {
	c.t.Helper()
	opts := options(c.t, assets)
	for _, apply := range change {
		apply(&opts)
	}
	result, err := c.Publish(c.t.Context(), id, opts)
	must(c.t, err)
	return result.Number
}

// summary gives a merge's versions, or else its conflicts or its error.
func summary(r backend.MergeResult, err error) string {
	var parts []string
	for _, v := range r.Versions {
		parts = append(parts, fmt.Sprint(v.Collection, "@", v.Version))
	}
	for _, c := range r.Conflicts {
		parts = append(parts, fmt.Sprint(c.Type, " ", c.Collection, "/", c.Asset))
	}
	if err != nil && (len(r.Conflicts) == 0 || !errors.Is(err, backend.ErrConflict)) {
		return err.Error()
	}
	return strings.Join(parts, ", ")
}

func (c catalog) merge(source string, behavior ...backend.Behavior) string {
	return summary(c.Merge(c.t.Context(), source, backend.MergeOptions{Behavior: append(behavior, "")[0]}))
}

func (c catalog) reset(name, to string) {
	c.t.Helper()
	_, err := c.ResetReference(c.t.Context(), backend.Branch, name, to)
	must(c.t, err)
}

func (c catalog) remove(t backend.RefType, name string) {
	c.t.Helper()
	_, err := c.DeleteReference(c.t.Context(), t, name)
	must(c.t, err)
}

func (c catalog) prune(id backend.CollectionID) {
	c.t.Helper()
	_, err := c.Prune(c.t.Context(), id, backend.PruneOptions{Keep: 1})
	must(c.t, err)
}

func (c catalog) collect() backend.CollectResult {
	c.t.Helper()
	result, err := c.CollectGarbage(c.t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
	must(c.t, err)
	return result
}

// history lists the versions: "*" marks the current one, and "-" a withdrawn one.
func (c catalog) history(id backend.CollectionID) string {
	c.t.Helper()
	versions, err := c.ListVersions(c.t.Context(), id)
	must(c.t, err)
	var numbers []string
	for _, v := range versions {
		numbers = append(numbers, v.Number+map[bool]string{true: "*"}[v.Current]+map[bool]string{true: "-"}[v.Withdrawn])
	}
	return strings.Join(numbers, " ")
}

// contents returns a version's assets as they come back, after checking that
// iceberg-go reads just their rows from a table in a local warehouse.
func (c catalog) contents(id backend.CollectionID, number string) files {
	c.t.Helper()
	ctx := c.t.Context()
	release, err := c.Release(ctx, id, number)
	must(c.t, err)
	found, want := files{}, int64(0)
	for _, a := range release.Assets {
		r, err := c.OpenAsset(ctx, id, a)
		must(c.t, err)
		data, err := io.ReadAll(r)
		must(c.t, errors.Join(err, r.Close()))
		found[a.Name], want = string(data), want+a.Rows
	}
	if at := release.Table.Iceberg.MetadataLocation; strings.HasPrefix(at, "file:") && want > 0 {
		t, err := table.NewFromLocation(ctx, []string{"t"}, at, icebergio.LoadFSFunc(nil, at), nil)
		must(c.t, err)
		read, err := t.Scan(table.WithSnapshotID(release.SnapshotID)).ToArrowTable(ctx)
		must(c.t, err)
		c.expect("rows in the table", read.NumRows(), want)
	}
	return found
}

func (c catalog) expect(what string, got, want any) {
	c.t.Helper()
	testenv.Equal(c.t, what, got, want)
}

// stored returns the contents of the data files in the warehouse, sorted.
func (c catalog) stored() []string {
	tree := testenv.Tree(c.t, filepath.Join(c.dir, ".portolan/warehouse"))
	maps.DeleteFunc(tree, func(path, _ string) bool { return !strings.Contains(path, "/data/") })
	return slices.Sorted(maps.Values(tree))
}

// lasting returns every file but the database and the locks.
func (c catalog) lasting() files {
	tree := testenv.Tree(c.t, c.dir)
	maps.DeleteFunc(tree, func(path, _ string) bool {
		return strings.Contains(path, "nessie.db") || strings.Contains(path, "/locks/") || strings.Contains(path, "/bases/")
	})
	return tree
}

func (c catalog) pull(id backend.CollectionID, wanted string) (files, error) {
	dir := c.t.TempDir()
	_, err := c.Pull(c.t.Context(), c.settings["remote"], dir, id, backend.PullOptions{Range: wanted})
	return testenv.Tree(c.t, filepath.Join(dir, string(id))), err
}

// migrate moves a catalog from the iceberg backend to the nessie backend.
func migrate(t *testing.T, opts backend.Options) ([]backend.CollectionID, error) {
	settings, err := config.Load(opts.Dir, opts.Settings)
	testenv.Must(t, err)
	return repo.Migrate(t.Context(), settings, opts)
}
