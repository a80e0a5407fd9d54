// Package catalogtest opens a catalog with the iceberg backend, for the tests of its parts.
// It links no client of a cloud, so those tests stay quick.
package catalogtest

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/collection/workspace"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// Settings override a catalog's own.
type Settings = map[string]string

// Catalog is an open catalog. Its own methods concern the collection parks, and stop the test
// at an error that they do not return.
type Catalog struct {
	*flat.Catalog
	Workspace *workspace.Workspace
	T         *testing.T
	Dir       string
}

// New opens a catalog in a new folder.
func New(t *testing.T, s Settings) *Catalog { return Open(t, filepath.Join(t.TempDir(), "catalog"), s) }

// Open opens the catalog in a folder, until the test ends.
func Open(t *testing.T, dir string, s Settings) *Catalog {
	t.Helper()
	return OpenWith(t, backend.Options{Dir: dir, Settings: s})
}

// OpenWith is Open with all the options.
func OpenWith(t *testing.T, opts backend.Options) *Catalog {
	t.Helper()
	settings, err := config.Load(opts.Dir, opts.Settings)
	testenv.Must(t, err)
	ws, err := flat.Open(t.Context(), settings, opts)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, ws.Close()) })
	return &Catalog{Catalog: flat.New(ws), Workspace: ws, T: t, Dir: opts.Dir}
}

// File returns the options that publish one asset.
func File(t *testing.T, name string, content []byte) backend.PublishOptions {
	path := filepath.Join(t.TempDir(), filepath.Base(name))
	testenv.Must(t, os.WriteFile(path, content, 0o600))
	return backend.PublishOptions{Assets: map[string]string{name: path}}
}

// Parquet returns a file whose rows are not those of a file of another size.
func Parquet(t *testing.T, rows int) []byte {
	data, err := fixture.Table{Rows: rows, FirstID: rows * rows}.Bytes()
	testenv.Must(t, err)
	return data
}

// Try publishes one asset.
func (c *Catalog) Try(name string, content []byte) (backend.PublishResult, error) {
	return c.Publish(c.T.Context(), "parks", File(c.T, name, content))
}

// Put is Try for a publish that must succeed.
func (c *Catalog) Put(name string, content []byte) backend.PublishResult {
	c.T.Helper()
	result, err := c.Try(name, content)
	testenv.Must(c.T, err)
	return result
}

// RollBackTo rolls back.
func (c *Catalog) RollBackTo(number string) {
	c.T.Helper()
	_, err := c.Rollback(c.T.Context(), "parks", number, backend.RollbackOptions{})
	testenv.Must(c.T, err)
}

// MustPrune prunes.
func (c *Catalog) MustPrune(opts backend.PruneOptions) backend.PruneResult {
	c.T.Helper()
	result, err := c.Prune(c.T.Context(), "parks", opts)
	testenv.Must(c.T, err)
	return result
}

// Contents returns a version's assets as they come back.
func (c *Catalog) Contents(number string) map[string]string {
	c.T.Helper()
	release, err := c.Release(c.T.Context(), "parks", number)
	testenv.Must(c.T, err)
	files := map[string]string{}
	for _, a := range release.Assets {
		r, err := c.OpenAsset(c.T.Context(), "parks", a)
		testenv.Must(c.T, err)
		data, err := io.ReadAll(r)
		testenv.Must(c.T, errors.Join(err, r.Close()))
		files[a.Name] = string(data)
	}
	return files
}

// TableDir returns the folder of the table.
func (c *Catalog) TableDir() string {
	return filepath.Join(c.Dir, ".portolan/warehouse/portolake/parks")
}

// Pulled returns the files that a pull brings.
func (c *Catalog) Pulled(remote, wanted string) map[string]string {
	c.T.Helper()
	dir := c.T.TempDir()
	_, err := c.Pull(c.T.Context(), remote, dir, "parks", backend.PullOptions{Range: wanted})
	testenv.Must(c.T, err)
	return testenv.Tree(c.T, dir+"/parks")
}

// ExpectDrift checks how the catalog stands to its remote.
func (c *Catalog) ExpectDrift(want backend.DriftState) {
	c.T.Helper()
	drift, err := c.CheckDrift(c.T.Context(), "parks")
	testenv.Must(c.T, err)
	if drift.State != want {
		c.T.Errorf("drift is %s (%s), want %s", drift.State, drift.Message, want)
	}
}

// TrySync syncs.
func (c *Catalog) TrySync(opts backend.SyncOptions) (backend.SyncResult, error) {
	return c.Sync(c.T.Context(), "parks", opts)
}

// Mend syncs, and checks that no drift is left.
func (c *Catalog) Mend() backend.SyncResult {
	c.T.Helper()
	result, err := c.TrySync(backend.SyncOptions{})
	testenv.Must(c.T, err)
	c.ExpectDrift(backend.DriftNone)
	return result
}

// Describe writes the catalog's metadata.yaml.
func (c *Catalog) Describe(text string) {
	testenv.WriteTree(c.T, c.Dir, map[string]string{".portolan/metadata.yaml": text})
}

// Folder returns every file in the catalog's folder.
func (c *Catalog) Folder() map[string]string { return testenv.Tree(c.T, c.Dir) }

// CleanUp deletes everything in the places that an engine's clean-up of orphan files lists,
// but for the metadata files. No engine has written, so it is harsher than any real one.
func (c *Catalog) CleanUp(id backend.CollectionID) {
	c.T.Helper()
	ws := c.Workspace
	t, err := ws.Tables.Load(c.T.Context(), id)
	testenv.Must(c.T, err)
	properties := t.Metadata.Properties()
	at := t.Metadata.Location()
	for _, folder := range []string{at, properties.Get("write.data.path", at), properties.Get("write.metadata.path", at)} {
		files, err := ws.OpenStore(c.T.Context(), folder)
		testenv.Must(c.T, err)
		sizes, err := files.List(c.T.Context(), "")
		testenv.Must(c.T, err)
		for key := range sizes {
			if !strings.HasSuffix(key, ".metadata.json") {
				store.DeleteAll(c.T.Context(), files, []string{key})
			}
		}
	}
}

// ExpectSound checks that verify finds no problem.
func (c *Catalog) ExpectSound(id backend.CollectionID) {
	c.T.Helper()
	found, err := c.Verify(c.T.Context(), id, backend.VerifyOptions{})
	testenv.Must(c.T, err)
	if len(found.Problems) > 0 {
		c.T.Errorf("%s has the problems %+v", id, found.Problems)
	}
}
