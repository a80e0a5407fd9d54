// Package hive keeps the pointers of tables in a Hive metastore. Importing it lets package tables
// open such a catalog.
//
// iceberg-go has a Hive catalog too. It copies every property of a table into the metastore, where
// the ledger outgrows the columns; it never gets past a dead writer's lock, and does not notice
// when it has lost its own; and it reads tables with a call that Hive 4.0.1 has dropped.
package hive

import (
	"context"
	"errors"
	"fmt"
	"os/user"
	"slices"
	"strings"
	"sync/atomic"

	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
)

// catalog is a metastore.
type catalog struct {
	*tables.Pointed
	*connections
	user     string
	patience patience
	// locksOnly says that the metastore fails any change that is conditional.
	locksOnly atomic.Bool
}

func init() { tables.RegisterService("hive", open) }

func open(
	_ context.Context, _, warehouse string, properties map[string]string, openStore tables.OpenStore,
) (tables.Catalog, error) {
	addresses, err := parseURI(properties["uri"])
	if err != nil {
		return nil, err
	}
	c := &catalog{connections: &connections{addresses: addresses}, user: agent, patience: usualPatience}
	c.Pointed = tables.NewPointed(c, warehouse, openStore)
	me, err := user.Current()
	if err == nil {
		c.user = me.Username
	}
	return c, nil
}

func (c *catalog) Describe() (kind, uri string) {
	return "hive", "thrift://" + strings.Join(c.addresses, ",thrift://")
}

// TableName implements tables.Renaming.
func (c *catalog) TableName(id backend.CollectionID) string { return nameOf(id).String() }

func (c *catalog) Close() error {
	c.close()
	return nil
}

// wrap names the metastore in an error.
func (c *catalog) wrap(err error) error {
	if err == nil || errors.Is(err, tables.ErrRace) {
		return err
	}
	_, uri := c.Describe()
	exception, thrown := errors.AsType[interface {
		error
		GetMessage() string
	}](err)
	if thrown {
		return fmt.Errorf("the Hive metastore %s: %.1000s", uri, exception.GetMessage())
	}
	return fmt.Errorf("the Hive metastore %s: %w", uri, err)
}

// table returns a collection's table, or nil if there is none.
func (c *catalog) table(ctx context.Context, id backend.CollectionID) (*hms.Table, error) {
	n := nameOf(id)
	request := hms.NewGetTableRequest()
	request.DbName, request.TblName = n.database, n.table
	reply, err := c.api().GetTableReq(ctx, request)
	if is[*hms.NoSuchObjectException](err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	at := pointerOf(reply.Table)
	if at == "" {
		return nil, fault.Errorf(backend.ErrInvalid, "%s is not an Iceberg table; give the collection %q another name", n, id)
	}
	other, _ := n.collection(at)
	if other != id {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%q would be the table %s, which the collection %q is; spell it the same, or choose another name", id, n, other)
	}
	return reply.Table, nil
}

// Get implements tables.Pointers.
func (c *catalog) Get(ctx context.Context, key graph.Key) (string, error) {
	id, _ := tables.CollectionAt(key)
	t, err := c.table(ctx, id)
	return pointerOf(t), c.wrap(err)
}

func (c *catalog) List(ctx context.Context) (ids []backend.CollectionID, err error) {
	databases, err := c.api().GetDatabases(ctx, tables.Name+"|"+tables.Name+separator+"*")
	if err != nil {
		return nil, c.wrap(err)
	}
	for _, database := range databases {
		found, err := c.listIn(ctx, database)
		if err != nil {
			return nil, c.wrap(err)
		}
		ids = append(ids, found...)
	}
	return ids, nil
}

// tablesAtOnce is the batch that Hive's own client asks for.
const tablesAtOnce = 300

func (c *catalog) listIn(ctx context.Context, database string) (ids []backend.CollectionID, err error) {
	names, err := c.api().GetAllTables(ctx, database)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(names, tablesAtOnce) {
		reply, err := c.api().GetTableObjectsByNameReq(ctx, &hms.GetTablesRequest{DbName: database, TblNames: batch})
		if err != nil {
			return nil, err
		}
		for _, t := range reply.Tables {
			id, ours := name{database, t.TableName}.collection(pointerOf(t))
			if ours && pointerOf(t) != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids, nil
}
