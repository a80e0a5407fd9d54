package workbook

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

// sharedStrings is the list of texts that cells refer to by number.
type sharedStrings struct {
	part   *zip.File // nil if there is none
	text   []byte    // all of them, end to end
	starts []uint32  // of each, and then the end
	used   []bool
}

func (s *sharedStrings) read(ctx context.Context, part *zip.File) error {
	if part == nil {
		return nil
	}
	m, err := openMarkup(ctx, part)
	if err != nil {
		return err
	}
	defer m.Close()
	s.part, s.starts = part, []uint32{0}
	for err == nil {
		err = m.next()
		if err != nil || !m.opens("si") {
			continue
		}
		s.text, err = m.appendString(s.text)
		s.starts = append(s.starts, uint32(len(s.text)))
		s.used = append(s.used, false)
		const bytesOfEach = 8
		if len(s.text)+bytesOfEach*len(s.used) > limits.SharedTextBytes {
			return rows.Invalidf("its distinct texts take more than the limit of %d MiB; save the sheet as CSV",
				limits.SharedTextBytes>>20)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// use returns the text with a number.
func (s *sharedStrings) use(number []byte) ([]byte, error) {
	i, err := strconv.Atoi(string(number))
	if err != nil || i < 0 || i >= len(s.used) {
		return nil, fmt.Errorf("it has no text numbered %.20q", number)
	}
	s.used[i] = true
	return s.text[s.starts[i]:s.starts[i+1]], nil
}

// encloseUnused takes account of texts that are in no cell, as those of deleted rows may be.
func (s *sharedStrings) encloseUnused(enclosures *rows.Enclosures) {
	for i, used := range s.used {
		if !used {
			enclosures.AddText("unused text", s.text[s.starts[i]:s.starts[i+1]])
		}
	}
}
