package diffpage

import (
	"fmt"
	"io"
	"slices"

	"portolan/backend"
	"portolan/internal/site/landing"
	"portolan/internal/site/notes"
	"portolan/internal/site/webmap"
)

var reviewFrame = landing.NewFrame(files, "page review", webmap.Map, webmap.ChangeViewer)

// Review is what merging one commit into another would do. If there is no such merge, it is how they differ.
type Review struct {
	Source     string `json:"-"`
	SourceHash string `json:"-"`
	Target     string `json:"-"`
	TargetHash string `json:"-"`

	Merges bool `json:"-"`
	// Ready says that the merge would be made.
	Ready bool `json:"ready"`
	// Command makes the merge. It is empty if there is none.
	Command string `json:"command"`
	Pinned  bool   `json:"-"` // The command refuses a branch that has moved.
	// Verdict is on all but the collections.
	Verdict

	Collections []*Collection    `json:"collections"`
	Notes       []string         `json:"-"` // These are what the dry run said along the way.
	Others      []Other          `json:"-"`
	LeftAlone   []string         `json:"-"` // These collections have changed only on the target.
	Commits     []backend.Commit `json:"-"`
	MoreCommits bool             `json:"-"`
}

// Verdict is what stands in a merge's way, other than gates.
type Verdict struct {
	Conflicts []string `json:"conflicts"`
	Refusals  []string `json:"refusals"`
}

// NewVerdict returns one with nothing in the way, whose lists are lists in JSON.
func NewVerdict() Verdict { return Verdict{Conflicts: []string{}, Refusals: []string{}} }

// Collection is what becomes of one collection.
type Collection struct {
	Name   string `json:"collection"`
	Change string `json:"change"`
	// Current is the target's version, and Version the one that it would have. Each is nil if there is none.
	Current  *string         `json:"current"`
	Version  *string         `json:"version"`
	Features *notes.Features `json:"features"`
	Gates    []Gate          `json:"gates"` // These are the gates that were run.
	Verdict

	Notes []string    `json:"-"`
	Shown *Comparison `json:"-"`
}

// Gate is the result of one gate.
type Gate struct {
	Rule     string   `json:"rule"`
	Passed   bool     `json:"passed"`
	Message  string   `json:"message"`
	Examples []string `json:"examples"`
}

// Other is a table without versions, a view or a namespace.
type Other struct{ Key, Type, Change string }

// FailedGates counts the gates that the collection fails.
func (c *Collection) FailedGates() int {
	return len(slices.DeleteFunc(slices.Clone(c.Gates), func(g Gate) bool { return g.Passed }))
}

// Passes reports whether the collection would merge.
func (c *Collection) Passes() bool { return len(c.Conflicts)+len(c.Refusals)+c.FailedGates() == 0 }

// WriteReview writes the page of a review.
func WriteReview(w io.Writer, r *Review) error {
	for i, c := range r.Collections {
		c.Shown.ID = fmt.Sprintf("c%d-", i+1)
	}
	return reviewFrame.Write(w, "review", struct {
		*Review
		Head landing.Head
	}{r, landing.Head{Title: fmt.Sprintf("Review of %s against %s", r.Source, r.Target)}})
}
