package restapi

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/server/facade"
	"portolan/internal/server/httpjson"
)

// loaded is a table or a view as a client gets it.
type loaded struct {
	// A staged table has no location.
	Location string            `json:"metadata-location,omitempty"`
	Metadata any               `json:"metadata"`
	Config   map[string]string `json:"config"`
}

func loadedAt(location string, metadata any) loaded {
	return loaded{location, metadata, map[string]string{}}
}

// The properties that say where in the commit graph a table was loaded. They are not stored.
const (
	commitProperty  = tables.CommitProperty
	refProperty     = "nessie.commit.ref"
	contentProperty = "nessie.catalog.content-id"
)

func (r *request) loadTable() (any, error) {
	line, c, err := r.found(graph.Table)
	if err != nil {
		return nil, err
	}
	t, err := r.readTable(line, r.path.key)
	if err != nil {
		return nil, err
	}
	at := line.Ref()
	if at.Hash == "" {
		return loadedAt(t.MetadataLocation, t.Metadata), nil
	}
	doc, err := tables.Document(t.Metadata)
	if err != nil {
		return nil, err
	}
	properties := iceberg.Properties{}
	maps.Copy(properties, t.Metadata.Properties())
	properties[commitProperty] = string(at.Hash)
	properties[refProperty] = cmp.Or(at.Name, string(backend.Detached))
	properties[contentProperty] = c.ID
	doc["properties"] = properties
	return loadedAt(t.MetadataLocation, doc), nil
}

func (r *request) readTable(line facade.Line, key graph.Key) (*tables.Table, error) {
	t, err := line.Table(r.ctx, key, r.writer())
	if err == nil && t.Frozen != nil {
		// An engine would follow the table's locations to the old folder.
		err = t.Frozen
	}
	return t, err
}

func (r *request) credentials() (any, error) {
	_, _, err := r.found(graph.Table)
	return map[string]any{"storage-credentials": []any{}}, err
}

// guarded turns what iceberg-go says of a client's input, even a panic, into a refusal.
func guarded[T any](build func() (T, error)) (result T, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = graph.Invalidf("the request does not describe sound metadata")
		}
	}()
	result, err = build()
	if err != nil {
		err = graph.Invalidf("%.1000v", err)
	}
	return result, err
}

func (r *request) createTable() (any, error) {
	var body struct {
		Name, Location string
		Schema         *iceberg.Schema
		Spec           *iceberg.UnboundPartitionSpec `json:"partition-spec"`
		Order          *table.UnboundSortOrder       `json:"write-order"`
		Staged         bool                          `json:"stage-create"`
		Properties     iceberg.Properties
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	t, err := r.named(identifier{r.namespaceParts(), body.Name})
	if err != nil {
		return nil, err
	}
	if body.Schema == nil {
		return nil, graph.Invalidf("a table needs a schema")
	}
	folder, err := r.chooseFolder(t, graph.Table, body.Location)
	if err != nil {
		return nil, err
	}
	metadata, err := guarded(func() (table.Metadata, error) {
		spec, order := iceberg.UnpartitionedSpec, table.UnsortedSortOrder
		if body.Spec != nil {
			spec = &body.Spec.PartitionSpec
		}
		if body.Order != nil {
			order = body.Order.SortOrder
		}
		return table.NewMetadata(body.Schema, spec, order, folder, r.sparing(body.Properties))
	})
	if err != nil {
		return nil, err
	}
	reply := loadedAt("", metadata)
	err = r.change(t.ref, func(e *edit) (err error) {
		if err := r.checkFree(e, graph.Table, t.key); err != nil {
			return err
		}
		if err := r.checkTable(t.key, nil, metadata); err != nil {
			return err
		}
		err = makeFolders(metadata.Location())
		if err != nil || body.Staged {
			return err
		}
		reply, err = r.putTable(e, t.key, nil, "Create", metadata)
		return err
	})
	return reply, err
}

// sparing returns a new table's properties. On branches, one's files are often
// another's too, so engines must not delete any.
func (r *request) sparing(given iceberg.Properties) iceberg.Properties {
	properties := iceberg.Properties{}
	if r.Repo != nil {
		properties["gc.enabled"] = "false"
	}
	maps.Copy(properties, given)
	return properties
}

func (r *request) registerTable() (any, error) {
	var body struct {
		Name      string
		Location  string `json:"metadata-location"`
		Overwrite bool
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	t, err := r.named(identifier{r.namespaceParts(), body.Name})
	if err != nil {
		return nil, err
	}
	if err := tables.Confine(body.Location, r.Warehouse); err != nil {
		return nil, err
	}
	metadata, err := tables.OpenStore(r.Main.OpenStore).Metadata(r.ctx, body.Location)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrDamaged) || durable.IsFolder(err) {
		return nil, graph.Invalidf("%.300s is not a table's metadata file", body.Location)
	}
	if err != nil {
		return nil, err
	}
	// A second name for a collection would let an engine expire its versions.
	created := &tables.Table{ID: backend.CollectionID(body.Location), Metadata: metadata}
	if _, err := admit.Table(nil, created, admit.Foreign); err != nil {
		return nil, err
	}
	if err := r.checkTable(t.key, nil, metadata); err != nil {
		return nil, err
	}
	return loadedAt(body.Location, metadata), r.change(t.ref, func(e *edit) error {
		c := tables.ContentOf(metadata, body.Location)
		e.message = fmt.Sprintf("Register Iceberg table '%s' from '%s'", t.key, body.Location)
		e.add(graph.Put, t.key, c)
		old, _ := e.Content(r.ctx, t.key) // Any failure comes again in checkFree.
		if body.Overwrite && old.Is(graph.Table) {
			c.ID = old.ID
			return nil
		}
		return r.checkFree(e, graph.Table, t.key)
	})
}
