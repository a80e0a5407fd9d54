package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/notes"
)

// History is a collection's release notes, as text with no markup.
type History struct {
	Entries   []Entry  // The newest comes first.
	Rollbacks []string // The newest comes first.
	Removed   []string // Removed has a sentence for each way in which versions have gone.
	Gone      []Gone   // The newest comes first.
}

// Gone is a version that was pruned or purged.
type Gone struct {
	Number, Reason    string
	Created           time.Time
	State             string
	Purged, Withdrawn bool
	Successor         string
}

// Entry is the notes of one version.
type Entry struct {
	backend.Version
	Points []Point
	Notes  notes.Notes
	// Follows and Successor are the numbers of the versions before and after it, if there are any.
	Follows, Successor string
}

// HasChanges reports whether the version may differ from the one before it in its rows.
func (e Entry) HasChanges() bool {
	f := e.Notes.Features
	if f == nil {
		return e.Rows+e.Notes.PreviousRows > 0
	}
	return f.Added+f.Removed+f.Changed > 0
}

// Brief returns the points with their lists cut short.
func (e Entry) Brief() []Point {
	const mostItems = 3
	points := slices.Clone(e.Points)
	for i, p := range points {
		if len(p.Items) > mostItems+1 {
			points[i].Items = append(p.Items[:mostItems:mostItems], "and more")
		}
	}
	return points
}

// Point is one thing to know of a version.
type Point struct {
	Label, Text string
	Items       []string
}

// NewHistory words the notes of the kept versions, which are given oldest first.
func NewHistory(
	versions []backend.Version, all []notes.Notes, issued ledger.Ledger, rollbacks []ledger.Rollback,
) History {
	var h History
	entries, successors := issued.BySnapshot(), successorsOf(versions, issued)
	for i, v := range slices.Backward(versions) {
		follows := all[i].Follows
		parent := entries[v.SnapshotID].Parent
		if follows == "" && parent != 0 {
			follows = entries[parent].Version
		}
		h.Entries = append(h.Entries, Entry{v, pointsOf(v, all[i], follows), all[i], follows, successors[v.SnapshotID]})
	}
	for _, r := range slices.Backward(rollbacks) {
		target := cmp.Or(r.Version, "before the first version")
		day := time.UnixMilli(r.At).UTC().Format(time.DateOnly)
		h.Rollbacks = append(h.Rollbacks, fmt.Sprintf("%s: rolled back to %s", day, target))
	}
	gone := map[ledger.State][]string{}
	for _, e := range slices.Backward(issued) {
		if !e.Kept() {
			gone[e.State] = append(gone[e.State], e.Version)
			h.Gone = append(h.Gone, goneOf(e, successors[e.Snapshot]))
		}
	}
	for _, state := range slices.Sorted(maps.Keys(gone)) {
		h.Removed = append(h.Removed, fmt.Sprintf("No longer available (%s): %s.", state, strings.Join(gone[state], ", ")))
	}
	return h
}

// successorsOf returns, by snapshot, the first later version that its publisher has not taken back. If a
// version was itself taken back and there is no such later one, its successor is the current version.
func successorsOf(versions []backend.Version, issued ledger.Ledger) map[int64]string {
	var current, later string
	for _, v := range versions {
		if v.Current {
			current = v.Number
		}
	}
	successors := map[int64]string{}
	for _, e := range slices.Backward(issued) {
		successors[e.Snapshot] = later
		if e.Rejected() {
			successors[e.Snapshot] = cmp.Or(later, current)
		} else {
			later = e.Version
		}
	}
	return successors
}

func goneOf(e ledger.Entry, successor string) Gone {
	g := Gone{
		Number: e.Version, Reason: e.Reason, Created: time.UnixMilli(e.Created), State: "Pruned",
		Purged: e.State == ledger.Purged, Withdrawn: e.Shunned, Successor: successor,
	}
	if g.Purged {
		g.State = "Purged"
	}
	return g
}

func pointsOf(v backend.Version, n notes.Notes, follows string) (points []Point) {
	if v.Withdrawn {
		points = append(points, Point{Label: "Withdrawn", Text: cmp.Or(v.WithdrawnReason, "do not use this version.")})
	}
	if v.Redacted != "" {
		points = append(points, Point{Label: "Redacted", Text: v.Redacted})
	}
	points = append(points, bumpOf(v, n, follows))
	if n.SkippedGates {
		points = append(points, Point{Label: "Gates skipped", Text: "it was released without the publisher's checks."})
	}
	if v.Rows != 0 || n.PreviousRows != 0 {
		points = append(points, Point{Label: "Rows", Text: rowsOf(v, n)})
	}
	if n.Features != nil {
		points = append(points, Point{Label: "Features", Text: countsOf(*n.Features)})
	}
	if len(n.Schema) > 0 {
		points = append(points, listing("Schema", describe(n.Schema), n.MoreSchema))
	}
	if len(n.Assets) > 0 {
		points = append(points, listing("Files", describe(n.Assets), n.MoreAssets))
	} else if n.MoreAssets > 0 {
		text := words.Count(n.MoreAssets, "file") + " added, changed or removed"
		points = append(points, Point{Label: "Files", Text: text})
	}
	return points
}

func countsOf(f notes.Features) string {
	return fmt.Sprintf("%s added, %s removed, %s changed, %s unchanged",
		humanize.Comma(f.Added), humanize.Comma(f.Removed), humanize.Comma(f.Changed), humanize.Comma(f.Unchanged))
}

// bumpOf says why a version has its number.
func bumpOf(v backend.Version, n notes.Notes, follows string) Point {
	switch {
	case follows == "":
		return Point{Label: "First release"}
	case len(n.Reasons) > 0:
		return Point{"Breaking", "detected in the data, against " + follows, andMore(n.Reasons, n.MoreReasons)}
	case v.Breaking:
		return Point{Label: "Breaking", Text: "declared by the publisher, against " + follows}
	}
	return Point{Label: "Compatible", Text: "no breaking change since " + follows}
}

func rowsOf(v backend.Version, n notes.Notes) string {
	now, step := humanize.Comma(v.Rows), v.Rows-n.PreviousRows
	switch {
	case n.Follows == "":
		return now
	case step == 0:
		return now + ", as before"
	case step > 0:
		return fmt.Sprintf("%s → %s (+%s)", humanize.Comma(n.PreviousRows), now, humanize.Comma(step))
	}
	return fmt.Sprintf("%s → %s (%s)", humanize.Comma(n.PreviousRows), now, humanize.Comma(step))
}

func describe(items []notes.Item) (lines []string) {
	for _, item := range items {
		line := item.Change + " " + item.Name
		switch {
		case item.Change == notes.Renamed:
			line = "renamed " + item.From + " to " + item.To
		case item.Change == notes.Described:
			line = "the description of " + item.Name + " is now: " + cmp.Or(item.To, "none")
		case item.From != "" && item.To != "":
			line += " from " + item.From + " to " + item.To
		case item.From != "" || item.To != "":
			line += " (" + item.From + item.To + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func listing(label string, lines []string, more int) Point {
	if len(lines)+more == 1 {
		return Point{Label: label, Text: lines[0]}
	}
	return Point{Label: label, Items: andMore(lines, more)}
}

func andMore(lines []string, more int) []string {
	if more == 0 {
		return lines
	}
	return append(slices.Clone(lines), "and "+humanize.Comma(int64(more))+" more")
}
