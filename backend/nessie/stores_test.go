package nessie_test

import (
	"maps"
	"os"
	"testing"

	"portolan/internal/test/branchtest"
	"portolan/internal/test/services"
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
	return all
}
