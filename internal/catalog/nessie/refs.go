package nessie

import (
	"context"
	"fmt"
	"strings"

	"portolan/backend"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
	wire "portolan/internal/graph/nessiewire"
)

// This file lists the tables of this ref, and of the others.

func (c *catalog) List(ctx context.Context) ([]backend.CollectionID, error) {
	pointers, err := c.pointers(ctx, graph.Ref{Name: c.ref}, "prefix-key="+tables.Name)
	var ids []backend.CollectionID
	for key := range pointers {
		if id, ours := tables.CollectionAt(key); ours {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// pointers returns the tables that a query selects at a ref, with their metadata files if it asks for contents.
func (c *catalog) pointers(ctx context.Context, at graph.Ref, query string) (map[graph.Key]string, error) {
	found := map[graph.Key]string{}
	err := c.read(ctx, func(ctx context.Context) error {
		return wire.Pages(ctx, c.client, wire.Tree(at)+"/entries?"+query+"&", func(reply wire.Entries) wire.Page {
			for _, entry := range reply.Entries {
				if entry.Type == graph.Table {
					found[graph.KeyOf(entry.Name.Elements...)] = wire.ValueOf(entry.Content).Location
				}
			}
			return reply.Page
		})
	})
	return found, err
}

// tablesAt returns the metadata file of every table at a commit.
func (c *catalog) tablesAt(ctx context.Context, ref graph.Ref) (map[graph.Key]string, error) {
	if known, found := c.listings.Load(ref.Hash); found {
		return known.(map[graph.Key]string), nil
	}
	pointers, err := c.pointers(ctx, ref, "content=true")
	if err == nil {
		c.listings.Store(ref.Hash, pointers)
	}
	return pointers, err
}

// Elsewhere implements tables.Branching. This ref is looked at too, since another may have been
// merged into it and deleted after t was read.
func (c *catalog) Elsewhere(ctx context.Context, t *tables.Table) (map[string]*tables.Table, error) {
	var refs []graph.Ref
	err := c.read(ctx, func(ctx context.Context) (err error) {
		refs, err = c.client.Refs(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	users := map[string][]string{} // It has the refs at each metadata file.
	for _, ref := range refs {
		pointers, err := c.tablesAt(ctx, ref)
		if err != nil {
			return nil, err
		}
		for key, at := range pointers {
			_, inside := location.Within(at, fence.Folder(t.Metadata))
			if inside && at != t.MetadataLocation {
				users[at] = append(users[at], describe(ref, key, t.ID))
			}
		}
	}
	others := map[string]*tables.Table{}
	for at, refs := range users {
		name := strings.Join(refs, ", ")
		metadata, err := c.openStore.Metadata(ctx, at)
		if err != nil {
			return nil, fmt.Errorf("the Nessie ref %s must be mended or deleted: %w", name, err)
		}
		others[name] = &tables.Table{ID: t.ID, Metadata: metadata, MetadataLocation: at, Files: t.Files}
	}
	return others, nil
}

// describe names a ref, and the key at which it has a collection's table if that is not the usual one.
func describe(ref graph.Ref, key graph.Key, id backend.CollectionID) string {
	if key == tables.KeyOf(id) {
		return ref.Name
	}
	return fmt.Sprintf("%s (as %s)", ref.Name, key)
}
