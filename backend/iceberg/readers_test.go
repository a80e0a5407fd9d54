package iceberg_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	parquetlib "github.com/apache/arrow-go/v18/parquet"

	"portolan/backend"
	"portolan/internal/site/versionsfile"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func TestAnAreaIsCheckedWhereverItWasAltered(t *testing.T) {
	folder := t.TempDir()
	c := catalogtest.New(t, catalogtest.Settings{"remote": folder})
	properties := []parquetlib.WriterProperty{parquetlib.WithMaxRowGroupLength(2000)}
	data, err := fixture.Table{Rows: 6000, Properties: properties}.Bytes()
	testenv.Must(t, err)
	asset := c.Put("a.parquet", data).Assets[0]
	path := filepath.Join(folder, "parks/iceberg", asset.Stored.Path)
	stored, err := os.ReadFile(path)
	testenv.Must(t, err)
	pullAll := func() error {
		opts := backend.PullOptions{BBox: &backend.BBox{-180, -90, 180, 90}}
		_, err := c.Pull(t.Context(), folder, t.TempDir(), "parks", opts)
		return err
	}
	check := func(message string) {
		t.Helper()
		testenv.Must(t, pullAll())
		for _, at := range []int{0, len(data) / 2, len(stored) - int(asset.TailSize) + 20, len(stored) - 20} {
			stored[at] ^= 1
			testenv.Must(t, os.WriteFile(path, stored, 0o600))
			testenv.Fails(t, pullAll(), backend.ErrDamaged, message)
			stored[at] ^= 1
		}
		testenv.Must(t, os.WriteFile(path, stored, 0o600))
	}
	check("a part of it does not have the hash")

	// An earlier release listed no tail.
	var index versionsfile.Document
	testenv.Must(t, json.Unmarshal([]byte(testenv.Tree(t, folder)["parks/versions.json"]), &index))
	index.Versions[0].Assets["a.parquet"].Table.TailSize = 0
	text, err := versionsfile.Encode(index)
	testenv.Must(t, err)
	testenv.WriteTree(t, folder, map[string]string{"parks/versions.json": string(text)})
	check("does not have the size and SHA-256")
}
