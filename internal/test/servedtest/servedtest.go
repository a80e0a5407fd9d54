// Package servedtest opens a catalog for the tests that start a server.
package servedtest

import (
	"testing"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/config"
	"portolan/internal/repo"
	"portolan/internal/server/facade"
	"portolan/internal/test/testenv"
)

// Open opens the catalog in dir with a built-in backend, until the test ends.
func Open(t testing.TB, name, dir string, overrides map[string]string) *facade.Catalog {
	t.Helper()
	settings, err := config.Load(dir, overrides)
	testenv.Must(t, err)
	if name == repo.Name {
		r, err := repo.Open(t.Context(), settings, backend.Options{})
		testenv.Must(t, err)
		t.Cleanup(func() { testenv.Must(t, r.Close()) })
		return facade.Branched(r)
	}
	ws, err := flat.Open(t.Context(), settings, backend.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, ws.Close()) })
	catalog, err := facade.Flat(ws)
	testenv.Must(t, err)
	return catalog
}
