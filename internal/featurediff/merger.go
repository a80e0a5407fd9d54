package featurediff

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

type memoryRun struct {
	blocks [][]byte
	index  []entry
	buffer []byte
}

// batch finds many items before it copies any, so that the waits for memory overlap.
func (r *memoryRun) batch() ([]byte, error) {
	var found [64][]byte
	r.buffer = r.buffer[:0]
	for total := 0; len(r.index) > 0 && total < batchBytes; {
		n := 0
		for ; n < min(len(found), len(r.index)) && total < batchBytes; n++ {
			data := r.blocks[r.index[n].block][r.index[n].offset:]
			_, size := itemAt(data)
			found[n], total = data[:size], total+size
		}
		for _, data := range found[:n] {
			r.buffer = append(r.buffer, data...)
		}
		r.index = r.index[n:]
	}
	return r.buffer, nil
}

type fileRun struct{ in *bufio.Reader }

func (r *fileRun) batch() ([]byte, error) {
	data, err := r.in.Peek(r.in.Size())
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	whole, size := 0, 0
	for ; whole+headerBytes <= len(data); whole += size {
		if size = headerBytes + int(binary.LittleEndian.Uint32(data[whole+8:])); whole+size > len(data) {
			break
		}
	}
	if whole == 0 && len(data) > 0 { // one item is larger than the buffer
		data = make([]byte, max(size, headerBytes))
		_, err = io.ReadFull(r.in, data)
		return data, err
	}
	_, err = r.in.Discard(whole)
	return data[:whole], err
}

// merger reads several runs as one.
type merger struct {
	item      // the one that it is at, which lasts until advance
	more bool // there is such an item
	err  error

	heap []*cursor
}

// cursor is the next item of a run.
type cursor struct {
	item
	run  run
	rest []byte
}

func (m *merger) start(runs []run) {
	for _, r := range runs {
		if c := (&cursor{run: r}); m.step(c) {
			m.heap = append(m.heap, c)
		}
	}
	slices.SortFunc(m.heap, func(a, b *cursor) int { return a.compare(&b.item) })
	m.settle()
}

func (m *merger) step(c *cursor) bool {
	if len(c.rest) == 0 {
		var err error
		if c.rest, err = c.run.batch(); err != nil {
			m.err = fmt.Errorf("read the rows that were set aside: %w", err)
		}
		if err != nil || len(c.rest) == 0 {
			return false
		}
	}
	var size int
	c.item, size = itemAt(c.rest)
	c.rest = c.rest[size:]
	return true
}

func (m *merger) advance() {
	if last := len(m.heap) - 1; !m.step(m.heap[0]) {
		m.heap[0], m.heap = m.heap[last], m.heap[:last]
	}
	m.settle()
}

// settle moves the heap's first cursor down to its place.
func (m *merger) settle() {
	h := m.heap
	for at, child := 0, 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].compare(&h[child].item) < 0 {
			child++
		}
		if h[at].compare(&h[child].item) <= 0 {
			break
		}
		h[at], h[child] = h[child], h[at]
	}
	if m.more = len(h) > 0 && m.err == nil; m.more {
		m.item = h[0].item
	}
}
