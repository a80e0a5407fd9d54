package relocate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/apache/iceberg-go"

	"portolan/backend"
	"portolan/internal/catalog/avrofile"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

const oldFolder, newFolder = "s3://old/parks", "s3://new/parks"

// tableWith returns a folder whose one snapshot has one data file.
func tableWith(t *testing.T, dataFile string) store.Store {
	spec := *iceberg.UnpartitionedSpec
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	file, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, dataFile, iceberg.ParquetFile,
		nil, nil, nil, 1, 1)
	testenv.Must(t, err)
	id := int64(1)
	entries := []iceberg.ManifestEntry{iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &id, nil, nil, file.Build())}
	var manifest, list bytes.Buffer
	written, err := iceberg.WriteManifest(oldFolder+"/metadata/m.avro", &manifest, 2, spec, schema, id, entries)
	testenv.Must(t, err)
	testenv.Must(t, iceberg.WriteManifestList(2, &list, id, nil, &id, 0, []iceberg.ManifestFile{written}))
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{"metadata/m.avro": manifest.String(), "metadata/l.avro": list.String()})
	return store.Folder(dir)
}

func metadataAt(location string) []byte {
	return fmt.Appendf(nil, `{"location": %q, "properties": {"s3.secret-access-key": "x", "write.data.path": "/old"},
		"snapshots": [{"snapshot-id": 1, "manifest-list": "%s/metadata/l.avro"}]}`, location, oldFolder)
}

func TestMovedTableNamesOnlyItsNewFolder(t *testing.T) {
	for suffix, properties := range map[string]map[string]string{
		"": {},
		"/engine.d": {
			"write.data.path": newFolder + "/data/engine", "write.metadata.path": newFolder + "/metadata/engine",
		},
	} {
		to := store.Folder(t.TempDir())
		job := Job{From: tableWith(t, oldFolder+"/data/a.parquet"), To: to, NewLocation: newFolder, Public: true}
		data, err := job.Metadata(t.Context(), metadataAt(oldFolder+suffix))
		testenv.Must(t, err)
		var doc struct {
			Location   string
			Properties map[string]string
		}
		testenv.Must(t, json.Unmarshal(data, &doc))
		testenv.Equal(t, "location", doc.Location, newFolder+suffix)
		testenv.Equal(t, "properties", doc.Properties, properties)

		manifest, err := store.Read(t.Context(), to, Key("metadata/m.avro", newFolder))
		testenv.Must(t, err)
		var named []any
		err = avrofile.Visit(manifest, func(r avrofile.Record) error {
			named = append(named, r["data_file"].(avrofile.Record)["file_path"])
			return nil
		})
		testenv.Must(t, err)
		testenv.Equal(t, "data files", named, []any{newFolder + "/data/a.parquet"})
	}
}

func TestFileOutsideTheFolderCannotMove(t *testing.T) {
	job := Job{From: tableWith(t, "s3://old/roads/a.parquet"), To: store.Folder(t.TempDir()), NewLocation: newFolder}
	_, err := job.Metadata(t.Context(), metadataAt(oldFolder))
	testenv.Fails(t, err, backend.ErrUnsupported, "outside its folder")
}

func TestKeyDependsOnlyOnTheFirstName(t *testing.T) {
	for _, key := range []string{"metadata/m.avro", "metadata/00001-a.metadata.json"} {
		testenv.Equal(t, "moved twice", Key(Key(key, oldFolder), newFolder), Key(key, newFolder))
		testenv.Equal(t, "first name", FirstName(Key(key, newFolder)), key)
	}
}
