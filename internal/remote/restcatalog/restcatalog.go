// Package restcatalog writes the files that make a remote a read-only Iceberg REST catalog. Each is the
// reply to one GET request, at that request's path.
package restcatalog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
)

// Namespace has every table. The path of a nested namespace would hold a control character, which
// neither Windows nor the clients of buckets can store.
const Namespace = "portolake"

// Dir is the folder of the catalog's files.
const Dir = layout.IcebergDir + "/v1"

const (
	configKey     = Dir + "/config"
	namespacesKey = Dir + "/namespaces"
	namespaceKey  = namespacesKey + "/" + Namespace
	tablesKey     = namespaceKey + "/tables"

	// The endpoints tell a client that it can only read.
	config = `{"defaults":{},"overrides":{},"endpoints":["GET /v1/{prefix}/namespaces",` +
		`"GET /v1/{prefix}/namespaces/{namespace}","GET /v1/{prefix}/namespaces/{namespace}/tables",` +
		`"GET /v1/{prefix}/namespaces/{namespace}/tables/{table}"]}`
)

// TableName returns the name of a collection's table. No collection has a dot in its own name.
func TableName(id backend.CollectionID) string { return strings.ReplaceAll(string(id), "/", ".") }

// Catalog is the catalog at the root of a remote.
type Catalog struct {
	Store store.Store
	// Bucket is the same store, if a key there can also be the start of others, and else nil. Not every bucket
	// takes such objects, so they are kept apart from what an upload plans and reports.
	Bucket store.Store
	// Repair checks those objects even if their replies have not changed, and lists every table that is there.
	Repair bool
	// Later says that a Put with Repair will follow, and leaves the lists to that one.
	Later bool
	Warn  func(string)
}

// Put makes the catalog offer a collection's table with the metadata that is at a location. Nil metadata
// takes the table out. It returns store.ErrChanged if another publisher changes the list meanwhile, and
// does nothing if somebody else's file is in the catalog's place.
func (c Catalog) Put(ctx context.Context, id backend.CollectionID, location string, metadata []byte) error {
	old, err := store.ReadOptional(ctx, c.Store, configKey)
	inTheWay := durable.IsFolder(err) || durable.IsNotFolder(err) || (len(old) > 0 && !isConfig(old))
	if inTheWay || TableName(id) == layout.Landing {
		return nil
	}
	if err != nil {
		return err
	}
	var offered []string
	if metadata == nil {
		err = c.removeTable(ctx, TableName(id))
	} else {
		offered = append(offered, TableName(id))
		err = c.putTable(ctx, TableName(id), location, metadata)
	}
	if err != nil || c.Later {
		return err
	}
	listed, err := c.listTables(ctx, offered)
	if err != nil || !listed {
		return err
	}
	if err := c.putFolder(ctx, namespaceKey, fixed(`{"namespace":["`+Namespace+`"],"properties":{}}`)); err != nil {
		return err
	}
	if err := c.putFolder(ctx, namespacesKey, fixed(`{"namespaces":[["`+Namespace+`"]]}`)); err != nil {
		return err
	}
	if string(old) == config {
		return nil
	}
	return c.write(ctx, configKey, []byte(config), nil)
}

// isConfig recognises the catalog's own file, even if it has been cut short.
func isConfig(data []byte) bool {
	return strings.HasPrefix(config, string(data)) || bytes.HasPrefix(data, []byte(`{"defaults":`))
}

// update returns a reply, given the one that is there.
type update func(old []byte) ([]byte, error)

func fixed(text string) update { return func([]byte) ([]byte, error) { return []byte(text), nil } }

func (c Catalog) write(ctx context.Context, key string, data []byte, expect *string) error {
	return store.Write(ctx, c.Store, key, data, store.PutOptions{ContentType: mediatype.JSON, Expect: expect})
}

func (c Catalog) putTable(ctx context.Context, name, location string, metadata json.RawMessage) error {
	key := tablesKey + "/" + name
	old, err := store.ReadOptional(ctx, c.Store, key)
	if err != nil {
		return err
	}
	table, err := json.Marshal(map[string]any{"metadata-location": location, "metadata": metadata, "config": struct{}{}})
	if err != nil || bytes.Equal(old, table) {
		return err
	}
	return c.write(ctx, key, table, nil)
}

// listTables adds names to the list of tables. It reports whether there were any.
func (c Catalog) listTables(ctx context.Context, names []string) (bool, error) {
	if len(names) == 0 && !c.Repair {
		return false, nil
	}
	err := c.putFolder(ctx, tablesKey, func(old []byte) ([]byte, error) {
		if !c.Repair {
			return listing(append(namesIn(old), names...)), nil
		}
		files, err := store.Sub(c.Store, tablesKey).List(ctx, "")
		for name := range files {
			if name != layout.Landing && backend.CollectionID(strings.ReplaceAll(name, ".", "/")).Validate() == nil {
				names = append(names, name)
			}
		}
		if len(names) == 0 && old == nil {
			return nil, err
		}
		return listing(names), err
	})
	return len(names) > 0, err
}

// removeTable deletes last, so that the list never names a table that is not there.
func (c Catalog) removeTable(ctx context.Context, name string) error {
	key := tablesKey + "/" + name
	old, err := store.ReadOptional(ctx, c.Store, key)
	if err != nil || old == nil {
		return err
	}
	without := func(old []byte) ([]byte, error) {
		return listing(slices.DeleteFunc(namesIn(old), func(other string) bool { return other == name })), nil
	}
	if err := c.putFolder(ctx, tablesKey, without); err != nil {
		return err
	}
	return c.Store.Delete(ctx, key)
}

// putFolder updates the reply at a path that is also a folder. A web server gives the folder's index.html
// for it. A bucket does not, so there it is also an object at the path itself. That is written first, so
// that whoever loses the race for index.html writes both again.
func (c Catalog) putFolder(ctx context.Context, dir string, reply update) error {
	key := path.Join(dir, layout.Landing)
	old, revision, err := store.ReadRevision(ctx, c.Store, key)
	if err != nil {
		return err
	}
	data, err := reply(old)
	if err != nil || data == nil {
		return err
	}
	changed := !bytes.Equal(old, data)
	if c.Bucket != nil && (changed || c.Repair) {
		err := c.putAtFolder(ctx, dir, data)
		if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrChanged) {
			c.Warn(fmt.Sprintf("engines may be unable to list the remote's tables: %v; 'portolan sync' tries again", err))
		}
	}
	if !changed {
		return nil
	}
	return c.write(ctx, key, data, &revision)
}

// putAtFolder writes an object whose key is the start of others, which must be there. A bucket that is kept
// in real folders cannot have it, and gives an empty reply in its place.
func (c Catalog) putAtFolder(ctx context.Context, dir string, data []byte) error {
	old, err := store.Read(ctx, c.Bucket, dir)
	if errors.Is(err, fs.ErrNotExist) || (err == nil && len(old) > 0 && !bytes.Equal(old, data)) {
		return store.Write(ctx, c.Bucket, dir, data, store.PutOptions{ContentType: mediatype.JSON})
	}
	return err
}

type identifier struct {
	Namespace []string `json:"namespace"`
	Name      string   `json:"name"`
}

type tableList struct {
	Identifiers []identifier `json:"identifiers"`
}

func namesIn(reply []byte) (names []string) {
	var list tableList
	_ = json.Unmarshal(reply, &list) // A sync mends a damaged list.
	for _, table := range list.Identifiers {
		names = append(names, table.Name)
	}
	return names
}

// listing returns the reply that lists some tables.
func listing(names []string) []byte {
	list := tableList{Identifiers: []identifier{}}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		list.Identifiers = append(list.Identifiers, identifier{[]string{Namespace}, name})
	}
	data, _ := json.Marshal(list) // It has only strings.
	return data
}
