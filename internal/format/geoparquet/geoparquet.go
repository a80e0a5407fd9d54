// Package geoparquet writes records as a GeoParquet 1.1 file in zstd, and can put them
// in the order that lets a reader skip most of it.
package geoparquet

import (
	"cmp"
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"portolan/internal/format/records"
	"portolan/internal/format/rows"
)

// defaultMemory is how many bytes of rows are sorted at once. With the row groups that
// are being compressed, it keeps a process under 1 GB.
const defaultMemory = 512 << 20

// Options are the optional inputs of Write.
type Options struct {
	// Optimize puts the rows in Hilbert order, and adds a covering column unless the
	// main geometry has one. It does nothing to a table without geometry.
	Optimize bool
	Sort     bool     // put the rows in that order, and add no column
	Taken    []string // names that an added column must not have, beyond the table's own
	Scratch  string   // where rows are sorted that do not fit in Memory
	Memory   int

	Digest bool // fill in Result.Digest
	// Numbered says that the first column only counts the rows, so that the digest leaves it out.
	Numbered bool
}

// Result describes a file that was written.
type Result struct {
	Rows   int64
	Digest string // the same for the same records in any order
}

// Write writes a table's rows. Its errors count rows as the table gave them.
func Write(ctx context.Context, out io.Writer, t *records.Table, opts Options) (Result, error) {
	opts.Optimize = opts.Optimize && t.Primary != ""
	var covering string
	if opts.Optimize && t.Geometries[t.Primary]["covering"] == nil {
		covering = coveringName(t, opts.Taken)
	}
	m := newMeasurer(t, opts.Digest)
	m.numbered = opts.Numbered
	file := newFile(ctx, out, t, covering)
	s := &sorter{scratch: opts.Scratch, memory: cmp.Or(opts.Memory, defaultMemory)}
	defer s.close()
	defer file.abandon() // It lets go of the sorter's rows first.

	var err error
	if opts.Optimize || (opts.Sort && t.Primary != "") {
		err = addSorted(ctx, file, m, s)
	} else {
		err = m.read(ctx, func(b block) error { return b.each(file.add) })
	}
	if err != nil {
		return Result{}, err
	}
	return Result{Rows: m.rows, Digest: m.digest()}, file.finish(m.geoKey(covering))
}

func addSorted(ctx context.Context, f *file, m *measurer, s *sorter) error {
	if err := m.read(ctx, s.add); err != nil {
		return err
	}
	f.groupRows = rowsPerGroup(m.rows, m.bytes, len(m.table.Leaves))
	return s.drain(ctx, newCurve(m.centres), f.add)
}

func coveringName(t *records.Table, taken []string) string {
	var names rows.Names
	for _, node := range t.Fields {
		names.Reserve(node.Name())
	}
	for _, name := range taken {
		names.Reserve(name)
	}
	if !names.Has("bbox") {
		return "bbox"
	}
	return names.Take(t.Primary + "_bbox")
}

// read passes the table on in blocks. One core fills a block while another measures the last.
func (m *measurer) read(ctx context.Context, take func(block) error) error {
	group, ctx := errgroup.WithContext(ctx)
	blocks := make(chan block, 2)
	group.Go(func() error {
		defer close(blocks)
		var b block
		var blank slab
		send := func() error {
			select {
			case blocks <- b:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		err := m.table.Read(ctx, func(record []byte) (err error) {
			if len(b) > 0 && len(b)+headerBytes+len(record) > blockBytes {
				err = send()
				b = blank.cut()
			}
			b = b.append(record)
			return err
		})
		if err != nil {
			return err
		}
		return send()
	})
	group.Go(func() error {
		var litter litter
		for b := range blocks {
			if err := b.each(m.measure); err != nil {
				return err
			}
			if err := take(b); err != nil {
				return err
			}
			litter.count(len(b) / 4) // Reading makes less garbage than writing.
		}
		return nil
	})
	return group.Wait()
}
