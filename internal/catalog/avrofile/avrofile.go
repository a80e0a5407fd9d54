// Package avrofile edits the records of an Avro file, such as a manifest. It works below
// iceberg-go's types, so that fields which those do not know are kept.
package avrofile

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"strings"

	"github.com/twmb/avro/ocf"
)

// Record is one of a file's records, by the names of its fields.
type Record = map[string]any

// Deleted is the status of a manifest's entry whose file has left the table.
const Deleted = int32(2)

// ErrOmit is what a change returns for a record that the copy is not to have.
var ErrOmit = errors.New("omit the record")

// Edit says how a copy differs from its file.
type Edit struct {
	Level  int                     // It is one of package flate's levels.
	Header func(map[string][]byte) // It changes the header's keys that are not Avro's own. It may be nil.
	Record func(Record) error
}

// Apply returns the copy of a file.
func (e Edit) Apply(file []byte) ([]byte, error) {
	in, err := ocf.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	defer in.Close()
	header := maps.Clone(in.Metadata())
	maps.DeleteFunc(header, func(key string, _ []byte) bool { return strings.HasPrefix(key, "avro.") })
	if e.Header != nil {
		e.Header(header)
	}
	var copied bytes.Buffer
	out, err := ocf.NewWriter(&copied, in.Schema(), ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(e.Level)))
	if err != nil {
		return nil, err
	}
	err = each(in, func(r Record) error {
		if err := e.Record(r); err != nil {
			return err
		}
		return out.Encode(r)
	})
	if err != nil {
		return nil, err
	}
	err = out.Close()
	return copied.Bytes(), err
}

// Visit calls a change with each record as Apply does, and spares the work of writing a copy.
func Visit(file []byte, change func(Record) error) error {
	in, err := ocf.NewReader(bytes.NewReader(file))
	if err != nil {
		return err
	}
	defer in.Close()
	return each(in, change)
}

func each(in *ocf.Reader, visit func(Record) error) error {
	for {
		var r Record
		err := in.Decode(&r)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		err = visit(r)
		if err != nil && !errors.Is(err, ErrOmit) {
			return err
		}
	}
}
