package repo

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/graph/graphstore"
	"portolan/internal/repo/sharednote"
)

// A ledger has every number that was ever issued, and each commit's metadata repeats it. So gc abridges
// an older commit's, by leaving out the pruned releases. A reader takes those from the default branch.

// abridged follows the format of such a table. An earlier release then refuses it.
const abridged = "-abridged"

// ledgerIn returns false unless metadata has a whole ledger that can be read.
func ledgerIn(m table.Metadata) (entries ledger.Ledger, whole bool) {
	err := json.Unmarshal([]byte(m.Properties()[ledger.Property]), &entries)
	return entries, err == nil && !strings.HasSuffix(m.Properties()[state.FormatProperty], abridged)
}

func withLedger(m table.Metadata, format string, entries ledger.Ledger) (table.Metadata, error) {
	data, err := json.Marshal(entries)
	if err != nil {
		return nil, err
	}
	properties := iceberg.Properties{state.FormatProperty: format, ledger.Property: string(data)}
	return table.UpdateTableMetadata(m, []table.Update{table.NewSetPropertiesUpdate(properties)}, "")
}

// Releases returns the ledger of the default branch. If its table cannot be read just now, the note has
// the same entries with fewer details.
func (r *Repo) Releases(ctx context.Context, note *sharednote.Note) ledger.Ledger {
	trunk, err := r.openStore().Metadata(ctx, r.Absolute(note.Trunk))
	if err == nil {
		if entries, whole := ledgerIn(trunk); whole {
			return entries
		}
	}
	return slices.DeleteFunc(slices.Clone(note.Issued), func(e ledger.Entry) bool { return e.Branch != "" })
}

// Abridge returns metadata without the entries that releases can supply. It returns it as it is if
// they could not be put back in their places.
func Abridge(m table.Metadata, releases ledger.Ledger) (table.Metadata, error) {
	entries, whole := ledgerIn(m)
	known := releases.BySnapshot()
	short := slices.DeleteFunc(slices.Clone(entries), func(e ledger.Entry) bool {
		release := known[e.Snapshot]
		isPlain := release.State == ledger.Pruned && !release.Rejected() && !e.Rejected()
		return isPlain && m.SnapshotByID(e.Snapshot) == nil
	})
	same := func(a, b ledger.Entry) bool { return a.Snapshot == b.Snapshot }
	if !whole || len(short) == len(entries) || !slices.EqualFunc(filledIn(short, releases), entries, same) {
		return m, nil
	}
	return withLedger(m, m.Properties()[state.FormatProperty]+abridged, short)
}

// filledIn puts before each entry the releases that came before it, and are missing.
func filledIn(short, releases ledger.Ledger) (whole ledger.Ledger) {
	have := short.BySnapshot()
	for _, e := range short {
		at := slices.IndexFunc(releases, func(release ledger.Entry) bool { return release.Snapshot == e.Snapshot })
		for _, release := range releases[:max(at, 0)] {
			if have[release.Snapshot].Version == "" {
				whole = append(whole, release)
			}
		}
		whole, releases = append(whole, e), releases[at+1:]
	}
	return whole
}

// unabridge gives a table that was abridged its whole ledger, in memory.
func (r *Repo) unabridge(ctx context.Context, t *tables.Table) error {
	format, isShort := strings.CutSuffix(t.Metadata.Properties()[state.FormatProperty], abridged)
	if !isShort {
		return nil
	}
	var short ledger.Ledger
	if json.Unmarshal([]byte(t.Metadata.Properties()[ledger.Property]), &short) != nil {
		return nil // Its format is then refused.
	}
	note, err := sharednote.Read(graphstore.Recent(ctx), &r.Graph.View, t.ID)
	if err != nil {
		return err
	}
	t.Metadata, err = withLedger(t.Metadata, format, filledIn(short, r.Releases(ctx, note)))
	return err
}
