package featurediff

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/zeebo/xxh3"

	"portolan/internal/format/columns"
	"portolan/internal/geo"
	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/sorter"
)

// side is one of the two sets.
type side struct {
	name     string
	files    []dataset.File
	fields   []columns.Field
	main     int // This is the main geometry's place among the fields, or -1.
	compared []compared
	key      []int // These are the key's places among the compared columns.
	seed     uint64
	whole    bool // The values of the rows that differ are wanted.
	// One in so many is wanted of the rows that have no partner, and of those that have one.
	loneStep, pairStep uint64
	vertices           int // This is as in Options.

	hashes  *sorter.Sorter // This sorts the hashes of all rows by key.
	picks   *sorter.Sorter // This sorts the rows that differ by position.
	fetched *sorter.Sorter // This sorts the values of those rows in the order of their changes.

	survey   geo.Survey
	problems KeyProblems
	repeated []position // These are the first rows whose keys are not unique.
}

// compared is a column that both sides have.
type compared struct {
	field   int
	convert canon.Converter
}

// position is a file's place in its side, and a row's in that file.
type position = uint64

const rowBits = 44

func positionOf(file int, row int64) position { return position(file)<<rowBits | position(row) }

func split(p position) (file int, row int64) { return int(p >> rowBits), int64(p & (1<<rowBits - 1)) }

// A row's item in hashes is ordered by the first half of its key's hash. Its data is the
// second half, the hash of its content, and its position. A row that has no key is keyed
// by its content.
const (
	contentAt  = 8
	positionAt = contentAt + 16
)

func appendHash(out []byte, h xxh3.Uint128) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, h.Hi), h.Lo)
}

// hasHugeRows reports whether a file is large and has few rows. Reading one of those takes several times its size.
func (s *side) hasHugeRows(ctx context.Context) bool {
	const fewRows, largeBytes = 2000, 16 << 20
	return slices.ContainsFunc(s.files, func(f dataset.File) bool {
		if f.Rows > fewRows {
			return false
		}
		data, size, err := f.Open(ctx)
		if err != nil { // The reading will report it.
			return false
		}
		defer data.Close()
		return size > largeBytes
	})
}

// hash is the first reading, of every row.
func (s *side) hash(ctx context.Context) error {
	fields, all := make([]columns.Field, len(s.compared)), make([]int, len(s.compared))
	for i, c := range s.compared {
		fields[i], all[i] = s.fields[c.field], i
	}
	var text, data []byte
	for file, f := range s.files {
		err := canon.Read(ctx, f, fields, func(row int64, values []canon.Value) error {
			text = s.appendCompared(text[:0], values, all)
			content := xxh3.Hash128Seed(text, s.seed)
			key, keyed := content, len(s.key) > 0
			for _, i := range s.key {
				keyed = keyed && values[i] != nil
			}
			if keyed {
				key = xxh3.Hash128(s.appendCompared(text[:0], values, s.key))
			} else if len(s.key) > 0 {
				s.problems.addNull(f.Asset, row)
			}
			data = appendHash(binary.BigEndian.AppendUint64(data[:0], key.Lo), content)
			data = binary.BigEndian.AppendUint64(data, positionOf(file, row))
			if keyed {
				data = append(data, 1)
			}
			return s.hashes.Add(key.Hi, data)
		})
		if err != nil {
			return err
		}
	}
	return s.hashes.Finish()
}

// appendCompared is canon.Append for some of the compared values, but a long one gives only its hash.
// It runs for every value, so it copies the many that are numbers without a call.
func (s *side) appendCompared(out []byte, values []canon.Value, some []int) []byte {
	const longBytes = 4 << 10
	for _, i := range some {
		v := s.compared[i].convert.Apply(values[i])
		switch {
		case len(v) == 8:
			out = binary.LittleEndian.AppendUint64(append(out, 8+1), binary.LittleEndian.Uint64(v))
		case len(v) > longBytes:
			out = appendHash(binary.AppendUvarint(out, uint64(len(v))+1), xxh3.Hash128(v))
		default:
			out = canon.Append(out, v)
		}
	}
	return out
}

// fetch is the second reading, of the rows that were picked.
func (s *side) fetch(ctx context.Context) error {
	if err := s.picks.Finish(); err != nil {
		return err
	}
	defer s.picks.Close()
	for picks := s.picks; picks.More; {
		file, _ := split(picks.Order)
		next := func(int64) (int64, bool) {
			in, row := split(picks.Order)
			return row, picks.More && in == file
		}
		var data []byte
		err := canon.ReadSome(ctx, s.files[file], s.fields, next, func(row int64, values []canon.Value) error {
			order, paired := binary.BigEndian.Uint64(picks.Data), picks.Data[8] == 1
			picks.Advance()
			if s.main >= 0 && values[s.main] != nil {
				if err := s.survey.Add(values[s.main]); err != nil {
					return fmt.Errorf("%s: the geometry in row %d: %w", s.files[file].Asset, row+1, err)
				}
			}
			whole := s.wants(order, paired)
			if !paired && !whole {
				return nil
			}
			data = s.appendFetched(data[:0], values, paired, whole)
			return s.fetched.Add(order, data)
		})
		_, left := next(0)
		if err == nil && left {
			err = fmt.Errorf("%s changed while it was being read; try again", s.files[file].Asset)
		}
		if err != nil {
			return err
		}
	}
	if s.picks.Err != nil {
		return s.picks.Err
	}
	if err := s.nameRepeated(ctx); err != nil {
		return err
	}
	return s.fetched.Finish()
}

// wants reports whether the values of a change are wanted. Both rows of a pair get the same answer.
func (s *side) wants(order uint64, paired bool) bool {
	const scatter = 0x9e3779b97f4a7c15
	step := s.loneStep
	if paired {
		step = s.pairStep
	}
	return s.whole && order*scatter <= math.MaxUint64/step
}

// appendFetched appends a digest of each compared column if the row has a partner, and
// then the row's values if they are wanted. A short value is its own digest.
func (s *side) appendFetched(out []byte, values []canon.Value, paired, whole bool) []byte {
	var hash [16]byte
	for i := 0; paired && i < len(s.compared); i++ {
		v := s.compared[i].convert.Apply(values[s.compared[i].field])
		if len(v) >= len(hash) {
			v = appendHash(hash[:0], xxh3.Hash128(v))
		}
		out = canon.Append(out, v)
	}
	for i := 0; whole && i < len(values); i++ {
		v := values[i]
		if s.vertices > 0 && s.fields[i].Geometry != nil && len(v) > s.vertices*wkb.VertexBytes {
			v, _ = wkb.Thin(v, s.vertices)
		}
		out = canon.Append(out, v)
	}
	return out
}

func (s *side) result() Side { return Side{Extent: s.survey.Extent, Keys: s.problems} }
