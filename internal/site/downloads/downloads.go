// Package downloads keeps a collection's current rows in the formats that the setting downloads names.
package downloads

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/review/export"
	"portolan/internal/site/tree"
)

// Source has what is needed to make a collection's downloads. The zero value makes none.
type Source struct {
	ID      backend.CollectionID
	Current backend.Release
	Formats func() ([]string, error)
	// Rows returns the current version's rows, which can be read until done is called.
	Rows func(context.Context) (_ dataset.Set, done func(), _ error)
	// Local is true if they belong in the catalog's own folder, because there is no remote to have them.
	Local bool
}

// job is one call of Put.
type job struct {
	Source
	warn    func(string)
	tracker *tree.Tracker
	dryRun  bool

	source   string          // It stands for the rows.
	wanted   map[string]bool // It has the keys of the files that stay.
	fresh    []string        // These keys are to be written.
	scratch  string          // This folder has their files.
	failures []error
}

// Put brings the files in layout.DownloadsDir in step with the current version. One that cannot
// be made is deleted, so that no stale one stays, and unmade says why. A dry run makes nothing.
func (s Source) Put(ctx context.Context, t *tree.Tracker, dryRun bool, warn func(string)) (unmade, err error) {
	j := &job{Source: s, warn: warn, tracker: t, dryRun: dryRun, wanted: map[string]bool{}}
	defer j.tidy()
	j.failures = append(j.failures, j.makeAll(ctx))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	// All are made before any is replaced, so that checksums are out of date for as short a time as can be.
	if err := j.putFresh(ctx); err != nil {
		return nil, err
	}
	err = t.Sweep(ctx, func(key, _ string) bool { return layout.IsDownload(key) && !j.wanted[key] })
	return errors.Join(j.failures...), err
}

func (j *job) tidy() {
	if j.scratch != "" {
		_ = os.RemoveAll(j.scratch) // It is in the system's temporary folder.
	}
}

func (j *job) makeAll(ctx context.Context) error {
	if j.Formats == nil || !j.Current.Current {
		return nil
	}
	formats, err := j.Formats()
	if err != nil || len(formats) == 0 {
		return err
	}
	rows, done, err := j.Rows(ctx)
	if err != nil {
		return err
	}
	defer done()
	j.source = j.rowsSource()
	for _, format := range formats {
		name := layout.ExportName(string(j.ID), format)
		if err := j.make(ctx, name, rows); err != nil {
			j.failures = append(j.failures, fmt.Errorf("the download %s could not be made: %w", name, err))
		}
	}
	return nil
}

// rowsSource is the same for versions that have the same rows and columns. A purge of features
// changes it, because it changes the digest of an asset's rows.
func (s Source) rowsSource() string {
	t := s.Current.Table
	facts := []any{t.GeometryColumn, t.CRS, t.CRSDefinition}
	for _, c := range t.Columns {
		facts = append(facts, c.Name, c.Type)
	}
	for _, a := range s.Current.Assets {
		if a.Tabular {
			facts = append(facts, a.SHA256, a.Reading, a.Stored.SHA256, a.Converted.SHA256)
		}
	}
	return "download " + tree.Hash(facts...)
}

// make writes one format's files in the scratch folder, unless the site has them already.
func (j *job) make(ctx context.Context, name string, rows dataset.Set) (err error) {
	keys := export.Files(layout.DownloadsDir+"/"+name, rows.Fields)
	isOutdated := func(key string) bool { return j.tracker.MadeFrom(key) != j.source }
	if slices.ContainsFunc(keys, isOutdated) {
		if !j.canMake(name, rows) {
			return nil
		}
		if err := j.write(ctx, name, rows); err != nil {
			return err
		}
		j.fresh = append(j.fresh, keys...)
	}
	for _, key := range keys {
		j.wanted[key] = true
	}
	return nil
}

// canMake warns of a format that cannot be made. It is silent if the collection has nothing for such
// a file, because the catalog's setting covers rasters and plain tables too.
func (j *job) canMake(name string, rows dataset.Set) bool {
	err := export.Check(name, rows)
	if err == nil && j.Current.Table.BBox == nil {
		err = export.CheckUnplaced(name, rows.Fields)
	}
	if err != nil && !errors.Is(err, export.ErrNothing) && !j.dryRun {
		j.warn(fmt.Sprintf("%s has no download %s: %v", j.ID, name, err))
	}
	return err == nil
}

func (j *job) write(ctx context.Context, name string, rows dataset.Set) (err error) {
	if j.dryRun {
		return nil
	}
	if j.scratch == "" {
		j.scratch, err = os.MkdirTemp("", "portolan-")
		if err != nil {
			return err
		}
	}
	return export.Write(ctx, filepath.Join(j.scratch, name), rows, j.warn)
}

func (j *job) putFresh(ctx context.Context) error {
	if len(j.fresh) == 0 {
		return nil
	}
	// They are claimed first, so that after a crash they are neither a stranger's nor taken to be current.
	for _, key := range j.fresh {
		j.tracker.Claim(key, "claimed download", -1)
	}
	if err := j.tracker.SaveClaims(ctx); err != nil {
		return err
	}
	for _, key := range j.fresh {
		if err := j.put(ctx, key); err != nil {
			return err
		}
	}
	return nil
}

func (j *job) put(ctx context.Context, key string) error {
	opts := store.PutOptions{ContentType: mediatype.Of(key)}
	if j.dryRun { // It only notes the key.
		return j.tracker.Folder.Put(ctx, key, strings.NewReader(""), opts)
	}
	file, err := os.Open(filepath.Join(j.scratch, path.Base(key)))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	opts.Size = info.Size()
	return j.tracker.PutMade(ctx, key, j.source, file, opts)
}
