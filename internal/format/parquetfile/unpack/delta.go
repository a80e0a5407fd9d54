package unpack

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/base/limits"
)

// A few bytes of a delta encoding can ask arrow-go for gigabytes, so its claims are read
// here first. What is merely malformed is left for arrow-go to report.

func isDelta(e parquet.Encoding) bool {
	return e == parquet.Encodings.DeltaBinaryPacked ||
		e == parquet.Encodings.DeltaLengthByteArray || e == parquet.Encodings.DeltaByteArray
}

// checkDeltas unpacks the pages of a column chunk, and checks those in a delta encoding.
func (r *Reader) checkDeltas(group, column int) error {
	pages, err := r.rowGroup(group).GetColumnPageReader(column)
	if err != nil {
		return err
	}
	defer pages.Close()
	for pages.Next() {
		page := pages.Page()
		encoding := parquet.Encoding(page.Encoding())
		if !isDelta(encoding) {
			continue
		}
		values := &deltaStream{rest: afterLevels(page, r.arrow.MetaData().Schema.Column(column))}
		if encoding == parquet.Encodings.DeltaByteArray {
			if err := values.skipPrefixes(page.NumValues()); err != nil {
				return err
			}
		}
		if err := values.start(); err != nil {
			return err
		}
	}
	return pages.Err()
}

// afterLevels returns the part of a page that holds its values.
func afterLevels(page file.Page, column *schema.Column) []byte {
	s := deltaStream{rest: page.Data()}
	skip := func(encoding parquet.Encoding, highest int16) {
		if highest > 0 && encoding == parquet.Encodings.BitPacked {
			s.take((uint64(page.NumValues())*uint64(bits.Len16(uint16(highest))) + 7) / 8)
		} else if highest > 0 && len(s.rest) >= 4 {
			s.take(4 + uint64(binary.LittleEndian.Uint32(s.rest)))
		}
	}
	switch p := page.(type) {
	case *file.DataPageV1:
		skip(p.RepetitionLevelEncoding(), column.MaxRepetitionLevel())
		skip(p.DefinitionLevelEncoding(), column.MaxDefinitionLevel())
	case *file.DataPageV2:
		s.take(uint64(p.RepetitionLevelByteLen() + p.DefinitionLevelByteLen()))
	}
	return s.rest
}

// deltaStream reads DELTA_BINARY_PACKED numbers. Past its end it gives zeros.
type deltaStream struct {
	rest                     []byte
	block, miniblocks, count uint64
	value                    int64
}

func (s *deltaStream) take(n uint64) (taken []byte) {
	n = min(n, uint64(len(s.rest)))
	taken, s.rest = s.rest[:n], s.rest[n:]
	return taken
}

func (s *deltaStream) unsigned() (v uint64) {
	for shift := 0; len(s.rest) > 0; shift += 7 {
		b := s.take(1)[0]
		v |= uint64(b&0x7f) << shift
		if b < 0x80 {
			break
		}
	}
	return v
}

func (s *deltaStream) signed() int64 {
	v := s.unsigned()
	return int64(v>>1) ^ -int64(v&1)
}

func (s *deltaStream) start() error {
	s.block = s.unsigned()
	s.miniblocks = s.unsigned()
	s.count = s.unsigned()
	s.value = s.signed()
	if s.block > limits.DeltaBlockValues {
		return fmt.Errorf("a page has blocks of %d values, past the limit of %d", s.block, limits.DeltaBlockValues)
	}
	return nil
}

var errPrefixes = fmt.Errorf("a page repeats more text than the limit of %d MiB", limits.PageBytes>>20)

// skipPrefixes reads how much each value repeats of the one before. A batch holds its
// values in full, so that is limited for each batch.
func (s *deltaStream) skipPrefixes(most int32) error {
	if err := s.start(); err != nil {
		return err
	} else if s.count > 1 && (s.count > uint64(most) || s.miniblocks == 0 || s.miniblocks > s.block) {
		return errors.New("a page's delta encoding has an impossible header")
	}
	var repeated int64
	for done := uint64(1); done < s.count && len(s.rest) > 0; {
		least, each := s.signed(), s.block/s.miniblocks
		for _, width := range s.take(s.miniblocks) {
			if done == s.count {
				break // The widths of unused miniblocks mean nothing.
			}
			packed := s.take(each * uint64(width) / 8)
			for i := uint64(0); i < each && done < s.count; i, done = i+1, done+1 {
				s.value += least + bitsAt(packed, i*uint64(width), width)
				if done%BatchValues == 0 {
					repeated = 0
				}
				repeated += int64(max(0, int32(s.value)))
				if repeated > limits.PageBytes {
					return errPrefixes
				}
			}
		}
	}
	return nil
}

// bitsAt returns a number of up to 32 bits, from a position in bits.
func bitsAt(packed []byte, at uint64, width byte) int64 {
	var word [8]byte
	copy(word[:], packed[min(at/8, uint64(len(packed))):])
	return int64(binary.LittleEndian.Uint64(word[:]) >> (at % 8) & (1<<min(width, 32) - 1))
}
