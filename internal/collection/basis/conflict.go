package basis

import (
	"cmp"
	"context"
	"fmt"

	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// Conflict says who has changed an asset since the change's base, or returns "" if the change
// may replace or remove it. a is the asset as the current version has it, or as the change
// adds it.
func (b *Base) Conflict(ctx context.Context, start workspace.Start, a state.Asset) (string, error) {
	h := start.Head
	var now string
	if current, exists := start.Base.Assets.Find(a.Name); exists {
		now = fingerprintOf(current)
	}
	base, fromFolder := b.baseOf(a, now != "")
	if base.Assets[a.Name] == now {
		return "", nil
	}

	what, advice := "changed", "look at that change with 'portolan diff', and take it in with 'portolan sync'"
	if now == "" {
		what, advice = "removed", "to bring it back, run 'portolan sync' and name the file"
	} else if fromFolder {
		advice = "move your file away, run 'portolan restore " + string(b.id) + "', and make your change again"
	}
	where, err := b.culprit(ctx, h, a, base, fromFolder)
	if err != nil || where == "" {
		return "", err
	}
	return fmt.Sprintf("%s was %s in %s, which this change is not based on; %s",
		b.id.Href(a.Name), what, where, advice), nil
}

// baseOf returns what a change to an asset is based on. exists says that the current version has it.
func (b *Base) baseOf(a state.Asset, exists bool) (base *point, fromFolder bool) {
	base = b.seen
	for _, key := range unitsOf(a) {
		// Naming a file is enough to bring back one whose removal has been seen.
		u := b.units[key]
		if u != nil && b.Working[key] != nil && (exists || u.found) {
			base, fromFolder = &b.Working[key].point, true
		}
	}
	return base, fromFolder
}

// culprit names the newest of other people's changes to an asset since a base, or returns "".
// A change of this catalog's own that came later does not excuse it.
func (b *Base) culprit(ctx context.Context, h *state.Head, a state.Asset, base *point, fromFolder bool,
) (string, error) {
	changedHere := false
	if b.past == nil || b.past.head != h {
		b.past = &past{head: h, line: h.Ledger.Line(h.CurrentID()), since: map[int64]int{}}
	}
	then := ""
	for i, entry := range b.past.versionsSince(base.Snapshot) {
		step, err := b.past.step(ctx, i, entry)
		if err != nil {
			return "", err
		}
		if fingerprint, differs := step[a.Name]; differs {
			then = fingerprint
		}
		if then != "" && then == base.Assets[a.Name] {
			break // This is the base, under the number that a merge or a rebase gave it.
		}
		touched, err := h.Touches(ctx, entry, a.MainName())
		if err != nil {
			return "", err
		}
		if touched && b.isOthers(h, entry, fromFolder) {
			return entry.Version + By(state.AuthorOf(h.Snapshots[entry.Snapshot])), nil
		}
		changedHere = changedHere || touched
	}

	rollbacks := b.othersRollbacks(h)
	if changedHere || len(rollbacks) <= base.Rollbacks {
		return "", nil
	}
	last := rollbacks[len(rollbacks)-1]
	return "a rollback to " + cmp.Or(last.Version, "no version") + By(last.Author), nil
}

// versionsSince returns the current version and its ancestors, newest first, as far as the
// version at a snapshot does not descend from them. That one may be on another branch.
func versionsSince(h *state.Head, snapshot int64) ledger.Ledger {
	known := h.Issued().Line(snapshot).BySnapshot()
	line := h.Ledger.Line(h.CurrentID())
	for i, entry := range line {
		if _, seen := known[entry.Snapshot]; seen {
			return line[:i]
		}
	}
	return line
}

// By returns the words that name an author, or "" if there is none.
func By(author string) string {
	if author == "" {
		return ""
	}
	return " by " + author
}

// LastChange returns the newest version that changed an asset and that the version at the
// snapshot since does not descend from. It is nil if there is none.
func LastChange(ctx context.Context, h *state.Head, name string, since int64) (*ledger.Entry, error) {
	for _, entry := range versionsSince(h, since) {
		touched, err := h.Touches(ctx, entry, name)
		if err != nil || touched {
			return &entry, err
		}
	}
	return nil, nil
}

// isOthers reports whether a version is somebody else's work. A merge or a release that was run
// here counts as that for a working file, which has none of what it brought.
func (b *Base) isOthers(h *state.Head, entry ledger.Entry, fromFolder bool) bool {
	if h.Branch() != "" && entry.Branch == "" && !fromFolder { // the branch was made from it
		return false
	}
	if entry.Origin == "" || entry.Origin != b.origin {
		return true
	}
	return fromFolder && (entry.From != 0 || state.IsRelease(h.Snapshots[entry.Snapshot]))
}
