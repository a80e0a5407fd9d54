package shapefile

import (
	"context"
	"errors"
	"fmt"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

const (
	fileCode    = 9994
	headerBytes = 100 // of the .shp and of the .shx
	entryBytes  = 8   // of an entry in the .shx, and of a record's header in the .shp

	checkEvery = 1 << 10 // records between looks at the context
)

// shapes is the records of a .shp.
type shapes struct {
	shp, shx *rows.File // shx may be nil
	code     uint32
	count    int64
	hasGaps  bool // the records that have been read do not fill the .shp in order
}

// words reads a length or offset, which the format counts in pairs of bytes.
func words(data []byte) int64 { return 2 * int64(big.Uint32(data)) }

func readHeader(f *rows.File, extension string) (length int64, code uint32, err error) {
	if f.Size() < headerBytes {
		return 0, 0, rows.Invalidf("the %s is cut short at byte %d, in its header; %s", extension, f.Size(), damaged)
	}
	header, err := f.At(0, headerBytes)
	if err != nil {
		return 0, 0, err
	}
	if big.Uint32(header) != fileCode {
		return 0, 0, rows.Invalidf("the %s does not start as a shapefile's does; %s", extension, damaged)
	}
	return words(header[24:]), little.Uint32(header[32:]), nil
}

func openShapes(ctx context.Context, shp, shx *rows.File) (*shapes, error) {
	length, code, err := readHeader(shp, mainExtension)
	if err != nil {
		return nil, err
	}
	s := &shapes{shp: shp, shx: shx, code: code}
	if shx == nil {
		return s, s.countInSequence(ctx, length)
	}
	length, _, err = readHeader(shx, ".shx")
	if err != nil {
		return nil, err
	}
	if length > shx.Size() {
		return nil, rows.Invalidf("the .shx is cut short at byte %d of %d; remove it, or %s", shx.Size(), length, damaged)
	}
	s.count = max(length-headerBytes, 0) / entryBytes
	return s, nil
}

func (s *shapes) countInSequence(ctx context.Context, end int64) error {
	for offset := int64(headerBytes); offset < end; s.count++ {
		if s.count%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		_, length, err := s.recordHeader(s.count, offset)
		if err != nil {
			return err
		}
		offset += entryBytes + length
		if offset > s.shp.Size() {
			return s.cutShort(s.count)
		}
	}
	return nil
}

func (s *shapes) cutShort(i int64) error {
	return badShape(i, fmt.Errorf("the file is cut short at byte %d", s.shp.Size()))
}

func (s *shapes) recordHeader(i, offset int64) (number, length int64, err error) {
	if offset+entryBytes > s.shp.Size() {
		return 0, 0, s.cutShort(i)
	}
	header, err := s.shp.At(offset, entryBytes)
	if err != nil {
		return 0, 0, err
	}
	return int64(big.Uint32(header)), words(header[4:]), nil
}

// locate returns where record i starts and the length of its content, given where the
// record before it ends.
func (s *shapes) locate(i, next int64) (offset, length int64, err error) {
	if s.shx == nil {
		_, length, err = s.recordHeader(i, next)
		return next, length, err
	}
	entry, err := s.shx.At(headerBytes+i*entryBytes, entryBytes)
	if err != nil {
		return 0, 0, err
	}
	offset, length = words(entry), words(entry[4:])
	number, own, err := s.recordHeader(i, offset)
	switch {
	case err != nil:
		return 0, 0, err
	case offset < headerBytes, own != length && number != i+1:
		return 0, 0, badShape(i, fmt.Errorf("it is not at byte %d, where the .shx puts it", offset))
	case own+entryBytes == length: // Some programs count the record's header in.
		return offset, own, nil
	}
	return offset, length, nil
}

// each calls visit with the content of every record, which is valid during the call.
func (s *shapes) each(ctx context.Context, visit func(i int64, content []byte) error) error {
	next, total := int64(headerBytes), int64(0)
	for i := range s.count {
		if i%checkEvery == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		offset, length, err := s.locate(i, next)
		if err != nil {
			return err
		}
		s.hasGaps = s.hasGaps || offset != next
		next = offset + entryBytes + length
		total += length
		switch {
		case next > s.shp.Size():
			return s.cutShort(i)
		case length > limits.FeatureBytes:
			return rows.Invalidf("record %d of the .shp is larger than the limit of %d MiB; split the shape",
				i+1, limits.FeatureBytes>>20)
		case total > s.shp.Size():
			return badShape(i, errors.New("the .shx gives records that overlap"))
		}
		content, err := s.shp.At(offset+entryBytes, length)
		if err == nil {
			err = visit(i, content)
		}
		if err != nil {
			return err
		}
	}
	s.hasGaps = s.hasGaps || next != s.shp.Size()
	return nil
}

var errFound = errors.New("found")

// measured reports whether any shape has an M value. Most files with room for them have none.
func (s *shapes) measured(ctx context.Context) (bool, error) {
	if !shapeTypes[s.code].M {
		return false, nil
	}
	var one shape
	err := s.each(ctx, func(_ int64, content []byte) error {
		// A damaged shape is reported when it is read, as its record may be a deleted one.
		if one.parse(content) == nil && one.measured() {
			return errFound
		}
		return nil
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return false, err
}
