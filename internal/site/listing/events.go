package listing

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
)

// event is an entry of a feed: a release and what has become of it, or a retirement.
type event struct {
	name               string // It tells the event from the collection's others, and never changes.
	version            string // It is empty for a retirement.
	snapshot           int64
	heading            string
	text               []string
	published, updated time.Time
}

func moment(milliseconds int64) time.Time { return time.UnixMilli(milliseconds).UTC() }

// Modified returns when the current version's data became what it is: by its release, a rollback or a purge.
func (c Collection) Modified() time.Time {
	current, _ := c.Current()
	at := current.Created.UnixMilli()
	for _, r := range c.Rollbacks {
		at = max(at, r.At)
	}
	for _, mark := range c.Marks.Bans() {
		at = max(at, mark.At)
	}
	return moment(at)
}

// issued returns when the collection's first version was released.
func (c Collection) issued() time.Time {
	first := c.Modified().UnixMilli()
	for _, e := range c.Ledger {
		if e.Created > 0 {
			first = min(first, e.Created)
		}
	}
	return moment(first)
}

// events returns the newest, and those first. A version that has gone keeps its entry, so that a reader
// who has the old one replaces it.
func (c Collection) events(most int) []event {
	decided := map[int64]int64{}
	var events []event
	for _, mark := range c.Marks {
		switch mark.Action {
		case ledger.Withdraw, ledger.Reinstate, ledger.Purge:
			decided[mark.Snapshot] = mark.At
		case ledger.Retire, ledger.Unretire:
			events = []event{c.retirementEvent(mark)}
		}
	}
	add := func(e event) {
		e.name = fmt.Sprint(e.version, " ", e.snapshot)
		e.updated = moment(max(e.published.UnixMilli(), e.updated.UnixMilli(), decided[e.snapshot]))
		events = append(events, e)
	}
	for _, v := range c.Versions {
		add(c.releaseEvent(v))
	}
	for _, entry := range c.Ledger {
		if !entry.Kept() && entry.Created > 0 {
			add(goneEvent(entry))
		}
	}
	slices.SortFunc(events, func(a, b event) int {
		return cmp.Or(b.updated.Compare(a.updated), b.published.Compare(a.published), strings.Compare(a.name, b.name))
	})
	return events[:min(len(events), most)]
}

func (c Collection) releaseEvent(v backend.Version) event {
	e := event{version: v.Number, snapshot: v.SnapshotID, heading: v.Number, published: moment(v.Created.UnixMilli())}
	if v.Withdrawn {
		e.heading += " (withdrawn)"
		e.text = append(e.text, labelled("Withdrawn", v.WithdrawnReason)+" Do not use this version.")
		at := slices.IndexFunc(c.Rollbacks, func(r ledger.Rollback) bool { return r.At >= v.Created.UnixMilli() })
		if at >= 0 {
			e.updated = moment(c.Rollbacks[at].At)
		}
	} else if v.Breaking {
		e.heading += " (breaking)"
	}
	if v.Redacted != "" {
		e.text = append(e.text, labelled("Features were purged from this version", v.Redacted))
	}
	if v.Message != "" {
		e.text = append(e.text, clip(v.Message, textRunes))
	}
	return e
}

func goneEvent(entry ledger.Entry) event {
	e := event{
		version: entry.Version, snapshot: entry.Snapshot, published: moment(entry.Created),
		heading: entry.Version + " (pruned)", text: []string{"Pruned: this version is no longer kept."},
	}
	if entry.State == ledger.Purged {
		e.heading = entry.Version + " (purged)"
		e.text = []string{labelled("Purged", entry.Reason) + " Delete any copy of this version."}
	}
	return e
}

func (c Collection) retirementEvent(mark ledger.Mark) event {
	e := event{
		name: fmt.Sprint(mark.Action, " ", mark.At), published: moment(mark.At), updated: moment(mark.At),
		heading: "is retired", text: []string{c.Retirement()},
	}
	if mark.Action == ledger.Unretire {
		e.heading, e.text = "is in use again", []string{"It may get new versions."}
	}
	return e
}

// shortNotes returns what versions.json says of each kept version, by snapshot.
func (c Collection) shortNotes() map[int64][]string {
	notes := map[int64][]string{}
	for _, v := range c.Versions {
		if v.Rows > 0 {
			notes[v.SnapshotID] = []string{"Rows: " + humanize.Comma(v.Rows)}
		}
	}
	return notes
}
