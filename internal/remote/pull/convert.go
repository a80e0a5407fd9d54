package pull

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/parallel"
	"portolan/internal/format/columns"
	"portolan/internal/format/ingest"
	"portolan/internal/review/dataset"
	"portolan/internal/review/export"
	"portolan/internal/review/rowset"
	"portolan/internal/site/versionsfile"
)

// This file writes a version's rows as one file in another format.

// tabular returns the assets that have rows.
func tabular(assets []file) []file {
	hasNoRows := func(f file) bool { return f.table == nil && f.set == nil && !ingest.NamedParquet(f.href) }
	return slices.DeleteFunc(slices.Clone(assets), hasNoRows)
}

// rowsFile returns the download that has the rows of an asset that is not incremental. Where an older
// release listed no table file, the asset's own bytes are the Parquet file.
func (f file) rowsFile() file {
	if f.table != nil {
		f.source = f.table.Href
		f.lockedFile = lockedFile{SHA256: f.table.SHA256, Size: f.table.Size}
	}
	return f
}

// makeFiles returns the files of an area, of a format or of both.
func (t transfer) makeFiles(ctx context.Context, entry versionsfile.Entry, files []file, opts backend.PullOptions,
) (_ []file, err error) {
	if opts.BBox != nil {
		files, err = t.subset(ctx, entry, files, *opts.BBox, opts.DryRun)
	}
	if err != nil || opts.As == "" {
		return files, err
	}
	return t.convert(ctx, entry, files, opts)
}

// convert returns the files that hold the rows of some assets in a format. Unless it is a dry run, they
// are left as finished downloads. So may the assets be already.
func (t transfer) convert(ctx context.Context, entry versionsfile.Entry, assets []file, opts backend.PullOptions,
) ([]file, error) {
	assets = tabular(assets)
	if len(assets) == 0 {
		return nil, fault.Errorf(ErrNoFeatures, "%s %s has no table of rows; pull it without --as", t.id, entry.Version)
	}
	if opts.BBox == nil {
		if err := t.checkAvailable(entry, assets); err != nil {
			return nil, err
		}
	}
	name := layout.ExportName(string(t.id), opts.As)
	if opts.DryRun {
		return plannedFiles(t.id.Href(name), assets), nil
	}
	rows, err := t.fetchRows(ctx, assets)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp(t.partials(), "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	if err := export.Write(ctx, filepath.Join(scratch, name), rows, t.Warn); err != nil {
		return nil, fmt.Errorf("%s %s cannot be written as %s: %w", t.id, entry.Version, name, err)
	}
	var files []file
	for _, name := range export.Files(name, rows.Fields) {
		f := file{href: t.id.Href(name)}
		if err := t.finish(ctx, &f, filepath.Join(scratch, name)); err != nil {
			return nil, err
		}
		files = append(files, f)
	}
	return files, nil
}

// plannedFiles stands for the files of a dry run. The first has the size of what would be downloaded.
func plannedFiles(href string, assets []file) (files []file) {
	for _, name := range export.Files(href, nil) {
		files = append(files, file{href: name, lockedFile: lockedFile{SHA256: unknownHash}})
	}
	for _, asset := range assets {
		files[0].Size += asset.rowsFile().cost()
	}
	return files
}

// finish makes a file that was written here a finished download, and fills in its hash and size.
func (t transfer) finish(ctx context.Context, f *file, written string) error {
	info, err := os.Stat(written)
	if err != nil {
		return err
	}
	f.Size = info.Size()
	f.SHA256, err = digest.File(ctx, written)
	if err != nil {
		return err
	}
	return durable.Rename(written, t.partial(*f))
}

// fetchRows downloads and checks the files that have the rows of some assets.
func (t transfer) fetchRows(ctx context.Context, assets []file) (rows dataset.Set, err error) {
	err = parallel.Each(ctx, filesAtOnce, assets, func(ctx context.Context, asset file) error {
		if asset.set != nil {
			return nil
		}
		return t.fetch(ctx, asset.rowsFile())
	})
	if err != nil {
		return rows, err
	}
	var sources []columns.Source
	for _, asset := range assets {
		files, err := t.dataOf(ctx, asset)
		if err != nil {
			return rows, err
		}
		rows.Files = append(rows.Files, files...)
		source := columns.Source{Asset: path.Base(asset.href)}
		if asset.set != nil {
			source.Fields = asset.set.Fields
		} else {
			source.Fields = files[0].Fields
		}
		sources = append(sources, source)
	}
	rows.Fields, err = columns.Union(sources)
	return rows, err
}

func (t transfer) dataOf(ctx context.Context, asset file) ([]dataset.File, error) {
	if asset.set == nil {
		data, err := rowset.Local(ctx, t.partial(asset.rowsFile()))
		data.Asset = asset.href
		return []dataset.File{data}, err
	}
	stored, err := t.fetchSet(ctx, asset)
	if err != nil {
		return nil, err
	}
	return stored.Data(), nil
}
