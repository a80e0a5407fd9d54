package upstream

import (
	"context"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/gz"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/naming"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// Table is a collection's table on a remote.
type Table struct {
	*state.Head
	Metadata []byte // This is the content of its metadata file.
}

// Read reads the table that another catalog has put on a remote.
func Read(ctx context.Context, remote store.Store, id backend.CollectionID) (*Table, error) {
	doc, err := versionsfile.Fetch(ctx, remote, id)
	if err != nil {
		return nil, err
	}
	if doc.MetadataHref == "" {
		return nil, fault.Errorf(backend.ErrUnsupported, "%s was written by the Python tool, which keeps no old files "+
			"there; pull it, and publish the files to a new remote", remote.Location(string(id)))
	}
	data, err := store.Read(ctx, remote, doc.MetadataHref)
	if err != nil {
		return nil, err
	}
	t := &tables.Table{ID: id, MetadataLocation: remote.Location(doc.MetadataHref), Files: workspace.TableOn(remote, doc)}
	data, err = gz.Unpack(data, t.MetadataLocation)
	if err == nil {
		t.Metadata, err = table.ParseMetadataBytes(data)
	}
	if err != nil {
		return nil, fault.Errorf(backend.ErrDamaged,
			"%s is not Iceberg metadata (%w); ask its publisher to run 'portolan sync'", t.MetadataLocation, err)
	}
	h, err := state.Of(id, t)
	if err != nil {
		return nil, err
	}
	if mirror.Compare(History(h), mirror.HistoryOf(doc)).HasDrift() {
		return nil, fault.Errorf(backend.ErrDamaged,
			"%s does not list the same versions as its table; ask its publisher to run 'portolan sync --force'",
			remote.Location(id.Href(layout.Versions)))
	}
	return &Table{Head: h, Metadata: data}, nil
}

// CheckNames refuses a table whose names would lead, when files are restored or described,
// out of the collection's folder or into a hidden file.
func (t *Table) CheckNames(ctx context.Context) error {
	if err := location.CheckNames(string(t.ID)); err != nil {
		return err
	}
	for _, entry := range t.Ledger {
		_, err := naming.ParseNumber(entry.Version)
		if err != nil {
			return err
		}
	}
	for _, s := range t.Snapshots {
		r, err := t.Record(ctx, s)
		if err != nil {
			return err
		}
		for _, a := range r.Assets {
			err := naming.CheckAsset(a.Name)
			if err != nil && !layout.Generated(a.Name) {
				return fault.Errorf(backend.ErrInvalid, "%s is refused: %w", t.Table.MetadataLocation, err)
			}
		}
	}
	return nil
}

// Latest returns the head that the next publish will follow: the remote's if only that has moved on, and
// else the catalog's own. It changes nothing.
func Latest(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) (*state.Head, error) {
	h, err := ws.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	h, _, err = (&Comparer{Workspace: ws}).newest(ctx, h)
	return h, err
}
