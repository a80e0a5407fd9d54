package nessie_test

import (
	"os"
	"testing"

	"portolan/backend"
	_ "portolan/backend/nessie"
	"portolan/internal/config"
	"portolan/internal/repo/migrate"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

// toNessie moves a catalog from the iceberg backend to the nessie backend.
func toNessie(t *testing.T, opts backend.Options) ([]backend.CollectionID, error) {
	settings, err := config.Load(opts.Dir, opts.Settings)
	testenv.Must(t, err)
	return migrate.Run(t.Context(), settings, opts)
}
