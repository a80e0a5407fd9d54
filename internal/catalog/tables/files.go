package tables

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/gz"
	"portolan/internal/base/location"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/memo"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
)

// OpenStore opens the store at a location.
type OpenStore func(ctx context.Context, location string) (store.Store, error)

// Read returns the document at a location.
func (open OpenStore) Read(ctx context.Context, at string) ([]byte, error) {
	dir, name := path.Split(at)
	files, err := open(ctx, dir)
	if err != nil {
		return nil, err
	}
	data, err := store.Read(ctx, files, name)
	if err != nil {
		return nil, err
	}
	data, err = gz.Unpack(data, at) // An engine packs the metadata if the table's properties ask for that.
	if err != nil {
		return nil, fault.Errorf(backend.ErrDamaged, "%s cannot be unpacked (%w); restore that file from a backup", at, err)
	}
	return data, nil
}

// parsed can be shared because metadata hands out only copies of its parts.
var parsed = memo.Parser[table.Metadata]{Parse: table.ParseMetadataBytes}

// Metadata returns the table metadata at a location.
func (open OpenStore) Metadata(ctx context.Context, at string) (table.Metadata, error) {
	data, err := open.Read(ctx, at)
	if err != nil {
		return nil, err
	}
	metadata, err := parsed.Get(data)
	if err != nil {
		return nil, fault.Errorf(backend.ErrDamaged, "%s is not Iceberg metadata (%w); restore that file from a backup",
			at, err)
	}
	return metadata, nil
}

// Encode returns metadata as a document, which a command is likely to read back soon.
func Encode(metadata table.Metadata) ([]byte, error) {
	data, err := json.Marshal(metadata)
	if err == nil {
		parsed.Put(data, metadata)
	}
	return data, err
}

// WriteMetadata stores the metadata file that follows old, which may be empty, and
// returns its key.
func WriteMetadata(ctx context.Context, files store.Store, old string, data []byte) (string, error) {
	count := 0
	if number, _, ok := strings.Cut(path.Base(old), "-"); ok {
		count, _ = strconv.Atoi(number)
		count++
	}
	key := fmt.Sprintf("metadata/%05d-%s.metadata.json", count, uuid.New())
	return key, store.Write(ctx, files, key, data, asMetadata)
}

var asMetadata = store.PutOptions{ContentType: mediatype.JSON, Immutable: true}

// Folder returns the location of a collection's table in a warehouse.
func Folder(warehouse string, id backend.CollectionID) string {
	return strings.TrimSuffix(warehouse, "/") + "/" + Name + "/" + string(id)
}

// Confine refuses a location that a client gives, unless it is in the warehouse.
func Confine(at, warehouse string) error {
	key, inside := location.Within(location.AsS3(strings.TrimSuffix(at, "/")), location.AsS3(warehouse))
	if inside && store.ValidKey(key) && !strings.Contains(key, ":/") {
		return nil
	}
	return graph.Errorf(graph.BadRequest,
		"%.300q is not a plain path inside the warehouse, %s; give a location there, or none", at, warehouse)
}

// ContentOf returns the content for a table's metadata file, without an ID.
func ContentOf(m table.Metadata, at string) *graph.Content {
	c := &graph.Content{
		Type:      graph.Table,
		Metadata:  at,
		Schema:    m.CurrentSchema().ID,
		Spec:      m.DefaultPartitionSpec(),
		SortOrder: m.DefaultSortOrder(),
	}
	if main := m.CurrentSnapshot(); main != nil {
		c.Snapshot = main.SnapshotID
	}
	return c
}
