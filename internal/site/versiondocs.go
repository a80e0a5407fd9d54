package site

import (
	"context"
	"slices"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/remote/store"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
	"portolan/stac"
)

// versionWriter writes each version's STAC document, and the Iceberg metadata that it links to.
type versionWriter struct {
	view    *View
	at      Placement
	tracker *tree.Tracker

	stac       stac.Collection
	collection []byte // It is collection.json without its assets.
	shared     string // It stands for all that the documents take from the collection.
	states     map[int64]stacdoc.State
	sources    map[int64]source // These are the sources of the documents, by snapshot.
}

// writeVersions writes the files whose inputs have changed, and returns the keys of all the files in versions/.
func (s *Site) writeVersions(
	ctx context.Context, v *View, at Placement, c stac.Collection, page pages.Collection, t *tree.Tracker,
) (wanted map[string]bool, err error) {
	w := &versionWriter{view: v, at: at, tracker: t, stac: c}
	w.states, w.sources = map[int64]stacdoc.State{}, map[int64]source{}
	w.collection, err = page.Outline.WithoutAssets()
	if err != nil {
		return nil, err
	}
	w.shared, err = w.sharedSource()
	if err != nil {
		return nil, err
	}
	wanted = map[string]bool{}
	var fresh, stale []job
	// Of two versions with one number, the newer is meant.
	states := stacdoc.States(v.Versions)
	for i, version := range slices.Backward(v.Versions) {
		w.states[version.SnapshotID] = states[i]
		key := layout.VersionDocument(version.Number)
		wanted[assetsKey(version.SnapshotID)] = true
		w.sources[version.SnapshotID] = w.documentSource(version)
		if wanted[key] {
			continue
		}
		wanted[key] = true
		wanted[layout.VersionMetadata(version.Number)] = true
		write := func(ctx context.Context) error { return w.write(ctx, version) }
		if !t.Has(key) {
			fresh = append(fresh, write)
		} else if w.isStale(version) {
			stale = append(stale, write)
		}
	}
	maps, pages, err := s.pageJobs(ctx, w, page, wanted)
	if err != nil {
		return nil, err
	}
	wanted[layout.Preview] = page.HasPreview()
	wanted[layout.CheckpointPreview] = page.HasPreview() && v.Sights.CheckpointSource != ""
	// The new documents and the maps go first, because the others come to link to them. A rollback
	// makes one stale for each version that it withdraws.
	const atOnce = 8
	run := func(ctx context.Context, do job) error { return do(ctx) }
	if err := parallel.Each(ctx, atOnce, slices.Concat(fresh, maps), run); err != nil {
		return nil, err
	}
	return wanted, parallel.Each(ctx, atOnce, slices.Concat(pages, stale), run)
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
