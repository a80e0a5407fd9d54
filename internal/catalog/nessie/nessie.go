// Package nessie keeps the pointers of tables on one branch of an outside Nessie server. Importing
// it lets package tables open such a catalog.
//
// It uses Nessie's API v2, which names a table's own metadata file. Nessie's Iceberg REST would show
// only the newest snapshot, and so one version.
package nessie

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
)

// timeout bounds one request, or one list with all its pages.
const timeout = time.Minute

// catalog is one ref of a server.
type catalog struct {
	*tables.Pointed
	client    *wire.Client
	uri, ref  string
	openStore tables.OpenStore
	listings  sync.Map // It has the result of tablesAt by hash, since a commit never changes.
}

func init() { tables.RegisterService("nessie", open) }

func open(
	ctx context.Context, _, warehouse string, properties map[string]string, openStore tables.OpenStore,
) (tables.Catalog, error) {
	c := &catalog{uri: tables.PublicURI(properties["uri"]), openStore: openStore}
	c.Pointed = tables.NewPointed(c, warehouse, openStore)
	token := cmp.Or(properties["token"], properties["authentication.token"])
	err := c.read(ctx, func(ctx context.Context) (err error) {
		c.client, err = wire.Connect(ctx, properties["uri"], token)
		return err
	})
	if errors.Is(err, backend.ErrInvalid) {
		return nil, fault.Errorf(backend.ErrInvalid, "iceberg.uri must be like http://HOST:19120/api/v2 for Nessie")
	}
	if err != nil {
		return nil, err
	}
	c.ref = cmp.Or(properties["ref"], c.client.DefaultBranch)
	if c.client.IsPortolan {
		return nil, fault.Errorf(backend.ErrUnsupported, "%s is 'portolan serve', which takes versions through "+
			"Iceberg REST; set iceberg.type to rest, and end iceberg.uri with /iceberg in place of /api/v2", c.uri)
	}
	return c, nil
}

func (c *catalog) Describe() (kind, uri string) { return "nessie", c.uri }

func (c *catalog) Close() error { return nil }

// wrap names the server in an error, and the setting that may be wrong.
func (c *catalog) wrap(err error) error {
	refusal, refused := errors.AsType[*graph.Error](err)
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, wire.ErrNoToken):
		return fault.Errorf(fs.ErrPermission, "the Nessie server %s needs one of its tokens; set iceberg.token", c.uri)
	case refused && refusal.Code == graph.RefNotFound:
		// It is no ErrNotFound, which would be taken for that of a collection.
		return fmt.Errorf("the Nessie server %s: %s; make that branch, or correct iceberg.ref", c.uri, refusal.Message)
	}
	return fmt.Errorf("the Nessie server %s: %w", c.uri, err)
}

// isRefusal reports whether the server has answered that it will not do what was asked.
func isRefusal(err error) bool {
	_, refused := errors.AsType[*graph.Error](err)
	return refused || errors.Is(err, fs.ErrPermission)
}

var readPolicy = retry.Policy{
	Tries: 4, FirstPause: 100 * time.Millisecond, LongestPause: time.Second,
	Retryable: func(err error) bool { return !isRefusal(err) && !errors.Is(err, context.DeadlineExceeded) },
}

// read makes requests that change nothing, again if they fail.
func (c *catalog) read(ctx context.Context, requests func(context.Context) error) error {
	return c.wrap(retry.Do(ctx, readPolicy, func() error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		return requests(ctx)
	}))
}

// view is some contents of the ref at one commit.
type view struct {
	at       graph.Ref
	contents map[graph.Key]*wire.Content
}

// look reads a key, and the namespaces above it.
func (c *catalog) look(ctx context.Context, key graph.Key) (view, error) {
	var keys []wire.ContentKey
	for ; key != ""; key = key.Parent() {
		keys = append(keys, wire.KeyOf(key))
	}
	var reply struct {
		Contents []struct {
			Key     wire.ContentKey
			Content *wire.Content
		}
		EffectiveReference wire.Reference
	}
	err := c.read(ctx, func(ctx context.Context) error {
		path := wire.Tree(graph.Ref{Name: c.ref}) + "/contents"
		return c.client.Call(ctx, http.MethodPost, path, map[string]any{"requestedKeys": keys}, &reply)
	})
	v := view{reply.EffectiveReference.Ref(), map[graph.Key]*wire.Content{}}
	for _, found := range reply.Contents {
		v.contents[graph.KeyOf(found.Key.Elements...)] = found.Content
	}
	return v, err
}

// Get implements tables.Pointers.
func (c *catalog) Get(ctx context.Context, key graph.Key) (string, error) {
	v, err := c.look(ctx, key)
	content := wire.ValueOf(v.contents[key])
	if content.Type != graph.Table {
		return "", err
	}
	return content.Location, err
}

// Swap implements tables.Pointers. Nessie refuses a commit if one of its keys has changed since
// the commit at which it was seen.
func (c *catalog) Swap(ctx context.Context, move tables.Move) error {
	v, err := c.look(ctx, move.Key)
	if err != nil {
		return fault.Errorf(tables.ErrNotCommitted, "%w", err)
	}
	old := wire.ValueOf(v.contents[move.Key])
	if old.Type != "" && old.Type != graph.Table {
		return c.inTheWay(move.Key, old.Type)
	}
	if old.Location != move.From {
		return tables.ErrRace
	}
	operations, err := c.namespaces(v, move.Key.Parent())
	if err != nil {
		return err
	}
	next := tables.ContentOf(move.Metadata, move.To)
	next.ID = old.ID
	operations = append(operations, graph.Operation{Action: graph.Put, Key: move.Key, Content: next})
	return c.commit(ctx, v.at, cmp.Or(move.Note, "Update "+move.Key.String()), operations)
}

func (c *catalog) inTheWay(key graph.Key, found graph.Type) error {
	return fault.Errorf(tables.ErrNotCommitted,
		"%s is of the type %s on the Nessie server %s; drop it there, or choose another name", key, found, c.uri)
}

// namespaces returns the operations that make a namespace, and those above it, where they are missing.
func (c *catalog) namespaces(v view, key graph.Key) (operations []graph.Operation, err error) {
	for ; key != ""; key = key.Parent() {
		found := v.contents[key]
		if found == nil {
			put := graph.Operation{Action: graph.Put, Key: key, Content: &graph.Content{Type: graph.Namespace}}
			operations = append([]graph.Operation{put}, operations...)
		} else if found.Type != graph.Namespace {
			return nil, c.inTheWay(key, found.Type)
		}
	}
	return operations, nil
}

func (c *catalog) commit(ctx context.Context, seen graph.Ref, message string, operations []graph.Operation) error {
	if seen.Type != backend.Branch {
		return fault.Errorf(tables.ErrNotCommitted,
			"%s is not a branch of the Nessie server %s, so it can only be read; change iceberg.ref", c.ref, c.uri)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A commit is not cancelled once it is sent, so that its outcome is known.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	_, err := c.client.Commit(ctx, seen, graph.Meta{Message: message}, operations)
	switch {
	case errors.Is(err, backend.ErrConflict):
		return tables.ErrRace
	case isRefusal(err):
		return fault.Errorf(tables.ErrNotCommitted, "%w", c.wrap(err))
	}
	return c.wrap(err)
}

// Identity implements tables.Server. It is the ID of Portolan's namespace, which branches inherit.
func (c *catalog) Identity(ctx context.Context, create bool) (id string, err error) {
	key := graph.KeyOf(tables.Name)
	err = tables.Retry(ctx, "the namespace "+tables.Name, func() error {
		v, err := c.look(ctx, key)
		id = wire.ValueOf(v.contents[key]).ID
		if err != nil || v.contents[key] != nil || !create {
			return err
		}
		put := graph.Operation{Action: graph.Put, Key: key, Content: &graph.Content{Type: graph.Namespace}}
		failure := c.commit(ctx, v.at, "Create the namespace "+tables.Name, []graph.Operation{put})
		// The server chooses the ID. It does not matter whose commit made it, nor if the reply was lost.
		v, err = c.look(ctx, key)
		id = wire.ValueOf(v.contents[key]).ID
		if id == "" && failure != nil {
			return failure
		}
		return err
	})
	return id, err
}
