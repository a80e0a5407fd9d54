package state

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/notes"
)

// The keys of a version in its snapshot's summary. The first six are the Python tool's.
const (
	versionKey    = "portolake.version"
	breakingKey   = "portolake.breaking"
	messageKey    = "portolake.message"
	changesKey    = "portolake.changes"
	assetsKey     = "portolake.assets"
	schemaKey     = "portolake.schema"
	assetCountKey = "portolake.asset-count"
	recordKey     = "portolake.record"
	gatesKey      = "portolake.gates"
	notesKey      = "portolake.notes"
	authorKey     = "portolake.author"

	// rowsKey counts the rows of a version that has incremental assets. No other has this key.
	rowsKey = "portolake.rows"

	// TermsKey has, as JSON, the terms of use that a version was released under.
	TermsKey = "portolake.terms"
	// TotalRecordsKey is Iceberg's own count of the rows in a snapshot's files, deleted or not.
	TotalRecordsKey = "total-records"
)

// inlineNames is the longest list of assets or changes that a summary repeats from
// the record. Longer ones would make the metadata grow as versions times assets.
const inlineNames = 16

// Summary returns a snapshot's summary. s may be nil.
func Summary(s *table.Snapshot) iceberg.Properties {
	if s == nil || s.Summary == nil {
		return nil
	}
	return s.Summary.Properties
}

// NumberOf returns a snapshot's version number, or "" if it is an engine's.
func NumberOf(s *table.Snapshot) string { return Summary(s)[versionKey] }

// IsVersion tells a version's snapshot from an engine's.
func IsVersion(s *table.Snapshot) bool { return NumberOf(s) != "" }

// IsRelease reports whether a version was made of what an engine wrote. s may be nil.
func IsRelease(s *table.Snapshot) bool { return IsVersion(s) && s.Summary.Operation == table.OpReplace }

// RecordKey returns the key of a version's record, or "" if it has none.
func RecordKey(s *table.Snapshot) string { return Summary(s)[recordKey] }

// MessageOf returns a version's message.
func MessageOf(s *table.Snapshot) string { return Summary(s)[messageKey] }

// AuthorOf returns who made a version, if that was recorded.
func AuthorOf(s *table.Snapshot) string { return Summary(s)[authorKey] }

// IsBreaking reports whether a version was found or declared to be breaking.
func IsBreaking(s *table.Snapshot) bool { return Summary(s)[breakingKey] == "true" }

// SkippedGates reports whether somebody chose to let a version past its gates.
func (h *Head) SkippedGates(s *table.Snapshot) bool {
	return Summary(s)[gatesKey] != "" || h.Marks.Has(ledger.SkipGates, s.SnapshotID)
}

// RecordedTerms returns the versions' terms of use as JSON, by snapshot and with their corrections.
// Earlier releases recorded none.
func (h *Head) RecordedTerms() map[int64]string {
	terms := map[int64]string{}
	for id, s := range h.Snapshots {
		terms[id] = Summary(s)[TermsKey]
	}
	for _, mark := range h.Marks {
		if mark.Action == ledger.CorrectTerms {
			terms[mark.Snapshot] = mark.Terms
		}
	}
	return terms
}

type summaryAsset struct {
	Brief
	Href string `json:"href"`
}

type summarySchema struct {
	Hash        string `json:"type"`
	Fingerprint struct {
		Columns []string          `json:"columns"`
		Types   map[string]string `json:"types"`
	} `json:"fingerprint"`
}

// Summarize returns the summary keys of a version. schema may be nil.
func (h *Head) Summarize(v backend.Version, r *Record, n notes.Notes, schema *backend.Fingerprint) iceberg.Properties {
	summary := iceberg.Properties{
		versionKey:    v.Number,
		breakingKey:   strconv.FormatBool(v.Breaking),
		messageKey:    v.Message,
		authorKey:     v.Author,
		schemaKey:     "",
		assetCountKey: strconv.Itoa(len(r.Assets)),
		recordKey:     fmt.Sprintf(layout.Record, v.SnapshotID),
	}
	if v.SkippedGates {
		summary[gatesKey] = "skipped"
	}
	set := func(key string, value any) {
		data, _ := json.Marshal(value) // it has only strings and numbers
		summary[key] = string(data)
	}
	set(notesKey, n)
	if len(r.Changes) <= inlineNames {
		set(changesKey, r.Changes)
	}
	if r.Assets.Incremental() {
		summary[rowsKey] = strconv.FormatInt(r.Rows(), 10)
	} else if len(r.Assets) <= inlineNames {
		assets := map[string]summaryAsset{}
		for _, a := range r.Assets {
			assets[a.Name] = summaryAsset{a.Brief, h.ID.Href(a.Name)}
		}
		set(assetsKey, assets)
	}
	if schema != nil {
		s := summarySchema{Hash: schema.Hash}
		s.Fingerprint.Columns, s.Fingerprint.Types = schema.Columns, schema.Types
		set(schemaKey, s)
	}
	return summary
}

// FingerprintOf returns the account of a schema that a version was published with, or nil.
func FingerprintOf(s *table.Snapshot) *backend.Fingerprint {
	var schema summarySchema
	if json.Unmarshal([]byte(Summary(s)[schemaKey]), &schema) != nil {
		return nil
	}
	return &backend.Fingerprint{Hash: schema.Hash, Columns: schema.Fingerprint.Columns, Types: schema.Fingerprint.Types}
}

// Version reads a kept version, from its summary alone if that is enough.
func (h *Head) Version(ctx context.Context, entry ledger.Entry) (backend.Version, error) {
	s := h.Snapshots[entry.Snapshot]
	summary := Summary(s)
	v := backend.Version{
		Number: entry.Version, Created: time.UnixMilli(s.TimestampMs).UTC(), SnapshotID: s.SnapshotID,
		Breaking: IsBreaking(s), Message: MessageOf(s), Author: AuthorOf(s),
		Current: s == h.Current, Withdrawn: entry.State == ledger.Withdrawn, WithdrawnReason: entry.Reason,
		Held: entry.Held, SkippedGates: h.SkippedGates(s), Incremental: summary[rowsKey] != "",
	}
	v.Rows, _ = strconv.ParseInt(summary.Get(rowsKey, summary[TotalRecordsKey]), 10, 64)

	// A purge of features leaves the summary as it was, and a branch does not have its mark.
	mayBeRedacted := v.Incremental && (h.Branch() != "" || len(h.Marks.Bans()) > 0)
	count, err := strconv.Atoi(summary[assetCountKey])
	if err == nil && !mayBeRedacted {
		v.AssetCount = count
		if changes, known := h.quickChanges(ctx, s); known {
			v.Changes = changes
			return v, nil
		}
	}
	r, err := h.Record(ctx, s)
	if err != nil {
		return v, err
	}
	v.AssetCount, v.Changes = len(r.Assets), r.Changes
	if v.Incremental {
		v.Rows, v.Redacted = r.Rows(), r.Redacted
	}
	return v, nil
}

// Versions returns the kept versions, oldest first.
func (h *Head) Versions(ctx context.Context) (versions []backend.Version, err error) {
	for _, entry := range h.Ledger.Kept() {
		v, err := h.Version(ctx, entry)
		if err != nil {
			return nil, err
		}
		versions = append(versions, v)
	}
	return versions, nil
}

// Assets returns a version's assets, from its summary if they are there. They may then have
// only their names and their briefs. A nil snapshot has none.
func (h *Head) Assets(ctx context.Context, s *table.Snapshot) (Assets, error) {
	if s == nil {
		return nil, nil
	}
	if Summary(s)[assetsKey] != "" {
		return h.InlineAssets(s)
	}
	r, err := h.Record(ctx, s)
	if err != nil {
		return nil, err
	}
	return r.Assets, nil
}

// InlineAssets returns the assets in a snapshot's summary, or none if it lists none.
func (h *Head) InlineAssets(s *table.Snapshot) (assets Assets, _ error) {
	var listed map[string]summaryAsset
	if err := json.Unmarshal([]byte(Summary(s).Get(assetsKey, "{}")), &listed); err != nil {
		return nil, fault.Errorf(backend.ErrDamaged,
			"the assets of %s %s in %s cannot be read (%w); restore that file from a backup",
			h.ID, NumberOf(s), h.Table.MetadataLocation, err)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		assets = append(assets, Asset{Name: name, Brief: listed[name].Brief})
	}
	return assets, nil
}
