package iceberg_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"portolan/backend"
	_ "portolan/backend/iceberg"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

var must, fails = testenv.Must, testenv.Fails

type settings = map[string]string

// catalog is an open catalog whose methods stop the test at an error.
type catalog struct {
	t   *testing.T
	dir string
	backend.VersioningBackend
}

func newCatalog(t *testing.T, s settings) *catalog {
	return openCatalog(t, filepath.Join(t.TempDir(), "catalog"), s)
}

func openCatalog(t *testing.T, dir string, s settings) *catalog {
	t.Helper()
	c := &catalog{t: t, dir: dir}
	var err error
	c.VersioningBackend, err = backend.Open(t.Context(), "iceberg", backend.Options{Dir: dir, Settings: s})
	must(t, err)
	t.Cleanup(func() { must(t, backend.Close(c.VersioningBackend)) })
	return c
}

func file(t *testing.T, name string, content []byte) backend.PublishOptions {
	path := filepath.Join(t.TempDir(), filepath.Base(name))
	must(t, os.WriteFile(path, content, 0o600))
	return backend.PublishOptions{Assets: map[string]string{name: path}}
}

// parquet returns a file whose rows are not those of a file of another size.
func parquet(t *testing.T, rows int) []byte {
	data, err := fixture.Table{Rows: rows, FirstID: rows * rows}.Bytes()
	must(t, err)
	return data
}

func (c *catalog) try(name string, content []byte) (backend.PublishResult, error) {
	return c.Publish(c.t.Context(), "parks", file(c.t, name, content))
}

func (c *catalog) publish(name string, content []byte) backend.PublishResult {
	c.t.Helper()
	result, err := c.try(name, content)
	must(c.t, err)
	return result
}

func (c *catalog) rollback(number string) {
	c.t.Helper()
	_, err := c.Rollback(c.t.Context(), "parks", number, backend.RollbackOptions{})
	must(c.t, err)
}

func (c *catalog) prune(opts backend.PruneOptions) backend.PruneResult {
	c.t.Helper()
	result, err := c.Prune(c.t.Context(), "parks", opts)
	must(c.t, err)
	return result
}

// contents returns a version's assets as they come back.
func (c *catalog) contents(number string) map[string]string {
	c.t.Helper()
	release, err := c.VersioningBackend.(backend.Browser).Release(c.t.Context(), "parks", number)
	must(c.t, err)
	files := map[string]string{}
	for _, a := range release.Assets {
		r, err := c.VersioningBackend.(backend.AssetOpener).OpenAsset(c.t.Context(), "parks", a)
		must(c.t, err)
		data, err := io.ReadAll(r)
		must(c.t, errors.Join(err, r.Close()))
		files[a.Name] = string(data)
	}
	return files
}

func (c *catalog) tableDir() string {
	return filepath.Join(c.dir, ".portolan/warehouse/portolake/parks")
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	testenv.Equal(t, what, got, want)
}
