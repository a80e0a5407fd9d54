package versionsfile

import (
	"errors"

	"github.com/Masterminds/semver/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
)

// On returns the number of the version that was current at the end of a day. It need not be kept.
func (d *Document) On(id backend.CollectionID, date string) (string, error) {
	// The Python tool gives no snapshots, so the entries are told apart by their places.
	var issued ledger.Ledger
	issue := func(number string, created Time) {
		issued = append(issued, ledger.Entry{Version: number, Snapshot: int64(len(issued) + 1), Created: created.UnixMilli()})
	}
	var undated []string
	for _, r := range d.Removed {
		if r.Created.IsZero() {
			undated = append(undated, r.Version)
		} else {
			issue(r.Version, r.Created)
		}
	}
	for _, e := range d.Versions {
		issue(e.Version, e.Created)
	}
	current, _ := issued.Find(d.CurrentVersion)
	entry, err := issued.Timeline(d.Rollbacks, current.Snapshot).On(id, date)

	for _, number := range undated {
		if entry.Version != d.CurrentVersion && follows(number, entry.Version) && !errors.Is(err, backend.ErrInvalid) {
			return "", fault.Errorf(backend.ErrNotFound, "the version of %s on %s may be %s, which is no longer kept and "+
				"whose date the remote does not give; name a version, or ask its publisher to run 'portolan sync'",
				id, date, number)
		}
	}
	return entry.Version, err
}

// follows reports whether a number is higher than another, or that is none.
func follows(number, other string) bool {
	a, errA := semver.NewVersion(number)
	b, errB := semver.NewVersion(other)
	return errA != nil || errB != nil || a.GreaterThan(b)
}
