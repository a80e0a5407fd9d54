package pull

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/parallel"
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
	cuts := make([]*cutting, len(assets))
	for i, asset := range assets {
		cuts[i] = &cutting{transfer: t, asset: asset, box: box, dryRun: dryRun}
	}
	err := parallel.Each(ctx, filesAtOnce, cuts, func(ctx context.Context, c *cutting) error {
		err := c.cut(ctx)
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("%s: %w", c.asset.href, err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	cuts = slices.DeleteFunc(cuts, func(c *cutting) bool { return c.made.href == "" })
	if len(cuts) == 0 {
		return nil, fault.Errorf(ErrNoFeatures,
			"%s %s has no features to choose from; pull it without --bbox", t.id, entry.Version)
	}
	var files []file
	for _, c := range cuts {
		if c.hasRows {
			files = append(files, c.made)
		}
	}
	if files == nil {
		// One empty file still gives the columns.
		files = []file{cuts[0].made}
		t.Warn(fmt.Sprintf("%s has no features in that box, which is west, south, east and north", t.id))
	}
	return files, checkDistinct(files)
}

// cutting takes the features in a box from one asset.
type cutting struct {
	transfer
	asset  file
	box    backend.BBox
	dryRun bool

	made    file // It stays zero if the asset has no geometry.
	hasRows bool // In a dry run, it says that there may be some.
}

func (c *cutting) cut(ctx context.Context) error {
	whole := c.asset.rowsFile()
	switch {
	case c.asset.set != nil:
		return c.fromPieces(ctx)
	case c.dryRun: // It delivers nothing, so the footer need not be checked.
		return c.from(ctx, store.ReaderAt(ctx, c.remote, whole.source), whole.Size)
	case c.asset.table != nil && c.asset.table.TailSize > 0:
		return c.withParts(ctx, c.asset.table, func(source io.ReaderAt, footer *parquetfile.File) error {
			return c.take(ctx, source, footer)
		})
	}
	return c.fromWhole(ctx, whole)
}

// fromWhole downloads all of a file, which is the only way to check one that has no block sums.
func (c *cutting) fromWhole(ctx context.Context, whole file) error {
	if err := c.fetch(ctx, whole); err != nil {
		return err
	}
	// The subset may turn out to have the same bytes, and so to need the download's name.
	path := c.scratch()
	if err := durable.Rename(c.partial(whole), path); err != nil {
		return err
	}
	defer os.Remove(path)
	download, err := os.Open(path)
	if err != nil {
		return err
	}
	defer download.Close()
	return c.from(ctx, download, whole.Size)
}

func (c *cutting) from(ctx context.Context, source io.ReaderAt, size int64) error {
	footer, err := parquetfile.Inspect(source, size)
	if err != nil {
		return err
	}
	return c.take(ctx, source, footer)
}

// take writes the features in the box, from a file whose footer has been read.
func (c *cutting) take(ctx context.Context, source io.ReaderAt, footer *parquetfile.File) error {
	primary := columns.Primary(footer.Fields)
	if primary == nil {
		return nil
	}
	within, err := newArea(c.box, primary.Geometry.CRS, footer.Edges(primary.Name))
	if err != nil {
		return err
	}
	chosen := []int{}
	for g, group := range footer.RowGroups() {
		if within.mayMeet(group.Box) {
			chosen = append(chosen, g)
		}
	}
	c.made.href = c.asset.href
	if !ingest.NamedParquet(c.made.href) {
		c.made.href += ".parquet"
	}
	if c.dryRun {
		c.made.SHA256, c.hasRows = unknownHash, len(chosen) > 0
		return nil
	}
	return c.write(ctx, footer.Records(source, parquetfile.Reading{Groups: chosen}), within)
}

// write leaves the rows of a table that are in an area as a finished download.
func (c *cutting) write(ctx context.Context, table *records.Table, within *area) error {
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
	out, err := durable.Create(c.scratch())
	if err != nil {
		return err
	}
	defer out.Close()
	hash := sha256.New()
	written, err := geoparquet.Write(ctx, io.MultiWriter(out, hash), table, geoparquet.Options{})
	if err != nil {
		return err
	}
	c.made.SHA256, c.hasRows = digest.Hex(hash), written.Rows > 0
	c.made.Size, err = out.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	if err := out.Close(); err != nil {
		return err
	}
	return durable.Rename(out.Name(), c.partial(c.made))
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
