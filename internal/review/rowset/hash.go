// Package rowset treats an asset as a set of rows, in which order does not count and a row may
// repeat. It hashes rows, finds those that two sets do not share, and writes a set as one file.
package rowset

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// A file of hashes has an entry for each row of a data file, in order: 16 bytes that stand for the
// row, and then 8 that stand for its key if the collection has one. Catalogs store these files, so
// the hashes must stay the same from one release to the next.
const (
	hashBytes = 16
	keyBytes  = 8
)

// Hashes is a file of hashes.
type Hashes struct {
	Rows  int64
	Keyed bool
	Skip  *roaring.Bitmap // These rows do not count. It may be nil.
	Open  func(ctx context.Context) (io.ReadCloser, error)
}

func (h Hashes) width() int {
	if h.Keyed {
		return hashBytes + keyBytes
	}
	return hashBytes
}

// each visits the entries that count. It reads to the end, which is where a file's checksum fails.
func (h Hashes) each(ctx context.Context, visit func(row uint32, entry []byte) error) error {
	const entriesAtOnce = 64 << 10
	file, err := h.Open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	width := h.width()
	buffer := make([]byte, min(h.Rows, entriesAtOnce)*int64(width))
	for row := int64(0); row < h.Rows; {
		batch := buffer[:min(h.Rows-row, entriesAtOnce)*int64(width)]
		if _, err := io.ReadFull(file, batch); err != nil {
			return fmt.Errorf("read the hashes of rows: %w", err)
		}
		for ; len(batch) > 0; batch, row = batch[width:], row+1 {
			if h.Skip != nil && h.Skip.Contains(uint32(row)) {
				continue
			}
			if err := visit(uint32(row), batch[:width]); err != nil {
				return err
			}
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	_, err = io.Copy(io.Discard, file)
	return err
}

// Only returns the file with no rows but those.
func (h Hashes) Only(rows *roaring.Bitmap) Hashes {
	h.Skip = roaring.Flip(rows, 0, uint64(h.Rows))
	return h
}

// Copy writes the entries that count. All the files must be keyed, or none.
func Copy(ctx context.Context, out io.Writer, files []Hashes) error {
	buffered := bufio.NewWriter(out)
	for _, h := range files {
		err := h.each(ctx, func(_ uint32, entry []byte) error {
			_, err := buffered.Write(entry)
			return err
		})
		if err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// sum adds up hashes, so that their order does not count.
type sum struct{ rows, high, low uint64 }

func (s *sum) add(other sum) {
	var carry uint64
	s.rows += other.rows
	s.low, carry = bits.Add64(s.low, other.low, 0)
	s.high += other.high + carry
}

func (s *sum) addHash(hash []byte) {
	s.add(sum{1, binary.BigEndian.Uint64(hash), binary.BigEndian.Uint64(hash[8:])})
}

func (s sum) digest() string {
	return digest.Bytes(fmt.Appendf(nil, "%d %016x%016x", s.rows, s.high, s.low))
}

// Digest returns what stands for all the rows that count in some files of hashes.
func Digest(ctx context.Context, files ...Hashes) (string, error) {
	var total sum
	for _, h := range files {
		err := h.each(ctx, func(_ uint32, entry []byte) error {
			total.addHash(entry)
			return nil
		})
		if err != nil {
			return "", err
		}
	}
	return total.digest(), nil
}

// hasher hashes rows. A row's hash is the start of the SHA-256 of its values that are not null, each
// after a tag for its column's name and type, in the order of the names. So it outlasts a new empty
// column, another order of columns, and a wider number. Coverings only repeat a geometry, and are left out.
type hasher struct {
	fields []columns.Field // Those of the row come first, and then those of its key.
	tags   [][4]byte
	keyed  bool
	text   []byte
}

func newHasher(fields []columns.Field, key []string) *hasher {
	h := &hasher{fields: featurediff.Visible(fields), keyed: len(key) > 0}
	slices.SortFunc(h.fields, func(a, b columns.Field) int { return strings.Compare(a.Name, b.Name) })
	for _, f := range h.fields {
		tag := sha256.Sum256(fmt.Appendf(nil, "%q %s", f.Name, canon.Family(&f)))
		h.tags = append(h.tags, [4]byte(tag[:]))
	}
	h.fields = append(h.fields, KeyFields(key)...)
	return h
}

// appendEntry appends a row's entry in a file of hashes.
func (h *hasher) appendEntry(out []byte, values []canon.Value) []byte {
	text := h.text[:0]
	for i, tag := range h.tags {
		if values[i] != nil {
			text = canon.Append(append(text, tag[:]...), values[i])
		}
	}
	hash := sha256.Sum256(text)
	out = append(out, hash[:hashBytes]...)
	h.text = text
	if !h.keyed {
		return out
	}
	return binary.BigEndian.AppendUint64(out, h.hashKey(values[len(h.tags):]))
}

// KeyFields returns a key's columns as text, so that a key outlasts a change of its type.
func KeyFields(key []string) (fields []columns.Field) {
	for _, name := range key {
		fields = append(fields, columns.Field{Name: name, Type: "string"})
	}
	return fields
}

// hashKey returns zero for a key that has a null.
func (h *hasher) hashKey(parts []canon.Value) uint64 {
	h.text = h.text[:0]
	for _, part := range parts {
		if part == nil {
			return 0
		}
		h.text = canon.Append(h.text, part)
	}
	return max(xxh3.Hash(h.text), 1)
}

// HashKey returns the hash of a key whose parts are given as text.
func HashKey(parts []string) uint64 {
	values := make([]canon.Value, len(parts))
	for i, part := range parts {
		values[i] = canon.Value(part)
	}
	return new(hasher).hashKey(values)
}

// EachKey visits the hash of each live row's key. That is zero if the key has a null.
func EachKey(ctx context.Context, f dataset.File, key []string, visit func(row uint32, hash uint64)) error {
	var h hasher
	return canon.Read(ctx, f, KeyFields(key), func(row int64, values []canon.Value) error {
		visit(uint32(row), h.hashKey(values))
		return nil
	})
}

// Hash writes the hashes of all a file's rows, dead ones too, to a new file at path.
func Hash(ctx context.Context, f dataset.File, key []string, path string) (Hashes, error) {
	if f.Rows > math.MaxUint32 {
		return Hashes{}, fault.Errorf(backend.ErrInvalid,
			"%s has more than the limit of %d rows in one file; split it", f.Asset, uint32(math.MaxUint32))
	}
	out, err := durable.Create(path)
	if err != nil {
		return Hashes{}, err
	}
	hashes := Hashes{Rows: f.Rows, Keyed: len(key) > 0}
	hashes.Open = func(context.Context) (io.ReadCloser, error) { return os.Open(path) }
	f.Dead = nil

	const leastPart, mostParts = 20_000, 4
	parts := max(1, min(int64(runtime.GOMAXPROCS(0)), mostParts, f.Rows/leastPart))
	group, ctx := errgroup.WithContext(ctx)
	for part := range parts {
		from, to := f.Rows*part/parts, f.Rows*(part+1)/parts
		into := io.NewOffsetWriter(out, from*int64(hashes.width()))
		group.Go(func() error { return newHasher(f.Fields, key).hashPart(ctx, into, f, from, to) })
	}
	err = group.Wait()
	return hashes, errors.Join(err, out.Close())
}

func (h *hasher) hashPart(ctx context.Context, out io.Writer, f dataset.File, from, to int64) error {
	buffered := bufio.NewWriterSize(out, 256<<10)
	next := func(row int64) (int64, bool) { return max(row, from), row < to }
	err := canon.ReadSome(ctx, f, h.fields, next, func(_ int64, values []canon.Value) error {
		_, err := buffered.Write(h.appendEntry(buffered.AvailableBuffer(), values))
		return err
	})
	if err != nil {
		return err
	}
	return buffered.Flush()
}

// Local returns a Parquet file on this machine, with the columns that its footer gives.
func Local(ctx context.Context, path string) (dataset.File, error) {
	f := dataset.File{Asset: path, Open: dataset.Local(path)}
	err := f.With(ctx, func(footer *parquetfile.File, _ io.ReaderAt) error {
		f.Rows, f.Fields, f.Footer = footer.Rows(), footer.Fields, footer
		return nil
	})
	return f, err
}

// DigestOfFile returns the digest of the rows in a Parquet file on this machine.
func DigestOfFile(ctx context.Context, path string) (string, error) {
	f, err := Local(ctx, path)
	if err != nil {
		return "", err
	}
	h := newHasher(f.Fields, nil)
	var total sum
	var entry []byte
	err = canon.Read(ctx, f, h.fields, func(_ int64, values []canon.Value) error {
		entry = h.appendEntry(entry[:0], values)
		total.addHash(entry)
		return nil
	})
	return total.digest(), err
}
