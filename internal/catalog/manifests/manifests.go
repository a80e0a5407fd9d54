// Package manifests reads the manifest lists and manifests that any engine writes.
//
// It takes what Iceberg's Java library takes, which is more than iceberg-go does. DuckDB 1.5.1,
// for one, makes every field of a list optional, and labels a manifest of deletes as data.
package manifests

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/apache/iceberg-go"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

// listed is an entry of a manifest list. A field that is null or absent is zero.
type listed struct {
	Path          string                  `avro:"manifest_path"`
	Length        int64                   `avro:"manifest_length"`
	Spec          int32                   `avro:"partition_spec_id"`
	Content       iceberg.ManifestContent `avro:"content"`
	Sequence      int64                   `avro:"sequence_number"`
	MinSequence   int64                   `avro:"min_sequence_number"`
	Snapshot      int64                   `avro:"added_snapshot_id"`
	AddedFiles    int32                   `avro:"added_files_count"`
	ExistingFiles int32                   `avro:"existing_files_count"`
	DeletedFiles  int32                   `avro:"deleted_files_count"`
	AddedRows     int64                   `avro:"added_rows_count"`
	ExistingRows  int64                   `avro:"existing_rows_count"`
	DeletedRows   int64                   `avro:"deleted_rows_count"`
	Partitions    []iceberg.FieldSummary  `avro:"partitions"`

	// Older releases of the Java library have these names for the counts of files.
	AddedDataFiles    int32 `avro:"added_data_files_count"`
	ExistingDataFiles int32 `avro:"existing_data_files_count"`
	DeletedDataFiles  int32 `avro:"deleted_data_files_count"`
}

// ReadList decodes a manifest list of a table that is in a format version.
func ReadList(data []byte, version int) ([]iceberg.ManifestFile, error) {
	in, err := ocf.NewReader(bytes.NewReader(data), ocf.WithReaderSchemaFunc(knownPart))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	var list []iceberg.ManifestFile
	for {
		var m listed
		err := in.Decode(&m)
		if errors.Is(err, io.EOF) {
			return list, nil
		}
		if err != nil {
			return nil, err
		}
		if m.Path == "" {
			return nil, errors.New("one of its manifests has no path")
		}
		list = append(list, m.build(version))
	}
}

// lastPart is what knownPart last returned. A table's lists nearly all have one schema, and building
// that takes longer than reading a list.
var lastPart atomic.Pointer[part]

type part struct {
	whole  []byte
	schema *avro.Schema
}

// knownPart returns a list's own schema without the fields that listed lacks.
func knownPart(in *ocf.Reader) (*avro.Schema, error) {
	whole := in.Metadata()["avro.schema"]
	last := lastPart.Load()
	if last != nil && len(whole) > 0 && bytes.Equal(last.whole, whole) {
		return last.schema, nil
	}
	known := map[string]bool{}
	for field := range reflect.TypeFor[listed]().Fields() {
		known[field.Tag.Get("avro")] = true
	}
	root := in.Schema().Root()
	root.Fields = slices.DeleteFunc(root.Fields, func(f avro.SchemaField) bool { return !known[f.Name] })
	if !slices.ContainsFunc(root.Fields, func(f avro.SchemaField) bool { return f.Name == "manifest_path" }) {
		return nil, errors.New("it is not a manifest list")
	}
	schema, err := root.Schema()
	if err == nil {
		lastPart.Store(&part{whole, schema})
	}
	return schema, err
}

func (m listed) build(version int) iceberg.ManifestFile {
	b := iceberg.NewManifestFile(version, m.Path, m.Length, m.Spec, m.Snapshot)
	b.Content(m.Content).SequenceNum(m.Sequence, m.MinSequence).Partitions(m.Partitions)
	b.AddedFiles(m.AddedFiles + m.AddedDataFiles).AddedRows(m.AddedRows)
	b.ExistingFiles(m.ExistingFiles + m.ExistingDataFiles).ExistingRows(m.ExistingRows)
	b.DeletedFiles(m.DeletedFiles + m.DeletedDataFiles).DeletedRows(m.DeletedRows)
	return b.Build()
}

// An Avro file starts with the magic bytes and then a header.
var (
	magic        = []byte("Obj\x01")
	headerSchema = avro.MustParse(`{"type": "map", "values": "bytes"}`)
)

// ReadLive decodes the entries that a manifest has not marked as deleted. Its entry in the list,
// and not its own header, says whether it holds data files or delete files.
func ReadLive(data []byte, m iceberg.ManifestFile) (_ []iceberg.ManifestEntry, err error) {
	defer func() {
		if recover() != nil { // iceberg-go panics at an Avro file that has other fields.
			err = errors.New("it is not a manifest")
		}
	}()
	rest, isAvro := bytes.CutPrefix(data, magic)
	if !isAvro {
		return nil, errors.New("it is not an Avro file")
	}
	header := map[string][]byte{}
	blocks, err := headerSchema.Decode(rest, &header)
	if err != nil {
		return nil, err
	}
	header["content"] = []byte(m.ManifestContent().String())
	start, err := headerSchema.AppendEncode(bytes.Clone(magic), header)
	if err != nil {
		return nil, err
	}
	return iceberg.ReadManifest(m, io.MultiReader(bytes.NewReader(start), bytes.NewReader(blocks)), true)
}
