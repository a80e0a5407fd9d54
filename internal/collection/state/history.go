package state

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/format/columns"
)

// The table's properties. They change in the same commit as its snapshots, which
// is the one transaction that every kind of catalog has.
const (
	FormatProperty    = fence.FormatProperty
	FieldsProperty    = "portolake.fields"
	ledgerProperty    = ledger.Property
	rollbacksProperty = "portolake.rollbacks"
	marksProperty     = "portolake.marks"

	// GCProperty is "false" in every collection. Versions share files, and engines do not
	// know of the assets that hold no rows, so only Portolan may delete files.
	GCProperty = "gc.enabled"
)

const (
	// plainFormat is the version of the properties and the summaries. A table gets incrementalFormat
	// with its first incremental version, and keeps it.
	plainFormat       = 3
	incrementalFormat = 4
	// MigratedFormat closes a table to the iceberg backend, in earlier releases too.
	MigratedFormat = "nessie"
)

// OwnsProperty reports whether only Portolan may set a collection's property.
func OwnsProperty(key string) bool {
	return strings.HasPrefix(key, tables.Name+".") || key == GCProperty || fence.IsPath(key)
}

// History is what a collection remembers beyond its snapshots.
type History struct {
	Ledger    ledger.Ledger
	Rollbacks []ledger.Rollback
	Marks     ledger.Marks
	Fields    *columns.Registry

	// Incremental says that the table has, or had, an incremental version.
	Incremental bool
}

func emptyHistory() History {
	return History{Rollbacks: []ledger.Rollback{}, Marks: ledger.Marks{}, Fields: new(columns.Registry)}
}

// parts returns what each property holds.
func (h *History) parts() map[string]any {
	return map[string]any{
		ledgerProperty:    &h.Ledger,
		rollbacksProperty: &h.Rollbacks,
		marksProperty:     &h.Marks,
		FieldsProperty:    h.Fields,
	}
}

func (h *Head) readProperties() error {
	properties := h.Table.Metadata.Properties()
	format := properties.Get(FormatProperty, "0")
	if format == MigratedFormat {
		return fault.Errorf(backend.ErrNewerFormat,
			"%s has been moved to the nessie backend; run 'portolan migrate' here too", h.ID)
	}
	version, err := strconv.Atoi(format)
	if err != nil || version > incrementalFormat {
		return fault.Errorf(backend.ErrNewerFormat,
			"%s is stored in format %s, and this release reads up to %d; upgrade portolan", h.ID, format, incrementalFormat)
	}
	h.Incremental = version == incrementalFormat
	for key, into := range h.parts() {
		if err := json.Unmarshal([]byte(properties.Get(key, "[]")), into); err != nil {
			return fault.Errorf(backend.ErrDamaged,
				"the property %s in %s cannot be read (%w); restore that file from a backup", key, h.Table.MetadataLocation, err)
		}
	}
	return nil
}

// HistoryUpdates returns the updates that give the table another history, and a tag to
// every kept version that lacks one.
func (h *Head) HistoryUpdates(next History) ([]table.Update, error) {
	format := plainFormat
	if h.Incremental || next.Incremental {
		format = incrementalFormat
	}
	properties := iceberg.Properties{FormatProperty: strconv.Itoa(format), GCProperty: "false"}
	for key, value := range next.parts() {
		data, err := json.Marshal(value)
		if err != nil {
			return nil, err
		}
		properties[key] = string(data)
	}
	return append([]table.Update{table.NewSetPropertiesUpdate(properties)}, h.tagUpdates(next.Ledger)...), nil
}

// Marked returns the history with more marks.
func (h *Head) Marked(marks ...ledger.Mark) History {
	next := h.History
	next.Marks = next.Marks.With(marks...)
	next.Ledger = next.Ledger.Marked(next.Marks, h.CurrentID())
	return next
}

// Signature says who makes a change.
type Signature struct {
	Author string // a person or a job
	Origin string // stands for the catalog's folder
}

// RolledBack returns the history after a version became the current one. The zero
// entry withdraws them all.
func (h History) RolledBack(target ledger.Entry, reason string, by Signature) History {
	if h.Marks.Withdrawal(target.Snapshot) != "" {
		h.Marks = h.Marks.With(ledger.Mark{Action: ledger.Reinstate, Snapshot: target.Snapshot})
	}
	h.Ledger = h.Ledger.MovedTo(target.Snapshot, reason).Marked(h.Marks, target.Snapshot)
	rollback := ledger.Rollback{Version: target.Version, At: time.Now().UnixMilli(), Origin: by.Origin, Author: by.Author}
	h.Rollbacks = append(slices.Clone(h.Rollbacks), rollback)
	return h
}

// RollbacksBeyond returns the rollbacks that are not among others.
func (h History) RollbacksBeyond(others []ledger.Rollback) []ledger.Rollback {
	return slices.DeleteFunc(slices.Clone(h.Rollbacks), func(r ledger.Rollback) bool { return slices.Contains(others, r) })
}
