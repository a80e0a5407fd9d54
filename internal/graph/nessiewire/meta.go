package nessiewire

import (
	"maps"
	"time"

	"portolan/internal/graph"
)

// CommitMeta is what the API says of a commit, apart from its operations.
type CommitMeta struct {
	Hash        graph.Hash          `json:"hash,omitempty"`
	Committer   string              `json:"committer,omitempty"`
	Authors     []string            `json:"authors"`
	SignedOffBy []string            `json:"allSignedOffBy"`
	Message     string              `json:"message"`
	CommitTime  time.Time           `json:"commitTime,omitzero"`
	AuthorTime  time.Time           `json:"authorTime,omitzero"`
	Properties  map[string][]string `json:"allProperties,omitempty"`
	Parents     []graph.Hash        `json:"parentCommitHashes,omitempty"`

	// A request may give single values instead.
	Author        string            `json:"author,omitempty"`
	OneSignOff    string            `json:"signedOffBy,omitempty"`
	OneProperties map[string]string `json:"properties,omitempty"`
}

// MetaOf returns a commit as the API has it.
func MetaOf(c *graph.Commit) *CommitMeta {
	m := &CommitMeta{
		Hash:        c.Hash,
		Committer:   c.Committer,
		Authors:     append([]string{}, c.Authors...),
		SignedOffBy: append([]string{}, c.SignedOffBy...),
		Message:     c.Message,
		CommitTime:  c.Time,
		AuthorTime:  c.AuthorTime.UTC(),
		Properties:  c.Properties,
	}
	if c.Hash != "" {
		m.Parents = c.Parents()
	}
	return m
}

// Given returns what a client says of a commit that is yet to be made. m may be nil.
func (m *CommitMeta) Given() (graph.Meta, error) {
	if m == nil {
		return graph.Meta{}, nil
	}
	if m.Hash != "" || m.Committer != "" || !m.CommitTime.IsZero() || len(m.Parents) > 0 {
		return graph.Meta{}, graph.Invalidf(
			"the server sets a commit's hash, committer, time and parents; leave those out")
	}
	return m.meta(), nil
}

// meta leaves out the commit's hash, time and parents.
func (m CommitMeta) meta() graph.Meta {
	meta := graph.Meta{
		Message:     m.Message,
		Authors:     m.Authors,
		SignedOffBy: m.SignedOffBy,
		AuthorTime:  m.AuthorTime.UTC(),
		Committer:   m.Committer,
		Properties:  map[string][]string{},
	}
	if m.Author != "" && len(m.Authors) == 0 {
		meta.Authors = []string{m.Author}
	}
	if m.OneSignOff != "" && len(m.SignedOffBy) == 0 {
		meta.SignedOffBy = []string{m.OneSignOff}
	}
	for key, value := range m.OneProperties {
		meta.Properties[key] = []string{value}
	}
	maps.Copy(meta.Properties, m.Properties)
	return meta
}

// First returns the value that stands for a list where the API has room for only one.
func First(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

// FirstOfEach returns First of each of a commit's properties.
func FirstOfEach(properties map[string][]string) map[string]string {
	firsts := map[string]string{}
	for name, values := range properties {
		firsts[name] = First(values)
	}
	return firsts
}
