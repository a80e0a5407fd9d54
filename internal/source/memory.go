package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
)

// This file remembers the sources that the catalog's own user has named or accepted. A version only says
// which of those is in force. What it says itself is never requested, until the user accepts that.

// memory is the file of one collection.
type memory struct {
	Format  int     `json:"format"`
	Entries []entry `json:"sources"` // The newest comes first.
}

const memoryFormat = 1

// entry is the source of one asset on one branch. A new one replaces it, so that no version can bring back a
// source that the user has given up, such as one without a filter.
type entry struct {
	Spec
	Asset  string `json:"asset"`
	Branch string `json:"branch"`
	ID     string `json:"id"`

	// These are of its last fetch. That may have made no version, and then the asset still has the ID in Over.
	Revision string `json:"revision,omitempty"`
	SHA256   string `json:"sha256"`
	Over     string `json:"over,omitempty"`
}

func memoryFile(root string, id backend.CollectionID) string {
	return filepath.Join(root, filepath.FromSlash(layout.Sources), digest.Bytes([]byte(id))[:32]+".json")
}

func recall(path string) (m memory, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	}
	if err != nil {
		return m, err
	}
	if err := json.Unmarshal(data, &m); err != nil {
		return m, fault.Errorf(backend.ErrDamaged, "%s cannot be read; delete it, and publish from the address again", path)
	}
	if m.Format > memoryFormat {
		return m, fault.Errorf(backend.ErrNewerFormat, "%s is in format %d; upgrade portolan", path, m.Format)
	}
	return m, nil
}

// Remembered is the source of one or more of a version's assets.
type Remembered struct {
	Spec
	Revision string
	Filtered bool

	// Known says that the user has named or accepted it. Otherwise its Address is empty unless it can be accepted.
	Known bool
}

// Of returns the sources of a version's assets.
func Of(root string, id backend.CollectionID, assets []backend.Asset) (sources []Remembered, _ error) {
	m, err := recall(memoryFile(root, id))
	if err != nil {
		return nil, err
	}
	for _, a := range assets {
		r, found := m.of(a)
		if !found {
			continue
		}
		twin := slices.IndexFunc(sources, func(other Remembered) bool { return other.Name == r.Name })
		switch {
		case twin < 0:
			sources = append(sources, r)
		case sources[twin].Spec != r.Spec:
			sources[twin] = Remembered{Spec: Spec{Name: r.Name}} // Only the user can say which is meant.
		case sources[twin].Revision != r.Revision:
			sources[twin].Revision = ""
		}
	}
	return sources, nil
}

func (m memory) of(a backend.Asset) (_ Remembered, found bool) {
	recorded := a.Fetched
	for _, e := range m.Entries {
		r := Remembered{Spec: e.Spec, Filtered: e.Where != "", Known: true}
		switch {
		case e.Asset != a.Name && e.Asset != a.Source: // An asset gets another name when it becomes incremental.
		case e.SHA256 == a.SHA256 && e.Over == recorded.ID:
			r.Revision = e.Revision
			if e.ID == recorded.ID {
				r.Revision = cmp.Or(e.Revision, recorded.Revision)
			}
			return r, true
		case e.ID == recorded.ID:
			r.Revision = recorded.Revision
			return r, true
		}
	}
	r := Remembered{Revision: recorded.Revision, Filtered: recorded.Filtered}
	var canBeAccepted bool
	r.Spec, canBeAccepted = specOf(recorded)
	if !canBeAccepted {
		r.Spec = Spec{Name: cmp.Or(recorded.Name, a.Name), Kind: recorded.Kind, Private: recorded.Address == ""}
	}
	return r, !recorded.IsZero()
}

// Refusal says why a source that is not known may not be fetched. It is nil if the user accepts that, and can.
func (r Remembered) Refusal(id backend.CollectionID, accept bool) error {
	switch {
	case r.Known || r.Address != "" && accept:
		return nil
	case r.Address == "":
		return fault.Errorf(backend.ErrNotFound, "its address is not published, and this catalog has not been told it; "+
			"name it once with 'portolan publish %s %s=ADDRESS'", id, r.Name)
	}
	reason := "its address came from somebody else, and is fetched only once you accept it: " + r.Address
	if r.Layer != "" {
		reason += ", layer " + r.Layer
	}
	if r.Where != "" {
		reason += ", where " + r.Where
	}
	return &backend.Refusal{Objections: []backend.Objection{{Guard: backend.GuardSource, Reason: reason}}}
}

// Remember notes that the user has had some sources fetched. assets are those of the version that stands.
func Remember(ctx context.Context, root string, id backend.CollectionID, branch string, fetched []*Result,
	assets []backend.Asset,
) error {
	path := memoryFile(root, id)
	unlock, err := durable.Lock(ctx, filepath.Join(root, filepath.FromSlash(layout.Locks), "sources.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	m, err := recall(path)
	if err != nil {
		return err
	}
	for _, r := range fetched {
		for _, a := range assets {
			if a.Name != r.Name && a.Source != r.Name {
				continue
			}
			e := entry{Spec: r.Spec, Asset: a.Name, Branch: branch, ID: r.Fetch().ID, Revision: r.Revision, SHA256: a.SHA256}
			e.Over = a.Fetched.ID
			isReplaced := func(old entry) bool { return old.Asset == a.Name && old.Branch == branch }
			m.Entries = slices.Insert(slices.DeleteFunc(m.Entries, isReplaced), 0, e)
		}
	}
	m.Format = memoryFormat
	data, err := json.MarshalIndent(m, "", "  ")
	if err != nil {
		return err
	}
	return durable.WriteFile(path, data)
}
