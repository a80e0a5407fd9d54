package site

import (
	"context"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/catalog/ledger"
	"portolan/internal/remote/store"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
	"portolan/stac"
)

// versionWriter writes the folder versions/. This file has each version's STAC document, and the Iceberg
// metadata that it links to.
type versionWriter struct {
	site    *Site
	view    *View
	at      Placement
	tracker *tree.Tracker
	stac    stac.Collection
	page    pages.Collection

	collection []byte // It is collection.json without its assets.
	shared     string // It stands for all that the documents take from the collection.
	bans       [2]int
	wanted     map[string]bool // It has the keys of the files that stay.

	// These are by snapshot.
	entries map[int64]ledger.Entry
	states  map[int64]stacdoc.State
	sources map[int64]source // These are the sources of the documents.
}

// job writes one file of the folder versions/.
type job func(context.Context) error

// writeVersions writes the files whose inputs have changed, and returns the keys of all the files in versions/.
func (s *Site) writeVersions(
	ctx context.Context, v *View, at Placement, c stac.Collection, page pages.Collection, t *tree.Tracker,
) (wanted map[string]bool, err error) {
	w := &versionWriter{
		site: s, view: v, at: at, tracker: t, stac: c, page: page, bans: bansOf(v), wanted: map[string]bool{},
		entries: v.Ledger.BySnapshot(), states: map[int64]stacdoc.State{}, sources: map[int64]source{},
	}
	w.collection, err = page.Outline.WithoutAssets()
	if err != nil {
		return nil, err
	}
	w.shared, err = w.sharedSource()
	if err != nil {
		return nil, err
	}
	own := t
	if !s.IsLocal() {
		own, err = Local(string(s.Catalog), s.Warn).Track(ctx, string(v.ID), nil)
		if err != nil {
			return nil, err
		}
	}
	fresh, stale := w.documentJobs()
	// The new documents and the maps go first, because the others come to link to them. A rollback
	// makes one stale for each version that it withdraws.
	first, then := slices.Concat(fresh, w.mapJobs()), slices.Concat(w.pageJobs(own), stale)
	const atOnce = 8
	run := func(ctx context.Context, do job) error { return do(ctx) }
	if err := parallel.Each(ctx, atOnce, first, run); err != nil {
		return nil, err
	}
	return w.wanted, parallel.Each(ctx, atOnce, then, run)
}

// want keeps a file, and reports whether it is the first to. Versions are taken newest first, because of two
// that the Python tool gave one number, the newer is meant.
func (w *versionWriter) want(key string) bool {
	isFirst := !w.wanted[key]
	w.wanted[key] = true
	return isFirst
}

// documentJobs notes each version's state and source. It returns the work for the documents that are missing,
// and for those that are out of date.
func (w *versionWriter) documentJobs() (fresh, stale []job) {
	states := stacdoc.States(w.view.Versions)
	for i, v := range slices.Backward(w.view.Versions) {
		w.states[v.SnapshotID] = states[i]
		w.sources[v.SnapshotID] = w.documentSource(v)
		w.wanted[AssetsKey(v.SnapshotID)] = true
		w.wanted[layout.VersionMetadata(v.Number)] = true
		key := layout.VersionDocument(v.Number)
		if !w.want(key) {
			continue
		}
		write := func(ctx context.Context) error { return w.write(ctx, v) }
		if !w.tracker.Has(key) {
			fresh = append(fresh, write)
		} else if w.isStale(v) {
			stale = append(stale, write)
		}
	}
	return fresh, stale
}

func (w *versionWriter) sharedSource() (string, error) {
	// The document of an empty version has all that the others take from the collection.
	var empty backend.Release
	if w.view.Current.Table.BBox != nil {
		// The collection's box is the data's, and moves with each version, so it is left out.
		empty.Table = &backend.Table{GeometryColumn: "geometry"}
	}
	document, err := w.stac.VersionDocument(empty, w.collection)
	return tree.Hash(string(document), w.at.TableDir, w.pinnedTable(empty.Version)), err
}

// pinnedTable says where engines find the table that has only one version.
func (w *versionWriter) pinnedTable(v backend.Version) (t backend.IcebergTable) {
	if w.at.Iceberg != nil {
		t = *w.at.Iceberg
	}
	t.MetadataLocation = w.at.Folder + "/" + layout.VersionMetadata(v.Number)
	t.PartitionSpec = nil
	return t
}

// metadataSource is empty if the version can have no metadata of its own.
func (w *versionWriter) metadataSource(v backend.Version) string {
	list := w.at.ManifestLists[v.SnapshotID]
	if list == "" {
		return ""
	}
	return tree.Hash(v.SnapshotID, list, w.at.TableLocation, w.view.PinnedBasis)
}

func (w *versionWriter) documentSource(v backend.Version) source {
	metadata, terms := w.metadataSource(v), w.view.terms[v.SnapshotID].Encode()
	hash := func(s stacdoc.State) string {
		sum := tree.Hash(w.shared, v.SnapshotID, s.Withdrawn, s.Reason, s.Before, s.After, metadata, terms)
		if v.Incremental { // A purge of features changes its count and its extent.
			return tree.Hash(sum, w.view.Marks.Erasures())
		}
		return sum
	}
	return source{all: hash(w.states[v.SnapshotID]), lasting: hash(stacdoc.State{})}
}

func (w *versionWriter) isStale(v backend.Version) bool {
	return !w.sources[v.SnapshotID].made(w.tracker, layout.VersionDocument(v.Number)) ||
		w.tracker.Source(layout.VersionMetadata(v.Number)) != w.metadataSource(v)
}

func (w *versionWriter) write(ctx context.Context, v backend.Version) error {
	key, from := layout.VersionDocument(v.Number), w.sources[v.SnapshotID]
	if from.lasts(w.tracker, key) && w.tracker.Source(layout.VersionMetadata(v.Number)) == w.metadataSource(v) {
		old, err := store.ReadOptional(ctx, w.tracker.Folder, key)
		if err != nil {
			return err
		}
		document := w.states[v.SnapshotID].Restate(old)
		if document != nil {
			return from.put(ctx, w.tracker, key, func() ([]byte, error) { return document, nil })
		}
	}
	metadata, err := w.writeMetadata(ctx, v)
	if err != nil {
		return err
	}
	return from.put(ctx, w.tracker, key, func() ([]byte, error) {
		_, document, err := w.document(ctx, v, metadata)
		return document, err
	})
}

// document returns a version as readers find it, and its document. That links to metadata unless it is nil.
func (w *versionWriter) document(ctx context.Context, v backend.Version, metadata []byte,
) (backend.Release, []byte, error) {
	release, err := w.view.Release(ctx, v)
	if err != nil {
		return release, nil, err
	}
	release = inTable(release, new(w.pinnedTable(v)))
	c := w.stac
	c.VersionTerms, c.VersionMetadata = new(w.view.terms[v.SnapshotID]), metadata
	document, err := c.VersionDocument(release, w.collection)
	return release, document, err
}

// writeMetadata returns the metadata, whether or not it had to be written.
func (w *versionWriter) writeMetadata(ctx context.Context, v backend.Version) ([]byte, error) {
	source := w.metadataSource(v)
	if source == "" {
		return nil, nil
	}
	metadata, err := w.view.Pinned(v, w.at.TableLocation, w.at.ManifestLists[v.SnapshotID])
	if err != nil {
		return nil, err
	}
	render := func() ([]byte, error) { return metadata, nil }
	return metadata, w.tracker.Put(ctx, layout.VersionMetadata(v.Number), source, false, render)
}
