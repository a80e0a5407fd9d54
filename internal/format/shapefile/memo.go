package shapefile

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/base/limits"
	"portolan/internal/format/rows"
)

// memos is the file that holds the values of a .dbf's memo fields, in one of its two formats.
type memos struct{ dBASE, foxPro *rows.File }

const (
	memoHeaderBytes = 8   // These start a value, except in dBASE III.
	oldBlockBytes   = 512 // dBASE III has no other size of block.
)

var errMemo = errors.New("its memo is not where the field says; " + damaged)

// text returns the value that a field refers to. It is valid until the next call.
func (m memos) text(cell []byte) ([]byte, error) {
	block, err := blockIn(cell)
	switch {
	case err != nil || block == 0:
		return nil, err
	case m.foxPro != nil:
		return foxProMemo(m.foxPro, block)
	case m.dBASE != nil:
		return dBASEMemo(m.dBASE, block)
	}
	return nil, errors.New("the .dbt or .fpt file that holds its memos is missing; put it next to the .shp")
}

// blockIn returns the number of the block at which a memo starts, or zero if there is no memo.
func blockIn(cell []byte) (int64, error) {
	digits := bytes.Trim(cell, " \x00")
	if len(cell) == 4 && string(cell) != "    " { // Visual FoxPro writes it in binary.
		return int64(little.Uint32(cell)), nil
	}
	if len(digits) == 0 {
		return 0, nil
	}
	block, err := strconv.ParseUint(string(digits), 10, 32)
	if err != nil {
		return 0, errMemo
	}
	return int64(block), nil
}

// memoBytes is f.At for a range that a damaged file may give.
func memoBytes(f *rows.File, offset, length int64) ([]byte, error) {
	if length < 0 || offset+length > f.Size() {
		return nil, errMemo
	}
	if length > limits.FeatureBytes {
		return nil, fmt.Errorf("its memo is larger than the limit of %d MiB; %s", limits.FeatureBytes>>20, mend)
	}
	return f.At(offset, length)
}

func foxProMemo(f *rows.File, block int64) ([]byte, error) {
	size, err := memoBytes(f, 6, 2)
	if err != nil {
		return nil, err
	}
	start := block * int64(big.Uint16(size))
	header, err := memoBytes(f, start, memoHeaderBytes)
	if err != nil {
		return nil, err
	}
	return memoBytes(f, start+memoHeaderBytes, int64(big.Uint32(header[4:])))
}

func dBASEMemo(f *rows.File, block int64) ([]byte, error) {
	size, err := memoBytes(f, 20, 2)
	if err != nil {
		return nil, err
	}
	start := block * int64(little.Uint16(size))
	header, err := memoBytes(f, start, memoHeaderBytes)
	if err == nil && start > 0 && bytes.HasPrefix(header, []byte("\xff\xff\x08\x00")) {
		return memoBytes(f, start+memoHeaderBytes, int64(little.Uint32(header[4:]))-memoHeaderBytes)
	}
	// dBASE III gives no length, and ends the text with a mark.
	start = block * oldBlockBytes
	for length := int64(oldBlockBytes); ; length *= 2 {
		data, err := memoBytes(f, start, min(length, f.Size()-start))
		text, _, ended := bytes.Cut(data, []byte{0x1a})
		if err != nil || ended {
			return text, err
		}
		if length >= f.Size()-start {
			return nil, errMemo
		}
	}
}

func (d *dbf) appendMemo(b array.Builder, k kind, cell []byte) error {
	memo, err := d.memos.text(cell)
	if err != nil {
		return err
	}
	if k == memoKind {
		return d.appendText(b, memo, false)
	}
	rows.AppendBinary(b, memo)
	return nil
}
