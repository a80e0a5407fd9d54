// Package branchtest opens a catalog with the nessie backend, for the tests of its parts.
// It links no client of a cloud, so those tests stay quick.
package branchtest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/backends/branched"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

type (
	// Settings override a catalog's own.
	Settings = map[string]string
	// Files are contents by asset name.
	Files = map[string]string
)

// Catalog is a catalog at one ref. Its methods stop the test at an error that they do not return.
type Catalog struct {
	T        *testing.T
	Dir      string
	Settings Settings

	// At sets these.
	*branched.Catalog
	Repo *repo.Repo
}

// New opens a catalog in a new folder, on its default branch.
func New(t *testing.T, s Settings) Catalog {
	return Catalog{T: t, Dir: filepath.Join(t.TempDir(), "catalog"), Settings: s}.At("main")
}

// At opens the catalog at a ref, until the test ends.
func (c Catalog) At(ref string) Catalog {
	c.T.Helper()
	s := Settings{"ref": ref}
	maps.Copy(s, c.Settings)
	settings, err := config.Load(c.Dir, s)
	testenv.Must(c.T, err)
	c.Repo, err = repo.Open(c.T.Context(), settings, backend.Options{Dir: c.Dir, Settings: s})
	testenv.Must(c.T, err)
	c.Catalog, _, err = branched.New(c.Repo, ref)
	testenv.Must(c.T, err)
	c.T.Cleanup(func() { testenv.Must(c.T, c.Close()) })
	return c
}

// Branch makes a branch here, and returns the catalog on it.
func (c Catalog) Branch(name string) Catalog {
	c.T.Helper()
	_, err := c.CreateReference(c.T.Context(), backend.Branch, name, "")
	testenv.Must(c.T, err)
	return c.At(name)
}

// Head returns the hash that the ref is at.
func (c Catalog) Head() string {
	c.T.Helper()
	ref, err := c.Resolve(c.T.Context(), "")
	testenv.Must(c.T, err)
	return ref.Hash
}

// Rows returns a Parquet file.
func Rows(t *testing.T, table fixture.Table) string {
	data, err := table.Bytes()
	testenv.Must(t, err)
	return string(data)
}

// Options publishes assets, and removes those whose content is empty.
func Options(t *testing.T, assets Files) backend.PublishOptions {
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

// Put publishes, and returns the number.
func (c Catalog) Put(id backend.CollectionID, assets Files, change ...func(*backend.PublishOptions)) string {
	c.T.Helper()
	opts := Options(c.T, assets)
	for _, apply := range change {
		apply(&opts)
	}
	result, err := c.Publish(c.T.Context(), id, opts)
	testenv.Must(c.T, err)
	return result.Number
}

// Summary gives a merge's versions, or else its conflicts or its error.
func Summary(r backend.MergeResult, err error) string {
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

// MergeFrom merges a ref into this one, and returns its Summary.
func (c Catalog) MergeFrom(source string, behavior ...backend.Behavior) string {
	return Summary(c.Merge(c.T.Context(), source, backend.MergeOptions{Behavior: append(behavior, "")[0]}))
}

// Reset moves a branch.
func (c Catalog) Reset(name, to string) {
	c.T.Helper()
	_, err := c.ResetReference(c.T.Context(), backend.Branch, name, to)
	testenv.Must(c.T, err)
}

// Remove deletes a ref.
func (c Catalog) Remove(t backend.RefType, name string) {
	c.T.Helper()
	_, err := c.DeleteReference(c.T.Context(), t, name)
	testenv.Must(c.T, err)
}

// MustPrune prunes all but the newest version.
func (c Catalog) MustPrune(id backend.CollectionID) {
	c.T.Helper()
	_, err := c.Prune(c.T.Context(), id, backend.PruneOptions{Keep: 1})
	testenv.Must(c.T, err)
}

// Collect collects garbage of any age.
func (c Catalog) Collect() backend.CollectResult {
	c.T.Helper()
	result, err := c.CollectGarbage(c.T.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
	testenv.Must(c.T, err)
	return result
}

// History lists the versions: "*" marks the current one, and "-" a withdrawn one.
func (c Catalog) History(id backend.CollectionID) string {
	c.T.Helper()
	versions, err := c.ListVersions(c.T.Context(), id)
	testenv.Must(c.T, err)
	var numbers []string
	for _, v := range versions {
		numbers = append(numbers, v.Number+map[bool]string{true: "*"}[v.Current]+map[bool]string{true: "-"}[v.Withdrawn])
	}
	return strings.Join(numbers, " ")
}

// Contents returns a version's assets as they come back, after checking that
// iceberg-go reads just their rows from a table in a local warehouse.
func (c Catalog) Contents(id backend.CollectionID, number string) Files {
	c.T.Helper()
	ctx := c.T.Context()
	release, err := c.Release(ctx, id, number)
	testenv.Must(c.T, err)
	found, want := Files{}, int64(0)
	for _, a := range release.Assets {
		r, err := c.OpenAsset(ctx, id, a)
		testenv.Must(c.T, err)
		data, err := io.ReadAll(r)
		testenv.Must(c.T, errors.Join(err, r.Close()))
		found[a.Name], want = string(data), want+a.Rows
	}
	at := release.Table.Iceberg.MetadataLocation
	if strings.HasPrefix(at, "file:") && want > 0 {
		t, err := table.NewFromLocation(ctx, []string{"t"}, at, icebergio.LoadFSFunc(nil, at), nil)
		testenv.Must(c.T, err)
		read, err := t.Scan(table.WithSnapshotID(release.SnapshotID)).ToArrowTable(ctx)
		testenv.Must(c.T, err)
		c.Expect("rows in the table", read.NumRows(), want)
	}
	return found
}

// Expect fails the test unless two values are deeply equal.
func (c Catalog) Expect(what string, got, want any) {
	c.T.Helper()
	testenv.Equal(c.T, what, got, want)
}

// Stored returns the contents of the data files in the warehouse, sorted.
func (c Catalog) Stored() []string {
	tree := testenv.Tree(c.T, filepath.Join(c.Dir, ".portolan/warehouse"))
	maps.DeleteFunc(tree, func(path, _ string) bool { return !strings.Contains(path, "/data/") })
	return slices.Sorted(maps.Values(tree))
}

// Lasting returns every file but the database and the locks.
func (c Catalog) Lasting() Files {
	tree := testenv.Tree(c.T, c.Dir)
	maps.DeleteFunc(tree, func(path, _ string) bool {
		return strings.Contains(path, "nessie.db") || strings.Contains(path, "/locks/") || strings.Contains(path, "/bases/")
	})
	return tree
}

// Pulled returns the files that a pull from the remote brings.
func (c Catalog) Pulled(id backend.CollectionID, wanted string) (Files, error) {
	dir := c.T.TempDir()
	_, err := c.Pull(c.T.Context(), c.Settings["remote"], dir, id, backend.PullOptions{Range: wanted})
	return testenv.Tree(c.T, filepath.Join(dir, string(id))), err
}
