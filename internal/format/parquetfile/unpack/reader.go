// Package unpack is the way into arrow-go's Parquet reader. That reader trusts what a file claims, so
// this package checks the footer and each page before it sees them, and bounds what they unpack to.
package unpack

import (
	"io"
	"sort"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"portolan/internal/base/limits"
)

const (
	// SmallBytes is the size below which a file's chunks are too small to be worth a goroutine or a stream each.
	SmallBytes = 64 << 10
	// BatchValues is the most values that a caller may read at once.
	BatchValues = 2048
)

// Reader opens the column chunks of one file. It is not safe for concurrent use.
type Reader struct {
	source io.ReaderAt
	props  *parquet.ReaderProperties
	arrow  *file.Reader

	lastNumber int
	last       *file.RowGroupReader
}

// NewReader returns a reader of the file that has a footer from [Footer].
func NewReader(source io.ReaderAt, footer *metadata.FileMetaData) (*Reader, error) {
	size := footer.GetSourceFileSize()
	props := parquet.NewReaderProperties(nil)
	props.BufferedStreamEnabled = size >= SmallBytes
	props.PageStreamingEnabled = size >= SmallBytes
	props.MaxCompressedPageSize, props.MaxUncompressedPageSize = limits.PageBytes, limits.PageBytes
	whole := io.NewSectionReader(source, 0, size)
	arrow, err := file.NewParquetReader(whole, file.WithMetadata(footer), file.WithReadProps(props))
	if err != nil {
		return nil, err
	}
	return &Reader{source: source, props: props, arrow: arrow}, nil
}

// rowGroup keeps the last row group, because arrow-go looks at all its columns in order to open one.
func (r *Reader) rowGroup(number int) *file.RowGroupReader {
	if r.last == nil || r.lastNumber != number {
		r.last, r.lastNumber = r.arrow.RowGroup(number), number
	}
	return r.last
}

// Range returns where the pages of a column chunk lie.
func Range(footer *metadata.FileMetaData, group, column int) (start, length int64) {
	m := footer.RowGroups[group].Columns[column].MetaData
	start = m.DataPageOffset
	dictionary := m.GetDictionaryPageOffset()
	if dictionary > 0 && (dictionary < start || start == 0) {
		start = dictionary
	}
	return start, m.TotalCompressedSize
}

// Chunk is one column of one row group. Reading its values panics on some malformed pages.
type Chunk struct {
	Values file.ColumnChunkReader // The caller closes it.

	reader *Reader
	pages  file.PageReader
	codec  compress.Compression
	walk   pageWalk
}

// Open checks all the pages of a chunk, and opens it.
func (r *Reader) Open(group, column int) (*Chunk, error) {
	footer := r.arrow.MetaData()
	c := &Chunk{reader: r, walk: newPageWalk(r.source, footer, group, column)}
	err := c.walk.to(c.walk.end)
	if err == nil && c.walk.delta {
		err = r.checkDeltas(group, column)
	}
	if err != nil {
		return nil, err
	}
	c.pages, err = r.rowGroup(group).GetColumnPageReader(column)
	if err != nil {
		return nil, err
	}
	c.codec = compress.Compression(footer.RowGroups[group].Columns[column].MetaData.Codec)
	//nolint:staticcheck // Nothing else gives both a column and its page reader.
	c.Values = file.NewColumnReader(footer.Schema.Column(column), c.pages, memory.DefaultAllocator, r.arrow.BufferPool())
	return c, nil
}

// Between returns the whole pages that lie from one row up to another, in a column that is not repeated.
// They start at the row leave and end before the row resume, which is no greater if there are none.
func (c *Chunk) Between(from, to int64) (leave, resume int64) {
	// The first page is always read, for the dictionary before it.
	first, last := c.markFrom(max(from, 1)), c.markFrom(to+1)-1
	if first >= last {
		return 0, 0
	}
	return c.walk.marks[first].row, c.walk.marks[last].row
}

func (c *Chunk) markFrom(row int64) int {
	return sort.Search(len(c.walk.marks), func(i int) bool { return c.walk.marks[i].row >= row })
}

// Jump passes over those pages without unpacking them. The rows before them must all have been read.
// arrow-go can do this only with a page index, which most files lack.
func (c *Chunk) Jump(resume int64) error {
	offset, end := c.walk.marks[c.markFrom(resume)].offset, c.walk.end
	stream, err := c.reader.props.GetStream(io.NewSectionReader(c.reader.source, 0, end), offset, end-offset)
	if err != nil {
		return err
	}
	c.pages.Reset(stream, c.walk.values-resume, c.codec, nil)
	return nil
}
