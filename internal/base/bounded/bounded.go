// Package bounded holds whole documents to their limits. It refuses to read one that
// would take too much memory, and to write one that could not be read again.
package bounded

import (
	"bytes"
	"fmt"
	"io"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
)

// ReadAll returns all of r, or false and nothing if that is more than most bytes. It
// then has used no more memory than that.
func ReadAll(r io.Reader, most int64) (data []byte, fits bool, err error) { return readAll(r, 0, most) }

func readAll(r io.Reader, expected, most int64) (data []byte, fits bool, err error) {
	const leastStep, longestStep = 1 << 20, 16 << 20
	expected = min(max(expected, 0), longestStep, most)
	step := max(leastStep, expected+1)
	var parts [][]byte
	var total int64
	// Most documents are small, so the first part grows as it needs to.
	part := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	for {
		n, err := part.ReadFrom(io.LimitReader(r, step))
		total += n
		parts = append(parts, part.Bytes())
		switch {
		case total > most:
			return nil, false, nil
		case err != nil:
			return nil, true, err
		case total < step:
			return parts[0], true, nil
		case n < step:
			return bytes.Join(parts, nil), true, nil
		}
		part = bytes.NewBuffer(make([]byte, 0, step+bytes.MinRead))
	}
}

// Read returns the document at a location.
func Read(r io.Reader, location string) ([]byte, error) { return ReadSized(r, 0, location) }

// ReadSized is Read for a document that probably has a size, which spares it the copying.
func ReadSized(r io.Reader, expected int64, location string) ([]byte, error) {
	data, fits, err := readAll(r, expected, limits.DocumentBytes)
	excess := larger(limits.DocumentBytes)
	if fits {
		excess = excessOf(data)
	}
	if excess != "" {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s is %s; check that it is the right file, or tell its publisher", location, excess)
	}
	return data, err
}

// CheckDocument refuses what Read would.
func CheckDocument(data []byte, location string) error {
	return unwritable(location, excessOf(data), "prune old versions, or split the collection")
}

// CheckFile refuses a file that is about to be written with more than most bytes.
func CheckFile(data []byte, path string, most int, remedy string) error {
	if len(data) <= most {
		return nil
	}
	return unwritable(path, larger(most), remedy)
}

func unwritable(location, excess, remedy string) error {
	if excess == "" {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid, "%s would be %s, so it was not written; %s", location, excess, remedy)
}

func larger(most int) string { return fmt.Sprintf("larger than the limit of %d MiB", most>>20) }

// excessOf says how a document is past a limit, or returns "". It goes by the content,
// because a remote may give a file any name.
func excessOf(data []byte) string {
	switch {
	case len(data) > limits.DocumentBytes:
		return larger(limits.DocumentBytes)
	case bytes.HasPrefix(data, []byte(avroMagic)):
		return excessOfAvro(data)
	case len(data) > limits.DocumentContainers && isJSON(data):
		s := limits.MeasureJSON(data)
		if s.Containers > limits.DocumentContainers || s.Values > limits.DocumentValues {
			return fmt.Sprintf("past the limit of %d values in %d objects and lists",
				limits.DocumentValues, limits.DocumentContainers)
		}
	}
	return ""
}

// isJSON passes over byte order marks, and the zeros of UTF-16.
func isJSON(data []byte) bool {
	for _, c := range data {
		if c > ' ' && c < 0x80 {
			return c == '{' || c == '['
		}
	}
	return false
}
