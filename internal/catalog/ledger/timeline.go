package ledger

import (
	"cmp"
	"regexp"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
)

// Move is a moment at which a version became the current one.
type Move struct {
	To       Entry // It is zero if every version was withdrawn.
	At       int64 // This is in milliseconds.
	Rollback bool  // The version had been issued before.
	Author   string
}

// Timeline has the moves of a collection's current version, oldest first.
type Timeline []Move

// Timeline returns the moves that led to the current version, whose snapshot is zero if there is
// none. Engines and the Python tool roll back without saying so. Such a move shows in what follows
// it, and is given the time of that.
func (l Ledger) Timeline(rollbacks []Rollback, current int64) Timeline {
	var recorded Timeline
	for _, e := range l {
		recorded = append(recorded, Move{To: e, At: e.Created})
	}
	for _, r := range rollbacks {
		target, _ := l.Find(r.Version)
		recorded = append(recorded, Move{To: target, At: r.At, Rollback: true, Author: r.Author})
	}
	slices.SortStableFunc(recorded, func(a, b Move) int { return cmp.Compare(a.At, b.At) })

	entries := l.BySnapshot()
	var moves Timeline
	var last Move
	for _, m := range recorded {
		parent, known := entries[m.To.Parent]
		if !m.Rollback && known && parent.Snapshot != last.To.Snapshot {
			moves = append(moves, Move{To: parent, At: m.At, Rollback: true})
		}
		moves = append(moves, m)
		last = m
	}
	if last.To.Snapshot != current {
		moves = append(moves, Move{To: entries[current], At: last.At, Rollback: true})
	}
	return moves
}

var datePattern = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?$`)

// IsDate reports whether text, where a version goes, is meant as a day.
func IsDate(text string) bool { return datePattern.MatchString(text) }

// EndOf returns the first moment after a day, in UTC.
func EndOf(date string) (time.Time, error) {
	day, err := time.Parse("2006-1-2", date)
	if err != nil {
		return day, fault.Errorf(backend.ErrInvalid,
			"%s is not a day of the calendar; write YEAR-MONTH-DAY, such as 2026-03-01", date)
	}
	return day.AddDate(0, 0, 1), nil
}

// On returns the version that was current at the end of a day. It need not be kept.
func (t Timeline) On(id backend.CollectionID, date string) (Entry, error) {
	end, err := EndOf(date)
	if err != nil {
		return Entry{}, err
	}
	later, _ := slices.BinarySearchFunc(t, end.UnixMilli(), func(m Move, at int64) int { return cmp.Compare(m.At, at) })
	switch {
	case len(t) == 0:
		return Entry{}, fault.Errorf(backend.ErrNotFound, "%s had no version on %s, and has none now", id, date)
	case later == 0:
		return Entry{}, fault.Errorf(backend.ErrNotFound, "%s had no version yet on %s; its first, %s, is of %s (UTC)",
			id, date, t[0].To.Version, time.UnixMilli(t[0].At).UTC().Format(time.DateOnly))
	case t[later-1].To.Version == "":
		return Entry{}, fault.Errorf(backend.ErrNotFound,
			"%s had no current version at the end of %s, because all were withdrawn; name a version", id, date)
	}
	return t[later-1].To, nil
}
