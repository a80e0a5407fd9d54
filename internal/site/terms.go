package site

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/versionsfile"
	"portolan/internal/workdir"
	"portolan/stac"
)

// A version keeps the terms that it was released under, and the table records those. Two kinds of
// version have no licence there: one that an earlier release made, and one that was released with
// none and may gain one. Each keeps the first licence that its documents stated. A remote holds
// that in versions.json, and a catalog's folder in a file of its own.

// bySnapshot has the terms of versions.
type bySnapshot map[int64]stacdoc.Terms

// CurrentTerms returns the terms that a version released now would have.
func (s *Site) CurrentTerms(ctx context.Context, id backend.CollectionID) (stacdoc.Terms, error) {
	var none stacdoc.Terms
	description, err := s.describe(ctx, id)
	if err != nil {
		return none, err
	}
	edited, err := s.readUnlessPrivate(ctx, id, layout.Collection)
	if err != nil {
		return none, err
	}
	c := stac.Collection{ID: id, Metadata: description.Metadata}
	document, err := c.Document(backend.Release{}, stacdoc.OnlyTerms(edited))
	if err != nil {
		return none, err
	}
	terms := stacdoc.TermsOf(document)
	terms.Attribution = cmp.Or(description.Attribution, terms.Attribution)
	return terms, nil
}

// namesNoLicence is a quick look that is true only if CurrentTerms would find no licence.
func (s *Site) namesNoLicence(ctx context.Context, id backend.CollectionID) bool {
	description, err := s.describe(ctx, id)
	if err != nil || description.License != "" || description.LicenseURL != "" {
		return false
	}
	edited, err := s.readUnlessPrivate(ctx, id, layout.Collection)
	return err == nil && stacdoc.IsPlainlyUnlicensed(edited)
}

func (s *Site) readUnlessPrivate(ctx context.Context, id backend.CollectionID, name string) ([]byte, error) {
	reason, err := workdir.Withheld(string(s.Catalog), s.Catalog.Join(string(id)), name)
	if err != nil || reason != "" {
		return nil, err
	}
	return store.ReadOptional(ctx, s.Catalog, id.Href(name))
}

// TermsOf returns one version's terms in the catalog's folder. recorded is what the table has.
func (s *Site) TermsOf(ctx context.Context, id backend.CollectionID, v backend.Version, recorded string,
) (stacdoc.Terms, error) {
	view := &View{ID: id, Versions: []backend.Version{v}, RecordedTerms: map[int64]string{v.SnapshotID: recorded}}
	terms, _, err := s.findTerms(ctx, view)
	return terms[v.SnapshotID], err
}

// settleTerms works out every version's terms, once, before any document is written over.
func (s *Site) settleTerms(ctx context.Context, v *View) error {
	if v.terms != nil {
		return nil
	}
	terms, remembered, err := s.findTerms(ctx, v)
	if err != nil {
		return err
	}
	v.terms = terms
	if !s.IsLocal() {
		return nil
	}
	return s.remember(ctx, v.ID, remembered)
}

// findTerms returns the versions' terms, and what the catalog's folder should remember from now on.
func (s *Site) findTerms(ctx context.Context, v *View) (terms, remembered bySnapshot, err error) {
	terms = bySnapshot{}
	var open []backend.Version
	for _, version := range v.Versions {
		terms[version.SnapshotID] = stacdoc.ParseTerms(v.RecordedTerms[version.SnapshotID])
		if !terms[version.SnapshotID].Licensed() {
			open = append(open, version)
		}
	}
	if len(open) == 0 {
		return terms, nil, nil
	}
	search := &termsSearch{site: s, id: v.ID}
	search.remembered, err = s.remembered(ctx, v.ID)
	if err != nil {
		return nil, nil, err
	}
	isUnrecorded := func(version backend.Version) bool { return v.RecordedTerms[version.SnapshotID] == "" }
	if len(search.remembered) == 0 && !slices.ContainsFunc(open, isUnrecorded) && s.namesNoLicence(ctx, v.ID) {
		return terms, nil, nil
	}
	search.current, err = s.CurrentTerms(ctx, v.ID)
	if err != nil {
		return nil, nil, err
	}
	for _, version := range open {
		snapshot := version.SnapshotID
		_, known := search.remembered[snapshot]
		if v.RecordedTerms[snapshot] != "" && !known && !search.current.Licensed() {
			continue // It has had no licence to gain.
		}
		found, err := search.find(ctx, version)
		if err != nil {
			return nil, nil, err
		}
		terms[snapshot] = terms[snapshot].Gaining(found)
		search.remembered[snapshot] = terms[snapshot]
	}
	return terms, search.remembered, nil
}

// termsSearch looks for the terms of versions that have no licence in the table.
type termsSearch struct {
	site       *Site
	id         backend.CollectionID
	current    stacdoc.Terms
	remembered bySnapshot
	published  bySnapshot // It has what the remote states, and is nil until that is needed.
}

// find believes the remote first, because that is what consumers were told.
func (t *termsSearch) find(ctx context.Context, v backend.Version) (found stacdoc.Terms, err error) {
	if !t.site.IsLocal() && t.published == nil {
		t.published, err = publishedTerms(ctx, t.site.Target, t.id)
		if err != nil {
			return found, err
		}
	}
	found = t.published[v.SnapshotID]
	if !found.Licensed() {
		found, err = t.findInCatalog(ctx, v)
	}
	if !found.Licensed() {
		return found.Gaining(t.current), err
	}
	// Earlier releases put no attribution in a version's document.
	if found.License == t.current.License {
		found.Attribution = cmp.Or(found.Attribution, t.current.Attribution)
	}
	return found, err
}

func (t *termsSearch) findInCatalog(ctx context.Context, v backend.Version) (stacdoc.Terms, error) {
	terms, known := t.remembered[v.SnapshotID]
	if known {
		return terms, nil
	}
	document, err := t.site.readUnlessPrivate(ctx, t.id, layout.VersionDocument(v.Number))
	if err == nil && !json.Valid(document) {
		// The Python tool wrote only collection.json.
		document, err = t.site.readUnlessPrivate(ctx, t.id, layout.Collection)
	}
	return stacdoc.TermsOf(document), err
}

// publishedTerms returns the terms that a remote states. Where an earlier release wrote
// its versions.json, they are in the versions' documents.
func publishedTerms(ctx context.Context, remote store.Store, id backend.CollectionID) (bySnapshot, error) {
	index, err := store.ReadOptional(ctx, remote, id.Href(layout.Versions))
	if err != nil {
		return nil, err
	}
	terms := bySnapshot{}
	for _, entry := range versionsfile.Licensing(index) {
		if entry.Terms != nil {
			terms[entry.SnapshotID] = *entry.Terms
			continue
		}
		document, err := store.ReadOptional(ctx, remote, id.Href(layout.VersionDocument(entry.Version)))
		if err != nil {
			return nil, err
		}
		terms[entry.SnapshotID] = stacdoc.TermsOf(document)
	}
	return terms, nil
}

// importTerms remembers the terms that a remote states.
func (s *Site) importTerms(ctx context.Context, remote store.Store, id backend.CollectionID) error {
	published, err := publishedTerms(ctx, remote, id)
	if err != nil {
		return err
	}
	remembered, err := s.remembered(ctx, id)
	if err != nil {
		return err
	}
	for snapshot, terms := range published {
		if terms.Licensed() || !remembered[snapshot].Licensed() {
			remembered[snapshot] = terms
		}
	}
	return s.remember(ctx, id, remembered)
}

// RememberedTerms returns the key, in the catalog's folder, of the terms that a table does not record.
func RememberedTerms(id backend.CollectionID) string {
	return path.Join(layout.Derived, id.Href("terms.json"))
}

func (s *Site) remembered(ctx context.Context, id backend.CollectionID) (bySnapshot, error) {
	data, err := store.ReadOptional(ctx, s.Catalog, RememberedTerms(id))
	var terms bySnapshot
	if json.Unmarshal(data, &terms) != nil || terms == nil {
		return bySnapshot{}, err // The versions' documents still have what it had.
	}
	return terms, nil
}

func (s *Site) remember(ctx context.Context, id backend.CollectionID, terms bySnapshot) error {
	if len(terms) == 0 {
		return nil
	}
	data, err := json.Marshal(terms)
	if err != nil {
		return err
	}
	return store.WriteIfChanged(ctx, s.Catalog, RememberedTerms(id), data)
}
