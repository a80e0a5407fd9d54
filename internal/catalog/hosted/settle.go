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

	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
)

// This file finds out what became of a commit that failed.

// settle looks at the table after a commit has failed. It returns ErrRace, which makes
// callers try again and delete their files, only if the commit is known not to have been made.
func (s *service) settle(
	ctx context.Context, base *tables.Table, updates []table.Update, failure error,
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
	e, err := effectOf(updates)
	if err != nil {
		return nil, err
	}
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
