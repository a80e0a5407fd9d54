package parquetfile

import (
	"fmt"
	"hash/crc32"
	"io"

	"portolan/internal/limits"
)

// checkPages walks the page headers of a column chunk. Each page must lie in the
// chunk and match its checksum, which arrow-go does not look at. It returns
// the memory that decoding the largest page takes.
func checkPages(r io.ReaderAt, start, length int64) (largest int64, err error) {
	for offset, end := start, start+length; offset < end; {
		h, err := readPageHeader(r, offset, end)
		if err != nil {
			return 0, fmt.Errorf("the page header at byte %d cannot be read (%w)", offset, err)
		}
		body := offset + int64(h.length)
		if min(h.compressed, h.uncompressed) < 0 || int64(h.compressed) > end-body {
			return 0, fmt.Errorf("the page at byte %d runs past the end of its column", offset)
		}
		if h.uncompressed > limits.PageBytes {
			return 0, fmt.Errorf("the page at byte %d is larger than the limit of %d MiB", offset, limits.PageBytes>>20)
		}
		if h.hasCRC {
			sum := crc32.NewIEEE()
			if _, err := io.Copy(sum, io.NewSectionReader(r, body, int64(h.compressed))); err != nil {
				return 0, err
			}
			if sum.Sum32() != uint32(h.crc) {
				return 0, fmt.Errorf("the page at byte %d does not match its checksum", offset)
			}
		}
		offset, largest = body+int64(h.compressed), max(largest, int64(h.compressed)+int64(h.uncompressed))
	}
	return largest, nil
}

// readPageHeader reads more and more until it has the whole header, whose length
// is not recorded. Statistics in it can make it long.
func readPageHeader(r io.ReaderAt, offset, end int64) (pageHeader, error) {
	const usual, longest = 1 << 10, 16 << 20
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
