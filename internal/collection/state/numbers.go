package state

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
)

// This file finds the version that has a number, and the number of the next.

// Find returns the entry of a kept version, or of the current one if number is empty. A date may
// stand for a number.
func (h *Head) Find(number string) (ledger.Entry, error) {
	if ledger.IsDate(number) {
		return h.findOnDay(number)
	}
	if number == "" && h.Current == nil {
		return ledger.Entry{}, fault.Errorf(backend.ErrNotFound,
			"%s has no current version, because all are withdrawn; name one, as in %[1]s@%s", h.ID, NumberOf(h.Latest()))
	}
	if number == "" {
		return h.EntryOf(h.Current), nil
	}
	canonical, err := naming.ParseNumber(number)
	if err == nil {
		number = canonical
	}
	entry, _ := h.Ledger.Find(number)
	if !entry.Kept() {
		return entry, h.notKept(number, entry)
	}
	return entry, nil
}

// findOnDay returns the version that was current at the end of a day, if it is kept.
func (h *Head) findOnDay(date string) (ledger.Entry, error) {
	entry, err := h.Timeline().On(h.ID, date)
	if err != nil || entry.Kept() {
		return entry, err
	}
	return entry, fmt.Errorf("%s was current on %s, but %w", entry.Version, date, h.notKept(entry.Version, entry))
}

// notKept says what became of a number. Its entry is zero if it was never issued.
func (h *Head) notKept(number string, entry ledger.Entry) error {
	kept := h.Ledger.Kept().Numbers()
	slices.Reverse(kept)
	nearest := cmp.Or(words.Nearest(number, kept), "none")
	fate := "was not found; the nearest that exist"
	switch entry.State {
	case ledger.Purged:
		fate = fmt.Sprintf("was purged (%s); the nearest that are kept", entry.Reason)
	case ledger.Pruned:
		fate = "was pruned; the nearest that are kept"
	}
	return fault.Errorf(backend.ErrNotFound, "version %s of %s %s: %s", number, h.ID, fate, nearest)
}

// NextNumber returns the number of the version that follows after. Off the default
// branch, that is a pre-release of the number that it would have there.
func (h *Head) NextNumber(after string, breaks []string, opts backend.PublishOptions) (string, error) {
	issued := h.Issued().Numbers()
	number, err := backend.NextNumber(after, issued, breaks, opts)
	if err != nil || h.Branch() == "" {
		return number, err
	}

	label, count := labelOf(h.Branch()), 0
	for _, other := range issued {
		_, prerelease, _ := strings.Cut(other, "-")
		if counter, ours := strings.CutPrefix(prerelease, label+"."); ours {
			n, _ := strconv.Atoi(counter)
			count = max(count, n)
		}
	}
	number, _, _ = strings.Cut(number, "-")
	return fmt.Sprintf("%s-%s.%d", number, label, count+1), nil
}

var illegalInLabel = regexp.MustCompile(`[^0-9A-Za-z-]`)

// labelOf may give two branches one label. They then share its counter.
func labelOf(branch string) string {
	const longest = 48
	return illegalInLabel.ReplaceAllString(branch[:min(len(branch), longest)], "-")
}

// Issued returns the entries of every number of the collection, from any ref. The head's own come last.
func (h *Head) Issued() ledger.Ledger {
	if h.Shared == nil {
		return h.Ledger
	}
	return slices.Concat(h.Shared.Issued, h.Ledger)
}
