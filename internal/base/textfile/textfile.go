// Package textfile reads small text files as editors really save them.
package textfile

import (
	"bytes"
	"fmt"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"portolan/backend"
	"portolan/internal/base/bounded"
	"portolan/internal/base/fault"
)

// Read returns a file of at most limit bytes, decoded as by Decode. If it cannot be decoded, its bytes
// come with the error.
func Read(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, fits, err := bounded.ReadAll(f, limit)
	if err != nil {
		return nil, err
	}
	if !fits {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s is larger than the limit of %d MiB; check that it is the right file", path, limit>>20)
	}
	text, err := Decode(data)
	if err != nil {
		return data, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// Decode returns text as UTF-8 with "\n" line ends. The text must be UTF-8, or
// UTF-16 with a byte order mark.
func Decode(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid, "it is not valid UTF-16; save it as UTF-8")
	}
	data = bytes.TrimLeft(data, "\ufeff")
	data = bytes.TrimSuffix(data, []byte{0x1a}) // DOS editors end a file with this mark.
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fault.Errorf(backend.ErrInvalid, "line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return data, nil
}
