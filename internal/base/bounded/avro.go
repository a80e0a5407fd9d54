package bounded

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"

	"portolan/internal/base/limits"
)

const (
	avroMagic   = "Obj\x01"
	markerBytes = 16   // A marker follows the header and each block.
	deflateMost = 1032 // Deflate unpacks to at most this many times its size.
)

// excessOfAvro adds up the blocks of a manifest, which the Avro reader limits only one
// by one. It leaves damage for that reader to report.
func excessOfAvro(data []byte) string {
	in := &avro{rest: data[len(avroMagic):]}
	codec := in.codec()
	most := max(limits.UnpackedFreely, int64(len(data))*limits.ManifestRatio)
	if codec == "deflate" && int64(len(data))*deflateMost <= most {
		codec = "" // There is no need to unpack it.
	}
	var entries, unpacked int64
	for in.take(markerBytes); len(in.rest) > 0; in.take(markerBytes) {
		entries += min(max(in.long(), 0), limits.ManifestEntries+1)
		if entries > limits.ManifestEntries {
			return fmt.Sprintf("past the limit of %d entries", limits.ManifestEntries)
		}
		block := in.take(in.long())
		unpacked += unpackedSize(codec, block, most-unpacked+1)
		if unpacked > most {
			return larger(int(most)) + " when unpacked"
		}
	}
	return ""
}

// unpackedSize counts the bytes of a block, up to most. Snappy is not counted, because it cannot pack tightly
// enough to pass the limit.
func unpackedSize(codec string, block []byte, most int64) (size int64) {
	switch codec {
	case "deflate":
		size, _ = io.CopyN(io.Discard, flate.NewReader(bytes.NewReader(block)), most)
	case "zstandard":
		r, err := zstd.NewReader(bytes.NewReader(block), zstd.WithDecoderConcurrency(1))
		if err != nil {
			return 0
		}
		defer r.Close()
		size, _ = io.CopyN(io.Discard, r, most)
	}
	return size
}

// avro reads the frame of an Avro file. At damage it has nothing left.
type avro struct{ rest []byte }

func (a *avro) long() int64 {
	value, length := binary.Varint(a.rest)
	if length <= 0 {
		length = len(a.rest)
	}
	a.rest = a.rest[length:]
	return value
}

func (a *avro) take(length int64) (taken []byte) {
	if length < 0 || length > int64(len(a.rest)) {
		length = int64(len(a.rest))
	}
	taken, a.rest = a.rest[:length], a.rest[length:]
	return taken
}

// codec reads the header's map.
func (a *avro) codec() (name string) {
	for count := a.long(); count != 0; count = a.long() {
		if count < 0 { // The size of the pairs follows.
			count = -count
			a.long()
		}
		for ; count > 0 && len(a.rest) > 0; count-- {
			key := a.take(a.long())
			value := a.take(a.long())
			if string(key) == "avro.codec" {
				name = string(value)
			}
		}
	}
	return name
}
