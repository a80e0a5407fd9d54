package text

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"portolan/internal/format/rows"
)

// An asset remembers its --encoding, and the program that exports it may since have changed to
// UTF-8. Most older encodings accept any bytes, so that must be noticed before they are decoded.

// Tally counts how text beyond ASCII fares as UTF-8.
type Tally struct{ Characters, Faults int }

// Add takes account of more text.
func (t *Tally) Add(text []byte) {
	for at := 0; at < len(text); at++ {
		if text[at] < utf8.RuneSelf {
			continue
		}
		_, size := utf8.DecodeRune(text[at:])
		if size == 1 {
			t.Faults++
		} else {
			t.Characters++
		}
		at += size - 1
	}
}

// IsUTF8 reports whether the text is UTF-8, perhaps with some damage that reading it will name.
func (t Tally) IsUTF8() bool { return t.Characters > 0 && t.Characters >= t.Faults }

// Current returns the name of the encoding to read such text in, given the one in opts.
func (t Tally) Current(opts rows.Options) string {
	declared, err := Encoding(opts.Encoding)
	if err != nil || declared == unicode.UTF8 || !t.IsUTF8() {
		return opts.Encoding
	}
	opts.Notef(`it is now UTF-8, and was read as that and not as %s; --encoding "" forgets the flag`, opts.Encoding)
	return "UTF-8"
}

// Current returns the encoding to open a file with: the one in opts, unless the file has become UTF-8.
func Current(ctx context.Context, path string, opts rows.Options) (string, error) {
	const clearLead = 1000 // Once faults outnumber characters by this much, the rest is not read.
	if opts.Encoding == "" {
		return "", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var tally Tally
	hasEscapes := false
	chunk := make([]byte, chunkBytes)
	for offset := int64(0); ctx.Err() == nil; {
		n, err := file.ReadAt(chunk, offset)
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		data := chunk[:n]
		if err == nil {
			data = WithoutCut(data)
		}
		tally.Add(data)
		// UTF-16 and ISO 2022 can be valid UTF-8, but they have zeros or escapes.
		usesControls := offset == 0 && bytes.ContainsAny(data, "\x00\x1b")
		hasEscapes = hasEscapes || bytes.IndexByte(data, 0x1b) >= 0
		switch {
		case usesControls, tally.Faults > tally.Characters+clearLead:
			return opts.Encoding, nil
		case err != nil && tally == Tally{} && !hasEscapes: // Only its escapes tell ISO 2022 from ASCII.
			return "UTF-8", nil
		case err != nil:
			return tally.Current(opts), nil
		}
		offset += int64(len(data))
	}
	return "", ctx.Err()
}
