// Package services finds the servers that scripts/services has started for tests on loopback.
package services

import (
	"database/sql"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob"
	_ "github.com/jackc/pgx/v5/stdlib"

	"portolan/internal/base/durable"
	"portolan/internal/test/testenv"
)

// Address returns a server's address from a variable, or skips the test.
func Address(t testing.TB, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Skipf("%s is not set; run the tests through scripts/services", variable)
	}
	return os.Getenv(variable)
}

// Stores are the kinds of store that NewStore knows.
var Stores = []string{"folder", "s3", "gcs", "azure"}

// NewStore returns the address of an empty store.
func NewStore(t testing.TB, kind string) string {
	t.Helper()
	name := "test-" + durable.Token()
	switch kind {
	case "s3":
		Address(t, "TEST_S3_ENDPOINT")
		return "s3://portolan/" + name
	case "gcs":
		bucket := strings.NewReader(fmt.Sprintf(`{"name": %q}`, name))
		reply, err := http.Post(Address(t, "TEST_GCS_ENDPOINT")+"/storage/v1/b", "application/json", bucket)
		testenv.Must(t, err)
		testenv.Must(t, reply.Body.Close())
		return "gs://" + name + "/catalog"
	case "azure":
		Address(t, "TEST_AZURE_ENDPOINT")
		client, err := azblob.NewClientFromConnectionString(os.Getenv("AZURE_STORAGE_CONNECTION_STRING"), nil)
		testenv.Must(t, err)
		_, err = client.CreateContainer(t.Context(), name, nil)
		testenv.Must(t, err)
		return "azblob://" + name
	}
	return filepath.Join(t.TempDir(), "remote")
}

// NewDynamoDB returns the URI of a table that does not exist yet, and the endpoint of its server.
func NewDynamoDB(t testing.TB) (uri, endpoint string) {
	t.Helper()
	moto, err := url.Parse(Address(t, "TEST_DYNAMODB_ENDPOINT"))
	if err != nil {
		t.Fatal(err)
	}
	// DynamoDB checks a condition and writes in one step. moto takes no lock between the two, so it is
	// given one request at a time.
	var turn sync.Mutex
	forward := httputil.NewSingleHostReverseProxy(moto)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		turn.Lock()
		defer turn.Unlock()
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	return "dynamodb://test_" + durable.Token(), front.URL
}

// NewMongoDB returns the URI of an empty database.
func NewMongoDB(t testing.TB) string {
	t.Helper()
	return Address(t, "TEST_MONGODB_URI") + "/test_" + durable.Token()
}

// NewPostgres returns the URI of an empty database.
func NewPostgres(t testing.TB) string {
	t.Helper()
	uri, name := Address(t, "TEST_POSTGRES_URI"), "test_"+durable.Token()
	db, err := sql.Open("pgx", uri)
	testenv.Must(t, err)
	_, err = db.Exec("CREATE DATABASE " + name)
	testenv.Must(t, errors.Join(err, db.Close()))
	return strings.TrimSuffix(uri, "postgres") + name
}
