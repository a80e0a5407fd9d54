package packs

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"portolan/internal/base/limits"
)

// A pack is a header, an index and the values, in the order of their names. The header
// has the length and the CRC-32 of the index. For each value the index has its name after
// the name's length, its own length plus one, and its CRC-32. A length of zero there
// marks a deleted name. A pack is compressed as a whole, except in the cache.

// values maps names to values. A nil value is a deleted name.
type values = map[string][]byte

const headerBytes = 8

var errCorrupt = errors.New("it does not match its checksum")

func sizeOf(all values) (size int) {
	for name, value := range all {
		size += len(name) + len(value)
	}
	return size
}

func encodePack(all values) []byte {
	names := slices.Sorted(maps.Keys(all))
	data := make([]byte, headerBytes, headerBytes+sizeOf(all)+12*len(all))
	for _, name := range names {
		length := 0
		if all[name] != nil {
			length = len(all[name]) + 1
		}
		data = append(binary.AppendUvarint(data, uint64(len(name))), name...)
		data = binary.AppendUvarint(data, uint64(length))
		data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(all[name]))
	}
	binary.BigEndian.PutUint32(data, uint32(len(data)-headerBytes))
	binary.BigEndian.PutUint32(data[4:], crc32.ChecksumIEEE(data[headerBytes:]))
	for _, name := range names {
		data = append(data, all[name]...)
	}
	return data
}

// entry says where a value is in a pack.
type entry struct {
	name       string
	start, end int64
	sum        uint32
	deleted    bool
}

type index []entry

// readIndex reads the index of a pack of a size.
func readIndex(pack io.ReaderAt, size int64) (entries index, err error) {
	header := make([]byte, headerBytes)
	if _, err := pack.ReadAt(header, 0); err != nil {
		return nil, errCorrupt
	}
	at := headerBytes + int64(binary.BigEndian.Uint32(header))
	if at > size {
		return nil, errCorrupt
	}
	rest := make([]byte, at-headerBytes)
	_, err = io.ReadFull(io.NewSectionReader(pack, headerBytes, size), rest)
	if err != nil || crc32.ChecksumIEEE(rest) != binary.BigEndian.Uint32(header[4:]) {
		return nil, errCorrupt
	}
	for len(rest) > 0 {
		nameLength, width := binary.Uvarint(rest)
		if width <= 0 || nameLength > uint64(len(rest)-width) {
			return nil, errCorrupt
		}
		name := string(rest[width:][:nameLength])
		rest = rest[width+len(name):]
		length, width := binary.Uvarint(rest)
		if width <= 0 || len(rest) < width+crc32.Size || length > uint64(size-at)+1 {
			return nil, errCorrupt
		}
		end := at + max(int64(length)-1, 0)
		entries = append(entries, entry{name, at, end, binary.BigEndian.Uint32(rest[width:]), length == 0})
		at, rest = end, rest[width+crc32.Size:]
	}
	return entries, nil
}

// selection chooses a stretch of an index.
type selection func(index) index

func everything(x index) index { return x }

func named(name string) selection {
	return func(x index) index { return x.from(name, func(other string) bool { return other == name }) }
}

func startingWith(prefix string) selection {
	return func(x index) index {
		return x.from(prefix, func(name string) bool { return strings.HasPrefix(name, prefix) })
	}
}

// from returns the entries from a name on, for as long as they match.
func (x index) from(first string, matches func(string) bool) index {
	x = x[sort.Search(len(x), func(i int) bool { return x[i].name >= first }):]
	return x[:sort.Search(len(x), func(i int) bool { return !matches(x[i].name) })]
}

// read returns the values of a stretch of a pack's index, which is not empty.
func (x index) read(pack io.ReaderAt) (values, error) {
	first := x[0].start
	data := make([]byte, x[len(x)-1].end-first)
	n, _ := pack.ReadAt(data, first)
	if n < len(data) {
		return nil, errCorrupt
	}
	found := make(values, len(x))
	for _, e := range x {
		value := slices.Clip(data[e.start-first : e.end-first])
		if crc32.ChecksumIEEE(value) != e.sum {
			return nil, errCorrupt
		}
		if e.deleted {
			value = nil
		}
		found[e.name] = value
	}
	return found, nil
}

// These are made when they are first needed. Their options are valid, so neither can fail.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithLowerEncoderMem(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(limits.PackBytes))
		return d
	})
)

func compress(pack []byte) []byte { return encoder().EncodeAll(pack, nil) }

func expand(stored []byte) ([]byte, error) { return decoder().DecodeAll(stored, nil) }
