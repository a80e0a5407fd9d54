package backend

import (
	"context"
	"strings"

	"portolan/internal/base/fault"
)

// Curator is a backend that can act on versions after they are published. Its methods
// work on the default branch, first take in what the remote has, and call OnPostAdd.
type Curator interface {
	// Withdraw marks a version, other than the current one, as not to be used. Ranges skip
	// it until it is rolled back to. The reason must not be empty.
	Withdraw(ctx context.Context, id CollectionID, version, reason string) (Version, error)

	// Hold exempts a version from Prune, or ends that.
	Hold(ctx context.Context, id CollectionID, version string, held bool) (Version, error)

	// Retire deprecates a collection, which then takes no new version unless GuardRetired
	// is allowed. Its versions stay as they are. A nil retirement undoes it.
	Retire(ctx context.Context, id CollectionID, retirement *Retirement) error

	// Purge deletes versions and all that was derived from them, on every ref and on the
	// remote. If other versions share their files it deletes nothing, and returns those in
	// its result, with ErrConflict. Calling it again finishes a purge that was cut short.
	Purge(ctx context.Context, id CollectionID, opts PurgeOptions) (PurgeResult, error)
}

// TermsCorrector is a backend whose versions keep the terms of use that they were released under.
type TermsCorrector interface {
	// CorrectTerms gives versions, or all the kept ones if none is named, the licence and the other
	// terms that the collection's description has now. It returns the numbers of those that changed,
	// and works as a Curator's methods do.
	CorrectTerms(ctx context.Context, id CollectionID, versions []string) ([]string, error)
}

// Retirement says why a collection gets no more versions.
type Retirement struct {
	Reason    string       `json:"reason"`
	Successor CollectionID `json:"successor,omitempty"`
}

// PurgeOptions selects what to purge.
type PurgeOptions struct {
	Versions []string
	All      bool   // in place of Versions
	Reason   string // stays with the numbers, for consumers to read; it must not be empty

	// Assets, if any, are the only files that must go. The versions' other files stay
	// where other versions share them.
	Assets []string
	// Features, in place of Versions, are the keys of features to take out of every version of an
	// incremental collection. The versions stay. A key of several columns is a line of CSV.
	Features []string
	DryRun   bool
}

// PurgeResult is what Purge did, or in a dry run would do.
type PurgeResult struct {
	Purged       []string
	Redacted     []string // the versions that lose features
	SharedWith   []string // the versions that would have to be purged too
	Current      string   // the current version afterwards; empty if there is none
	WorkingFiles []string // in the catalog's folder, and copies of what is purged
}

// Validate checks the reason.
func (r Retirement) Validate() error { return checkReason(r.Reason) }

// Validate checks all that can be checked without reading a catalog.
func (o PurgeOptions) Validate() error {
	if len(o.Features) > 0 {
		if o.All || len(o.Versions)+len(o.Assets) > 0 {
			return fault.Errorf(ErrInvalid, "--feature goes through every version; leave out --all and --asset")
		}
		return checkReason(o.Reason)
	}
	if o.All == (len(o.Versions) > 0) {
		return fault.Errorf(ErrInvalid, "name the versions to purge, or else give --all")
	}
	return checkReason(o.Reason)
}

func checkReason(reason string) error {
	if strings.TrimSpace(reason) == "" {
		return fault.Errorf(ErrInvalid, "consumers are shown a reason; give one with -m")
	}
	return checkText("reason", reason)
}
