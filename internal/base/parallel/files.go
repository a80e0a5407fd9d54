package parallel

import "slices"

// SmallBytes is the size below which copying a file is mostly waiting for a disk or a server.
const SmallBytes = 1 << 20

// ForFiles returns how many of some files to copy at a time. Small ones go many at once, because a
// disk makes them durable together, and requests overlap.
func ForFiles[T any](files []T, size func(T) int64) int {
	const few, many = 4, 24
	if slices.ContainsFunc(files, func(f T) bool { return size(f) >= SmallBytes }) {
		return few
	}
	return many
}
