// Package site writes the files that are derived from a collection's versions: STAC, versions.json, pages
// and thumbnails. It serves the catalog's folder and a remote. Package catalogs writes what is above a collection.
package site

import (
	"context"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/ledger"
	"portolan/internal/review/rowset"
	"portolan/internal/site/about"
	"portolan/internal/site/catalogs"
	"portolan/internal/site/downloads"
	"portolan/internal/site/notes"
	"portolan/internal/site/tree"
)

// View is one state of a collection. What is costly to read is behind functions.
type View struct {
	ID        backend.CollectionID
	Versions  []backend.Version
	Ledger    ledger.Ledger
	Rollbacks []ledger.Rollback
	Marks     ledger.Marks
	// Current is the newest version if all are withdrawn, and has no assets if none is kept.
	Current backend.Release

	Release func(context.Context, backend.Version) (backend.Release, error)
	Assets  func(context.Context, backend.Version) ([]backend.Asset, error)
	// Sets returns a version's incremental assets, by name.
	Sets func(context.Context, backend.Version) (map[string]*rowset.Described, error)
	// Notes must be cheap, because it is asked of every version.
	Notes func(context.Context, backend.Version) (notes.Notes, error)
	// Draw returns a PNG of the current version.
	Draw func(context.Context) ([]byte, error)
	// Sights reads what the web pages show of the data.
	Sights Sights

	// Downloads has what the setting of that name needs.
	Downloads downloads.Source

	// Pinned returns the Iceberg metadata that has only one version, for a copy of the table.
	Pinned func(v backend.Version, location, manifestList string) ([]byte, error)
	// PinnedBasis changes whenever Pinned would answer otherwise to the same arguments.
	PinnedBasis string

	// RecordedTerms has the terms of use that the table records, as JSON and by snapshot.
	RecordedTerms map[int64]string
	terms         bySnapshot // settleTerms sets it.
	index         []byte     // VersionsFile sets it to what it returns.
}

// CurrentNumber returns the current version's number, or "" if all are withdrawn.
func (v *View) CurrentNumber() string {
	if !v.Current.Current {
		return ""
	}
	return v.Current.Number
}

// HasLongHistory reports whether the collection has issued so many numbers that its remote is laid out to spare
// an upload what it can: packed metadata, a tracker in pieces, and lists that link to their older parts. The
// ledger never shrinks, so every catalog agrees on this from then on.
func (v *View) HasLongHistory() bool { return len(v.Ledger) > longHistory }

const (
	longHistory = 100
	// The remote of a long history has only so many versions' assets in versions.json, and notes in CHANGELOG.md.
	recentVersions = 20
)

// firstInFull returns the place of the oldest version of which a site's lists say everything.
func (s *Site) firstInFull(v *View) int {
	if s.IsLocal() || !v.HasLongHistory() {
		return 0
	}
	return max(0, len(v.Versions)-recentVersions)
}

// Placement says where a collection's table is, as seen from a site.
type Placement struct {
	TableDir      string // The fields that stac.Collection also has mean the same here.
	TableMetadata []byte
	Iceberg       *backend.IcebergTable
	InFolder      map[string]bool

	Folder        string           // Folder is the location of the collection's folder, as readers know it.
	TableLocation string           // TableLocation is the location in the table's metadata.
	ManifestLists map[int64]string // ManifestLists has the location of each snapshot's.
}

// Site writes the files of collections in a tree.
type Site struct {
	*tree.Tree
	// TakeOver replaces the root catalog of a remote that another catalog wrote first.
	TakeOver bool
}

// Local returns the site in the catalog's own folder.
func Local(root string, warn func(string)) *Site { return &Site{Tree: tree.Local(root, warn)} }

func (s *Site) catalogs() *catalogs.Writer {
	return &catalogs.Writer{Tree: s.Tree, TakeOver: s.TakeOver}
}

// WriteRoot writes the root catalog's document and pages.
func (s *Site) WriteRoot(ctx context.Context) error { return s.catalogs().WriteRoot(ctx) }

// describe reads a collection's metadata. A part of it that would be ignored stops an
// upload, but not the files in the catalog's own folder, so that a catalog always opens.
func (s *Site) describe(ctx context.Context, id backend.CollectionID) (about.About, error) {
	if s.IsLocal() {
		return about.Read(string(s.Catalog), id)
	}
	for _, dir := range layout.Folders(string(id)) {
		if err := catalogs.Once(ctx, dir, func() error { return about.CheckFolder(s.Catalog.Join(dir)) }); err != nil {
			return about.About{}, err
		}
	}
	return about.Read(string(s.Catalog), id)
}
