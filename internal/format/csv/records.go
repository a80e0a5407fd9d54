package csv

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

// record is one row of the file.
type record struct {
	cells [][]byte
	raw   []byte // as it is written
	line  int    // on which it starts
	size  int    // in bytes
	ended bool   // by a line end, not by the end of the file

	numeric []bool // by cell: its source stores it as a number, so its decimal mark is a point; nil in text
	fault   error  // why it cannot be a row of the table
}

func (r *record) kind(i int) infer.Kind {
	if i < len(r.numeric) && r.numeric[i] {
		return infer.Number
	}
	return infer.Cell
}

// cell returns a cell without its surrounding spaces. One that is missing is empty.
func (r *record) cell(i int) []byte {
	if i >= len(r.cells) {
		return nil
	}
	return bytes.TrimSpace(r.cells[i])
}

// texts returns every cell without its surrounding spaces.
func (r *record) texts() []string {
	texts := make([]string, len(r.cells))
	for i := range texts {
		texts[i] = string(r.cell(i))
	}
	return texts
}

// headerOf returns a record that has those names.
func headerOf(names []string) *record {
	header := new(record)
	for _, name := range names {
		header.cells = append(header.cells, []byte(name))
	}
	return header
}

// filled returns the number of cells that are not blank.
func (r *record) filled() int {
	count := 0
	for i := range r.cells {
		if len(r.cell(i)) > 0 {
			count++
		}
	}
	return count
}

// label returns the first cell that is not blank.
func (r *record) label() []byte {
	for i := range r.cells {
		cell := r.cell(i)
		if len(cell) > 0 {
			return cell
		}
	}
	return nil
}

func (r *record) commented() bool { return bytes.HasPrefix(r.cell(0), []byte("#")) }

func (r *record) clone() *record {
	c := *r
	c.raw, c.numeric = slices.Clone(r.raw), slices.Clone(r.numeric)
	c.cells = make([][]byte, len(r.cells))
	for i, cell := range r.cells {
		c.cells[i] = slices.Clone(cell)
	}
	return &c
}

// records splits text into rows. Unlike encoding/csv it bounds a row's size, allocates
// nothing per row, and keeps a stray quote as text only where no row can be swallowed by it.
type records struct {
	source    *bufio.Reader
	delimiter []byte
	padded    bool // a space follows each delimiter

	current record
	lines   int
	raw     []byte // the lines of the current record
	text    []byte // its cells, end to end
	ends    []int
}

func newRecords(source io.Reader, delimiter string) *records {
	return &records{source: bufio.NewReaderSize(source, 64<<10), delimiter: []byte(delimiter)}
}

// next returns the next record that is not blank, which is valid until the next call,
// or nil at the end.
func (s *records) next() (*record, error) {
	for r := &s.current; ; {
		s.raw, s.text = s.raw[:0], s.text[:0]
		s.ends = s.ends[:0]
		r.line = s.lines + 1
		more, err := s.readLine()
		if !more {
			return nil, err
		}
		if err := s.split(); err != nil {
			return nil, err
		}
		r.cells, r.size = r.cells[:0], len(s.raw)
		r.raw = s.raw
		start := 0
		for _, end := range s.ends {
			r.cells = append(r.cells, s.text[start:end])
			start = end
		}
		if r.label() != nil {
			return r, nil
		}
	}
}

// readLine adds a line to raw, without its line end.
func (s *records) readLine() (more bool, err error) {
	for start := len(s.raw); ; {
		part, err := s.source.ReadSlice('\n')
		if len(s.raw)+len(part) > limits.FeatureBytes {
			return false, rows.Invalidf("line %d: the row is larger than the limit of %d MiB; "+
				"check it for a quote that is not closed", s.current.line, limits.FeatureBytes>>20)
		}
		s.raw = extend(s.raw, part)
		s.current.ended = err == nil
		switch {
		case err == nil:
			s.raw = s.raw[:len(s.raw)-1]
			s.lines++
			return true, nil
		case errors.Is(err, io.EOF):
			return len(s.raw) > start, nil
		case !errors.Is(err, bufio.ErrBufferFull):
			return false, err
		}
	}
}

// extend is append with fewer steps, which for a row near the limit saves a gigabyte.
func extend(text, more []byte) []byte {
	needed := len(text) + len(more)
	if needed > cap(text) {
		text = append(make([]byte, 0, max(needed, min(4*needed, limits.FeatureBytes+1))), text...)
	}
	return append(text, more...)
}

// errWide is why a row is not split.
var errWide = fmt.Errorf("more cells than the limit of %d columns", limits.Columns)

func (s *records) split() error {
	for at := 0; ; at += len(s.delimiter) {
		if len(s.ends) >= limits.Columns {
			return rows.Invalidf("line %d has %w; check the file and --delimiter", s.current.line, errWide)
		}
		end, err := s.quoted(at)
		if err != nil {
			return err
		}
		if end < 0 {
			if s.padded && at > 0 && at < len(s.raw) && s.raw[at] == ' ' {
				at++
			}
			end = s.cellEnd(at)
			s.text = append(s.text, s.raw[at:end]...)
		}
		s.ends = append(s.ends, len(s.text))
		at = end
		if at == len(s.raw) {
			return nil
		}
	}
}

func (s *records) cellEnd(at int) int {
	i := bytes.Index(s.raw[at:], s.delimiter)
	if i >= 0 {
		return at + i
	}
	return len(s.raw)
}

func (s *records) skipSpaces(at int) int {
	for at < len(s.raw) && s.raw[at] == ' ' && s.delimiter[0] != ' ' {
		at++
	}
	return at
}

// quoted reads the cell at start and returns its end, or -1 if it does not start with a quote.
func (s *records) quoted(start int) (end int, err error) {
	at := s.skipSpaces(start)
	if at == len(s.raw) || s.raw[at] != '"' {
		return -1, nil
	}
	kept, line := len(s.text), s.lines
	at, err = s.unquote(at + 1)
	if err != nil {
		return 0, err
	}
	end = s.cellEnd(at)
	if s.skipSpaces(at) >= end {
		return end, nil
	}
	if s.lines != line || bytes.Contains(s.raw[start:at], s.delimiter) {
		return 0, rows.Invalidf(`line %d: a quote is not closed where its cell ends; `+
			`close it, and write a quote inside a cell as ""`, s.current.line)
	}
	s.text = append(s.text[:kept], s.raw[start:end]...) // The quotes are part of the text, as in "Big" Apple.
	return end, nil
}

// unquote copies text up to a closing quote, and returns the place after it.
func (s *records) unquote(at int) (int, error) {
	for {
		i := bytes.IndexByte(s.raw[at:], '"')
		if i < 0 {
			s.raw = append(s.raw, '\n')
			s.text = extend(s.text, s.raw[at:])
			at = len(s.raw)
			more, err := s.readLine()
			if err != nil {
				return 0, err
			}
			if !more {
				return 0, rows.Invalidf("line %d: a quote is never closed, so the file may be cut short; "+
					"close it, or copy the file again", s.current.line)
			}
			continue
		}
		s.text = append(s.text, s.raw[at:at+i]...)
		at += i + 1
		if at == len(s.raw) || s.raw[at] != '"' {
			return at, nil
		}
		s.text = append(s.text, '"')
		at++
	}
}
