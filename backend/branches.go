package backend

import (
	"context"
	"encoding/json"
	"time"
)

// DefaultBranch is the branch that STAC and the remote show. It always exists.
const DefaultBranch = "main"

// Brancher is a backend with branches and tags over all its collections.
//
// It reads and writes at the ref in the setting "ref". A ref is written NAME,
// NAME@HASH, HASH, NAME~N or NAME*TIME, and an empty one means that setting's.
// A method that moves the default branch brings STAC and the remote up to date,
// and if only that fails returns its result with an error that matches [ErrPostAdd].
type Brancher interface {
	// References returns all branches and tags, sorted by name.
	References(ctx context.Context) ([]Reference, error)

	// Resolve returns what a ref names, or ErrNotFound.
	Resolve(ctx context.Context, ref string) (Reference, error)

	// CreateReference makes a branch or a tag. It returns ErrConflict if the name is taken.
	CreateReference(ctx context.Context, t RefType, name, from string) (Reference, error)

	// ResetReference moves a branch or a tag. Moving the default branch withdraws
	// the versions that it leaves behind.
	ResetReference(ctx context.Context, t RefType, name, to string) (Reference, error)

	// DeleteReference removes a branch or a tag, and returns it as it was.
	DeleteReference(ctx context.Context, t RefType, name string) (Reference, error)

	// Log returns commits along first parents, newest first. A limit of zero is none.
	Log(ctx context.Context, ref string, limit int) ([]Commit, error)
}

// Merger is a [Brancher] that carries changes from one branch to another. Each
// method changes all collections or none. If there are conflicts, it returns them
// in its result with an error that matches [ErrConflict].
type Merger interface {
	// Merge makes one commit of all that source has changed since the branches parted.
	Merge(ctx context.Context, source string, opts MergeOptions) (MergeResult, error)

	// CherryPick makes each of the commits again, in order.
	CherryPick(ctx context.Context, commits []string, opts MergeOptions) (MergeResult, error)

	// Revert makes a commit that undoes another.
	Revert(ctx context.Context, commit string, opts MergeOptions) (MergeResult, error)
}

// BatchPublisher is a backend that can publish to several collections in one commit.
type BatchPublisher interface {
	// PublishAll is Publish for each collection, but changes all of them or none.
	PublishAll(ctx context.Context, changes map[CollectionID]PublishOptions) (map[CollectionID]PublishResult, error)
}

// RefType is the kind of a reference.
type RefType string

// The kinds of reference.
const (
	Branch   RefType = "BRANCH"
	Tag      RefType = "TAG"
	Detached RefType = "DETACHED" // a commit that was named by its hash alone
)

// Reference points at a commit.
type Reference struct {
	Type RefType
	Name string
	Hash string
}

// Commit is one change to a branch.
type Commit struct {
	Hash    string
	Parents []string // a merge has two
	Author  string
	Time    time.Time
	Message string
	Keys    []string // the tables, views and namespaces that it changed, such as "portolake.parks"

	// Committer made the commit. A server's client can name any author, but not this.
	Committer string
}

// Behavior says what a merge does with a conflict.
type Behavior string

// The behaviors.
const (
	Normal Behavior = "NORMAL" // fail
	Force  Behavior = "FORCE"  // take the source's side
	Drop   Behavior = "DROP"   // keep the target's side
)

// Settles reports whether the behavior takes a side, so that a conflict is no failure.
func (b Behavior) Settles() bool { return b == Force || b == Drop }

// MergeOptions holds the optional inputs of a [Merger].
type MergeOptions struct {
	Into      string   // the branch to change; empty means the one in the setting "ref"
	Message   string   // of the commit and of the versions that it makes
	Behavior  Behavior // decides only the conflicting assets or features; empty means Normal
	SkipGates bool     // as in PublishOptions
	Allow     []Guard  // as in PublishOptions
	DryRun    bool
}

// MergeResult is what a [Merger] did, or in a dry run would do.
type MergeResult struct {
	Into      string
	Applied   bool   // false in a dry run, at a conflict, and if there was nothing to do
	Hash      string // the branch's head afterwards
	Keys      []string
	Versions  []CurrentVersion // of the collections whose current version changed
	Conflicts []MergeConflict
}

// CurrentVersion is where a change leaves a collection.
type CurrentVersion struct {
	Collection CollectionID
	Version    string // empty if the collection is no longer on the branch
}

// MergeConflict is something that both sides changed.
type MergeConflict struct {
	Key        string
	Collection CollectionID // empty if the key is not a collection
	Asset      string       // empty if the key conflicts as a whole
	Type       string       // as Nessie names it, such as "VALUE_DIFFERS"
	Message    string

	Feature *FeatureConflict // nil unless only a part of an incremental asset conflicts
}

// FeatureConflict is a feature that both sides changed. With no values and no key, it is a column
// that one side removed and the other filled.
type FeatureConflict struct {
	Key     string // as it is typed; empty for the features whose key is null
	Columns []string
	// Source and Target have each side's values in those columns, or nil if it removed the feature.
	Source, Target map[string]json.RawMessage
	Added          bool // both sides added it

	// ByContent says that the key is null or repeats. All its rows then conflict as one, in no column.
	ByContent              bool
	SourceRows, TargetRows int // how many rows each side has with the key
}

// ConflictError is the error of a publish or a rebase whose features conflict with other people's.
type ConflictError struct {
	Err       error // matches ErrConflict
	Conflicts []MergeConflict
}

func (e *ConflictError) Error() string { return e.Err.Error() }
func (e *ConflictError) Unwrap() error { return e.Err }
