package scrub

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"

	"portolan/internal/base/digest"
	"portolan/internal/base/gz"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

func scrubbed(t *testing.T, key, content string) string {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{key: content})
	keys := []string{key, "metadata/gone.avro"}
	testenv.Must(t, Table(t.Context(), store.Folder(dir), keys, map[int64]string{1: "private"}))
	after := testenv.Tree(t, dir)[key]
	testenv.Equal(t, "length", len(after), len(content))
	return after
}

func TestOnlyThePurgedSummaryGoes(t *testing.T) {
	after := scrubbed(t, "metadata/engine/1.metadata.json", `{"snapshots": [
		{"snapshot-id": 1, "summary": {"operation": "append", "portolake.message": "secret"}},
		{"snapshot-id": 2, "summary": {"operation": "append", "portolake.message": "public"}}]}`)
	testenv.Equal(t, "is JSON", json.Valid([]byte(after)), true)
	testenv.Equal(t, "has the secret", strings.Contains(after, "secret"), false)
	testenv.Equal(t, "has the rest", strings.Contains(after, "public"), true)
}

func TestDeletedFilesLeaveEveryManifest(t *testing.T) {
	spec, id := *iceberg.UnpartitionedSpec, int64(2)
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	entry := func(status iceberg.ManifestEntryStatus, name string) iceberg.ManifestEntry {
		file, err := iceberg.NewDataFileBuilder(spec, iceberg.EntryContentData, name, iceberg.ParquetFile,
			nil, nil, nil, 1, 1)
		testenv.Must(t, err)
		return iceberg.NewManifestEntry(status, &id, &id, &id, file.Build())
	}
	var before bytes.Buffer
	written, err := iceberg.WriteManifest("m.avro", &before, 2, spec, schema, id, []iceberg.ManifestEntry{
		entry(iceberg.EntryStatusDELETED, digest.Bytes([]byte("a"))+digest.Bytes([]byte("b"))),
		entry(iceberg.EntryStatusADDED, "kept"),
	})
	testenv.Must(t, err)
	for _, key := range []string{"metadata/m.avro", "metadata/engine/m.avro", "engine.d/metadata/m.avro"} {
		entries, err := iceberg.ReadManifest(written, strings.NewReader(scrubbed(t, key, before.String())), false)
		testenv.Must(t, err)
		testenv.Equal(t, "entries", len(entries), 1)
		testenv.Equal(t, "file", entries[0].DataFile().FilePath(), "kept")
	}
	testenv.Equal(t, "an asset", scrubbed(t, "data/m.avro", before.String()), before.String())
}

func TestPackedMetadataStaysPacked(t *testing.T) {
	const key = "metadata/1.gz.metadata.json"
	const document = `{"snapshots": [{"snapshot-id": 1, "summary": {"operation": "append", "portolake.message": "secret"}}]}`
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{key: string(gz.Pack([]byte(document), 1))})
	testenv.Must(t, Table(t.Context(), store.Folder(dir), []string{key}, map[int64]string{1: "private"}))
	file := []byte(testenv.Tree(t, dir)[key])
	after, err := gz.Unpack(file, key)
	testenv.Must(t, err)
	testenv.Equal(t, "is packed JSON", gz.IsPacked(file) && json.Valid(after), true)
	testenv.Equal(t, "has the secret", bytes.Contains(after, []byte("secret")), false)
}
