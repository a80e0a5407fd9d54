package restapi

import (
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/view"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/server/httpjson"
)

func (r *request) readView(c *graph.Content) (view.Metadata, error) {
	data, err := tables.OpenStore(r.Main.OpenStore).Read(r.ctx, c.Metadata)
	if err != nil {
		return nil, err
	}
	metadata, err := view.ParseMetadataBytes(data)
	if err != nil {
		return nil, fault.Errorf(backend.ErrDamaged, "%s is not a view's metadata; restore that file from a backup",
			c.Metadata)
	}
	return metadata, nil
}

func (r *request) loadView() (any, error) {
	_, c, err := r.found(graph.SQLView)
	if err != nil {
		return nil, err
	}
	metadata, err := r.readView(c)
	return loadedAt(c.Metadata, metadata), err
}

func (r *request) putView(
	e *edit, key graph.Key, old *graph.Content, verb string, metadata view.Metadata,
) (loaded, error) {
	e.message = fmt.Sprintf("%s %s %s", verb, graph.SQLView, key)
	next := &graph.Content{Type: graph.SQLView, Snapshot: metadata.CurrentVersionID(), Schema: metadata.CurrentSchemaID()}
	at, err := r.put(e, key, next, old, metadata.Location(), metadata)
	return loadedAt(at, metadata), err
}

func (r *request) createView() (any, error) {
	var body struct {
		Name, Location string
		Schema         *iceberg.Schema
		Version        *view.Version `json:"view-version"`
		Properties     iceberg.Properties
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	t, err := r.named(identifier{r.namespaceParts(), body.Name})
	if err != nil {
		return nil, err
	}
	if body.Schema == nil || body.Version == nil {
		return nil, graph.Invalidf("a view needs a schema and a view-version")
	}
	folder, err := r.chooseFolder(t, graph.SQLView, body.Location)
	if err != nil {
		return nil, err
	}
	metadata, err := guarded(func() (view.Metadata, error) {
		return view.NewMetadata(body.Version, body.Schema, folder, body.Properties)
	})
	if err != nil {
		return nil, err
	}
	if err := r.checkFolder(t.key, graph.SQLView, folder); err != nil {
		return nil, err
	}
	var reply loaded
	err = r.change(t.ref, func(e *edit) (err error) {
		if err := r.checkFree(e, graph.SQLView, t.key); err != nil {
			return err
		}
		reply, err = r.putView(e, t.key, nil, "Create", metadata)
		return err
	})
	return reply, err
}

func (r *request) updateView() (any, error) {
	var body struct {
		Requirements view.Requirements
		Updates      json.RawMessage
	}
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	var reply loaded
	err := r.change(r.path.ref, func(e *edit) error {
		old, err := r.find(e, graph.SQLView, r.path.key)
		if err != nil {
			return err
		}
		base, err := r.readView(old)
		if err != nil {
			return err
		}
		for _, requirement := range body.Requirements {
			if err := requirement.Validate(base); err != nil {
				return commitFailed(err)
			}
		}
		// It stays beside its last metadata file, even if the catalog has moved since.
		folder := strings.TrimSuffix(old.Metadata, "/metadata/"+path.Base(old.Metadata))
		metadata, err := guarded(func() (view.Metadata, error) { return updatedView(base, folder, body.Updates) })
		if err == nil && metadata.Location() != folder {
			err = r.checkFolder(r.path.key, graph.SQLView, metadata.Location())
		}
		if err != nil {
			return err
		}
		reply, err = r.putView(e, r.path.key, old, "Update", metadata)
		return err
	})
	return reply, err
}

func updatedView(base view.Metadata, folder string, encoded []byte) (view.Metadata, error) {
	var updates view.Updates
	builder, err := view.MetadataBuilderFromBase(base)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(encoded, &updates); err != nil {
		return nil, err
	}
	builder.SetLoc(folder)
	for _, update := range updates {
		if err := update.Apply(builder); err != nil {
			return nil, err
		}
	}
	return builder.Build()
}
