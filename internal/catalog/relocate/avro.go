package relocate

import (
	"bytes"
	"compress/flate"
	"errors"
	"io"
	"maps"
	"strings"

	"github.com/twmb/avro/ocf"
)

type record = map[string]any

// errOmit is what a change returns for a record that the copy is not to have.
var errOmit = errors.New("omit the record")

// rewriteAvro copies an Avro file with its records changed. It works below
// iceberg-go's types, so that fields which those do not know are kept.
func rewriteAvro(data []byte, change func(record) error) ([]byte, error) {
	in, err := ocf.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	metadata := maps.Clone(in.Metadata())
	maps.DeleteFunc(metadata, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	var buffer bytes.Buffer
	codec := ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed))
	out, err := ocf.NewWriter(&buffer, in.Schema(), ocf.WithMetadata(metadata), codec)
	if err != nil {
		return nil, err
	}
	if err := eachRecord(in, change, out.Encode); err != nil {
		return nil, err
	}
	err = out.Close()
	return buffer.Bytes(), err
}

// eachRecord passes on each record that change does not omit.
func eachRecord(in *ocf.Reader, change func(record) error, emit func(any) error) error {
	for {
		var r record
		err := in.Decode(&r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		err = change(r)
		if errors.Is(err, errOmit) {
			continue
		}
		if err != nil {
			return err
		}
		if err := emit(r); err != nil {
			return err
		}
	}
}

// visitAvro calls change as rewriteAvro does, and spares the work of writing a copy.
func visitAvro(data []byte, change func(record) error) error {
	in, err := ocf.NewReader(bytes.NewReader(data))
	if err != nil {
		return err
	}
	defer in.Close()
	return eachRecord(in, change, func(any) error { return nil })
}
