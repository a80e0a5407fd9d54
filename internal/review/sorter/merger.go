package sorter

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const batchBytes = 128 << 10

// run is items in order.
type run interface {
	// batch returns some whole items, which last until the next call, or none at the end.
	batch() ([]byte, error)
}

// memoryRun is blocks.
type memoryRun [][]byte

func (r *memoryRun) batch() ([]byte, error) {
	blocks := *r
	if len(blocks) == 0 {
		return nil, nil
	}
	block := blocks[0]
	blocks[0] = nil // The block can be freed once it has been read.
	*r = blocks[1:]
	return block, nil
}

type fileRun struct{ in *bufio.Reader }

func (r fileRun) batch() ([]byte, error) {
	data, err := r.in.Peek(r.in.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	whole := wholeItems(data)
	if whole == 0 && len(data) >= headerBytes { // One item is larger than the buffer.
		data = make([]byte, sizeAt(data))
		_, err = io.ReadFull(r.in, data)
		return data, err
	}
	_, err = r.in.Discard(whole)
	return data[:whole], err
}

// wholeItems returns how many bytes there are before an item that is cut short.
func wholeItems(data []byte) (size int) {
	for size+headerBytes <= len(data) && size+sizeAt(data[size:]) <= len(data) {
		size += sizeAt(data[size:])
	}
	return size
}

// merger reads several runs as one.
type merger struct {
	Item       // This is the current item, which lasts until Advance.
	More bool  // There is such an item.
	Err  error // Reading failed, and More is false.

	heap []*cursor
}

// cursor is the next item of a run.
type cursor struct {
	Item
	run  run
	rest []byte
}

func (m *merger) start(runs []run) {
	for _, r := range runs {
		if c := (&cursor{run: r}); m.step(c) {
			m.heap = append(m.heap, c)
		}
	}
	slices.SortFunc(m.heap, func(a, b *cursor) int { return a.Compare(&b.Item) })
	m.settle()
}

func (m *merger) step(c *cursor) bool {
	if len(c.rest) == 0 {
		batch, err := c.run.batch()
		if err != nil {
			m.Err = fmt.Errorf("read the rows that were set aside: %w", err)
			return false
		}
		if len(batch) == 0 {
			return false
		}
		c.rest = batch
	}
	var size int
	c.Item, size = itemAt(c.rest)
	c.rest = c.rest[size:]
	return true
}

// LastOfOrder reports whether it can see at a glance that the next item has another order.
func (m *merger) LastOfOrder() bool {
	for _, other := range m.heap[1:min(3, len(m.heap))] {
		if other.Order == m.Order {
			return false
		}
	}
	rest := m.heap[0].rest
	return len(rest) > 0 && binary.LittleEndian.Uint64(rest) != m.Order
}

// Advance moves on to the next item. It may be called only while More is true.
func (m *merger) Advance() {
	c := m.heap[0]
	if len(m.heap) == 1 && len(c.rest) > 0 { // Nothing was spilled.
		var size int
		m.Item, size = itemAt(c.rest)
		c.rest = c.rest[size:]
		return
	}
	if !m.step(m.heap[0]) {
		last := len(m.heap) - 1
		m.heap[0], m.heap = m.heap[last], m.heap[:last]
	}
	m.settle()
}

// settle moves the heap's first cursor down to its place.
func (m *merger) settle() {
	h := m.heap
	for at, child := 0, 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].Compare(&h[child].Item) < 0 {
			child++
		}
		if h[at].Compare(&h[child].Item) <= 0 {
			break
		}
		h[at], h[child] = h[child], h[at]
	}
	m.More = len(h) > 0 && m.Err == nil
	if m.More {
		m.Item = h[0].Item
	}
}
