package backend

import (
	"strings"
	"time"
	"unicode/utf8"

	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/naming"
)

// PublishOptions says how the next version differs from the current one.
type PublishOptions struct {
	Assets    map[string]string // asset name to the path of its file
	Removed   []string          // assets to leave out; the others carry over
	Replace   bool              // carry nothing over
	Message   string
	Schema    *Fingerprint
	Breaking  bool   // declare a break that the files do not show
	Bump      Bump   // the least step to take
	Version   string // take this number, even if nothing changed
	Force     bool   // allow every guard but GuardOverwrite, GuardPurged and GuardSource
	DryRun    bool   // read and check the files, but store nothing
	SkipGates bool   // leave out the rules in the catalog's config; the version records that
	Input     InputOptions

	// Key names the columns that identify a feature. It is remembered for the collection.
	Key []string
	// Changes is a file of added, changed and removed features, as a diff writes them, to apply to
	// an incremental collection in place of a whole export.
	Changes string

	// Behavior settles the features of an incremental asset that somebody else has changed too. Force
	// takes the publisher's side.
	Behavior Behavior

	// Fetched says where those of Assets came from that were fetched from an address.
	Fetched []Fetch
	// FetchedKey is the key of the only source. It serves as Key if the collection has none, and no other rows.
	FetchedKey []string

	// Allow names the guards that may be passed.
	Allow []Guard
	// Found names those of Assets that were found in a folder, and not named one by one.
	// If such a file is a working file that was not edited since it was last published or
	// restored, it is passed over.
	Found []string
}

// InputOptions say how the files of a publish are read. Each is remembered with the
// assets that it applied to: nil keeps what is remembered, and a zero value forgets it.
type InputOptions struct {
	CRS       *string // a code, WKT or PROJJSON that overrules the files' own; no coordinate changes
	Layer     *string // of a GeoPackage, or of a zip with several Shapefiles
	Encoding  *string // of text, such as "windows-1252"
	Delimiter *string // of a CSV file
	X, Y      *string // the coordinate columns of a CSV file
	Geometry  *string // the WKT or WKB column; "none" makes a CSV file a table without one

	TruncateNanos *bool // let the table drop digits below a microsecond
	KeepSource    *bool // when one layer of several is published, store the whole file too
	Raw           *bool // store the files without reading them

	// Optimize sorts Parquet files in space and gives them a bbox covering, as converted
	// files always have. It is remembered for the collection.
	Optimize *bool
	// Incremental stores only the rows that changed, and no originals unless KeepSource is set.
	// It is remembered for the collection.
	Incremental *bool
}

// PublishResult is what Publish did, or in a dry run would do.
type PublishResult struct {
	Release
	Published bool     // false if nothing changed
	Previous  *Version // the version that was current; nil at the first publish
	Removed   []string // the assets that Previous has and this version lacks

	Features    *Features // nil if they could not be counted
	BytesStored int64     // of the data files that no earlier version has
}

// Features counts a version's rows by what became of them since the version before.
type Features struct {
	Added     int64 `json:"added"`
	Removed   int64 `json:"removed"`
	Changed   int64 `json:"changed"`
	Unchanged int64 `json:"unchanged"`
}

// RollbackOptions holds the optional inputs of Rollback.
type RollbackOptions struct {
	Reason string // recorded with the versions that are withdrawn
}

// PruneOptions selects the versions to delete.
type PruneOptions struct {
	Keep      int           // keep this many of the newest; zero means 5
	OlderThan time.Duration // also keep versions younger than this
	DryRun    bool
}

// PruneResult is what Prune did, or in a dry run would do.
type PruneResult struct {
	Pruned     []Version // oldest first
	Kept       int
	BytesFreed int64
}

// Validate checks all that can be checked without reading a file or a catalog.
func (o PublishOptions) Validate() error {
	if err := checkText("message", o.Message); err != nil {
		return err
	}
	if err := o.Bump.validate(); err != nil {
		return err
	}
	if err := validateGuards(o.Allow); err != nil {
		return err
	}
	if o.Version != "" {
		if o.Bump != "" {
			return fault.Errorf(ErrInvalid, "both a version and a bump were given; choose one")
		}
		_, err := naming.ParseNumber(o.Version)
		if err != nil {
			return err
		}
	}
	if (o.Input.X == nil) != (o.Input.Y == nil) || (o.Input.X != nil && o.Input.Geometry != nil) {
		return fault.Errorf(ErrInvalid, "give both --x and --y, or else --geometry")
	}
	if o.Changes != "" && (len(o.Assets)+len(o.Removed) > 0 || o.Replace) {
		return fault.Errorf(ErrInvalid, "--changes takes the place of an export; publish other files separately")
	}
	if err := checkAssetCount(len(o.Assets)); err != nil {
		return err
	}
	for name := range o.Assets {
		if err := naming.CheckAsset(name); err != nil {
			return err
		}
	}
	for _, name := range o.Removed {
		if _, both := o.Assets[name]; both {
			return fault.Errorf(ErrInvalid, "asset %q is both published and removed; choose one", name)
		}
	}
	return nil
}

// Validate checks the reason's length and encoding.
func (o RollbackOptions) Validate() error { return checkText("reason", o.Reason) }

// Select returns those of versions, given oldest first, that the options prune.
func (o PruneOptions) Select(versions []Version, now time.Time) ([]Version, error) {
	if o.Keep < 0 || o.OlderThan < 0 {
		return nil, fault.Errorf(ErrInvalid, "the number and the age of versions to keep cannot be negative")
	}
	keep := o.Keep
	if keep == 0 {
		keep = limits.KeptVersions
	}
	var selected []Version
	for _, v := range versions[:max(0, len(versions)-keep)] {
		if !v.Current && !v.Held && (o.OlderThan == 0 || now.Sub(v.Created) > o.OlderThan) {
			selected = append(selected, v)
		}
	}
	return selected, nil
}

func checkText(what, text string) error {
	if len(text) > limits.MessageBytes {
		return fault.Errorf(ErrInvalid, "the %s has %d bytes and the limit is %d; shorten it, or publish it as an asset",
			what, len(text), limits.MessageBytes)
	}
	if !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return fault.Errorf(ErrInvalid, "the %s is not UTF-8 text; check the encoding of your terminal or script", what)
	}
	return nil
}
