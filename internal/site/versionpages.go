package site

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/landing"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/site/tree"
	"portolan/internal/site/webmap"
)

// pageFormat is part of every page's source. Raise it to have the pages of old versions written again.
const pageFormat = 1

// handWritten is the source of a version's page, in the catalog's folder, that is the publisher's own.
const handWritten = "hand-written"

// pageMaker makes a page. old is nil, or else the page as it should be except for the version's state.
type pageMaker func(ctx context.Context, old []byte) ([]byte, error)

// linkedSums has the sources of the pages' scripts and styles.
var linkedSums = sync.OnceValue(func() map[string]string {
	sums := map[string]string{}
	for key, text := range landing.LinkedFiles() {
		sums[key] = digest.Bytes([]byte(text))[:16]
	}
	return sums
})

// mapJobs returns the work for the pages' scripts, styles and maps.
func (w *versionWriter) mapJobs() (jobs []job) {
	for key, text := range landing.LinkedFiles() {
		w.wanted[key] = true
		render := func() ([]byte, error) { return []byte(text), nil }
		sum := linkedSums()[key]
		jobs = append(jobs, func(ctx context.Context) error { return w.tracker.Put(ctx, key, sum, false, render) })
	}
	for _, e := range w.page.History.Entries {
		if e.HasChanges() && w.want(layout.VersionMap(e.Number)) {
			jobs = append(jobs, func(ctx context.Context) error { return w.writeChanges(ctx, e.Version) })
		}
	}
	w.wanted[layout.Preview] = w.page.HasPreview()
	w.wanted[layout.CheckpointPreview] = w.page.HasPreview() && w.view.Sights.CheckpointSource != ""
	return jobs
}

// pageJobs returns the work that is left for the web page of each number that was issued, newest first. A page is
// written only if its inputs have changed, so it says nothing that every release would change. own is the
// tracker of the catalog's folder, which knows the hand-written pages.
func (w *versionWriter) pageJobs(own *tree.Tracker) (jobs []job) {
	c := w.page
	retired := fmt.Sprint(c.Retired)
	shared := tree.Hash(pageFormat, c.About.Basemap, c.About.BasemapAttribution, c.Remote, retired, c.HasPreview())
	add := func(number string, from source, generate pageMaker) {
		key := layout.VersionPage(number)
		if w.want(key) && (!from.made(w.tracker, key) || own.Noted(key) == handWritten) {
			jobs = append(jobs, func(ctx context.Context) error {
				return tree.UnlessFolder(w.putPage(ctx, key, from, generate))
			})
		}
	}
	for _, e := range c.History.Entries {
		document := w.sources[e.SnapshotID]
		from := source{
			all: tree.Hash(shared, document.all, e.Current, e.Successor, e.Follows, e.Points),
			// The points are written again with the state.
			lasting: tree.Hash(shared, document.lasting, e.Current, e.Follows, e.Rows, e.HasChanges()),
		}
		add(e.Number, from, func(ctx context.Context, old []byte) ([]byte, error) { return w.makePage(ctx, e, old) })
	}
	for _, gone := range c.History.Gone {
		sum := tree.Hash(pageFormat, c.Outline.Title, retired, gone.Number, gone.State, gone.Reason, gone.Successor)
		add(gone.Number, source{all: sum}, func(context.Context, []byte) ([]byte, error) { return landing.Gone(c, gone) })
	}
	return jobs
}

// writeChanges writes a version's map. That shows rows of the version before it too, so it is made
// again when that one goes.
func (w *versionWriter) writeChanges(ctx context.Context, v backend.Version) error {
	parent := w.entries[w.entries[v.SnapshotID].Parent]
	source := tree.Hash(v.SnapshotID, parent.Snapshot, parent.Kept(), w.bans)
	draw := func(ctx context.Context) ([]byte, error) {
		data, err := w.view.Sights.Changes(ctx, v)
		if err != nil {
			return nil, err
		}
		return webmap.Pack(data)
	}
	return w.site.writeMap(ctx, w.view.ID, w.tracker, layout.VersionMap(v.Number), source, draw)
}

func (w *versionWriter) makePage(ctx context.Context, e pages.Entry, old []byte) ([]byte, error) {
	restated, err := landing.Restate(old, w.page, e)
	if err != nil || restated != nil {
		return restated, err
	}
	c, terms := w.page, w.view.terms[e.SnapshotID]
	c.About.Citation, c.About.Attribution = terms.Citation, terms.Attribution
	var document []byte
	c.Current, document, err = w.document(ctx, e.Version, nil)
	if err != nil {
		return nil, err
	}
	c.Outline, err = stacdoc.ReadOutline(document)
	if err != nil {
		return nil, err
	}
	c.Rasters, err = rastersOf(ctx, w.view, c.Current)
	if err != nil {
		return nil, err
	}
	return landing.Version(c, e, w.page.HasPreview())
}

// putPage writes the publisher's own page, or else a generated one. That never replaces a page which
// somebody wrote, since the catalog that has it may be another.
func (w *versionWriter) putPage(ctx context.Context, key string, from source, generate pageMaker) error {
	s, dir := w.site, string(w.view.ID)
	own, err := s.ReadOwn(ctx, dir, key)
	if err != nil {
		return err
	}
	if !pages.IsGenerated(own) {
		if s.IsLocal() {
			w.tracker.Note(key, handWritten, 0)
			return nil
		}
		stored := layout.IcebergDir + "/data/"
		own = bytes.ReplaceAll(s.ForReaders(own), []byte(`href="./`+stored), []byte(`href="../`+stored))
		return s.PutPage(ctx, w.tracker, dir, key, own, pages.IsGenerated)
	}
	old := own
	if !s.IsLocal() && w.tracker.Has(key) {
		old, err = store.ReadOptional(ctx, s.Target, path.Join(dir, key))
		if err != nil || !pages.IsGenerated(old) {
			return err
		}
	}
	if !from.lasts(w.tracker, key) {
		old = nil
	}
	return from.put(ctx, w.tracker, key, func() ([]byte, error) { return generate(ctx, old) })
}

func rastersOf(ctx context.Context, v *View, r backend.Release) ([]pages.Raster, error) {
	if !slices.ContainsFunc(r.Assets, isRaster) {
		return nil, nil
	}
	return v.Sights.Rasters(ctx, r.Version)
}
