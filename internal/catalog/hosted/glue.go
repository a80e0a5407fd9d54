package hosted

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog/glue"
	_ "github.com/apache/iceberg-go/io/gocloud/s3" // Glue's client writes metadata to S3 itself.
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/utils"
	"github.com/aws/aws-sdk-go-v2/aws"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store/clouds/awsaccount"
)

// glueCatalog is AWS Glue, which keeps only pointers. Its client writes the metadata to a warehouse.
type glueCatalog struct {
	*service
	warehouse        string
	warehouseAccount aws.Config
	turns            string // It is the path of a lock file.
}

func init() { tables.RegisterService("glue", openGlue) }

func openGlue(
	ctx context.Context, root, warehouse string, properties map[string]string, openStore tables.OpenStore,
) (_ tables.Catalog, err error) {
	s := &glueCatalog{
		service:   &service{kind: "glue", openStore: openStore},
		warehouse: warehouse,
		turns:     filepath.Join(root, layout.Locks, "commit.lock"),
	}
	s.dialect = s
	s.client, err = newGlueClient(ctx, properties)
	if err != nil {
		return nil, s.wrap(err)
	}
	s.warehouseAccount, err = awsaccount.Of(ctx, properties, "s3")
	return s, s.wrap(err)
}

func newGlueClient(ctx context.Context, properties iceberg.Properties) (*glue.Catalog, error) {
	account, err := awsaccount.Of(ctx, properties, "glue")
	if err != nil {
		return nil, err
	}
	if endpoint := properties[glue.Endpoint]; endpoint != "" {
		account.BaseEndpoint = &endpoint
	}
	account.RetryMaxAttempts = properties.GetInt(glue.MaxRetries, account.RetryMaxAttempts)
	account.RetryMode = cmp.Or(aws.RetryMode(properties[glue.RetryMode]), account.RetryMode)
	return glue.NewCatalog(glue.WithAwsConfig(account), glue.WithAwsProperties(glue.AwsProperties(properties)))
}

// identifier makes one name of the namespace, because Glue's databases do not nest.
func (*glueCatalog) identifier(id backend.CollectionID) table.Identifier {
	ident := tables.Identifier(id)
	last := len(ident) - 1
	return table.Identifier{strings.Join(ident[:last], "."), ident[last]}
}

func (*glueCatalog) below(context.Context, table.Identifier) ([]table.Identifier, error) {
	return nil, nil
}

func (s *glueCatalog) locate(_ context.Context, id backend.CollectionID) (string, error) {
	return tables.Folder(s.warehouse, id), nil
}

func (s *glueCatalog) Load(ctx context.Context, id backend.CollectionID) (*tables.Table, error) {
	lower := strings.ToLower(string(id))
	if lower != string(id) {
		return nil, fault.Errorf(backend.ErrInvalid, "Glue keeps names in lower case; call the collection %q", lower)
	}
	return s.service.Load(ctx, id)
}

// Commit needs no marks, as that of REST does. Glue's client checks requirements itself, so it can be
// given any, and Glue then swaps only the version of the table that was checked.
func (s *glueCatalog) Commit(
	ctx context.Context, base *tables.Table, _ string, updates []table.Update,
) (*tables.Table, error) {
	// The client leaves a metadata file behind for each race that it loses at the
	// server, so writers in one folder take turns.
	unlock, err := durable.Lock(ctx, s.turns)
	if err != nil {
		return nil, err
	}
	defer unlock()
	requirements := []table.Requirement{unchanged{base.Metadata}}
	sending := utils.WithAwsConfig(ctx, &s.warehouseAccount)
	metadata, at, err := s.client.CommitTable(sending, s.identifier(base.ID), requirements, updates)
	if err != nil {
		return s.settle(ctx, base, updates, err)
	}
	return s.table(ctx, base.ID, metadata, at)
}

// unchanged requires that a table is exactly as it was.
type unchanged struct{ base table.Metadata }

func (unchanged) GetType() string { return "assert-unchanged" }

func (u unchanged) Validate(now table.Metadata) error {
	if now == nil {
		return tables.ErrRace
	}
	now, err := restored(now)
	if err == nil && !now.Equals(u.base) {
		return tables.ErrRace
	}
	return err
}
