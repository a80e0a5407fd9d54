package geopackage

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
)

const (
	headerBytes = 100
	sqliteMagic = "SQLite format 3\x00"
	remedy      = "copy or export it again"
)

// pageFile is an SQLite file whose header agrees with its size.
type pageFile struct {
	io.ReaderAt
	pageSize, usable int // usable is without the bytes that each page reserves
	pages            int64
	textEncoding     uint32
	firstTrunk       uint32 // of the list of free pages
}

func readHeader(r io.ReaderAt, size int64) (*pageFile, error) {
	header := make([]byte, headerBytes)
	n, err := r.ReadAt(header, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	start := header[:min(n, len(sqliteMagic))]
	if !strings.HasPrefix(sqliteMagic, string(start)) {
		return nil, rows.Invalidf("byte 0: it starts with %q, not as an SQLite database does, "+
			"so it is not a GeoPackage; %s, or publish it as it is with --raw", start, remedy)
	}
	if n < headerBytes {
		return nil, rows.Invalidf("the file is cut short: it ends at byte %d, inside its header; %s", n, remedy)
	}
	f := &pageFile{
		ReaderAt:     r,
		pageSize:     int(binary.BigEndian.Uint16(header[16:])),
		pages:        int64(binary.BigEndian.Uint32(header[28:])),
		firstTrunk:   binary.BigEndian.Uint32(header[32:]),
		textEncoding: binary.BigEndian.Uint32(header[56:]),
	}
	if f.pageSize == 1 {
		f.pageSize = 1 << 16
	}
	const leastUsable = 480
	f.usable = f.pageSize - int(header[20])
	if f.usable < leastUsable || f.pageSize&(f.pageSize-1) != 0 {
		return nil, rows.Invalidf("byte 16: the file is damaged: %d is not a page size; %s", f.pageSize, remedy)
	}
	pageSize := int64(f.pageSize)
	// The count of pages holds only if the last writer kept the two change counters equal.
	if f.pages == 0 || string(header[24:28]) != string(header[92:96]) {
		f.pages = (size + pageSize - 1) / pageSize
	}
	if f.pages*pageSize > size {
		return nil, rows.Invalidf("the file is cut short: it ends at byte %d, but its %d pages take %d bytes; %s",
			size, f.pages, f.pages*pageSize, remedy)
	}
	return f, nil
}

func (f *pageFile) damaged(page uint32, format string, args ...any) error {
	return rows.Invalidf("page %d (byte %d): the file is damaged: %s; %s",
		page, (int64(page)-1)*int64(f.pageSize), fmt.Sprintf(format, args...), remedy)
}

// Settled refuses a file whose rows are partly in a log beside it, as the stored
// original would lack them.
func Settled(path string) error {
	log, err := sides.PendingLog(path)
	if log == "" {
		return err
	}
	return rows.Invalidf("it has changes not yet written into it, in %s; close the program that has it open, "+
		"or checkpoint it (open and close it in QGIS, or run PRAGMA wal_checkpoint(TRUNCATE) in sqlite3)",
		filepath.Base(log))
}
