package geoparquet

import (
	"context"
	"encoding/binary"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/parquet/metadata"

	"portolan/internal/format/records"
)

const (
	magic = "PAR1"

	mostGroupRows  = 64 << 10
	mostGroupBytes = 24 << 20
)

// rowsPerGroup aims at 64 row groups, so that a small area is a small part of the file.
// Fewer than 16 would overlap too much to be worth their footer.
func rowsPerGroup(rows, bytes int64, leaves int) int {
	const most, fewest, leastRows, leastBytes, bytesPerLeaf = 64, 16, 64, 64 << 10, 8 << 10
	groups := min(most, rows/leastRows, bytes/int64(max(leastBytes, bytesPerLeaf*leaves)))
	if groups < fewest {
		return mostGroupRows
	}
	return int(min(mostGroupRows, (rows+groups-1)/groups))
}

// file is a Parquet file that is being written. arrow-go writes a file on one core, so
// each row group is made as a file of its own, and their pages are joined here.
type file struct {
	ctx       context.Context
	out       io.Writer
	table     *records.Table
	covering  string
	groupRows int

	next    *encoder
	pending []*encoder // at work, oldest first
	litter  litter

	size   int64
	footer *metadata.FileMetaData
}

func newFile(ctx context.Context, out io.Writer, t *records.Table, covering string) *file {
	return &file{ctx: ctx, out: out, table: t, covering: covering, groupRows: mostGroupRows, next: newEncoder(t, covering)}
}

// add keeps the row until its group is written, so the caller must not reuse it.
func (f *file) add(r row) error {
	e := f.next
	e.rows = append(e.rows, r)
	e.bytes += len(r)
	if len(e.rows) < f.groupRows && e.bytes < mostGroupBytes {
		return nil
	}
	e.start()
	f.litter.count(e.bytes)
	f.pending = append(f.pending, e)
	if len(f.pending) < min(runtime.GOMAXPROCS(0), 4) {
		f.next = newEncoder(f.table, f.covering)
		return nil
	}
	f.next = f.pending[0]
	return f.writeOldest()
}

func (f *file) writeOldest() error {
	e := f.pending[0]
	f.pending = f.pending[1:]
	if err := <-e.done; err != nil {
		return err
	}
	data := e.out.Bytes()
	end := len(data) - 8 - int(binary.LittleEndian.Uint32(data[len(data)-8:]))
	footer, err := metadata.NewFileMetaData(data[end:len(data)-8], nil)
	if err != nil {
		return err
	}
	if f.table.GroupBoxes && len(e.rows) > 0 {
		f.setGroupBox(footer, e.rows)
	}
	e.rows, e.bytes = e.rows[:0], 0
	pages := data[:end]
	if f.footer == nil {
		f.footer = footer
	} else {
		pages = pages[len(magic):]
		f.appendGroup(footer, f.size-int64(len(magic)))
	}
	f.size += int64(len(pages))
	if _, err := f.out.Write(pages); err != nil {
		return err
	}
	return f.ctx.Err()
}

// setGroupBox gives a row group of those rows its box, where Parquet has it for its own geometry type.
func (f *file) setGroupBox(footer *metadata.FileMetaData, rows []row) {
	all := nowhere
	for _, r := range rows {
		if r.placed() {
			all.add(float64(r.side(0)), float64(r.side(1)), float64(r.side(2)), float64(r.side(3)))
		}
	}
	if all == nowhere {
		return
	}
	column := footer.RowGroups[0].Columns[f.table.FirstLeaf(f.table.Primary)].MetaData
	statistics := allocate(&column.GeospatialStatistics)
	b := allocate(&statistics.Bbox)
	b.Xmin, b.Ymin = all[0], all[1]
	b.Xmax, b.Ymax = all[2], all[3]
}

// allocate fills in a field whose type arrow-go does not export.
func allocate[T any](field **T) *T {
	*field = new(T)
	return *field
}

func (f *file) appendGroup(from *metadata.FileMetaData, shift int64) {
	group := from.RowGroups[0]
	group.FileOffset, group.Ordinal = new(group.GetFileOffset()+shift), nil
	for _, c := range group.Columns {
		c.MetaData.DataPageOffset += shift
		if c.MetaData.GetDictionaryPageOffset() > 0 {
			*c.MetaData.DictionaryPageOffset += shift
		}
		c.FileOffset = 0
	}
	f.footer.RowGroups, f.footer.NumRows = append(f.footer.RowGroups, group), f.footer.NumRows+group.NumRows
}

func (f *file) finish(geo string) error {
	if len(f.next.rows) > 0 || (len(f.pending) == 0 && f.footer == nil) {
		f.next.start()
		f.pending = append(f.pending, f.next)
	}
	for len(f.pending) > 0 {
		if err := f.writeOldest(); err != nil {
			return err
		}
	}
	var pairs metadata.KeyValueMetadata
	for _, pair := range append([][2]string{{"geo", geo}}, f.table.KeyValues...) {
		if pair[1] != "" {
			_ = pairs.Append(pair[0], pair[1]) // A value that is not text is left out.
		}
	}
	f.footer.FileMetaData.KeyValueMetadata = pairs
	footer, err := f.footer.Serialize(f.ctx)
	if err == nil {
		_, err = f.out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), magic...))
	}
	return err
}

// abandon waits for the row groups that are still being made, and lets go of their rows.
func (f *file) abandon() {
	for _, e := range f.pending {
		<-e.done //nolint:errcheck // The file is given up, whatever became of this group.
	}
	f.next, f.pending = nil, nil
}
