package publish

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
)

// This file is the part of a plan that concerns data which was fetched from an address.

// fetchNow returns how an asset was fetched for this change, if it was.
func (c *Change) fetchNow(a state.Asset) (none backend.Fetch) {
	layer := c.Options.Input.Layer
	isOtherLayer := layer != nil && a.Flags != nil && a.Flags.Layer != "" && !strings.EqualFold(*layer, a.Flags.Layer)
	for _, f := range c.Options.Fetched {
		if f.Name == a.Name || f.Name == a.Source && !isOtherLayer {
			return f
		}
	}
	return none
}

// fetchOf returns what the version says of where an asset came from. A file with other data that takes its
// place ends that. Edits to its features do not, and nor does storing it in another way.
func (c *Change) fetchOf(a state.Asset) (none backend.Fetch) {
	f := cmp.Or(c.fetchNow(a), a.Fetched)
	if !f.IsZero() {
		return f
	}
	old := c.predecessor(a)
	isGiven := c.Options.Assets[a.Name] != "" || c.Options.Assets[a.Source] != ""
	switch {
	case !old.Fetched.IsZero() && old.Content() == a.Content():
	case c.Donor != nil && old.Identity() != a.Identity():
		old, _ = c.Donor.Record.Assets.Find(a.Name)
	case isGiven:
		return none
	}
	return old.Fetched
}

// predecessor returns the base's asset that one continues. It has another name if this one has become incremental.
func (c *Change) predecessor(a state.Asset) state.Asset {
	old, had := c.Base.Assets.Find(a.Name)
	if !had && a.Set != nil {
		old, _ = c.Base.Assets.Find(a.Source)
	}
	return old
}

// adviseEndedSources speaks up when a file takes the place of an asset that was fetched.
func (p *Plan) adviseEndedSources() {
	for _, a := range p.made.Assets {
		if a.Fetched.IsZero() && !p.predecessor(a).Fetched.IsZero() {
			p.job.Notef("%s was fetched from an address, and 'refresh' no longer does that once a file has replaced it", a.Name)
		}
	}
}

// changesSource reports whether an asset gets or loses a public source. That is worth a version even if the
// rows are the same, because other catalogs learn of sources only from versions.
func (c *Change) changesSource() bool {
	return slices.ContainsFunc(c.Base.Assets, func(old state.Asset) bool {
		now, was := c.fetchNow(old), old.Fetched
		return !now.IsZero() && now.ID != was.ID && (now.Address+was.Address != "" || now.Filtered != was.Filtered)
	})
}

// sourceKey returns the key of a source that is new, and that supplies all the rows. Otherwise it is nil.
func (c *Change) sourceKey() []string {
	if len(c.Options.Fetched) != 1 {
		return nil
	}
	f, key := c.Options.Fetched[0], c.Options.FetchedKey
	old, _ := c.Base.Assets.Find(f.Name)
	isOther := func(a state.Asset) bool { return a.Tabular && a.Name != f.Name }
	if !old.Fetched.IsZero() || len(c.Fresh) != 1 || slices.ContainsFunc(c.Carried, isOther) {
		return nil
	}
	if slices.ContainsFunc(key, func(name string) bool { return columns.Find(c.Fresh[0].Fields(), name) == nil }) {
		return nil
	}
	return key
}

// emptiesFetched objects to a source that has lost all its rows, as one does while it is being loaded afresh.
func (p *Plan) emptiesFetched(context.Context) (reasons []string, _ error) {
	for _, a := range p.made.Assets {
		old, _ := p.Base.Assets.Find(a.Name)
		if !p.fetchNow(a).IsZero() && a.Rows == 0 && old.Rows > 0 {
			reasons = append(reasons, fmt.Sprintf("the source of %s has no rows now, and had %s in %s",
				p.job.ID.Href(a.Name), words.Count(old.Rows, "row"), p.Previous.Number))
		}
	}
	return reasons, nil
}
