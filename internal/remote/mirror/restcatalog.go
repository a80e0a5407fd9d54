package mirror

import (
	"context"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/remote/restcatalog"
	"portolan/internal/site/catalogs"
)

// putInCatalog offers the table in the remote's static REST catalog, unless it has no current version.
func (u *upload) putInCatalog(ctx context.Context, t *placedTable) error {
	isInTheWay := func(a backend.Asset) bool { return strings.HasPrefix(u.id.Href(a.Name)+"/", restcatalog.Dir+"/") }
	if slices.ContainsFunc(u.source.Current.Assets, isInTheWay) {
		return nil
	}
	var metadata []byte
	if u.source.Current.Current {
		metadata = t.forEngines
	}
	catalog := restcatalog.Catalog{Store: u.site.Target, Repair: u.opts.Thorough, Warn: u.Warn}
	catalog.Later = catalog.Repair && catalogs.PutOff(ctx, "", u.id)
	if u.Address.Folder() == "" && !u.opts.DryRun {
		catalog.Bucket = u.guard
	}
	return catalog.Put(ctx, u.id, t.Iceberg.MetadataLocation, metadata)
}
