package release

import (
	"os"
	"path/filepath"
	"testing"

	"portolan/internal/catalog/tables"
	"portolan/internal/format/columns"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/store"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// stored writes a file with field IDs and that GeoParquet metadata into a table's folder.
func stored(t *testing.T, folder, name, geo string) *ingest.Source {
	original := filepath.Join(t.TempDir(), name)
	testenv.Must(t, fixture.Table{Rows: 3, Geo: geo}.Write(original))
	source, err := ingest.Open(name, original)
	testenv.Must(t, err)
	copied, err := source.CopyTo(t.Context(), filepath.Join(folder, name), func(int64) {})
	testenv.Must(t, err)
	new(columns.Registry).Assign(source.Parquet.Fields)
	_, _, err = copied.Seal(parquetfile.Bind(source.Parquet.Fields))
	testenv.Must(t, err)
	source, err = ingest.Open(name, filepath.Join(folder, name))
	testenv.Must(t, err)
	return source
}

func TestAnEnginesFileTakesTheTablesEdgesAndEpoch(t *testing.T) {
	folder := t.TempDir()
	released := stored(t, folder, "released", `{"columns": {"geometry": {"edges": "karney", "epoch": 2021.5}}}`)
	table := &engineTable{
		Table:   &tables.Table{Files: store.Folder(folder)},
		fields:  columns.Clone(released.Parquet.Fields),
		scratch: t.TempDir(),
	}
	new(columns.Registry).Assign(table.fields)
	testenv.Must(t, table.learn(t.Context(), table.Files, "released", released.Size, table.fields))
	testenv.Equal(t, "a released file", table.examine(released.Parquet, nil), needsNothing)
	testenv.Equal(t, "an unreadable file", table.examine(nil, nil), needsRewrite)

	for name, geo := range map[string]string{"plain": "-", "planar": `{"columns": {"geometry": {"edges": "planar"}}}`} {
		written := stored(t, folder, name, geo)
		testenv.Equal(t, name, table.examine(written.Parquet, nil), needsGeo)
		path, err := table.withGeo(written.Path, written.Parquet)
		testenv.Must(t, err)
		mended, err := ingest.Open(name, path)
		testenv.Must(t, err)
		testenv.Equal(t, name, mended.Parquet.Meaning("geometry"), released.Parquet.Meaning("geometry"))
	}
	table.close()
	left, err := os.ReadDir(table.scratch)
	testenv.Must(t, err)
	testenv.Equal(t, "copies left", len(left), 0)
}
