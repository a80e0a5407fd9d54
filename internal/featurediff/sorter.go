package featurediff

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"os"
	"slices"
)

const (
	blockBytes  = 1 << 20
	headerBytes = 8 + 4  // an item's order and its length
	indexBytes  = 2 * 16 // what sorting takes for each item
)

// item is sorted by its order, and then by its data.
type item struct {
	order uint64
	data  []byte
}

func (a *item) compare(b *item) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	return bytes.Compare(a.data, b.data)
}

// itemAt returns the item at the start of a block, and how many bytes it takes.
func itemAt(block []byte) (item, int) {
	size := headerBytes + int(binary.LittleEndian.Uint32(block[8:]))
	return item{binary.LittleEndian.Uint64(block), block[headerBytes:size]}, size
}

// sorter sorts more items than fit in memory. After finish, it is at its first item.
type sorter struct {
	scratch string
	memory  int

	blocks, free [][]byte // items end to end, and blocks that can be used again
	count, held  int
	index, spare []entry

	spill *os.File
	ends  []int64 // of the sorted runs in it

	merger
}

// entry is where an item lies in memory.
type entry struct {
	order         uint64
	block, offset uint32
}

func (s *sorter) add(order uint64, data []byte) error {
	size := headerBytes + len(data)
	if s.held+size+indexBytes > s.memory && s.count > 0 {
		if err := s.spillRun(); err != nil {
			return err
		}
	}
	if n := len(s.blocks); n == 0 || len(s.blocks[n-1])+size > cap(s.blocks[n-1]) {
		s.blocks = append(s.blocks, s.newBlock(size))
	}
	block := &s.blocks[len(s.blocks)-1]
	*block = append(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(*block, order), uint32(len(data))), data...)
	s.count, s.held = s.count+1, s.held+size+indexBytes
	return nil
}

func (s *sorter) blockSize() int { return min(blockBytes, s.memory) }

func (s *sorter) newBlock(least int) (block []byte) {
	switch n := len(s.free); {
	case least > s.blockSize()/4: // or the blocks might be half empty
		return make([]byte, 0, least)
	case n > 0:
		block, s.free = s.free[n-1], s.free[:n-1]
		return block
	}
	return make([]byte, 0, s.blockSize())
}

// sorted returns the items in memory as a run.
func (s *sorter) sorted() *memoryRun {
	s.index, s.spare = slices.Grow(s.index[:0], s.count), slices.Grow(s.spare[:0], s.count)
	for b, block := range s.blocks {
		for offset := 0; offset < len(block); {
			next, size := itemAt(block[offset:])
			s.index = append(s.index, entry{next.order, uint32(b), uint32(offset)})
			offset += size
		}
	}
	s.sort(s.index)
	return &memoryRun{blocks: s.blocks, index: s.index}
}

// sort deals the entries into buckets by their order, which for hashes and positions
// is several times quicker than comparing them.
func (s *sorter) sort(entries []entry) {
	const few, bucketBits = 16, 11
	if len(entries) < 2 {
		return
	}
	low, high := entries[0].order, entries[0].order
	for _, e := range entries {
		low, high = min(low, e.order), max(high, e.order)
	}
	if len(entries) <= few || low == high {
		slices.SortFunc(entries, s.compareEntries)
		return
	}
	shift := max(0, bits.Len64(high-low)-min(bucketBits, bits.Len(uint(len(entries)))))
	var room [1<<bucketBits + 1]int32
	starts := room[:(high-low)>>shift+2]
	for _, e := range entries {
		starts[(e.order-low)>>shift+1]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for _, e := range append(s.spare[:0], entries...) {
		at := &starts[(e.order-low)>>shift]
		entries[*at] = e
		*at++
	}
	var start int32
	for _, end := range starts {
		if end-start > 1 {
			s.sort(entries[start:end])
		}
		start = end
	}
}

func (s *sorter) compareEntries(a, b entry) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	itemA, _ := itemAt(s.blocks[a.block][a.offset:])
	itemB, _ := itemAt(s.blocks[b.block][b.offset:])
	return itemA.compare(&itemB)
}

func (s *sorter) spillRun() error {
	if err := s.writeRun(); err != nil {
		return fmt.Errorf("set rows aside to compare them: %w", err)
	}
	for _, block := range s.blocks {
		if cap(block) == s.blockSize() {
			s.free = append(s.free, block[:0])
		}
	}
	s.blocks, s.count, s.held = nil, 0, 0
	return nil
}

func (s *sorter) writeRun() (err error) {
	if s.spill == nil {
		if s.spill, err = os.CreateTemp(s.scratch, "diff-*"); err != nil {
			return err
		}
	}
	for run := s.sorted(); len(run.index) > 0; {
		batch, _ := run.batch()
		if _, err := s.spill.Write(batch); err != nil {
			return err
		}
	}
	end, err := s.spill.Seek(0, io.SeekCurrent)
	s.ends = append(s.ends, end)
	return err
}

// finish ends the adding of items.
func (s *sorter) finish() error {
	runs := []run{s.sorted()}
	var start int64
	for _, end := range s.ends {
		size := min(batchBytes, s.memory/len(s.ends))
		runs, start = append(runs, &fileRun{in: bufio.NewReaderSize(io.NewSectionReader(s.spill, start, end-start), size)}), end
	}
	s.free, s.spare = nil, nil
	s.start(runs)
	return s.err
}

// close frees the memory and removes the file. It may be called again.
func (s *sorter) close() {
	if s.spill != nil {
		_ = errors.Join(s.spill.Close(), os.Remove(s.spill.Name())) // the result does not depend on it
	}
	*s = sorter{}
}
