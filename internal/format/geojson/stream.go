package geojson

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"portolan/internal/base/limits"
)

const windowBytes = 256 << 10

// stream moves a scanner's window along a file.
type stream struct {
	*scanner
	source io.Reader
	err    error // that ended the source

	passed  int64 // bytes before the window
	lines   int   // line ends before counted
	counted int   // a place in the window
}

// sourceError is a failure to read or decode the file, which says all there is to say.
type sourceError struct{ error }

// try runs a step that has no effect unless it succeeds, with more of the file
// each time that it runs out.
func (s *stream) try(step func() error) error {
	for {
		s.peek()
		start := s.at
		s.arena = s.arena[:0]
		err := step()
		if !errors.Is(err, errShort) {
			return err
		}
		if s.err != nil {
			s.at = len(s.data)
			if !errors.Is(s.err, io.EOF) {
				return sourceError{s.err}
			}
			return err
		}
		s.at = start
		if len(s.data)-start >= limits.FeatureBytes {
			return fmt.Errorf("a value is larger than the limit of %d MiB", limits.FeatureBytes>>20)
		}
		s.refill()
	}
}

// refill drops what has been read, and at least doubles the rest.
func (s *stream) refill() {
	s.line()
	rest, window := s.data[s.at:], s.data[:cap(s.data)]
	size := min(max(windowBytes, 2*len(rest)), limits.FeatureBytes)
	if size > len(window) {
		window = make([]byte, size)
	}
	filled := copy(window, rest)
	for filled < len(window) && s.err == nil {
		var n int
		n, s.err = s.source.Read(window[filled:])
		filled += n
	}
	s.passed += int64(s.at)
	s.data = window[:filled]
	s.at, s.counted = 0, 0
}

// line returns the number of the line that the scanner is on.
func (s *stream) line() int {
	if s.at > s.counted {
		s.lines += bytes.Count(s.data[s.counted:s.at], []byte{'\n'})
		s.counted = s.at
	}
	return s.lines + 1
}

// next returns the first byte of what follows, without consuming it.
func (s *stream) next() (c byte, err error) {
	err = s.try(func() error {
		c = s.peek()
		if s.at == len(s.data) {
			return errShort
		}
		return nil
	})
	return c, err
}

// items is scanner.array or scanner.object for a value that need not fit in memory.
// The opening bracket is next. An array's keys are empty.
func (s *stream) items(closer byte, item func(key string) error) error {
	s.at++
	for first := true; ; first = false {
		var more bool
		var key []byte
		err := s.try(func() (err error) {
			more, err = s.more(first, closer)
			if more && closer == '}' {
				key, err = s.key()
			}
			return err
		})
		if err == nil && more {
			err = item(string(key))
		}
		if err != nil || !more {
			return err
		}
	}
}
