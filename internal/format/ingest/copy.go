package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"portolan/internal/base/blocksum"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/parallel"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/parquetfile/unpack"
)

// Copy is a source that has been read in full.
type Copy struct {
	*Source
	SHA256 string
	Scan   *parquetfile.Scan // nil unless the file is tabular

	Tail Tail // Seal sets it, unless the file is small or not tabular.

	path string         // of the copy; empty if there is none
	hash *blocksum.Hash // its state at the end of the source
}

// Tail is the end of a stored table file: the block sums of all that is before it, and then the
// footer. Whoever knows its hash can check any part of the file.
type Tail struct {
	Size   int64  `json:"size_bytes"`
	SHA256 string `json:"sha256"`
}

// leastWithTail is the size below which a reader does as well to fetch the whole file.
const leastWithTail = 64 << 10

// Read hashes and checks the file without copying it.
func (s *Source) Read(ctx context.Context, progress func(done int64)) (*Copy, error) {
	return s.read(ctx, nil, progress)
}

// CopyTo is Read, and also writes the bytes to a new file at path, which is durable once it is sealed. The
// caller removes that file if it has no use for it, after a failure too.
func (s *Source) CopyTo(ctx context.Context, path string, progress func(done int64)) (*Copy, error) {
	dst, err := durable.Create(path)
	if err != nil {
		return nil, err
	}
	// A file that was made here is moved. That fails between disks and on Windows, and it is then copied.
	if s.madeOf != "" && durable.Rename(s.Path, path) == nil {
		s.Path = path
		c, err := s.read(ctx, nil, progress)
		err = errors.Join(err, dst.Close())
		if err == nil {
			c.path = path // Seal syncs it.
		}
		return c, err
	}
	c, err := s.read(ctx, dst, progress)
	err = errors.Join(err, dst.Close())
	if err != nil {
		return nil, err
	}
	c.path = path
	return c, nil
}

// read checks the very bytes that it writes to dst, which may be nil.
func (s *Source) read(ctx context.Context, dst *os.File, progress func(int64)) (*Copy, error) {
	src, err := os.Open(s.Path)
	if err != nil {
		return nil, err
	}
	defer src.Close()
	c := &Copy{Source: s, hash: blocksum.New(s.Size)}
	if s.Parquet != nil && s.Size < unpack.SmallBytes {
		err = c.readAtOnce(ctx, src, dst, progress)
	} else {
		err = c.readAsStream(ctx, src, dst, progress)
	}
	if changed := s.checkUnchanged(src); changed != nil {
		return nil, changed // The change, and not damage, is then the cause of any error.
	}
	c.SHA256 = digest.Hex(c.hash)
	return c, err
}

// readAtOnce hashes, copies and decodes a small Parquet file from memory. Seal syncs the copy.
func (c *Copy) readAtOnce(ctx context.Context, src, dst *os.File, progress func(int64)) error {
	data := make([]byte, c.Size)
	if _, err := io.ReadFull(src, data); err != nil {
		return fmt.Errorf("read %s: %w", c.Path, err)
	}
	_, _ = c.hash.Write(data) // A hash takes every write.
	if dst != nil {
		if _, err := dst.Write(data); err != nil {
			return fmt.Errorf("copy %s: %w", c.Path, err)
		}
	}
	if progress != nil {
		progress(c.Size)
	}
	return c.scan(ctx, bytes.NewReader(data))
}

func (c *Copy) scan(ctx context.Context, pages io.ReaderAt) (err error) {
	c.Scan, err = c.Parquet.Scan(ctx, pages)
	if err != nil {
		return c.name(err)
	}
	return nil
}

// readAsStream copies on one core while the others decode what has been written so far.
func (c *Copy) readAsStream(ctx context.Context, src, dst *os.File, progress func(int64)) error {
	group, ctx := errgroup.WithContext(ctx)
	var pages io.ReaderAt = src
	if dst == nil {
		group.Go(func() error {
			_, err := digest.Copy(ctx, io.Discard, c.hash, io.LimitReader(src, c.Size), progress)
			return err
		})
	} else {
		written := newGrowingFile(dst)
		pages = written
		group.Go(func() error { return c.write(ctx, src, written, progress) })
	}
	if c.Parquet != nil {
		group.Go(func() error { return c.scan(ctx, pages) })
	}
	return group.Wait()
}

func (c *Copy) write(ctx context.Context, src io.Reader, dst *growingFile, progress func(int64)) error {
	writeback := durable.Writeback{File: dst.file}
	_, err := digest.Copy(ctx, dst.file, c.hash, io.LimitReader(src, c.Size), func(done int64) {
		dst.grow(done)
		writeback.Grown(done)
		progress(done)
	})
	dst.finish(err)
	err = errors.Join(err, writeback.Wait())
	if err != nil {
		return fmt.Errorf("copy %s: %w", c.Path, err)
	}
	if c.Parquet != nil && c.Size < parallel.SmallBytes { // Seal syncs it, and has little more to wait for.
		return nil
	}
	return durable.Sync(dst.file)
}

// Seal ends the copy with its sketch, its block sums and a footer for the table, and returns the
// hash and the size of the result. It can be called again for another table.
func (c *Copy) Seal(table parquetfile.Binding) (sha256 string, size int64, err error) {
	if c.Parquet == nil {
		return c.SHA256, c.Size, nil
	}
	footer, err := c.Parquet.Footer(table, c.Scan)
	if err != nil {
		return "", 0, c.name(err)
	}
	whole, err := c.hash.Fork()
	if err != nil {
		return "", 0, err
	}
	_, _ = whole.Write(c.Scan.Sketch) // A hash takes every write.
	tail := footer
	if c.Size >= leastWithTail {
		tail = append(whole.List(), footer...)
		c.Tail = Tail{Size: int64(len(tail)), SHA256: digest.Bytes(tail)}
	}
	_, _ = whole.Write(tail)
	ending := slices.Concat(c.Scan.Sketch, tail)
	size = c.Size + int64(len(ending))

	f, err := os.OpenFile(c.path, os.O_WRONLY, 0)
	if err != nil {
		return "", 0, err
	}
	_, err = f.WriteAt(ending, c.Size)
	return digest.Hex(whole), size, errors.Join(err, f.Truncate(size), durable.Sync(f), f.Close())
}
