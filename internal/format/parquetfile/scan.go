package parquetfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/file"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/parquetfile/unpack"
	"portolan/internal/geo"
	"portolan/internal/geo/sketch"
	"portolan/internal/geo/wkb"
)

// Scan is what reading every value of a file found.
type Scan struct {
	Extent *geo.Extent // of the primary geometry; nil if there is none
	LonLat *geo.Extent // the same in WGS84; nil if it cannot be placed
	NoData int64       // its vertices that are no place, and are left out of Extent
	Sketch []byte      // of the primary geometry, for a thumbnail; then an excerpt, if the file is large

	// Skippable says that a reader of a small area can pass over most of the file.
	Skippable bool
	// StaleCovering says that the covering's statistics miss geometries. The footer then disowns it.
	StaleCovering bool

	columns    []*tally        // by leaf
	soundBoxes map[[2]int]bool // by row group and leaf: Parquet's own box holds the geometries
}

// decoders bounds the chunks that a process decodes at once.
var decoders = semaphore.NewWeighted(int64(min(runtime.GOMAXPROCS(0), 4)))

// Scan decodes every page from r, and refuses a file that an engine could not
// read. It asks for bytes in roughly the order in which they lie.
//
// All geometries are measured, not a sample: a stale bbox or one stray type would
// otherwise give a wrong extent or hide a break.
func (f *File) Scan(ctx context.Context, r io.ReaderAt) (*Scan, error) {
	readers := sync.Pool{New: func() any { return unpack.NewFollower(r, f.meta) }}
	group, groupCtx := errgroup.WithContext(ctx)
	var chunks []*chunk
	var firstRow int64
	excerpt := f.newExcerpt()
	for g, rowGroup := range f.meta.RowGroups {
		for c := range f.leaves {
			if decoders.Acquire(groupCtx, 1) != nil {
				break
			}
			ch := &chunk{group: g, column: c, firstRow: firstRow, tally: f.newTally(c, firstRow)}
			ch.picker = excerpt.picker(c, firstRow, rowGroup.NumRows)
			chunks = append(chunks, ch)
			scan := func() error {
				defer decoders.Release(1)
				reader := readers.Get().(*unpack.Follower)
				defer readers.Put(reader)
				return f.explain(ch, f.scanChunk(groupCtx, reader, ch))
			}
			if f.size >= unpack.SmallBytes {
				group.Go(scan)
			} else if err := scan(); err != nil {
				return nil, err
			}
		}
		firstRow += rowGroup.NumRows
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	scan := f.summarize(chunks)
	scan.Sketch = excerpt.appendTo(scan.Sketch)
	return scan, nil
}

// chunk is one column of one row group.
type chunk struct {
	group, column int
	firstRow      int64
	*tally
}

func (f *File) newTally(column int, firstRow int64) *tally {
	t := new(tally)
	if g := f.leaves[column].geometry; g != nil {
		t.survey = new(geo.Survey)
		if g.Primary {
			t.survey = geo.NewSurvey(g.CRS)
			t.sampler = sketch.NewSampler(firstRow, f.Rows())
		}
		t.survey.Edges = f.Edges(f.leaves[column].name)
	}
	return t
}

func (f *File) scanChunk(ctx context.Context, reader *unpack.Follower, ch *chunk) error {
	rowGroup := f.meta.RowGroups[ch.group]
	promised := rowGroup.Columns[ch.column].MetaData.NumValues
	ch.batch = min(max(promised, 64), unpack.BatchValues) // A small file needs no large buffers.
	if promised != 0 {
		err := reader.Read(ctx, ch.group, ch.column, func(values file.ColumnChunkReader) error {
			return ch.decode(ctx, values, f.leaves[ch.column])
		})
		if err != nil {
			return err
		}
	}
	if ch.levels != promised || ch.rows != rowGroup.NumRows {
		return fmt.Errorf("it holds %d values in %d rows, but the footer says %d in %d",
			ch.levels, ch.rows, promised, rowGroup.NumRows)
	}
	return nil
}

// explain says where a chunk's fault is and what to do about it.
func (f *File) explain(ch *chunk, err error) error {
	name := f.leaves[ch.column].name
	value, inValue := errors.AsType[*valueError](err)
	_, inSystem := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil || inSystem || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded):
		return err
	case !inValue:
		return unpack.Damaged("in column %q of row group %d, %v", name, ch.group+1, err)
	case errors.Is(value.err, wkb.ErrExtended), errors.Is(value.err, wkb.ErrCurved):
		return mustRewrite(name, "holds "+err.Error())
	case errors.Is(value.err, errNotText):
		return fault.Errorf(backend.ErrInvalid,
			"the text in column %q, row %d, is damaged or not UTF-8; export the file again as UTF-8",
			name, ch.firstRow+value.row+1)
	}
	if remedy := remedyFor(value.err); remedy != "" {
		return fault.Errorf(backend.ErrInvalid, "column %q, row %d, %v; %s", name, ch.firstRow+value.row+1, err, remedy)
	}
	return fault.Errorf(backend.ErrInvalid,
		"the geometry in column %q, row %d, is damaged or not WKB: %v; repair that row, or export the file again",
		name, ch.firstRow+value.row+1, err)
}

// remedyFor returns what to do about a value that a record cannot hold, or "" if the
// fault is in its geometry.
func remedyFor(err error) string {
	srid, isSRID := errors.AsType[*sridError](err)
	switch {
	case isSRID && srid.mixed:
		return "bring all rows into one CRS"
	case isSRID:
		return fmt.Sprintf("say which is right, as with --crs EPSG:%d", srid.srid)
	case errors.Is(err, errNanos):
		return "add --truncate-nanos to drop them there; the original is stored as well"
	case errors.Is(err, errFarTime), errors.Is(err, errNotNull), errors.Is(err, errLargeRow):
		return "repair that row, or store the file as it is with --raw"
	}
	return ""
}

func (f *File) summarize(chunks []*chunk) *Scan {
	s := &Scan{columns: make([]*tally, len(f.leaves)), soundBoxes: map[[2]int]bool{}}
	for c := range s.columns {
		s.columns[c] = f.newTally(c, 0)
	}
	for _, ch := range chunks {
		box := f.nativeBox(ch.group, ch.column)
		if box != nil && ch.survey != nil {
			s.soundBoxes[[2]int{ch.group, ch.column}] = holds(box, ch.survey.Extent)
		}
		s.columns[ch.column].merge(ch.tally)
	}
	for c, l := range f.leaves {
		if l.geometry == nil {
			continue
		}
		t := s.columns[c]
		l.geometry.Types = t.survey.SingleTypes()
		if l.geometry.Primary {
			s.Extent, s.LonLat = t.survey.Extent, t.survey.LonLat()
			s.NoData = t.survey.NoData
			s.StaleCovering = f.dropStaleCovering(chunks, c)
			s.Skippable = f.skippable(chunks, c, s.Extent)
			s.Sketch, t.sampler = t.sampler.Sketch(s.Extent, inDegrees(l, t)), nil
		}
	}
	return s
}

func inDegrees(l leaf, t *tally) bool {
	return t.survey.Extent != nil && l.geometry.CRS.IsLonLat() && t.survey.Extent.CouldBeDegrees()
}
