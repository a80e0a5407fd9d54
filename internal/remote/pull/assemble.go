package pull

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// This file puts an incremental asset together, and proves the result against the version's digest.

// assembleAll puts the plan's incremental assets together, and notes their bytes for the lockfile.
func (t transfer) assembleAll(ctx context.Context, p *plan) error {
	for i := range p.download {
		f := &p.download[i]
		if f.set == nil {
			continue
		}
		if err := t.assemble(ctx, f); err != nil {
			return err
		}
		p.next.Files[f.href] = f.lockedFile
	}
	return nil
}

// assemble leaves an incremental asset as a finished download, and fills in the hash of its bytes.
func (t transfer) assemble(ctx context.Context, f *file) error {
	path := t.scratch()
	err := rowset.ErrUnproved
	if f.route != nil {
		err = t.follow(ctx, *f, path)
	}
	// A route only saves bytes, so whatever is wrong with it, the pieces may still be sound.
	if err != nil && ctx.Err() == nil {
		path = t.scratch()
		err = t.takeWhole(ctx, *f, path)
	}
	if errors.Is(err, rowset.ErrUnproved) {
		return fmt.Errorf("%s was put together from %s, but %w; no file was changed, so tell its publisher",
			f.href, t.address, err)
	}
	if err != nil {
		return err
	}
	return t.finish(ctx, f, path)
}

// partOf returns the download of one of a set's files.
func (t transfer) partOf(asset string, part rowset.File) file {
	source := layout.TableFolder(t.doc.MetadataHref) + "/" + part.Key
	return file{href: asset, source: source, lockedFile: lockedFile{SHA256: part.SHA256, Size: part.Size}}
}

// fetchParts downloads some files of an asset's set, and returns the set as it can then be read.
func (t transfer) fetchParts(ctx context.Context, f file, parts []rowset.File) (*rowset.Stored, error) {
	var downloads []file
	for _, part := range parts {
		download := t.partOf(f.href, part)
		if part.Key != "" && !slices.ContainsFunc(downloads, func(d file) bool { return d.SHA256 == part.SHA256 }) {
			downloads = append(downloads, download)
		}
	}
	open := func(_ context.Context, part rowset.File) (dataset.Bytes, error) {
		return os.Open(t.partial(t.partOf(f.href, part)))
	}
	stored := &rowset.Stored{Described: *f.set, Asset: f.href, Open: open}
	return stored, parallel.Each(ctx, filesAtOnce, downloads, t.fetch)
}

// fetchSet is fetchParts for all that is needed to read an asset's rows.
func (t transfer) fetchSet(ctx context.Context, f file) (*rowset.Stored, error) {
	parts := []rowset.File{f.set.Dead}
	for _, piece := range f.set.Pieces {
		parts = append(parts, piece.File)
	}
	return t.fetchParts(ctx, f, parts)
}

func (t transfer) takeWhole(ctx context.Context, f file, path string) error {
	stored, err := t.fetchSet(ctx, f)
	if err != nil {
		return err
	}
	return stored.WriteProved(ctx, path, stored.Data(), f.Rows)
}

// follow writes the rows of the local file and those that the route brings, less those that it takes.
func (t transfer) follow(ctx context.Context, f file, path string) error {
	stored, err := t.fetchParts(ctx, f, f.route.files())
	if err != nil {
		return err
	}
	brought, err := t.openFetched(ctx, f, f.route.brings)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(brought, func(source dataset.File) bool { return !f.set.CoveredBy(source.Fields) }) {
		return rowset.ErrUnproved
	}
	sources := append([]dataset.File{f.route.local.File}, brought...)
	have, err := t.hashRows(ctx, sources)
	if err != nil {
		return err
	}
	taken, err := t.openFetched(ctx, f, f.route.takes)
	if err != nil {
		return err
	}
	lose, err := t.hashRows(ctx, taken)
	if err != nil {
		return err
	}
	for _, step := range f.route.forward {
		if step.GoneRows > 0 {
			lose = append(lose, stored.Open.Hashes(step.Gone, step.GoneRows))
		}
	}
	left, err := rowset.Match(ctx, lose, have, t.partials())
	if err != nil {
		return err
	}
	return stored.WriteProved(ctx, path, left.Added.Of(sources), f.Rows)
}

// openFetched reads the footers of an asset's pieces that have been downloaded.
func (t transfer) openFetched(ctx context.Context, f file, pieces []rowset.File) (files []dataset.File, _ error) {
	for _, piece := range pieces {
		file, err := rowset.Local(ctx, t.partial(t.partOf(f.href, piece)))
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (t transfer) hashRows(ctx context.Context, files []dataset.File) (all []rowset.Hashes, _ error) {
	for _, file := range files {
		hashes, err := rowset.Hash(ctx, file, nil, t.scratch())
		if err != nil {
			return nil, err
		}
		all = append(all, hashes)
	}
	return all, nil
}
