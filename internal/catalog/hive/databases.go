package hive

import (
	"context"
	"maps"

	hms "github.com/beltran/gohive/hive_metastore"

	"portolan/internal/base/durable"
	"portolan/internal/catalog/tables"
)

// This file makes databases, and keeps what a team knows of its metastore.

// These parameters are on the database of the collections that are not nested.
const (
	identityParameter  = tables.Name + ".id"
	locksOnlyParameter = tables.Name + ".locks-only"
)

// database returns a database, and makes it if it is missing.
func (c *catalog) database(ctx context.Context, name string) (*hms.Database, error) {
	found, err := c.api().GetDatabase(ctx, name)
	if !is[*hms.NoSuchObjectException](err) {
		return found, err
	}
	failure := c.api().CreateDatabase(ctx, &hms.Database{Name: name, Description: "Collections of Portolan"})
	found, err = c.api().GetDatabase(ctx, name)
	if err != nil && failure != nil { // Otherwise it has failed only because another writer was first.
		return nil, failure
	}
	return found, err
}

// Identity implements tables.Server. Every writer asks for it before it commits.
func (c *catalog) Identity(ctx context.Context, create bool) (string, error) {
	var parameters map[string]string
	database, err := c.api().GetDatabase(ctx, tables.Name)
	if err == nil {
		parameters = database.Parameters
	} else if !is[*hms.NoSuchObjectException](err) {
		return "", c.wrap(err)
	}
	c.locksOnly.Store(parameters[locksOnlyParameter] != "")
	if parameters[identityParameter] != "" || !create {
		return parameters[identityParameter], nil
	}
	id, err := c.setOnce(ctx, identityParameter, durable.Token())
	return id, c.wrap(err)
}

// setOnce sets one of those parameters unless another writer has, and returns its value.
func (c *catalog) setOnce(ctx context.Context, key, value string) (string, error) {
	l, err := c.lock(ctx, name{tables.Name, identityParameter}) // No table can have this name.
	if err != nil {
		return "", err
	}
	defer l.release(ctx)
	database, err := c.database(ctx, tables.Name)
	if err != nil {
		return "", err
	}
	parameters := map[string]string{key: value}
	maps.Copy(parameters, database.Parameters)
	database.Parameters = parameters
	return parameters[key], c.api().AlterDatabase(ctx, tables.Name, database)
}
