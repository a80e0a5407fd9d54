package unpack

import (
	"encoding/binary"
	"errors"
	"math"
	"sync"

	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"portolan/internal/base/limits"
)

// arrow-go unpacks a Snappy or zstd page to whatever size its own bytes ask for, and
// only then compares that with the page's header. These codecs stop at the room that
// they are given, as its others do. It has no way to choose a codec for one reader.
func init() {
	decoders := map[compress.Compression]decodeFunc{
		compress.Codecs.Snappy: decodeSnappy, compress.Codecs.Zstd: decodeZstd,
	}
	for kind, decode := range decoders {
		codec, _ := compress.GetCodec(kind)
		if streaming, ok := codec.(compress.StreamingCodec); ok {
			compress.RegisterCodec(kind, boundedCodec{codec, streaming, decode})
		}
	}
	raw, _ := compress.GetCodec(compress.Codecs.Lz4Raw) // arrow-go always has it.
	compress.RegisterCodec(compress.Codecs.Lz4, hadoopLZ4{raw})
}

// hadoopLZ4 reads Parquet's older LZ4 codec, which arrow-go lacks. It writes bare blocks, as some
// programs did under this codec's name.
type hadoopLZ4 struct{ compress.Codec }

// DecodeWithError implements compress.ErrorCodec.
func (c hadoopLZ4) DecodeWithError(dst, src []byte) ([]byte, error) {
	if page, ok := c.frames(dst, src); ok {
		return page, nil
	}
	return compress.Decode(c.Codec, dst, src)
}

// frames reads Hadoop's framing. A frame is its unpacked size, and then blocks that each follow
// their packed size.
func (c hadoopLZ4) frames(dst, src []byte) (_ []byte, ok bool) {
	size := func() int {
		if len(src) < 4 {
			return math.MaxInt32
		}
		n := min(binary.BigEndian.Uint32(src), math.MaxInt32)
		src = src[4:]
		return int(n)
	}
	filled := 0
	for len(src) > 0 {
		unpacked := size()
		if unpacked > len(dst)-filled {
			return nil, false
		}
		for end := filled + unpacked; filled < end; {
			packed := size()
			if packed > len(src) {
				return nil, false
			}
			block, err := compress.Decode(c.Codec, dst[filled:end], src[:packed])
			if err != nil {
				return nil, false
			}
			filled, src = filled+len(block), src[packed:]
		}
	}
	return dst, filled == len(dst)
}

type decodeFunc func(dst, src []byte) ([]byte, error)

type boundedCodec struct {
	compress.Codec
	compress.StreamingCodec
	decode decodeFunc
}

// DecodeWithError implements compress.ErrorCodec.
func (c boundedCodec) DecodeWithError(dst, src []byte) ([]byte, error) { return c.decode(dst, src) }

var errUnpacks = errors.New("it unpacks to more than its header says")

func decodeSnappy(dst, src []byte) ([]byte, error) {
	room := cap(dst)
	if room == 0 { // The caller does not know the size.
		room = limits.PageBytes
	}
	size, err := snappy.DecodedLen(src)
	if err == nil && size > room {
		return nil, errUnpacks
	}
	return snappy.Decode(dst, src)
}

var (
	sizedZstd   = zstdDecoder(zstd.WithDecodeAllCapLimit(true))
	unsizedZstd = zstdDecoder(zstd.WithDecoderMaxMemory(limits.PageBytes))
)

func zstdDecoder(bound zstd.DOption) func() (*zstd.Decoder, error) {
	return sync.OnceValues(func() (*zstd.Decoder, error) { return zstd.NewReader(nil, bound) })
}

func decodeZstd(dst, src []byte) ([]byte, error) {
	get := sizedZstd
	if cap(dst) == 0 {
		get = unsizedZstd
	}
	decoder, err := get()
	if err != nil {
		return nil, err
	}
	dst, err = decoder.DecodeAll(src, dst[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		err = errUnpacks
	}
	return dst, err
}
