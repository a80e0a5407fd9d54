// Package dataset names the Parquet files that hold a version's rows, for the packages
// that read those rows.
package dataset

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/geo"
)

// Set is the rows of a version, which need not be published.
type Set struct {
	// Fields is the version's schema. A file may lack some of its columns, which are
	// then null, order them otherwise, or have them in a narrower type.
	Fields []columns.Field
	Files  []File
}

// File holds the rows of one asset, or a part of them.
type File struct {
	Asset  string
	Rows   int64 // The dead ones are among them.
	Fields []columns.Field

	// Key names the stored file, if there is one. Equal keys mean the same rows, whichever are dead.
	Key string
	// Dead returns the rows that do not count, of which there are DeadRows. It is nil if all count.
	Dead     func(ctx context.Context) (*roaring.Bitmap, error)
	DeadRows int64

	// Identity is the same for files that are known to hold the same rows. If it is
	// empty, nothing is known.
	Identity string

	// Footer stands in for the file's own, if flags have amended that. It may be nil.
	Footer *parquetfile.File

	// Open returns the file's bytes. The caller closes them.
	Open func(ctx context.Context) (_ Bytes, size int64, _ error)
}

// Live returns how many rows count.
func (f File) Live() int64 { return f.Rows - f.DeadRows }

// LiveRows returns the rows that count.
func (f File) LiveRows(ctx context.Context) (*roaring.Bitmap, error) {
	if f.Dead == nil {
		return roaring.Flip(roaring.New(), 0, uint64(f.Rows)), nil
	}
	dead, err := f.Dead(ctx)
	if err != nil {
		return nil, err
	}
	return roaring.Flip(dead, 0, uint64(f.Rows)), nil
}

// Only returns the file with no rows but those.
func (f File) Only(rows *roaring.Bitmap) File {
	dead := roaring.Flip(rows, 0, uint64(f.Rows))
	f.Dead = func(context.Context) (*roaring.Bitmap, error) { return dead, nil }
	f.DeadRows, f.Identity = int64(dead.GetCardinality()), ""
	return f
}

// Bytes is an open file.
type Bytes interface {
	io.ReaderAt
	io.Closer
}

// Local returns a [File.Open] for a path.
func Local(path string) func(context.Context) (Bytes, int64, error) {
	return func(context.Context) (Bytes, int64, error) {
		info, err := os.Stat(path)
		if err != nil {
			return nil, 0, err
		}
		f, err := os.Open(path)
		return f, info.Size(), err
	}
}

// With opens the file for the length of a call, and names the asset in any error.
func (f File) With(ctx context.Context, do func(*parquetfile.File, io.ReaderAt) error) error {
	data, size, err := f.Open(ctx)
	if err != nil {
		return err
	}
	defer data.Close()
	footer := f.Footer
	if footer == nil {
		footer, err = parquetfile.Inspect(data, size)
	}
	if err == nil {
		err = do(footer, data)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", f.Asset, err)
	}
	return nil
}

// ToLonLat returns what places a vertex of the main geometry, or nil if nothing can.
func (s Set) ToLonLat() (place func(x, y float64) (lon, lat float64)) {
	primary := columns.Primary(s.Fields)
	if primary != nil {
		place, _ = primary.Geometry.CRS.ToLonLat()
	}
	return place
}

// Place returns a WGS84 extent that holds a native one, or nil if there is none.
func (s Set) Place(native *geo.Extent) *geo.Extent {
	primary := columns.Primary(s.Fields)
	switch {
	case primary == nil || native == nil:
		return nil
	case primary.Geometry.CRS.IsLonLat() && native.CouldBeDegrees():
		return native
	}
	return geo.Outline(primary.Geometry.CRS, native.MinX, native.MinY, native.MaxX, native.MaxY)
}

// Sample passes about that many of the main geometries, evenly spread, to take.
func (s Set) Sample(ctx context.Context, most int64, take func(geometry []byte)) error {
	primary := columns.Primary(s.Fields)
	if primary == nil {
		return nil
	}
	var total, seen int64
	for _, f := range s.Files {
		total += f.Live()
	}
	step := total/most + 1
	for _, f := range s.Files {
		if columns.Find(f.Fields, primary.Name) == nil {
			continue
		}
		live, err := f.LiveRows(ctx)
		if err != nil {
			return err
		}
		err = f.With(ctx, func(footer *parquetfile.File, data io.ReaderAt) error {
			var rows uint32
			t := footer.Records(data, parquetfile.Reading{Columns: []string{primary.Name}})
			return t.Read(ctx, func(record []byte) error {
				rows++
				if !live.Contains(rows - 1) {
					return nil
				}
				seen++
				if len(t.Leaves) == 1 && seen%step == 0 && t.Value(record, 0) != nil {
					take(t.Value(record, 0))
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
