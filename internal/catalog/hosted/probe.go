package hosted

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// This file tries a REST catalog with scratch tables. Nothing in the protocol says what they show,
// and finding out from a real table would cost a version.

// locator returns the location to ask for a table, or "" to leave it to the catalog.
type locator func(backend.CollectionID) string

// withProbe calls try with a scratch table, which is made where locate says.
func (s restCatalog) withProbe(ctx context.Context, locate locator, try func(*tables.Table) error) error {
	id := backend.CollectionID(probePrefix + durable.Token())
	schema := iceberg.NewSchema(0, iceberg.NestedField{ID: 1, Name: "id", Type: iceberg.PrimitiveTypes.Int64})
	t, err := s.create(ctx, id, schema, locate(id))
	if err != nil {
		return err
	}
	defer s.dropProbe(context.WithoutCancel(ctx), t)
	return try(t)
}

func anywhere(backend.CollectionID) string { return "" }

// checkKeepsHistory refuses a catalog that keeps only a table's newest snapshot, as a Nessie server does.
func (s restCatalog) checkKeepsHistory(ctx context.Context, probe *tables.Table) error {
	for _, snapshot := range []int64{1, 2} {
		if err := s.addEmptySnapshot(ctx, probe, snapshot); err != nil {
			return err
		}
	}
	loaded, err := s.Load(ctx, probe.ID)
	if err != nil {
		return err
	}
	if loaded == nil || len(loaded.Metadata.Snapshots()) != 2 || loaded.Metadata.SnapshotByName("tag-1") == nil {
		return s.errNoHistory("it dropped an earlier snapshot")
	}
	return nil
}

// locate checks a catalog, and returns the location to ask for a new table, or "" for none.
//
// A table is usually made where the catalog likes, and fenced by its first commit. If the catalog lets
// no location change, the table is made with the fence's location, below the folder that it would have had.
func (s restCatalog) locate(ctx context.Context, id backend.CollectionID) (at string, err error) {
	var fenceAt locator
	err = s.withProbe(ctx, anywhere, func(probe *tables.Table) error {
		if err := s.checkKeepsHistory(ctx, probe); err != nil {
			return err
		}
		fenced, err := s.tryFence(ctx, probe)
		before, after, named := strings.Cut(probe.Metadata.Location(), string(probe.ID))
		if !fenced && named {
			folder := func(id backend.CollectionID) string { return before + string(id) + strings.TrimSuffix(after, "/") }
			fenceAt = func(id backend.CollectionID) string { return fence.Location(folder(id)) }
		}
		return err
	})
	if err != nil || fenceAt == nil {
		return "", err
	}
	// The catalog may also refuse that location, ignore it, or refuse the files outside it.
	err = s.withProbe(ctx, fenceAt, func(probe *tables.Table) error {
		fenced, err := s.tryFence(ctx, probe)
		if err != nil || !fenced {
			return err
		}
		err = s.addEmptySnapshot(ctx, probe, 1)
		if err == nil {
			at = fenceAt(id)
		}
		return err
	})
	if errors.Is(err, errRefused) || errors.Is(err, backend.ErrUnsupported) {
		return "", nil
	}
	return at, err
}

// tryFence reports whether the catalog lets a scratch table be fenced.
func (s restCatalog) tryFence(ctx context.Context, probe *tables.Table) (bool, error) {
	metadata, _, err := s.client.CommitTable(ctx, s.identifier(probe.ID), nil, fence.Updates(probe.Metadata))
	if isRefusal(err) {
		return false, nil
	}
	return err == nil && fence.Holds(metadata), s.wrap(err)
}

// dropProbe ignores a failure, because List passes over a scratch table that is left.
func (s restCatalog) dropProbe(ctx context.Context, t *tables.Table) {
	err := s.client.DropTable(ctx, s.identifier(t.ID))
	purger, able := s.client.(catalog.PurgeableTable)
	if able && errors.Is(err, rest.ErrBadRequest) {
		// S3 Tables drops a table only together with its files.
		err = purger.PurgeTable(ctx, s.identifier(t.ID))
	}
	if err == nil {
		store.DeleteAll(ctx, t.Files, []string{probeKey(1), probeKey(2)})
	}
}

// The name of a scratch table starts with probePrefix. Earlier releases used
// formerProbePrefix, but S3 Tables refuses a name that starts with an underscore.
const (
	probePrefix       = "portolan" + formerProbePrefix
	formerProbePrefix = "_probe_"
)

// isProbe reports whether a table is a scratch one, which a crash may have left.
func isProbe(id backend.CollectionID) bool {
	for _, prefix := range []string{probePrefix, formerProbePrefix} {
		token, found := strings.CutPrefix(string(id), prefix)
		if found && len(token) == len(durable.Token()) {
			return true
		}
	}
	return false
}

func probeKey(snapshot int64) string { return fmt.Sprintf("metadata/probe-%d.avro", snapshot) }

func (s restCatalog) addEmptySnapshot(ctx context.Context, t *tables.Table, id int64) error {
	var list bytes.Buffer
	if err := iceberg.WriteManifestList(2, &list, id, nil, &id, 0, nil); err != nil {
		return err
	}
	avro := store.PutOptions{ContentType: mediatype.Avro}
	if err := store.Write(ctx, t.Files, probeKey(id), list.Bytes(), avro); err != nil {
		return err
	}
	snapshot := table.Snapshot{
		SnapshotID:     id,
		SequenceNumber: id,
		TimestampMs:    time.Now().UnixMilli(),
		SchemaID:       new(t.Metadata.CurrentSchema().ID),
		ManifestList:   fence.Folder(t.Metadata) + "/" + probeKey(id),
		Summary:        &table.Summary{Operation: table.OpAppend},
	}
	_, _, err := s.client.CommitTable(ctx, s.identifier(t.ID), nil, []table.Update{
		table.NewAddSnapshotUpdate(&snapshot),
		table.NewSetSnapshotRefUpdate(table.MainBranch, id, table.BranchRef, 0, 0, 0),
		table.NewSetSnapshotRefUpdate(fmt.Sprint("tag-", id), id, table.TagRef, 0, 0, 0),
	})
	if errors.Is(err, rest.ErrBadRequest) {
		return s.errNoHistory("it refused a tag: " + err.Error())
	}
	return s.wrap(err)
}

func (s restCatalog) errNoHistory(evidence string) error {
	return fault.Errorf(backend.ErrUnsupported,
		"the catalog at %s keeps only a table's newest snapshot, as a Nessie server does (%s), "+
			"so each release would erase the one before; use a catalog that keeps history, or for Nessie set "+
			"iceberg.type to nessie and iceberg.uri to its /api/v2", s.uri, evidence)
}
