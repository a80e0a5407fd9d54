//go:build !linux

package geoparquet

// newSlab returns room for so many bytes.
func newSlab(size int) slab { return make([]byte, 0, size) }
