package geoparquet

import "golang.org/x/sys/unix"

// newSlab returns room for so many bytes, in huge pages if the system has them. Sorted rows are read
// at random, and with small pages much of the time goes to mapping and finding those.
func newSlab(size int) slab {
	room := make([]byte, size)
	_ = unix.Madvise(room, unix.MADV_HUGEPAGE) // It is only advice.
	return room[:0]
}
