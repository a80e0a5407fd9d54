package mirror

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"portolan/internal/base/gz"
)

// A table's metadata lists every version, and every upload sends it three times: for catalogs, for engines
// that have the folder, and for those that ask the REST catalog. Each copy has only what its readers need.

// wholeSummaries is how many of the newest snapshots keep their counts in the copies for engines.
const wholeSummaries = 20

// tableMetadata is Iceberg metadata, as JSON.
type tableMetadata map[string]any

// decodeMetadata reads the file from a location, which may be packed.
func decodeMetadata(file []byte, location string) (doc tableMetadata, _ error) {
	data, err := gz.Unpack(file, location)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // Snapshot IDs do not fit a float.
	err = decoder.Decode(&doc)
	if err == nil && doc == nil {
		err = errors.New("it is null")
	}
	return doc, err
}

// snapshots returns the oldest first.
func (doc tableMetadata) snapshots() (snapshots []map[string]any) {
	list, _ := doc["snapshots"].([]any)
	for _, item := range list {
		snapshot, _ := item.(map[string]any)
		snapshots = append(snapshots, snapshot)
	}
	return snapshots
}

func integerOf(value any) int64 {
	number, _ := value.(json.Number)
	n, _ := number.Int64() // One that is missing counts as zero.
	return n
}

type logEntry struct {
	Snapshot int64 `json:"snapshot-id"`
	At       int64 `json:"timestamp-ms"`
}

// setTimeline makes the snapshot log the collection's timeline. Engines travel in time by that log. The
// table's own tells when one catalog learnt of a change, and has gaps.
func (doc tableMetadata) setTimeline(source *Source) {
	var current int64
	if source.Current.Current {
		current = source.Current.SnapshotID
	}
	log := []logEntry{}
	for _, move := range source.Ledger.Timeline(source.Rollbacks, current) {
		if move.To.Kept() {
			log = append(log, logEntry{move.To.Snapshot, move.At})
		} else { // A log cannot have a gap: the version before it would seem to have stayed current.
			log = log[:0]
		}
	}
	updated := integerOf(doc["last-updated-ms"])
	for _, entry := range log {
		updated = max(updated, entry.At)
	}
	doc["snapshot-log"], doc["last-updated-ms"] = log, updated
}

// keepForEngines drops Portolan's own records, which are most of the metadata, and the counts of old snapshots.
func (doc tableMetadata) keepForEngines() {
	const number = "portolake.version"
	isRecord := func(key string, _ any) bool { return strings.HasPrefix(key, "portolake.") && key != number }
	isCount := func(key string, _ any) bool { return key != "operation" && key != number && key != "total-records" }
	properties, _ := doc["properties"].(map[string]any)
	maps.DeleteFunc(properties, isRecord)
	for _, snapshot := range doc.snapshots() {
		maps.DeleteFunc(summaryOf(snapshot), isRecord)
	}
	for _, snapshot := range doc.oldSnapshots() {
		maps.DeleteFunc(summaryOf(snapshot), isCount)
	}
}

// bareOldSnapshots leaves old snapshots only what an engine needs to read them, by tag, by ID or by time.
func (doc tableMetadata) bareOldSnapshots() {
	for _, snapshot := range doc.oldSnapshots() {
		delete(snapshot, "parent-snapshot-id")
		maps.DeleteFunc(summaryOf(snapshot), func(key string, _ any) bool { return key != "operation" })
	}
}

// oldSnapshots returns those that are neither current nor among the newest.
func (doc tableMetadata) oldSnapshots() []map[string]any {
	all := doc.snapshots()
	isCurrent := func(snapshot map[string]any) bool { return snapshot["snapshot-id"] == doc["current-snapshot-id"] }
	return slices.DeleteFunc(all[:max(0, len(all)-wholeSummaries)], isCurrent)
}

func summaryOf(snapshot map[string]any) map[string]any {
	summary, _ := snapshot["summary"].(map[string]any)
	return summary
}
