// Package gz packs and unpacks whole documents with gzip.
package gz

import (
	"bytes"
	"compress/gzip"

	"portolan/internal/base/bounded"
)

// Pack returns a document as a gzip file. The level is one of package gzip's constants.
func Pack(document []byte, level int) []byte {
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, level)
	_, _ = packer.Write(document) // A buffer takes every write.
	_ = packer.Close()
	return packed.Bytes()
}

// IsPacked reports whether a file starts as a gzip file does.
func IsPacked(file []byte) bool { return bytes.HasPrefix(file, []byte{0x1f, 0x8b}) }

// Unpack returns the document in the file from a location, within the limits of package bounded.
// A file that is not packed is the document itself.
func Unpack(file []byte, location string) ([]byte, error) {
	if !IsPacked(file) {
		return file, nil
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	return bounded.Read(unpacker, location)
}
