package rows

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/klauspost/compress/flate"

	"portolan/internal/base/limits"
)

// File is an open file in a binary format. To read outside it, as a damaged offset may ask, gives
// io.EOF and not an error of the disk.
type File struct {
	*io.SectionReader
	io.Closer

	window      []byte
	start, span int64 // These are where the window is, and how far the last read went ahead.
}

// OpenFile opens a regular file.
func OpenFile(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, Invalidf("%s is not a regular file; replace it with one", info.Name())
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return &File{SectionReader: io.NewSectionReader(f, 0, info.Size()), Closer: f}, nil
}

// From returns the file from an offset to its end.
func (f *File) From(offset int64) io.Reader { return io.NewSectionReader(f, offset, f.Size()-offset) }

// At returns n bytes that the caller knows to be within the file. They are valid until the next call.
// The longer the file is read in sequence, the further At reads ahead.
func (f *File) At(offset, n int64) ([]byte, error) {
	const leastSpan, mostSpan = 1 << 10, 256 << 10
	end := f.start + int64(len(f.window))
	if offset < f.start || offset+n > end {
		if offset < f.start || offset > end+f.span {
			f.span = 0
		}
		f.span = min(max(2*f.span, leastSpan), mostSpan)
		length := int(max(n, min(f.span, f.Size()-offset)))
		f.start, f.window = offset, slices.Grow(f.window[:0], length)[:length]
		read, err := f.ReadAt(f.window, offset)
		if read < length {
			f.window = f.window[:0]
			if errors.Is(err, io.EOF) {
				err = Invalidf("it changed while it was read; try again")
			}
			return nil, err
		}
	}
	return f.window[offset-f.start:][:n:n], nil
}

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
