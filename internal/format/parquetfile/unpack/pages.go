package unpack

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"

	"portolan/internal/base/limits"
)

// pageWalk is a check of a column chunk that has got as far as offset.
type pageWalk struct {
	r           io.ReaderAt
	offset, end int64

	// The rest is what the pages have said so far.
	largest int64 // This is the most memory that decoding one takes.
	delta   bool
	values  int64
	marks   []mark
}

// mark is the start of a page of values.
type mark struct{ offset, row int64 }

// markBytes is the least distance between marks, which bounds their memory.
const markBytes = 1 << 10

func newPageWalk(r io.ReaderAt, footer *metadata.FileMetaData, group, column int) pageWalk {
	start, length := Range(footer, group, column)
	return pageWalk{r: r, offset: start, end: start + length}
}

// to checks the pages that start before an offset. Each must lie in the chunk and
// match its checksum, which arrow-go does not look at.
func (w *pageWalk) to(offset int64) error {
	for w.offset < min(offset, w.end) {
		h, err := readPageHeader(w.r, w.offset, w.end)
		if err != nil {
			return fmt.Errorf("the page header at byte %d cannot be read (%w)", w.offset, err)
		}
		body := w.offset + int64(h.length)
		if min(h.compressed, h.uncompressed) < 0 || int64(h.compressed) > w.end-body {
			return fmt.Errorf("the page at byte %d runs past the end of its column", w.offset)
		}
		if h.unpacked() > limits.PageBytes {
			return fmt.Errorf("the page at byte %d is larger than the limit of %d MiB", w.offset, limits.PageBytes>>20)
		}
		if h.hasCRC {
			sum := crc32.NewIEEE()
			if _, err := io.Copy(sum, io.NewSectionReader(w.r, body, int64(h.compressed))); err != nil {
				return err
			}
			if sum.Sum32() != uint32(h.crc) {
				return fmt.Errorf("the page at byte %d does not match its checksum", w.offset)
			}
		}
		w.largest = max(w.largest, int64(h.compressed)+int64(h.uncompressed))
		w.delta = w.delta || isDelta(parquet.Encoding(h.encoding))
		w.note(h.values)
		w.offset = body + int64(h.compressed)
	}
	return nil
}

// note counts the values of the page at w.offset.
func (w *pageWalk) note(values int32) {
	if values <= 0 {
		return
	}
	if len(w.marks) == 0 || w.offset-w.marks[len(w.marks)-1].offset >= markBytes {
		w.marks = append(w.marks, mark{w.offset, w.values})
	}
	w.values += int64(values)
}

// readPageHeader reads more and more until it has the whole header, whose length
// is not recorded. Statistics in it can make it long.
func readPageHeader(r io.ReaderAt, offset, end int64) (pageHeader, error) {
	const usual, longest = 1 << 10, limits.PageHeaderBytes
	for size := int64(usual); ; size *= 4 {
		data := make([]byte, min(size, end-offset))
		if _, err := r.ReadAt(data, offset); err != nil {
			return pageHeader{}, err
		}
		h, err := parsePageHeader(data)
		if err == nil || size >= min(longest, end-offset) {
			return h, err
		}
	}
}

type pageHeader struct {
	length       int // of the header itself
	compressed   int32
	uncompressed int32
	crc          int32
	hasCRC       bool
	values       int32
	encoding     int32
}

// unpacked returns the page's size in memory. A few bytes of a delta encoding can stand
// for any number of values, and arrow-go makes room for them all.
func (h pageHeader) unpacked() int64 {
	const bytesPerValue = 8
	if isDelta(parquet.Encoding(h.encoding)) {
		return max(int64(h.uncompressed), bytesPerValue*int64(h.values))
	}
	return int64(h.uncompressed)
}

func parsePageHeader(data []byte) (h pageHeader, err error) {
	const uncompressedID, compressedID, crcID, dataID, dataV2ID = 2, 3, 4, 5, 8
	const valuesID, encodingID, encodingV2ID = 1, 2, 4
	c := newCompact(data)
	sizes := ints{uncompressedID: &h.uncompressed, compressedID: &h.compressed, crcID: &h.crc}
	seen, err := c.readInts(sizes, map[int16]ints{
		dataID:   {valuesID: &h.values, encodingID: &h.encoding},
		dataV2ID: {valuesID: &h.values, encodingV2ID: &h.encoding},
	})
	if err == nil && (!seen[uncompressedID] || !seen[compressedID]) {
		err = errors.New("it gives no size")
	}
	h.length, h.hasCRC = len(data)-c.buffer.Len(), seen[crcID]
	return h, err
}
