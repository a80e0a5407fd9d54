package rows

import (
	"archive/zip"
	"errors"

	"github.com/klauspost/compress/flate"

	"portolan/internal/base/limits"
)

// OpenZip opens a zip all of which is to be unpacked, and refuses one that is past the limits.
// archive/zip fails as soon as an entry passes the size that it declares.
func OpenZip(file *File) (*zip.Reader, error) {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, Invalidf("it is cut short or in another format, as it is not a whole zip (%v); "+
			"download or save it again", err)
	}
	if len(archive.File) > limits.ZipEntries {
		return nil, Invalidf("it holds more than the limit of %d files; store it as it is with --raw", limits.ZipEntries)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader) // This one is faster than the standard library's.
	limit := limits.Unpacked(file.Size())
	room := uint64(limit)
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > room {
			return nil, Invalidf("it unpacks to more than %d MiB, the limit for a zip of its size; "+
				"export it in another format, or store it as it is with --raw", limit>>20)
		}
		room -= entry.UncompressedSize64
	}
	return archive, nil
}
