package pull

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/site/versionsfile"
)

// Outdated is a locked collection that its consumer should look at.
type Outdated struct {
	Collection backend.CollectionID `json:"collection"`
	Locked     string               `json:"locked"`
	Wanted     *string              `json:"wanted"` // Wanted is what a bare pull would take, or nil.
	Latest     *string              `json:"latest"` // Latest is the publisher's current version.
	Withdrawn  bool                 `json:"withdrawn"`
	Retired    bool                 `json:"retired"`
	Breaking   bool                 `json:"breaking"` // Breaking says that a break lies between Locked and Latest.
	Reason     string               `json:"reason"`
}

// Outdated looks at each collection in a folder's lockfile. One whose remote cannot be
// read does not hide the others.
func (p *Puller) Outdated(ctx context.Context, dir string) (found []Outdated, locked int, err error) {
	lock, err := ReadLock(dir)
	if err != nil {
		return nil, 0, err
	}
	if len(lock.Collections) == 0 {
		return nil, 0, fault.Errorf(backend.ErrNotFound,
			"%s lists no collections; run 'portolan pull URL COLLECTION', or name its folder with --output",
			filepath.Join(dir, LockName))
	}
	found = []Outdated{}
	var failures []error
	for _, id := range slices.Sorted(maps.Keys(lock.Collections)) {
		doc, err := p.index(ctx, lock.Collections[id].URL, id)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		o := assess(id, lock.Collections[id], doc)
		if o.Reason != "" {
			found = append(found, o)
		}
	}
	return found, len(lock.Collections), errors.Join(failures...)
}

func (p *Puller) index(ctx context.Context, remote string, id backend.CollectionID) (*versionsfile.Document, error) {
	_, opened, err := p.open(ctx, remote)
	if err != nil {
		return nil, err
	}
	return versionsfile.Fetch(ctx, opened, id)
}

func assess(id backend.CollectionID, locked Locked, doc *versionsfile.Document) Outdated {
	o := Outdated{Collection: id, Locked: locked.Version, Retired: doc.Retired != nil}
	var reasons []string
	entry, gone := exact(id, doc, locked.Version)
	o.Withdrawn = entry.Withdrawn
	if gone != nil {
		reasons = append(reasons, locked.Version+" was "+fateOf(doc, locked.Version))
	} else if o.Withdrawn {
		reasons = append(reasons, locked.Version+" was withdrawn"+inBrackets(entry.WithdrawnReason))
	}
	if gone == nil && entry.Redacted != locked.Redacted {
		reasons = append(reasons, locked.Version+" was redacted"+inBrackets(entry.Redacted))
	}
	wanted, err := choose(id, doc, locked.Range)
	if err == nil {
		o.Wanted = &wanted.Version
	}
	if doc.CurrentVersion != "" {
		o.Latest = &doc.CurrentVersion
	}
	for _, v := range doc.Versions {
		switch {
		case v.Withdrawn || !isNewer(v.Version, locked.Version) || isNewer(v.Version, doc.CurrentVersion):
		case v.Breaking:
			o.Breaking = true
			why := cmp.Or(strings.Join(v.Reasons, "; "), messageOf(v))
			reasons = append(reasons, v.Version+" is breaking"+inBrackets(why))
		case v.Version == doc.CurrentVersion || (o.Wanted != nil && v.Version == *o.Wanted):
			reasons = append(reasons, v.Version+" is newer"+inBrackets(messageOf(v)))
		}
	}
	if !o.Breaking && hasHigherMajor(doc.CurrentVersion, locked.Version) {
		o.Breaking = true
		reasons = append(reasons, doc.CurrentVersion+" has a higher major number")
	}
	if o.Retired {
		reasons = append(reasons, "the collection is "+Retirement(doc.Retired))
	}
	o.Reason = strings.Join(reasons, "; ")
	return o
}

func messageOf(v versionsfile.Entry) string {
	if v.Message == nil {
		return ""
	}
	line, _, _ := strings.Cut(*v.Message, "\n")
	return line
}

func isNewer(a, b string) bool {
	first, errA := semver.NewVersion(a)
	second, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && first.GreaterThan(second)
}

func hasHigherMajor(a, b string) bool {
	return isNewer(a, b) && semver.MustParse(a).Major() > semver.MustParse(b).Major()
}
