package iceberg_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"portolan/backend"
	_ "portolan/backend/iceberg"
)

func check[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// Publish two versions, then go back to the first.
func Example() {
	ctx, dir := context.Background(), check(os.MkdirTemp("", "catalog"))
	defer os.RemoveAll(dir)
	catalog := check(backend.Open(ctx, "iceberg", backend.Options{Dir: dir}))
	defer func() { _ = backend.Close(catalog) }()

	for _, file := range []string{"../../testdata/parks.parquet", "../../testdata/parks-update.parquet"} {
		check(catalog.Publish(ctx, "parks", backend.PublishOptions{Assets: map[string]string{"parks.parquet": file}}))
	}
	check(catalog.Rollback(ctx, "parks", "1.0.0", backend.RollbackOptions{Reason: "bad export"}))

	for _, v := range check(catalog.ListVersions(ctx, "parks")) {
		fmt.Println(v.Number, v.Rows, "rows; withdrawn:", v.Withdrawn)
	}
	// Output:
	// 1.0.0 100 rows; withdrawn: false
	// 1.1.0 110 rows; withdrawn: true
}

// Publish to a remote, and pull from it as a consumer would.
func Example_pull() {
	ctx, dir := context.Background(), check(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	catalog := check(backend.Open(ctx, "iceberg", backend.Options{Dir: dir + "/catalog", Settings: map[string]string{"remote": dir + "/site"}}))
	defer func() { _ = backend.Close(catalog) }()
	check(catalog.Publish(ctx, "parks", backend.PublishOptions{Assets: map[string]string{"parks.parquet": "../../testdata/parks.parquet"}}))

	pulled := check(catalog.Pull(ctx, dir+"/site", dir+"/data", "parks", backend.PullOptions{Range: "^1"}))
	fmt.Println(pulled.RemoteVersion, pulled.Downloaded)
	// Output: 1.0.0 1
}
