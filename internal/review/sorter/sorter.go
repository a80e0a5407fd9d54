// Package sorter sorts more items than fit in memory, by setting sorted runs aside in a file.
package sorter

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
	shelfBits   = 8
	blockBytes  = 32 << 10
	headerBytes = 8 + 4  // An item starts with its order and its length.
	indexBytes  = 2 * 16 // Sorting takes this much for each item.

	// A sorter that holds little has small blocks, since every shelf needs one.
	smallBytes, smallBlockBytes = 1 << 20, 1 << 10
)

// Item is sorted by its order, and then by its data.
type Item struct {
	Order uint64
	Data  []byte
}

// Compare returns a negative number if a comes before b, and a positive one if it comes after.
func (a *Item) Compare(b *Item) int {
	if a.Order != b.Order {
		return cmp.Compare(a.Order, b.Order)
	}
	return bytes.Compare(a.Data, b.Data)
}

func sizeAt(block []byte) int { return headerBytes + int(binary.LittleEndian.Uint32(block[8:])) }

// itemAt returns the item at the start of a block, and how many bytes it takes.
func itemAt(block []byte) (Item, int) {
	size := sizeAt(block)
	return Item{binary.LittleEndian.Uint64(block), block[headerBytes:size]}, size
}

// Sorter is given items by Add. After Finish it is at the first of them, and Advance moves it on.
//
// It keeps items on shelves by the top bits of their order, so that hashes are sorted
// a cache's worth at a time.
type Sorter struct {
	scratch string
	memory  int

	shelves    [1 << shelfBits]shelf
	free       [][]byte // These blocks can be used again.
	held, work int      // These are the bytes on the shelves, and those that sorting the fullest shelf takes.

	blocks       [][]byte // These are the blocks of the shelf that is being sorted.
	index, spare []entry
	ordered      []byte

	spill *os.File
	ends  []int64 // The sorted runs in the file end at these offsets.

	merger
}

// shelf is blocks of items, end to end.
type shelf struct {
	open         []byte
	full         [][]byte
	count, bytes int
}

// entry is where an item lies on its shelf.
type entry struct {
	order         uint64
	block, offset uint32
}

// New returns a sorter that holds about so many bytes in memory, and the rest in the scratch
// folder. If that is empty, it uses the system's.
func New(scratch string, memory int) *Sorter { return &Sorter{scratch: scratch, memory: memory} }

// Add adds a copy of an item. The sorter is quickest if orders are spread as hashes are.
func (s *Sorter) Add(order uint64, data []byte) error {
	size := headerBytes + len(data)
	if s.held+s.work+size > s.memory && s.held > 0 {
		if err := s.spillRun(); err != nil {
			return fmt.Errorf("set rows aside to compare them: %w", err)
		}
	}
	on := &s.shelves[order>>(64-shelfBits)]
	if len(on.open)+size > cap(on.open) {
		if on.open != nil {
			on.full = append(on.full, on.open)
			s.held += cap(on.open) - len(on.open)
		}
		if s.held < smallBytes {
			on.open = make([]byte, 0, max(size, min(s.blockSize(), smallBlockBytes)))
		} else {
			on.open = s.newBlock(size)
		}
	}
	block := binary.LittleEndian.AppendUint64(on.open, order)
	block = binary.LittleEndian.AppendUint32(block, uint32(len(data)))
	on.open = append(block, data...)
	on.count++
	on.bytes += size
	s.held += size
	s.work = max(s.work, on.bytes+on.count*indexBytes)
	return nil
}

func (s *Sorter) blockSize() int { return min(blockBytes, s.memory/len(s.shelves)/8) }

func (s *Sorter) newBlock(least int) []byte {
	if last := len(s.free) - 1; last >= 0 {
		block := s.free[last]
		s.free = slices.Delete(s.free, last, last+1)
		if least <= cap(block) {
			return block
		}
	}
	return make([]byte, 0, max(least, s.blockSize()))
}

// empty returns a shelf's items in order. They last until the next call.
func (s *Sorter) empty(on *shelf) []byte {
	s.blocks = append(on.full, on.open)
	s.index, s.spare = slices.Grow(s.index[:0], on.count), slices.Grow(s.spare[:0], on.count)
	for b, block := range s.blocks {
		for offset := 0; offset < len(block); {
			next, size := itemAt(block[offset:])
			s.index = append(s.index, entry{next.Order, uint32(b), uint32(offset)})
			offset += size
		}
	}
	s.sort(s.index)
	s.ordered = slices.Grow(s.ordered[:0], on.bytes)
	for _, e := range s.index {
		data := s.blocks[e.block][e.offset:]
		s.ordered = append(s.ordered, data[:sizeAt(data)]...)
	}
	for _, block := range s.blocks {
		if block != nil && cap(block) == s.blockSize() {
			s.free = append(s.free, block[:0])
		}
	}
	*on, s.blocks = shelf{}, nil
	return s.ordered
}

// sort deals the entries into buckets by their order, which for hashes and positions
// is several times quicker than comparing them.
func (s *Sorter) sort(entries []entry) {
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

func (s *Sorter) compareEntries(a, b entry) int {
	if a.order != b.order {
		return cmp.Compare(a.order, b.order)
	}
	itemA, _ := itemAt(s.blocks[a.block][a.offset:])
	itemB, _ := itemAt(s.blocks[b.block][b.offset:])
	return itemA.Compare(&itemB)
}

func (s *Sorter) spillRun() error {
	if s.spill == nil {
		if err := os.MkdirAll(cmp.Or(s.scratch, os.TempDir()), 0o777); err != nil {
			return err
		}
		spill, err := os.CreateTemp(s.scratch, "sort-*")
		if err != nil {
			return err
		}
		s.spill = spill
	}
	for i := range s.shelves {
		if on := &s.shelves[i]; on.count > 0 {
			if _, err := s.spill.Write(s.empty(on)); err != nil {
				return err
			}
		}
	}
	end, err := s.spill.Seek(0, io.SeekCurrent)
	s.ends = append(s.ends, end)
	s.held, s.work = 0, 0
	return err
}

// Finish ends the adding of items.
func (s *Sorter) Finish() error {
	var kept memoryRun
	for i := range s.shelves {
		for items := s.empty(&s.shelves[i]); len(items) > 0; {
			block := s.newBlock(sizeAt(items))
			size := wholeItems(items[:min(len(items), cap(block))])
			kept = append(kept, append(block, items[:size]...))
			items = items[size:]
		}
	}
	s.index, s.spare = nil, nil
	s.free, s.ordered = nil, nil
	runs := []run{&kept}
	var start int64
	for _, end := range s.ends {
		in := bufio.NewReaderSize(io.NewSectionReader(s.spill, start, end-start), min(batchBytes, s.memory/len(s.ends)))
		runs = append(runs, fileRun{in})
		start = end
	}
	s.start(runs)
	return s.Err
}

// Close frees the memory and removes the file. It may be called again.
func (s *Sorter) Close() {
	if s.spill != nil {
		_ = errors.Join(s.spill.Close(), os.Remove(s.spill.Name())) // The result does not depend on it.
	}
	*s = Sorter{}
}
