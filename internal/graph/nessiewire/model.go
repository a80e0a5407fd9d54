// Package nessiewire is the JSON of version 2 of Nessie's API, and a client that speaks it.
package nessiewire

import (
	"portolan/backend"
	"portolan/internal/graph"
)

// This file is the API's JSON. Nessie's Java client refuses a field that it does not
// know, so replies have no others than these.

// Path is where a server has the API.
const Path = "/api/v2"

// SpecHeader says which version of the API's behaviour a client knows.
const SpecHeader = "Nessie-Client-Spec"

type Reference struct {
	Type     backend.RefType `json:"type"`
	Name     string          `json:"name,omitempty"`
	Hash     graph.Hash      `json:"hash"`
	Metadata *RefMetadata    `json:"metadata,omitempty"`
}

type RefMetadata struct {
	Ahead    *int        `json:"numCommitsAhead,omitempty"`
	Behind   *int        `json:"numCommitsBehind,omitempty"`
	Ancestor graph.Hash  `json:"commonAncestorHash,omitempty"`
	Total    int         `json:"numTotalCommits"`
	Head     *CommitMeta `json:"commitMetaOfHEAD,omitempty"`
}

func ReferenceOf(r graph.Ref) Reference { return Reference{Type: r.Type, Name: r.Name, Hash: r.Hash} }

func (r Reference) Ref() graph.Ref { return graph.Ref{Type: r.Type, Name: r.Name, Hash: r.Hash} }

type OneReference struct {
	Reference Reference `json:"reference"`
}

// Page ends a list.
type Page struct {
	HasMore bool   `json:"hasMore"`
	Token   string `json:"token,omitempty"`
}

type References struct {
	References []Reference `json:"references"`
	Page
}

type ContentKey struct {
	Elements []string `json:"elements"`
}

func KeyOf(k graph.Key) ContentKey { return ContentKey{k.Elements()} }

func (k ContentKey) Key() (graph.Key, error) { return graph.NewKey(k.Elements...) }

type Entry struct {
	Name    ContentKey `json:"name"`
	Type    graph.Type `json:"type"`
	ID      string     `json:"contentId"`
	Content *Content   `json:"content,omitempty"`
}

type Entries struct {
	Entries   []Entry   `json:"entries"`
	Effective Reference `json:"effectiveReference"`
	Page
}

type OneContent struct {
	Content   *Content  `json:"content"`
	Effective Reference `json:"effectiveReference"`
}

type KeyedContent struct {
	Key     ContentKey `json:"key"`
	Content *Content   `json:"content"`
}

type Contents struct {
	Contents  []KeyedContent `json:"contents"`
	Effective Reference      `json:"effectiveReference"`
}

type Difference struct {
	Key  ContentKey `json:"key"`
	From *Content   `json:"from"`
	To   *Content   `json:"to"`
}

type Differences struct {
	Diffs []Difference `json:"diffs"`
	From  Reference    `json:"effectiveFromReference"`
	To    Reference    `json:"effectiveToReference"`
	Page
}

type Operation struct {
	Type    graph.Action `json:"type"`
	Key     ContentKey   `json:"key"`
	Content *Content     `json:"content,omitempty"`
}

// PutOrDelete returns the operation that leaves a key with a content, which may be nil.
func PutOrDelete(key graph.Key, c *Content) Operation {
	if c == nil {
		return Operation{Type: graph.Delete, Key: KeyOf(key)}
	}
	return Operation{graph.Put, KeyOf(key), c}
}

type LogEntry struct {
	Meta       *CommitMeta `json:"commitMeta"`
	Parent     graph.Hash  `json:"parentCommitHash"`
	Operations []Operation `json:"operations,omitzero"`
}

type History struct {
	Entries []LogEntry `json:"logEntries"`
	Page
}

type CommitRequest struct {
	Meta       *CommitMeta `json:"commitMeta"`
	Operations []Operation `json:"operations"`
}

type AddedContent struct {
	Key ContentKey `json:"key"`
	ID  string     `json:"contentId"`
}

type Committed struct {
	Target Reference      `json:"targetBranch"`
	Added  []AddedContent `json:"addedContents,omitempty"`
}

type KeyMode struct {
	Key      ContentKey       `json:"key"`
	Behavior backend.Behavior `json:"mergeBehavior"`
	Expected *Content         `json:"expectedTargetContent,omitempty"`
	Resolved *Content         `json:"resolvedContent,omitempty"`
}

// MergeRequest asks for a merge or a transplant.
type MergeRequest struct {
	FromRef  string           `json:"fromRefName"`
	FromHash string           `json:"fromHash,omitempty"`
	Hashes   []string         `json:"hashesToTransplant,omitempty"`
	Meta     *CommitMeta      `json:"commitMeta,omitempty"`
	Message  string           `json:"message,omitempty"`
	Modes    []KeyMode        `json:"keyMergeModes,omitempty"`
	Behavior backend.Behavior `json:"defaultKeyMergeMode,omitempty"`

	// Nessie reads the first spelling of each, and its OpenAPI document has the second.
	IsDryRun         bool `json:"isDryRun,omitempty"`
	DryRun           bool `json:"dryRun,omitempty"`
	IsConflictResult bool `json:"isReturnConflictAsResult,omitempty"`
	ConflictResult   bool `json:"returnConflictAsResult,omitempty"`
}

type Conflict struct {
	Type    graph.ConflictType `json:"conflictType"`
	Key     *ContentKey        `json:"key,omitempty"`
	Message string             `json:"message"`
}

func ConflictOf(c graph.Conflict) *Conflict {
	if c.Key == "" {
		return &Conflict{Type: c.Type, Message: c.Message}
	}
	return &Conflict{c.Type, new(KeyOf(c.Key)), c.Message}
}

type KeyDetail struct {
	Key      ContentKey       `json:"key"`
	Behavior backend.Behavior `json:"mergeBehavior"`
	Conflict *Conflict        `json:"conflict,omitempty"`
}

type Merged struct {
	Applied    bool        `json:"wasApplied"`
	Successful bool        `json:"wasSuccessful"`
	Target     string      `json:"targetBranch"`
	Before     graph.Hash  `json:"effectiveTargetHash"`
	After      graph.Hash  `json:"resultantTargetHash,omitempty"`
	Expected   graph.Hash  `json:"expectedHash"`
	Ancestor   graph.Hash  `json:"commonAncestor,omitempty"`
	Details    []KeyDetail `json:"details"`
}

type Failure struct {
	Status  int             `json:"status"`
	Reason  string          `json:"reason"`
	Message string          `json:"message"`
	Code    graph.Code      `json:"errorCode"`
	Details *FailureDetails `json:"errorDetails,omitempty"`
}

type FailureDetails struct {
	Type      string      `json:"type"`
	Conflicts []*Conflict `json:"conflicts,omitempty"`
	Key       *ContentKey `json:"contentKey,omitempty"`
}
