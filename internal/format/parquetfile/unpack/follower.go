package unpack

import (
	"context"
	"fmt"
	"io"
	"runtime"

	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"golang.org/x/sync/semaphore"
)

// Some writers, such as DuckDB, make pages of 100 MB. Chunks with pages above the
// usual size share a budget, which bounds the memory of a process.
const (
	usualPage  = 4 << 20
	pageBudget = 64 << 20
)

var pageMemory = semaphore.NewWeighted(pageBudget)

// Follower decodes one column chunk at a time. It checks each page just before arrow-go reads it,
// and not all of them first, so that it can keep pace with a file that is being copied.
type Follower struct {
	source io.ReaderAt
	footer *metadata.FileMetaData
	reader *Reader // It reads through ReadAt, and keeps its buffers from chunk to chunk.

	walk  pageWalk
	admit func() error // It is called at the chunk's first large or delta-encoded page, and is nil after that.
	err   error
}

// NewFollower returns a follower of the file that has a footer from [Footer].
func NewFollower(source io.ReaderAt, footer *metadata.FileMetaData) *Follower {
	return &Follower{source: source, footer: footer}
}

// Decoder reads the values of a column chunk.
type Decoder func(file.ColumnChunkReader) error

// Read passes a chunk to decode, and turns a panic there into an error.
func (c *Follower) Read(ctx context.Context, group, column int, decode Decoder) (err error) {
	if c.reader == nil {
		c.reader, err = NewReader(c, c.footer)
		if err != nil {
			return err
		}
	}
	c.walk, c.err = newPageWalk(c.source, c.footer, group, column), nil
	var held int64
	defer func() {
		if held > pageBudget/4 {
			runtime.GC() // Otherwise the next chunk's buffers would be added to this one's.
		}
		pageMemory.Release(held)
	}()
	c.admit = func() error {
		if err := c.walk.to(c.walk.end); err != nil {
			return err
		}
		need := min(c.walk.largest, pageBudget)
		if err := pageMemory.Acquire(ctx, need); err != nil {
			return err
		}
		held = need
		if c.walk.delta {
			return c.reader.checkDeltas(group, column)
		}
		return nil
	}
	err = c.decode(group, column, decode)
	if c.err == nil && ctx.Err() == nil {
		c.err = c.walk.to(c.walk.end)
	}
	if c.err != nil { // A damaged page is the cause of whatever else went wrong.
		return c.err
	}
	return err
}

func (c *Follower) decode(group, column int, decode Decoder) (err error) {
	defer func() {
		if p := recover(); p != nil { // arrow-go panics on some malformed pages.
			err = fmt.Errorf("a page cannot be decoded (%v)", p)
		}
	}()
	values, err := c.reader.rowGroup(group).Column(column)
	if err != nil {
		return err
	}
	defer values.Close()
	return decode(values)
}

// ReadAt gives no byte of a page that has not passed its checks.
func (c *Follower) ReadAt(p []byte, offset int64) (int, error) {
	if c.err == nil {
		c.err = c.walk.to(offset + int64(len(p)))
	}
	admit := c.admit
	if c.err == nil && admit != nil && (c.walk.delta || c.walk.largest > usualPage) {
		c.admit = nil
		c.err = admit()
	}
	if c.err != nil {
		return 0, c.err
	}
	return c.source.ReadAt(p, offset)
}
