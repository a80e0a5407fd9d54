// Package notes is what a version's release notes say beyond its number, message and
// row count. It holds no value from the data.
package notes

import "portolan/backend"

// Notes compares a version with the one that it followed. It is stored with the version.
type Notes struct {
	Follows      string   `json:"follows,omitempty"` // Follows is empty for the first version.
	PreviousRows int64    `json:"previous_rows,omitempty"`
	Reasons      []string `json:"reasons,omitempty"` // Reasons are the breaks that were detected.
	Schema       []Item   `json:"schema,omitempty"`
	Assets       []Item   `json:"assets,omitempty"` // These have no From or To.

	// A long list is cut short, and these count what it leaves out.
	MoreReasons int `json:"more_reasons,omitempty"`
	MoreSchema  int `json:"more_schema,omitempty"`
	MoreAssets  int `json:"more_assets,omitempty"`

	Features     *Features `json:"features,omitempty"` // Features is nil if they could not be counted.
	SkippedGates bool      `json:"skipped_gates,omitempty"`
}

// Item is a column or an asset that differs. From and To are its type or its SHA-256.
type Item struct {
	Name   string `json:"name"`
	Change string `json:"change"` // Change is "added", "removed", "changed", Renamed or Described.
	From   string `json:"from,omitempty"`
	To     string `json:"to,omitempty"`
}

// These are the changes that only a column has. From and To are then its names, or what is said of it.
const (
	Renamed   = "renamed"
	Described = "described"
)

// Features counts rows by what became of them.
type Features = backend.Features
