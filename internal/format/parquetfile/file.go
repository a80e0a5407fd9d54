// Package parquetfile reads a Parquet file's schema, checks its pages, and writes
// the footer that lets Iceberg read the same pages in place. Where no footer would
// do, it gives the rows as records, to be written again.
package parquetfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile/unpack"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerBytes   = 8 // the footer's length, then the magic
)

// File is the footer of a Parquet file.
type File struct {
	// Fields are the file's columns. Scan fills in their geometry types.
	Fields []columns.Field

	size     int64
	tail     []byte // the footer and the trailer, as read
	meta     *metadata.FileMetaData
	elements []element // in the order of meta's schema elements, less the root
	leaves   []leaf    // in the order of each row group's column chunks
	geo      *geoMetadata
	crsGiven bool // SetCRS has overruled the file

	rewrite   error            // why engines cannot read it in place; nil if they can
	upgraded  schema.FieldList // its columns as Records gives them
	geoArrows map[string]*geoArrow
}

// ErrRewrite marks a sound file that engines can read only once its [File.Records] are
// written again. It is also a backend.ErrUnsupported.
var ErrRewrite = fmt.Errorf("%w in place", backend.ErrUnsupported)

// Sniff reports whether a file both starts and ends as Parquet does.
func Sniff(r io.ReaderAt, size int64) bool {
	head, tail := wordAt(r, 0), wordAt(r, size-4)
	return head == tail && (head == magic || head == encryptedMagic)
}

func wordAt(r io.ReaderAt, offset int64) string {
	word := make([]byte, 4)
	n, _ := r.ReadAt(word, offset) // A short word matches no magic.
	return string(word[:n])
}

// Open is Inspect for a file that engines must read in place.
func Open(r io.ReaderAt, size int64) (*File, error) {
	f, err := Inspect(r, size)
	if err == nil && f.rewrite != nil {
		return nil, f.rewrite
	}
	return f, err
}

// NeedsRewrite returns an [ErrRewrite] if the footer shows the need, and else nil.
// The Fields of such a file are those that it will have.
func (f *File) NeedsRewrite() error { return f.rewrite }

// Inspect reads and checks a footer. Its errors do not name the file.
func Inspect(r io.ReaderAt, size int64) (_ *File, err error) {
	defer recoverDamage(&err)
	f := &File{size: size, geoArrows: map[string]*geoArrow{}}
	f.tail, err = readTail(r, size)
	if err != nil {
		return nil, err
	}
	f.meta, err = f.parseFooter()
	if err != nil {
		return nil, err
	}
	if err := f.readSchema(); err != nil {
		return nil, err
	}
	f.readMeanings()
	f.readDurations()
	if err := f.readGeo(); err != nil {
		return nil, err
	}
	return f, f.checkRowGroups()
}

// Rows returns the number of rows.
func (f *File) Rows() int64 { return f.meta.NumRows }

// SameFooter reports whether r still ends in the footer that was opened.
func (f *File) SameFooter(r io.ReaderAt) bool {
	now := make([]byte, len(f.tail))
	_, err := r.ReadAt(now, f.dataEnd())
	return err == nil && bytes.Equal(now, f.tail)
}

func (f *File) dataEnd() int64 { return f.size - int64(len(f.tail)) }

func readTail(r io.ReaderAt, size int64) ([]byte, error) {
	head := wordAt(r, 0)
	switch {
	case head == encryptedMagic:
		return nil, errEncrypted
	case head != magic:
		return nil, fault.Errorf(backend.ErrInvalid,
			"it is not a Parquet file: it starts with %q, not %q; export it as Parquet, or give it its real extension",
			head, magic)
	case size < 4+trailerBytes || wordAt(r, size-4) != magic:
		return nil, fault.Errorf(backend.ErrInvalid,
			"the Parquet file is truncated: it ends after %d bytes with no footer; "+
				"wait for it to be written, or copy it again", size)
	}
	var word [4]byte
	if _, err := r.ReadAt(word[:], size-trailerBytes); err != nil {
		return nil, err
	}
	length := int64(binary.LittleEndian.Uint32(word[:]))
	if length > size-4-trailerBytes {
		return nil, unpack.Damaged("its footer claims %d bytes of the file's %d", length, size)
	}
	if length > limits.FooterBytes {
		return nil, fault.Errorf(backend.ErrInvalid,
			"its footer has %d bytes, past the limit of %d MiB; write it with larger row groups",
			length, limits.FooterBytes>>20)
	}
	tail := make([]byte, length+trailerBytes)
	_, err := r.ReadAt(tail, size-int64(len(tail)))
	return tail, err
}

func (f *File) parseFooter() (*metadata.FileMetaData, error) {
	meta, err := unpack.Footer(f.tail[:len(f.tail)-trailerBytes], f.size)
	if err != nil {
		return nil, err
	}
	if meta.IsSetEncryptionAlgorithm() {
		return nil, errEncrypted
	}
	return meta, nil
}

func (f *File) checkRowGroups() error {
	var rows int64
	for g, group := range f.meta.RowGroups {
		if group.NumRows < 0 || len(group.Columns) != len(f.leaves) {
			return unpack.Damaged(
				"row group %d has %d rows and %d of %d columns", g+1, group.NumRows, len(group.Columns), len(f.leaves))
		}
		rows += group.NumRows
		for c := range f.leaves {
			if err := f.checkChunk(g, c); err != nil {
				return err
			}
		}
	}
	if rows != f.meta.NumRows {
		return unpack.Damaged("its footer counts %d rows but its row groups hold %d", f.meta.NumRows, rows)
	}
	return nil
}

var (
	readableCodecs = []compress.Compression{
		compress.Codecs.Uncompressed, compress.Codecs.Snappy, compress.Codecs.Gzip,
		compress.Codecs.Zstd, compress.Codecs.Lz4Raw,
	}
	lastReadableEncoding = parquet.Encodings.ByteStreamSplit
)

// needRewrite records why engines cannot read the file in place, unless a reason is known already.
func (f *File) needRewrite(column, cause string) {
	if f.rewrite == nil {
		f.rewrite = mustRewrite(column, cause)
	}
}

func (f *File) checkChunk(g, c int) error {
	stored := f.meta.RowGroups[g].Columns[c]
	column, name := f.meta.Schema.Column(c), f.leaves[c].name
	m := stored.MetaData
	if stored.GetFilePath() != "" {
		return fault.Errorf(backend.ErrInvalid,
			"it only indexes other Parquet files, such as %q; publish those", stored.GetFilePath())
	}
	if m == nil || parquet.Type(m.Type) != column.PhysicalType() || !slices.Equal(m.PathInSchema, column.ColumnPath()) {
		return unpack.Damaged("column %q of row group %d does not match the schema", name, g+1)
	}
	codec := compress.Compression(m.Codec)
	if codec == compress.Codecs.Brotli || codec == compress.Codecs.Lz4 {
		f.needRewrite(name, "is compressed with "+codec.String())
	} else if !slices.Contains(readableCodecs, codec) {
		return unsupported(name, "is compressed with "+codec.String(), "write the file with zstd or snappy")
	}
	for _, e := range m.Encodings {
		if parquet.Encoding(e) > lastReadableEncoding {
			f.needRewrite(name, "uses the encoding "+e.String())
		}
	}
	start, length := unpack.Range(f.meta, g, c)
	if m.NumValues != 0 && (start < 4 || length <= 0 || length > f.dataEnd()-start) {
		return unpack.Damaged("column %q of row group %d lies outside the file", name, g+1)
	}
	return nil
}

// Chunks returns a reader of the column chunks in r, which is this file.
func (f *File) Chunks(r io.ReaderAt) (*unpack.Reader, error) { return unpack.NewReader(r, f.meta) }

// FirstLeaves returns the number of each top-level column's first leaf, by its name.
func (f *File) FirstLeaves() map[string]int {
	first := map[string]int{}
	for i, l := range slices.Backward(f.leaves) {
		first[l.path[0]] = i
	}
	return first
}

// SplitOffsets returns where the row groups start, or nil if they are not in order.
func (f *File) SplitOffsets() []int64 {
	var offsets []int64
	for g, group := range f.meta.RowGroups {
		if group.NumRows > 0 {
			start, _ := unpack.Range(f.meta, g, 0)
			offsets = append(offsets, start)
		}
	}
	if !slices.IsSorted(offsets) {
		return nil
	}
	return offsets
}

var errEncrypted = fault.Errorf(backend.ErrUnsupported, "the Parquet file is encrypted; export it without encryption")

func mustRewrite(column, cause string) error {
	return fault.Errorf(ErrRewrite, "column %q %s, which Iceberg engines cannot read in place", column, cause)
}

func unsupported(column, cause, remedy string) error {
	return fault.Errorf(backend.ErrUnsupported,
		"column %q %s, which cannot be published; %s, or store the file as it is with --raw", column, cause, remedy)
}

// recoverDamage turns a panic into an error: arrow-go panics on some malformed input.
func recoverDamage(err *error) {
	if p := recover(); p != nil {
		*err = unpack.Damaged("it cannot be decoded (%v)", p)
	}
}
