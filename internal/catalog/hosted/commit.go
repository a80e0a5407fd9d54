package hosted

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/apache/iceberg-go/catalog/rest"
	"github.com/apache/iceberg-go/table"
	"github.com/apache/iceberg-go/utils"

	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
)

// This file commits to a REST or Glue catalog, and finds out what became of a commit that failed.

func (s *service) Commit(
	ctx context.Context, base *tables.Table, _ string, updates []table.Update,
) (*tables.Table, error) {
	// A table that another tool wrote has not been through Draft. One snapshot and
	// no tag is also all that a catalog without history would show of it.
	if s.kind == "rest" && len(base.Metadata.Snapshots()) == 1 && len(maps.Collect(base.Metadata.Refs())) == 1 {
		check := func(probe *tables.Table) error { return s.checkKeepsHistory(ctx, probe) }
		if err := s.withProbe(ctx, anywhere, check); err != nil {
			return nil, err
		}
	}
	e, err := effectOf(updates)
	if err != nil {
		return nil, err
	}
	if s.kind == "glue" {
		return s.commitToGlue(ctx, base, e, updates)
	}
	return s.commitToREST(ctx, base, e, updates)
}

func (s *service) commitToREST(
	ctx context.Context, base *tables.Table, e effect, updates []table.Update,
) (*tables.Table, error) {
	// The table is read again for its marks. They stand for base only if nothing has changed since.
	stored, err := s.client.LoadTable(ctx, s.identifier(base.ID))
	if err != nil {
		return nil, s.wrap(err)
	}
	revision := Revision(stored.Metadata())
	if stored.MetadataLocation() != base.MetadataLocation && revision != Revision(base.Metadata) {
		return nil, tables.ErrRace
	}
	requirements, marked := e.swap(base, marksOf(stored.Metadata()), updates)
	sending := context.WithValue(ctx, baseKey{}, revision)
	metadata, at, err := s.client.CommitTable(sending, s.identifier(base.ID), requirements, marked)
	if err == nil {
		return s.table(ctx, base.ID, metadata, at)
	}
	refused := isRefusal(err)
	t, err := s.settle(ctx, base, e, updates, err)
	if refused && err != nil && !errors.Is(err, tables.ErrRace) && slices.ContainsFunc(updates, setsLocation) {
		return nil, fault.Errorf(tables.ErrFixedLocation, "%w", err)
	}
	return t, err
}

func setsLocation(update table.Update) bool { return update.Action() == table.UpdateSetLocation }

// commitToGlue needs no marks. Glue's client checks requirements itself, so it can be
// given any, and Glue then swaps only the version of the table that was checked.
func (s *service) commitToGlue(
	ctx context.Context, base *tables.Table, e effect, updates []table.Update,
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
		return s.settle(ctx, base, e, updates, err)
	}
	return s.table(ctx, base.ID, metadata, at)
}

// settle looks at the table after a commit has failed. It returns ErrRace, which makes
// callers try again and delete their files, only if the commit is known not to have been made.
func (s *service) settle(
	ctx context.Context, base *tables.Table, e effect, updates []table.Update, failure error,
) (*tables.Table, error) {
	now, err := s.Load(ctx, base.ID)
	if err != nil || now == nil {
		return nil, s.wrap(failure)
	}
	if now.MetadataLocation == base.MetadataLocation {
		return nil, s.unmade(failure)
	}
	if results(base.Metadata, updates, now.Metadata) {
		// Only the reply was lost.
		return now, nil
	}
	// A server may refuse a stale sequence number as a bad request, and not as a conflict.
	refused := errors.Is(s.wrap(failure), tables.ErrRace) || errors.Is(failure, rest.ErrBadRequest)
	// A client or a proxy that repeats a commit is refused although the first one was made.
	landed := slices.ContainsFunc(e.added, func(id int64) bool { return now.Metadata.SnapshotByID(id) != nil })
	if refused && (!landed || errors.Is(failure, tables.ErrRace)) {
		return nil, tables.ErrRace
	}
	return nil, fmt.Errorf("%s has changed, and whether this commit is part of that is not known (%s); "+
		"look at 'portolan list %s' before you try again", base.ID, s.describe(failure), base.ID)
}

// unmade returns the error for a commit that has not changed the table. Only a refusal shows that
// it never will.
func (s *service) unmade(failure error) error {
	if !errors.Is(failure, rest.ErrBadRequest) || errors.Is(s.wrap(failure), tables.ErrRace) {
		return s.wrap(failure)
	}
	if _, reason, gated := strings.Cut(failure.Error(), GateException+": "); gated {
		return fault.Errorf(tables.ErrGated, "%s", reason)
	}
	return fault.Errorf(tables.ErrNotCommitted, "%w", s.wrap(failure))
}

// results reports whether a table is what the updates make of base. A server may add properties.
func results(base table.Metadata, updates []table.Update, now table.Metadata) bool {
	want, err := table.UpdateTableMetadata(base, updates, "")
	if err != nil {
		return false
	}
	want, err = restored(want)
	if err != nil {
		return false
	}
	properties := now.Properties()
	for key, value := range want.Properties() {
		if key != tables.CommitProperty && properties[key] != value {
			return false
		}
	}
	sameSnapshot := func(a, b table.SnapshotRef) bool { return a.SnapshotID == b.SnapshotID }
	return len(want.Snapshots()) == len(now.Snapshots()) && want.CurrentSchema().Equals(now.CurrentSchema()) &&
		maps.EqualFunc(maps.Collect(want.Refs()), maps.Collect(now.Refs()), sameSnapshot)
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
