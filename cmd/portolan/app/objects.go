package app

import (
	"strconv"
	"strings"
	"time"

	"portolan/backend"
)

// versionObject is a version in the JSON of every command that shows one.
type versionObject struct {
	Version         string    `json:"version"`
	Created         time.Time `json:"created"`
	Breaking        bool      `json:"breaking"`
	Message         *string   `json:"message"`
	Author          string    `json:"author,omitempty"`
	Assets          int       `json:"assets"`
	Changes         []string  `json:"changes"`
	Current         bool      `json:"current"`
	Withdrawn       bool      `json:"withdrawn"`
	WithdrawnReason string    `json:"withdrawn_reason,omitempty"`
	Held            bool      `json:"held,omitempty"`
	SkippedGates    bool      `json:"gates_skipped,omitempty"`
	Incremental     bool      `json:"incremental,omitempty"`
	Redacted        string    `json:"redacted,omitempty"`
	Rows            int64     `json:"rows"`
	SnapshotID      *string   `json:"snapshot_id"`
}

// collectionVersion is a version in the JSON of a command that shows only one.
type collectionVersion struct {
	Collection backend.CollectionID `json:"collection"`
	versionObject
}

func newVersionObject(v backend.Version) versionObject {
	o := versionObject{
		Version: v.Number, Created: v.Created.UTC(), Breaking: v.Breaking, Message: orNull(v.Message),
		Assets: v.AssetCount, Changes: orEmpty(v.Changes), Current: v.Current,
		Withdrawn: v.Withdrawn, WithdrawnReason: v.WithdrawnReason, Rows: v.Rows,
		SkippedGates: v.SkippedGates, Held: v.Held, Author: v.Author, Incremental: v.Incremental, Redacted: v.Redacted,
	}
	if v.SnapshotID != 0 {
		o.SnapshotID = new(strconv.FormatInt(v.SnapshotID, 10))
	}
	return o
}

// stateOf describes a version in a few words, or none.
func stateOf(v backend.Version) string {
	var states []string
	if v.Current {
		states = append(states, "current")
	} else if v.Withdrawn {
		states = append(states, "withdrawn")
	}
	if v.Redacted != "" {
		states = append(states, "redacted")
	}
	if v.Held {
		states = append(states, "held")
	}
	if v.Breaking {
		states = append(states, "breaking")
	}
	return strings.Join(states, ", ")
}

func showTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04") }

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}

// tense picks the verb for what was done, or in a dry run would be.
func tense(dryRun bool, did, would string) string {
	if dryRun {
		return would
	}
	return did
}
