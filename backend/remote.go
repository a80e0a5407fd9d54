package backend

import "context"

// Syncer is a backend that mirrors its collections to the remote in its settings.
type Syncer interface {
	// Sync makes the remote and the catalog agree on a collection: it uploads what
	// the remote lacks, or takes in the remote's versions if only the remote has
	// moved on. If both have, it returns ErrConflict unless opts say what to do.
	Sync(ctx context.Context, id CollectionID, opts SyncOptions) (SyncResult, error)
}

// Cloner is a backend that can rebuild a catalog from a remote.
type Cloner interface {
	// Clone copies every collection of a remote, with its whole history, into this
	// catalog, which must have none. It returns their names, sorted. With the setting
	// "fetch_from", which is usually the same address, it leaves the data where it is.
	Clone(ctx context.Context, remote string) ([]CollectionID, error)
}

// PullOptions selects the version to pull.
type PullOptions struct {
	// Range is a version or a constraint such as "^1.2". A constraint skips
	// withdrawn versions and pre-releases. Empty selects the current version.
	Range  string
	Locked bool // take exactly what portolan.lock records; Range must be empty
	Force  bool // replace and remove files that were edited locally
	DryRun bool

	// BBox takes only the features whose boxes meet it, as GeoParquet, and no other assets.
	// With Locked it must be nil, and the box in the lockfile counts.
	BBox *BBox

	// As writes the rows as one file in a format, and no other assets: gpkg, geojson, csv or parquet.
	// With Locked it must be empty, and the format in the lockfile counts.
	As string
}

// PullResult is what Pull did, or in a dry run would do.
type PullResult struct {
	LocalVersion  string // the version that was there before; empty if none
	RemoteVersion string // the version that was selected
	LatestVersion string // the remote's current version
	Withdrawn     bool   // of RemoteVersion

	Downloaded, Skipped, Removed int   // files
	BytesDownloaded              int64 // of those files, or of the changes that they were made of
	UpToDate                     bool  // nothing had to change
}

// DriftState says how a collection and its copy on the remote differ.
type DriftState string

// The states of drift.
const (
	DriftNone       DriftState = "in_step"
	DriftNoRemote   DriftState = "no_remote"
	DriftAhead      DriftState = "ahead"       // the catalog has versions or prunes that the remote lacks
	DriftBehind     DriftState = "behind"      // the remote has some that the catalog lacks
	DriftDiverged   DriftState = "diverged"    // each has changes that the other lacks
	DriftRolledBack DriftState = "rolled_back" // they have the same versions, and one side was rolled back
	DriftMissing    DriftState = "files_missing"
	DriftStale      DriftState = "documents_stale"
)

// Drift is the result of comparing a collection with its copy on the remote.
type Drift struct {
	State         DriftState
	LocalVersion  string // the current version on each side; empty if there is none
	RemoteVersion string
	Message       string // what differs and what to run
}

// HasDrift reports whether the two differ.
func (d Drift) HasDrift() bool { return d.State != DriftNone && d.State != DriftNoRemote }

// SyncOptions holds the optional inputs of Sync.
type SyncOptions struct {
	// Force replaces the remote's versions and files, even those that this catalog does not
	// know. The numbers that the remote has issued stay used, so versions may be renumbered.
	Force  bool
	DryRun bool

	// Rebase makes the versions that never reached the remote again, with new numbers, on
	// top of the remote's, if both have moved on. Renumbered, if it is not nil, gets each.
	Rebase     bool
	Renumbered *[]Renumbering

	// Behavior settles what both sides have changed: Force takes this catalog's side, and
	// Drop the remote's. Empty means Normal, which fails with ErrConflict.
	Behavior  Behavior
	SkipGates bool    // of the versions that the remote lacks, as in PublishOptions
	Allow     []Guard // for those versions, as in PublishOptions
}

// Renumbering is a version that Sync made again under another number.
type Renumbering struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// SyncResult counts the files that Sync moved, or in a dry run would move.
type SyncResult struct {
	Uploaded, Deleted int // on the remote
	Downloaded        int
	CaughtUp          bool // the catalog took in the remote's history
}
