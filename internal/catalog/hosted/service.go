// Package hosted is the client of catalogs that are a service: REST and Glue. Importing it lets
// package tables open them.
package hosted

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/secret"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// ColleagueHeader tells a Portolan server that its client is Portolan too, and not an
// engine that knows nothing of versions.
const ColleagueHeader = "Portolan-Keeps-Ledger"

// GateException is the type of the error with which a Portolan server refuses a version that
// fails its gates.
const GateException = "GateFailedException"

// service is what REST and Glue have in common: iceberg-go is the client of both.
type service struct {
	client    catalog.Catalog
	kind, uri string
	openStore tables.OpenStore
	dialect
}

// dialect is what differs between the two.
type dialect interface {
	// Commit is that of tables.Catalog.
	Commit(ctx context.Context, base *tables.Table, note string, updates []table.Update) (*tables.Table, error)
	// identifier returns the name of a collection's table.
	identifier(id backend.CollectionID) table.Identifier
	// locate returns the location to ask for a new table, or "" to leave that to the catalog.
	locate(ctx context.Context, id backend.CollectionID) (string, error)
	// below returns the namespaces that are one level below another.
	below(ctx context.Context, namespace table.Identifier) ([]table.Identifier, error)
}

// wrap turns a lost race into ErrRace, and names the catalog in any other error.
func (s *service) wrap(err error) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case errors.Is(err, table.ErrCommitFailed), errors.Is(err, catalog.ErrTableAlreadyExists),
		errors.Is(err, tables.ErrRace):
		return tables.ErrRace
	case isRefusal(err):
		return fault.Errorf(errRefused, "%s", s.describe(err))
	}
	return errors.New(s.describe(err))
}

// errRefused marks a wrapped error for which isRefusal held.
var errRefused = errors.New("refused")

// isRefusal reports whether a REST catalog has answered that it will not do what was asked.
func isRefusal(err error) bool {
	return errors.Is(err, rest.ErrBadRequest) || errors.Is(err, rest.ErrForbidden)
}

func (s *service) describe(err error) string {
	return fmt.Sprintf("the %s catalog: %s", strings.TrimSpace(s.kind+" "+s.uri), secret.Mask(err.Error()))
}

func (s *service) Describe() (kind, uri string) { return s.kind, s.uri }

func (s *service) Close() error {
	if closer, ok := s.client.(io.Closer); ok {
		return closer.Close()
	}
	return nil
}

func (s *service) Files(context.Context, backend.CollectionID) (store.Store, error) { return nil, nil }

func (s *service) table(
	ctx context.Context, id backend.CollectionID, stored table.Metadata, at string,
) (*tables.Table, error) {
	metadata, err := hideMarks(stored)
	if err != nil {
		return nil, err
	}
	metadata, err = restored(metadata)
	if err != nil {
		return nil, err
	}
	files, err := s.openStore(ctx, fence.Folder(metadata))
	return &tables.Table{ID: id, Metadata: metadata, MetadataLocation: at, Files: files, UUID: stored.TableUUID()}, err
}

func (s *service) Load(ctx context.Context, id backend.CollectionID) (*tables.Table, error) {
	t, err := s.client.LoadTable(ctx, s.identifier(id))
	if errors.Is(err, catalog.ErrNoSuchTable) || errors.Is(err, catalog.ErrNoSuchNamespace) {
		return nil, nil
	}
	if err != nil {
		return nil, s.wrap(err)
	}
	return s.table(ctx, id, t.Metadata(), t.MetadataLocation())
}

func (s *service) List(ctx context.Context) ([]backend.CollectionID, error) {
	namespaces, err := s.namespaces(ctx)
	var ids []backend.CollectionID
	for _, namespace := range namespaces {
		for ident, err := range s.client.ListTables(ctx, namespace) {
			if err != nil {
				return nil, s.wrap(err)
			}
			parts := append(strings.Split(strings.Join(namespace, "."), "."), ident[len(ident)-1])
			id, ours := tables.CollectionOf(parts)
			if ours && !isProbe(id) {
				ids = append(ids, id)
			}
		}
	}
	return ids, s.wrap(err)
}

// namespaces returns Portolan's namespace and those below it.
func (s *service) namespaces(ctx context.Context) ([]table.Identifier, error) {
	found, err := s.client.ListNamespaces(ctx, nil)
	if err != nil {
		return nil, err
	}
	isForeign := func(n table.Identifier) bool { return !strings.HasPrefix(strings.Join(n, ".")+".", tables.Name+".") }
	found = slices.DeleteFunc(found, isForeign)
	for i := 0; i < len(found); i++ {
		below, err := s.below(ctx, found[i])
		if err != nil {
			return nil, err
		}
		found = append(found, below...)
	}
	return found, nil
}

func (s *service) Draft(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema) (*tables.Table, error) {
	ident := s.identifier(id)
	for depth := 1; depth < len(ident); depth++ {
		exists, _ := s.client.CheckNamespaceExists(ctx, ident[:depth]) // If that is not known, creating it shows.
		if exists {
			continue
		}
		err := s.client.CreateNamespace(ctx, ident[:depth], nil)
		if err != nil && !errors.Is(err, catalog.ErrNamespaceAlreadyExists) {
			return nil, s.wrap(err)
		}
	}
	at, err := s.locate(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.create(ctx, id, schema, at)
}

// create makes an empty table at a location, or where the catalog likes if that is empty.
func (s *service) create(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema, at string,
) (*tables.Table, error) {
	options := []catalog.CreateTableOpt{catalog.WithProperties(iceberg.Properties{"format-version": "2"})}
	if at != "" {
		options = append(options, catalog.WithLocation(at))
	}
	t, err := s.client.CreateTable(ctx, s.identifier(id), schema, options...)
	if err != nil {
		return nil, s.wrap(err)
	}
	return s.table(ctx, id, t.Metadata(), t.MetadataLocation())
}
