package featurekey_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/review/canon/canontest"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurekey"
	"portolan/internal/test/testenv"
)

func sample(t *testing.T) dataset.File {
	column := canontest.Column
	return canontest.File(t, []arrow.Field{
		column("id", arrow.PrimitiveTypes.Int32), column("lot", arrow.BinaryTypes.String),
		column("area", arrow.PrimitiveTypes.Float32), column("fee", &arrow.Decimal128Type{Precision: 9, Scale: 2}),
		column("seen", &arrow.TimestampType{Unit: arrow.Microsecond}), column("open", arrow.FixedWidthTypes.Boolean),
	}, []string{
		`{"id": 7, "lot": "007", "area": 0.1, "fee": "2.50", "seen": "2026-03-01T10:00:00", "open": true}`,
		`{"id": -7, "lot": "a, b", "area": 7}`,
		`{"id": 7, "lot": "A"}`,
		`{"id": 0}`,
		`{}`,
	})
}

func TestRowsAreFoundByTheirTypedKeys(t *testing.T) {
	f := sample(t)
	for _, c := range [][3]string{
		{"id", "7", "[0 2]"}, {"id", "7.0", "[0 2]"}, {"id", "-7", "[1]"}, {"id", "0", "[3]"}, {"id", "seven", "[]"},
		{"id", "7.5", "[]"}, {"lot", "007", "[0]"}, {"lot", "7", "[]"}, {"lot", "a", "[]"}, {"lot", "a, b", "[1]"},
		{"area", "0.1", "[0]"}, {"area", "7", "[1]"}, {"fee", "2.5", "[0]"}, {"fee", "2.500", "[0]"},
		{"seen", "2026-03-01 10:00:00", "[0]"}, {"open", "TRUE", "[0]"}, {"absent", "7", "[]"},
		{"id lot", "7,A", "[2]"}, {"id lot", "7, 007", "[0]"}, {"id lot", `-7,"a, b"`, "[1]"}, {"id lot", "0,", "[3]"},
	} {
		rows, err := featurekey.Rows(t.Context(), f, strings.Fields(c[0]), c[1])
		testenv.Must(t, err)
		testenv.Equal(t, c[0]+" "+c[1], fmt.Sprint(rows.ToArray()), c[2])
	}
}

func TestSeveralKeysAreFoundAmongTheLiveRows(t *testing.T) {
	rows, err := featurekey.Rows(t.Context(), sample(t).Only(roaring.BitmapOf(1, 2, 3)), []string{"id"}, "7", "0")
	testenv.Must(t, err)
	testenv.Equal(t, "rows", rows.ToArray(), []uint32{2, 3})
}

func TestKeysThatNameNothingAreRefused(t *testing.T) {
	for _, c := range [][3]string{{"id", "", "empty"}, {"id lot", ",", "empty"}, {"id lot", "7", "must have 2 parts"}} {
		_, err := featurekey.Rows(t.Context(), sample(t), strings.Fields(c[0]), c[1])
		testenv.Fails(t, err, backend.ErrInvalid, c[2])
	}
}

func TestTextCanBeTypedAgain(t *testing.T) {
	parts := []string{` a "b"`, "c,d", ""}
	again, err := featurekey.Parts([]string{"x", "y", "z"}, featurekey.Text(parts))
	testenv.Must(t, err)
	testenv.Equal(t, "parts", again, parts)
}
