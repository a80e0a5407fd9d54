package unpack

import (
	"bytes"
	"encoding/binary"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/compress"

	"portolan/internal/test/rowstest"
	"portolan/internal/test/testenv"
)

func TestHadoopsLZ4(t *testing.T) {
	codec, err := compress.GetCodec(compress.Codecs.Lz4)
	testenv.Must(t, err)
	half := bytes.Repeat([]byte("portolan"), 50)
	page, block := bytes.Repeat(half, 2), codec.Encode(nil, half)
	for name, packed := range map[string][]byte{
		"two frames": rowstest.Pack(binary.BigEndian, len(half), len(block), block, len(half), len(block), block),
		"two blocks": rowstest.Pack(binary.BigEndian, len(page), len(block), block, len(block), block),
		"no frame":   codec.Encode(nil, page),
	} {
		got, err := compress.Decode(codec, make([]byte, len(page)), packed)
		testenv.Must(t, err)
		testenv.Equal(t, name, string(got), string(page))
		_, err = compress.Decode(codec, make([]byte, len(page)-1), packed)
		testenv.Equal(t, name+" stops at the size that is declared", err != nil, true)
	}
}

func FuzzHadoopsLZ4(f *testing.F) {
	f.Add([]byte("\x00\x00\x00\x01\x00\x00\x00\x02\x10a"), uint16(1))
	f.Fuzz(func(t *testing.T, packed []byte, size uint16) {
		codec, _ := compress.GetCodec(compress.Codecs.Lz4)
		page, _ := compress.Decode(codec, make([]byte, size), packed)
		testenv.Equal(t, "fits", len(page) <= int(size), true)
	})
}
