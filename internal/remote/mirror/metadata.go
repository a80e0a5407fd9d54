package mirror

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"strings"
)

// A table's metadata lists every version, and every upload sends it three times: for catalogs, for engines
// that have the folder, and for those that ask the REST catalog. Each copy has only what its readers need.

// wholeSummaries is how many of the newest snapshots keep their counts in the copies for engines.
const wholeSummaries = 20

// tableMetadata is Iceberg metadata, as JSON.
type tableMetadata map[string]any

func decodeMetadata(data []byte) (doc tableMetadata, _ error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber() // Snapshot IDs do not fit a float.
	err := decoder.Decode(&doc)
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
	snapshots := doc.snapshots()
	for i, snapshot := range snapshots {
		summary, _ := snapshot["summary"].(map[string]any)
		maps.DeleteFunc(summary, isRecord)
		if i < len(snapshots)-wholeSummaries && snapshot["snapshot-id"] != doc["current-snapshot-id"] {
			maps.DeleteFunc(summary, isCount)
		}
	}
}
