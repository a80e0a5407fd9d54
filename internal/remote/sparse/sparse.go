// Package sparse reads a stored table file that is on a network. It downloads only the blocks that
// are read, each of them once, and gives out no byte that it has not checked.
package sparse

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"portolan/backend"
	"portolan/internal/base/blocksum"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/remote/store"
)

const (
	// MostTailBytes bounds what is held in memory on a remote's word. No footer comes near it.
	MostTailBytes = 1 << 30
	// mostAhead is the most that is fetched beyond what was asked for.
	mostAhead = 8 << 20
)

// File is a copy of a file, which fills as it is read. It is safe for concurrent use.
type File struct {
	from store.Store
	key  string

	tail   []byte
	tailAt int64
	sums   *blocksum.List
	block  int64

	guard sync.Mutex
	copy  *os.File
	have  map[int64]bool // These blocks are in the copy, by where they start.
}

// Open fetches a file's tail, which has the sums of all that is before it. tail gives the size and the
// hash of that. scratch is an empty file, which the caller closes afterwards.
func Open(ctx context.Context, from store.Store, file, tail store.File, scratch *os.File) (*File, error) {
	f := &File{from: from, key: file.Key, tailAt: file.Size - tail.Size, copy: scratch, have: map[int64]bool{}}
	if tail.Size <= 0 || tail.Size > MostTailBytes || f.tailAt <= 0 {
		return nil, f.damaged(blocksum.ErrMismatch)
	}
	body, err := from.Open(ctx, f.key, f.tailAt, tail.Size)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	f.tail, err = io.ReadAll(body)
	if err != nil {
		return nil, err
	}
	if digest.Bytes(f.tail) != tail.SHA256 {
		return nil, f.damaged(blocksum.ErrMismatch)
	}
	f.sums, err = blocksum.Parse(f.tail, f.tailAt)
	if err != nil {
		return nil, f.damaged(err)
	}
	_, f.block = f.sums.Cover(0, 1)
	// A Parquet reader would take a failure to fetch the first bytes for a file of another kind.
	return f, f.Fetch(ctx, 0, 1)
}

func (f *File) damaged(cause error) error {
	return fault.Errorf(backend.ErrDamaged, "%s was read, but %w; try again later, or tell its publisher",
		f.from.Location(f.key), cause)
}

// Reader returns the file's bytes, which are fetched under ctx.
func (f *File) Reader(ctx context.Context) io.ReaderAt { return reader{f, ctx} }

type reader struct {
	*File
	ctx context.Context
}

func (r reader) ReadAt(into []byte, offset int64) (int, error) {
	before := int(max(0, min(int64(len(into)), r.tailAt-offset)))
	if before > 0 {
		if err := r.fill(r.ctx, max(0, offset), offset+int64(before), mostAhead); err != nil {
			return 0, err
		}
		n, err := r.copy.ReadAt(into[:before], offset)
		if err != nil || n == len(into) {
			return n, err
		}
	}
	n, err := bytes.NewReader(r.tail).ReadAt(into[before:], offset+int64(before)-r.tailAt)
	return before + n, err
}

// Fetch downloads the blocks between two offsets, and no others, for a caller that knows what it will read.
func (f *File) Fetch(ctx context.Context, start, end int64) error {
	if start >= f.tailAt {
		return nil
	}
	return f.fill(ctx, max(0, start), min(end, f.tailAt), 0)
}

// fill fetches the missing blocks between two offsets, with a request for each run of them. A request
// may go on for up to beyond bytes more.
func (f *File) fill(ctx context.Context, start, end, beyond int64) error {
	f.guard.Lock()
	defer f.guard.Unlock()
	for from := start - start%f.block; from < end; from += f.block {
		if f.have[from] {
			continue
		}
		furthest := min(f.tailAt, max(end, from+min(beyond, f.ahead(from))))
		to := from
		for to < furthest && !f.have[to] {
			to += f.block
		}
		if err := f.fetch(ctx, from, min(to, f.tailAt)); err != nil {
			return err
		}
	}
	return nil
}

// ahead says how much to fetch at a block. It is half of what has been read up to there without a gap,
// so that a long reading takes few requests and a short one wastes little.
func (f *File) ahead(from int64) int64 {
	var run int64
	for run < 2*mostAhead && f.have[from-run-f.block] {
		run += f.block
	}
	return run / 2
}

func (f *File) fetch(ctx context.Context, from, to int64) error {
	body, err := f.from.Open(ctx, f.key, from, to-from)
	if err != nil {
		return err
	}
	defer body.Close()
	err = f.sums.Copy(io.NewOffsetWriter(f.copy, from), body, from, to)
	if errors.Is(err, blocksum.ErrMismatch) {
		return f.damaged(err)
	}
	if err != nil {
		return err
	}
	for ; from < to; from += f.block {
		f.have[from] = true
	}
	return nil
}
