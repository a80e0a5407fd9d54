package restapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
	"portolan/internal/server/facade"
	"portolan/internal/server/httpjson"
)

// This file makes the commit of every route that changes something.

// edit is one attempt at a commit.
type edit struct {
	facade.Line
	message    string
	operations []graph.Operation
	undo       []func() // Each of them deletes a metadata file.
}

func (e *edit) add(action graph.Action, key graph.Key, c *graph.Content) {
	e.operations = append(e.operations, graph.Operation{Action: action, Key: key, Content: c})
}

// change commits what plan adds to an edit. If another writer changes one of those
// keys first, it plans again, so that requirements are judged against the new state.
func (r *request) change(ref string, plan func(*edit) error) error {
	done, err := r.Main.Writing(r.ctx)
	if err != nil {
		return err
	}
	defer done()
	err = tables.Retry(r.ctx, "the table", func() error { return r.attempt(ref, plan) })
	conflict := graph.FirstConflict(err)
	switch {
	case conflict.Type == graph.NamespaceNotEmpty:
		return httpjson.Named(http.StatusConflict, "NamespaceNotEmptyException", "Namespace %s is not empty", conflict.Key)
	case conflict.OfNamespace():
		return httpjson.Named(http.StatusNotFound, "NoSuchNamespaceException", "%v", err)
	}
	return err
}

// attempt plans an edit of a ref as it is now, and commits it unless it has no message.
func (r *request) attempt(ref string, plan func(*edit) error) error {
	line, err := r.At(r.ctx, ref)
	if err != nil {
		return err
	}
	if err := line.Writable(r.ctx); err != nil {
		return err
	}
	e := &edit{Line: line}
	if err := plan(e); err != nil {
		e.abandon()
		return err
	}
	if e.message == "" {
		return nil
	}
	err = e.Commit(r.ctx, httpjson.HeaderMeta(r.http, graph.Meta{Message: e.message}), r.writer(), e.operations)
	// After the server's own failure the commit may stand, and then it needs its files.
	refused := errors.Is(err, tables.ErrRace) || httpjson.Status(err) < http.StatusInternalServerError
	if err != nil && refused && !errors.Is(err, backend.ErrPostAdd) {
		e.abandon()
	}
	return err
}

func (e *edit) abandon() {
	for _, undo := range e.undo {
		undo()
	}
}

// put writes the metadata that follows old, which is nil for a new key, and adds the
// operation that makes it the key's. It returns the file's location.
func (r *request) put(e *edit, key graph.Key, next, old *graph.Content, folder string, metadata any) (string, error) {
	if old == nil {
		old = new(graph.Content)
	} else if !strings.HasPrefix(old.Metadata, folder+"/metadata/") {
		// A file in the warehouse can name any location.
		if err := r.Repo.Confine(r.ctx, folder, r.Warehouse); err != nil {
			return "", err
		}
	}
	data, err := json.Marshal(metadata)
	if err != nil {
		return "", graph.Invalidf("the metadata cannot be written: %.300v", err)
	}
	files, err := r.Main.OpenStore(r.ctx, folder)
	if err != nil {
		return "", err
	}
	name, err := tables.WriteMetadata(r.ctx, files, old.Metadata, data)
	e.undo = append(e.undo, func() { store.DeleteAll(r.ctx, files, []string{name}) })
	next.ID, next.Metadata = old.ID, files.Location(name)
	e.add(graph.Put, key, next)
	return next.Metadata, err
}

// putTable is put for a table. verb starts the commit's message.
func (r *request) putTable(
	e *edit, key graph.Key, old *graph.Content, verb string, metadata table.Metadata,
) (loaded, error) {
	e.message = fmt.Sprintf("%s %s %s", verb, graph.Table, key)
	at, err := r.put(e, key, tables.ContentOf(metadata, ""), old, fence.Folder(metadata), metadata)
	return loadedAt(at, metadata), err
}
