package nessie_test

import (
	"maps"
	"os"
	"testing"

	"portolan/backend"
	"portolan/internal/config"
	"portolan/internal/repo/team"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// graphStores returns the databases, and for scripts/stores also the stores that hold packs.
func graphStores() map[string]func(*testing.T) branchtest.Settings {
	all := maps.Clone(databases)
	if os.Getenv("TEST_EVERY_STORE") == "" {
		return all
	}
	all["dynamodb"] = func(t *testing.T) branchtest.Settings {
		uri, endpoint := services.NewDynamoDB(t)
		return branchtest.Settings{"iceberg.uri": uri, "iceberg.dynamodb.endpoint": endpoint, "iceberg.warehouse": t.TempDir()}
	}
	all["mongodb"] = func(t *testing.T) branchtest.Settings {
		return branchtest.Settings{"iceberg.uri": services.NewMongoDB(t), "iceberg.warehouse": t.TempDir()}
	}
	for _, kind := range services.Stores {
		all[kind] = func(t *testing.T) branchtest.Settings {
			address := services.NewStore(t, kind)
			settings, err := config.Load(t.TempDir(), nil)
			testenv.Must(t, err)
			founder, err := team.Consider(settings, address, backend.Options{})
			testenv.Must(t, err)
			_, err = founder.Enter(t.Context())
			testenv.Must(t, err)
			return branchtest.Settings{config.Team: address}
		}
	}
	return all
}
