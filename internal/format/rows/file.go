package rows

import (
	"errors"
	"io"
	"os"
	"slices"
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
