package backend

import (
	"context"
	"time"
)

// Collector is a backend that can delete the files that nothing needs.
type Collector interface {
	// CollectGarbage deletes what deleted refs and failed writes have left. It never
	// deletes a kept version, and may run beside other writers.
	CollectGarbage(ctx context.Context, opts CollectOptions) (CollectResult, error)
}

// CollectOptions holds the optional inputs of CollectGarbage.
type CollectOptions struct {
	OlderThan *time.Duration // spare younger files; nil means 24 hours
	DryRun    bool
}

// CollectResult is what CollectGarbage did, or in a dry run would do.
type CollectResult struct {
	Files      int
	BytesFreed int64
	Spared     int // unused files that are too young

	// Expired has the engines' own tables that the setting retention has taken something from.
	Expired []ExpiredTable
}

// ExpiredTable is an engine's table or view that has lost snapshots, or is gone altogether.
type ExpiredTable struct {
	Name      string `json:"table"`
	Snapshots int    `json:"snapshots"`
	Dropped   bool   `json:"dropped"`
}
