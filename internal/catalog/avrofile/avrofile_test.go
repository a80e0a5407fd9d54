package avrofile_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"portolan/internal/catalog/avrofile"
	"portolan/internal/test/testenv"
)

func TestACopyKeepsWhatItsEditLeavesAlone(t *testing.T) {
	schema := avro.MustParse(`{"type": "record", "name": "entry",
		"fields": [{"name": "path", "type": "string"}, {"name": "unknown", "type": "long"}]}`)
	var file bytes.Buffer
	out, err := ocf.NewWriter(&file, schema, ocf.WithMetadata(map[string][]byte{"content": []byte("data")}))
	testenv.Must(t, err)
	for _, path := range []string{"a", "b"} {
		testenv.Must(t, out.Encode(avrofile.Record{"path": path, "unknown": int64(7)}))
	}
	testenv.Must(t, out.Close())

	copied, err := avrofile.Edit{Level: 1, Record: func(r avrofile.Record) error {
		if r["path"] == "a" {
			return avrofile.ErrOmit
		}
		r["path"] = "moved"
		return nil
	}}.Apply(file.Bytes())
	testenv.Must(t, err)
	var records []avrofile.Record
	testenv.Must(t, avrofile.Visit(copied, func(r avrofile.Record) error {
		records = append(records, r)
		return nil
	}))
	testenv.Equal(t, "records", records, []avrofile.Record{{"path": "moved", "unknown": int64(7)}})
	in, err := ocf.NewReader(bytes.NewReader(copied))
	testenv.Must(t, err)
	testenv.Equal(t, "header", string(in.Metadata()["content"]), "data")

	testenv.Fails(t, avrofile.Visit(copied, func(avrofile.Record) error { return errors.ErrUnsupported }), errors.ErrUnsupported, "")
}
