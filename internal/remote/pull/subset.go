package pull

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/geoparquet"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// This file pulls the features in an area, by fetching only the row groups that can hold any.

// ErrNoFeatures marks a collection that has nothing to take an area of, or to write in another format.
var ErrNoFeatures = fmt.Errorf("%w for an area or a format", backend.ErrInvalid)

// subset returns the files that hold a version's features in a box. Unless it is a dry
// run, they are left as finished downloads.
func (t transfer) subset(
	ctx context.Context, entry versionsfile.Entry, assets []file, box backend.BBox, dryRun bool,
) ([]file, error) {
	assets = tabular(assets)
	if err := t.checkAvailable(entry, assets); err != nil {
		return nil, err
	}
	made := make([]file, len(assets))
	rows := make([]int64, len(assets))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for i, asset := range assets {
		group.Go(func() error {
			var err error
			made[i], rows[i], err = t.cut(groupCtx, asset, box, dryRun)
			if err != nil && groupCtx.Err() == nil {
				return fmt.Errorf("%s: %w", asset.href, err)
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	first := slices.IndexFunc(made, func(f file) bool { return f.href != "" })
	if first < 0 {
		return nil, fault.Errorf(ErrNoFeatures,
			"%s %s has no features to choose from; pull it without --bbox", t.id, entry.Version)
	}
	var files []file
	for i, f := range made {
		if rows[i] > 0 {
			files = append(files, f)
		}
	}
	if files == nil {
		// One empty file still gives the columns.
		files = []file{made[first]}
		t.Warn(fmt.Sprintf("%s has no features in that box, which is west, south, east and north", t.id))
	}
	return files, checkDistinct(files)
}

// inPlace returns the files of the last pull, or nil if one is missing or edited.
func (t transfer) inPlace(ctx context.Context, previous Locked) (files []file) {
	for href, f := range previous.Files {
		same, err := digest.Matches(ctx, t.dir.Join(href), f.SHA256, f.Size)
		if err != nil || !same {
			return nil
		}
		files = append(files, file{href: href, lockedFile: f})
	}
	return files
}

// cut writes one asset's features in a box. The file is zero if the asset has no geometry.
// A dry run counts the row groups that it would fetch, in place of rows.
func (t transfer) cut(ctx context.Context, asset file, box backend.BBox, dryRun bool) (file, int64, error) {
	c := cutting{transfer: t, href: asset.href, box: box, dryRun: dryRun}
	if asset.set != nil {
		return c.fromPieces(ctx, asset)
	}
	whole := asset.rowsFile()
	switch {
	case dryRun:
		// It delivers nothing, so the footer need not be checked.
		return c.from(ctx, store.ReaderAt(ctx, t.remote, whole.source), whole.Size)
	case asset.table != nil && asset.table.TailSize > 0:
		return c.fromParts(ctx, asset.table)
	}
	return c.fromWhole(ctx, whole)
}

// cutting is one call of cut.
type cutting struct {
	transfer
	href   string
	box    backend.BBox
	dryRun bool
}

// fromWhole downloads all of a file, which is the only way to check one that has no block sums.
func (c cutting) fromWhole(ctx context.Context, whole file) (file, int64, error) {
	if err := c.fetch(ctx, whole); err != nil {
		return file{}, 0, err
	}
	// The subset may turn out to have the same bytes, and so to need the download's name.
	path := filepath.Join(c.partials(), durable.Token())
	if err := durable.Rename(c.partial(whole), path); err != nil {
		return file{}, 0, err
	}
	defer os.Remove(path)
	download, err := os.Open(path)
	if err != nil {
		return file{}, 0, err
	}
	defer download.Close()
	return c.from(ctx, download, whole.Size)
}

func (c cutting) fromParts(ctx context.Context, table *versionsfile.Table) (file, int64, error) {
	scratch, err := durable.Create(filepath.Join(c.partials(), durable.Token()))
	if err != nil {
		return file{}, 0, err
	}
	defer scratch.Close()
	source, err := openParts(ctx, c.remote, table, scratch)
	if err != nil {
		return file{}, 0, err
	}
	footer, err := parquetfile.Inspect(source, table.Size)
	if err != nil {
		return file{}, 0, source.explain(err)
	}
	source.groups = footer.RowGroups()
	made, rows, err := c.take(ctx, source, footer)
	return made, rows, source.explain(err)
}

func (c cutting) from(ctx context.Context, source io.ReaderAt, size int64) (file, int64, error) {
	footer, err := parquetfile.Inspect(source, size)
	if err != nil {
		return file{}, 0, err
	}
	return c.take(ctx, source, footer)
}

// take writes the features in the box, from a file whose footer has been read.
func (c cutting) take(ctx context.Context, source io.ReaderAt, footer *parquetfile.File) (file, int64, error) {
	if columns.Primary(footer.Fields) == nil {
		return file{}, 0, nil
	}
	primary := columns.Primary(footer.Fields)
	system := primary.Geometry.CRS
	within, err := newArea(c.box, system, footer.Edges(primary.Name))
	if err != nil {
		return file{}, 0, err
	}
	chosen := []int{}
	for g, group := range footer.RowGroups() {
		if within.mayMeet(group.Box) {
			chosen = append(chosen, g)
		}
	}
	made := file{href: c.href}
	if !ingest.NamedParquet(made.href) {
		made.href += ".parquet"
	}
	if c.dryRun {
		made.SHA256 = "not known"
		return made, int64(len(chosen)), nil
	}
	rows, err := c.writeWithin(ctx, &made, footer.Records(source, parquetfile.Reading{Groups: chosen}), within)
	return made, rows, err
}

func (t transfer) writeWithin(ctx context.Context, made *file, table *records.Table, within *area) (int64, error) {
	read, geometry := table.Read, table.FirstLeaf(table.Primary)
	table.Read = func(ctx context.Context, emit func([]byte) error) error {
		return read(ctx, func(record []byte) error {
			shape := table.Value(record, geometry)
			if shape == nil {
				return nil
			}
			wanted, err := within.holds(shape)
			if err != nil || !wanted {
				return err
			}
			return emit(record)
		})
	}
	out, err := durable.Create(filepath.Join(t.partials(), durable.Token()))
	if err != nil {
		return 0, err
	}
	defer out.Close()
	hash := sha256.New()
	written, err := geoparquet.Write(ctx, io.MultiWriter(out, hash), table, geoparquet.Options{})
	if err != nil {
		return 0, err
	}
	made.SHA256 = digest.Hex(hash)
	made.Size, err = out.Seek(0, io.SeekCurrent)
	if err != nil {
		return 0, err
	}
	if err := out.Close(); err != nil {
		return 0, err
	}
	return written.Rows, durable.Rename(out.Name(), t.partial(*made))
}

// checkDistinct refuses two assets, such as a.csv and a.csv.parquet, that would share a file.
func checkDistinct(files []file) error {
	hrefs := listed(files)
	if len(hrefs) == len(files) {
		return backend.ValidateAssetSet(slices.Collect(maps.Keys(hrefs)))
	}
	return fault.Errorf(backend.ErrUnsupported,
		"two assets differ only by a last .parquet, and their subsets would have one name; pull without --bbox")
}
