package geoparquet

import (
	"bufio"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
)

const ioBytes = 256 << 10

// sorter puts rows in the order of a curve that is known only once all have been seen.
// So it spills them as they come, and afterwards sorts each run where it lies.
type sorter struct {
	scratch string
	memory  int

	blocks     []block // of the run that is in memory
	counts     []int   // of the rows in each of those
	rows, held int

	spill *os.File
	runs  []run
}

// run is a stretch of the spill file.
type run struct {
	start, length int64
	blocks        []int // their lengths
	counts        []int // their rows
}

func (s *sorter) add(b block) error {
	count := 0
	for range b.rows() {
		count++
	}
	size := cap(b) + count*indexBytes
	if s.rows > 0 && (s.held+size > s.memory || s.rows+count >= 1<<indexBits) {
		if err := s.spillRun(); err != nil {
			return fmt.Errorf("set rows aside to sort them: %w", err)
		}
	}
	s.blocks = append(s.blocks, b)
	s.counts = append(s.counts, count)
	s.rows += count
	s.held += size
	return nil
}

func (s *sorter) spillRun() (err error) {
	if s.spill == nil {
		s.spill, err = os.CreateTemp(s.scratch, "sort-*")
		if err != nil {
			return err
		}
	}
	r := s.nextRun()
	for _, b := range s.blocks {
		if _, err := s.spill.Write(b); err != nil {
			return err
		}
	}
	s.runs = append(s.runs, r)
	s.blocks, s.counts = nil, nil
	s.rows, s.held = 0, 0
	runtime.GC()
	return nil
}

// nextRun returns the place in the spill file for the blocks in memory.
func (s *sorter) nextRun() (r run) {
	if n := len(s.runs); n > 0 {
		r.start = s.runs[n-1].start + s.runs[n-1].length
	}
	r.counts = s.counts
	for _, b := range s.blocks {
		r.blocks, r.length = append(r.blocks, len(b)), r.length+int64(len(b))
	}
	return r
}

func (s *sorter) close() {
	s.blocks = nil
	if s.held > litterBytes {
		runtime.GC() // Otherwise what follows would be given as much room again.
	}
	if s.spill != nil {
		_ = errors.Join(s.spill.Close(), os.Remove(s.spill.Name())) // The gc command removes what is left.
	}
}

// drain emits the rows in order. Those with one key stay as they came.
func (s *sorter) drain(ctx context.Context, c curve, emit func(row) error) error {
	if s.spill == nil {
		return s.inOrder(ctx, c, emit)
	}
	s.runs = append(s.runs, s.nextRun())
	for _, r := range slices.Backward(s.runs) {
		if err := s.sortRun(ctx, c, r); err != nil {
			return fmt.Errorf("sort the rows that were set aside: %w", err)
		}
	}
	return s.merge(c, emit)
}

func (s *sorter) sortRun(ctx context.Context, c curve, r run) error {
	if s.blocks == nil {
		data := block(newSlab(int(r.length))[:r.length])
		if _, err := s.spill.ReadAt(data, r.start); err != nil {
			return err
		}
		s.counts = r.counts
		for _, length := range r.blocks {
			s.blocks, data = append(s.blocks, data[:length]), data[length:]
		}
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(s.spill, r.start), ioBytes)
	err := s.inOrder(ctx, c, func(r row) error {
		_, err := out.Write(r)
		return err
	})
	s.blocks = nil
	runtime.GC()
	return errors.Join(err, out.Flush())
}

func (s *sorter) merge(c curve, emit func(row) error) error {
	var queue cursors
	for i, r := range s.runs {
		at := &cursor{run: i, in: bufio.NewReaderSize(io.NewSectionReader(s.spill, r.start, r.length), ioBytes)}
		if err := at.advance(c); err != nil {
			return err
		}
		queue = append(queue, at)
	}
	var kept block // A cursor reuses its row, so emit is given a copy.
	for heap.Init(&queue); len(queue) > 0; {
		r := queue[0].row
		if len(kept)+len(r) > cap(kept) {
			kept = make(block, 0, max(len(r), blockBytes))
		}
		kept = append(kept, r...)
		if err := emit(row(kept[len(kept)-len(r):])); err != nil {
			return err
		}
		switch err := queue[0].advance(c); {
		case errors.Is(err, io.EOF):
			heap.Pop(&queue)
		case err != nil:
			return err
		default:
			heap.Fix(&queue, 0)
		}
	}
	return nil
}

// cursor is the next row of a sorted run.
type cursor struct {
	run int
	in  *bufio.Reader
	row row
	key uint64
}

func (at *cursor) advance(c curve) error {
	head, err := at.in.Peek(4)
	if err != nil {
		return err
	}
	length := int(binary.LittleEndian.Uint32(head))
	at.row = slices.Grow(at.row[:0], length)[:length]
	_, err = io.ReadFull(at.in, at.row)
	at.key = c.key(at.row)
	return err
}

// cursors implements heap.Interface.
type cursors []*cursor

func (q cursors) Len() int      { return len(q) }
func (q cursors) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *cursors) Push(at any)  { *q = append(*q, at.(*cursor)) }

func (q cursors) Less(i, j int) bool {
	return q[i].key < q[j].key || (q[i].key == q[j].key && q[i].run < q[j].run)
}

func (q *cursors) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
