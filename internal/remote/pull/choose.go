package pull

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/site/versionsfile"
)

// choose returns the version that a range or a date selects.
func choose(id backend.CollectionID, doc *versionsfile.Document, wanted string) (versionsfile.Entry, error) {
	if wanted == "" {
		return current(id, doc)
	}
	if ledger.IsDate(wanted) {
		return onDay(id, doc, wanted)
	}
	number, err := naming.ParseNumber(wanted)
	if err == nil {
		return exact(id, doc, number)
	}
	constraint, err := semver.NewConstraint(wanted)
	if err != nil {
		return versionsfile.Entry{}, fault.Errorf(backend.ErrInvalid,
			"%.80q is neither a version nor a range such as ^1.2, ~1.2.0 or '>=1 <3'", wanted)
	}
	best := highest(doc, constraint.Check)
	if best == nil {
		return versionsfile.Entry{}, fault.Errorf(backend.ErrNotFound,
			"no version of %s matches %s, leaving out withdrawn versions and pre-releases; the nearest that exist: %s",
			id, wanted, nearest(doc, wanted))
	}
	return exact(id, doc, best.Original())
}

// onDay returns the version that was current at the end of a day.
func onDay(id backend.CollectionID, doc *versionsfile.Document, date string) (versionsfile.Entry, error) {
	number, err := doc.On(id, date)
	if err != nil {
		return versionsfile.Entry{}, err
	}
	entry, err := exact(id, doc, number)
	if err != nil {
		return entry, fmt.Errorf("%s was current on %s, but %w", number, date, err)
	}
	return entry, nil
}

// current returns the current version, or an error that says why there is none.
func current(id backend.CollectionID, doc *versionsfile.Document) (versionsfile.Entry, error) {
	if len(doc.Versions) == 0 && len(doc.Removed) > 0 {
		return exact(id, doc, doc.Removed[len(doc.Removed)-1].Version)
	}
	if doc.CurrentVersion == "" {
		return versionsfile.Entry{}, fault.Errorf(backend.ErrNotFound,
			"every version of %s was withdrawn by its publisher; these can still be pulled by number: %s",
			id, nearest(doc, ""))
	}
	return exact(id, doc, doc.CurrentVersion)
}

// highest returns the highest live release that matches, or nil.
func highest(doc *versionsfile.Document, matches func(*semver.Version) bool) (best *semver.Version) {
	for _, entry := range doc.Versions {
		v, err := semver.NewVersion(entry.Version)
		if err != nil || entry.Withdrawn || v.Prerelease() != "" || !matches(v) {
			continue
		}
		if best == nil || v.GreaterThan(best) {
			best = v
		}
	}
	return best
}

// exact returns the newest version with a number. The Python tool reused numbers.
func exact(id backend.CollectionID, doc *versionsfile.Document, number string) (versionsfile.Entry, error) {
	for _, entry := range slices.Backward(doc.Versions) {
		if entry.Version == number {
			return entry, nil
		}
	}
	return versionsfile.Entry{}, fault.Errorf(backend.ErrNotFound,
		"version %s of %s was %s; the nearest that exist: %s", number, id, fateOf(doc, number), nearest(doc, number))
}

// fateOf says what became of a number that is not kept.
func fateOf(doc *versionsfile.Document, number string) string {
	for _, removed := range slices.Backward(doc.Removed) {
		if removed.Version == number {
			return string(removed.State) + " by its publisher" + inBrackets(removed.Reason)
		}
	}
	return "not found"
}

func nearest(doc *versionsfile.Document, wanted string) string {
	var numbers []string
	for _, entry := range slices.Backward(doc.Versions) {
		numbers = append(numbers, entry.Version)
	}
	return cmp.Or(words.Nearest(wanted, numbers), "none")
}

// cautions returns what a consumer should know of the version that was chosen.
func cautions(id backend.CollectionID, doc *versionsfile.Document, entry versionsfile.Entry) (notes []string) {
	if entry.Withdrawn {
		notes = append(notes, fmt.Sprintf("%s %s was withdrawn by its publisher%s; the current version is %s",
			id, entry.Version, inBrackets(entry.WithdrawnReason), cmp.Or(doc.CurrentVersion, "none")))
	}
	if entry.Redacted != "" {
		notes = append(notes, fmt.Sprintf("%s %s was redacted by its publisher (%s), and has fewer rows than it had; "+
			"delete any other copies that you made of it", id, entry.Version, entry.Redacted))
	}
	if doc.Retired != nil {
		notes = append(notes, fmt.Sprintf("%s is %s", id, Retirement(doc.Retired)))
	}
	chosen, err := semver.NewVersion(entry.Version)
	if err != nil {
		return notes
	}
	newer := highest(doc, func(v *semver.Version) bool { return v.Major() > chosen.Major() })
	if newer != nil {
		notes = append(notes,
			fmt.Sprintf("%s has a newer major version, %s, which may break what reads %s", id, newer, entry.Version))
	}
	return notes
}

// leaving returns what a consumer should know of the step from the version that they had.
func leaving(id backend.CollectionID, doc *versionsfile.Document, had string, entry versionsfile.Entry,
) (notes []string) {
	if had == "" || had == entry.Version {
		return nil
	}
	old, err := exact(id, doc, had)
	if err == nil && old.Withdrawn {
		notes = append(notes, fmt.Sprintf("%s %s, which you had, was rolled back or withdrawn by its publisher%s",
			id, had, inBrackets(old.WithdrawnReason)))
	}
	if !hasHigherMajor(entry.Version, had) {
		return notes
	}
	var reasons []string
	for _, v := range doc.Versions {
		if v.Breaking && !v.Withdrawn && isNewer(v.Version, had) && !isNewer(v.Version, entry.Version) {
			reasons = append(reasons, cmp.Or(strings.Join(v.Reasons, "; "), messageOf(v), "its publisher says so"))
		}
	}
	return append(notes, fmt.Sprintf("%s goes from %s to %s, a major step that may break what reads it%s",
		id, had, entry.Version, inBrackets(strings.Join(reasons, "; "))))
}

func inBrackets(reason string) string {
	if reason == "" {
		return ""
	}
	return " (" + reason + ")"
}

// Retirement says that a collection is retired, why, and what follows it.
func Retirement(r *backend.Retirement) string {
	if r.Successor == "" {
		return "retired" + inBrackets(r.Reason)
	}
	return "retired" + inBrackets(r.Reason) + ", and succeeded by " + string(r.Successor)
}
