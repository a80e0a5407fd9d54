package declare

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/test/testenv"
)

var null = []byte{0}

func text(s string) []byte    { return records.AppendBytes([]byte{1}, s) }
func word(n int32) []byte     { return binary.LittleEndian.AppendUint32([]byte{1}, uint32(n)) }
func long(n int64) []byte     { return binary.LittleEndian.AppendUint64([]byte{1}, uint64(n)) }
func double(v float64) []byte { return long(int64(math.Float64bits(v))) }

// apply returns what a declaration makes of one value, which lies between two others.
func apply(t *testing.T, kind string, value []byte, declared columns.Declaration) ([]byte, error) {
	t.Helper()
	nodes := schema.FieldList{parquetfile.Node("a", "string"), parquetfile.Node("v", kind), parquetfile.Node("z", "long")}
	table := &records.Table{Layout: records.NewLayout(nodes)}
	table.Read = func(_ context.Context, emit func([]byte) error) error {
		return emit(slices.Concat(text("a"), value, long(1)))
	}
	table, _, err := Apply(columns.Declarations{Columns: map[string]columns.Declaration{"V": declared}}, table, nil)
	if err != nil {
		return nil, err
	}
	var got []byte
	err = table.Read(t.Context(), func(record []byte) error {
		got = slices.Clone(record[len(text("a")) : len(record)-len(long(1))])
		return nil
	})
	return got, err
}

func TestValues(t *testing.T) {
	type d = columns.Declaration
	for name, c := range map[string]struct {
		kind     string
		value    []byte
		declared d
		want     []byte
	}{
		"a number as text":      {"double", double(12), d{Type: "string"}, text("12")},
		"a date as text":        {"date", word(1), d{Type: "string"}, text("1970-01-02")},
		"a decimal as text":     {"decimal(2, 1)", []byte{1, 0xf1}, d{Type: "string"}, text("-1.5")},
		"an integer as a float": {"int", word(-2), d{Type: "double"}, double(-2)},
		"an integer as a date":  {"long", long(19700103), d{Type: "date", Format: "YYYYMMDD"}, word(2)},
		"midnight as a date":    {"timestamp", long(86400e6), d{Type: "date", Format: "DD/MM/YYYY"}, word(1)},
		"a zone stays":          {"timestamptz", long(5), d{Type: "timestamp"}, long(5)},
		"a mark by its value":   {"double", double(-9999), d{Missing: []string{"-9999.00"}}, null},
		"NaN as a mark":         {"double", long(0x7ff8 << 48), d{Missing: []string{"nan"}}, null},
		"a date as a mark":      {"date", word(0), d{Missing: []string{"1 Jan 1970"}}, null},
		"a mark in text":        {"string", text(" ? "), d{Missing: []string{"?"}}, null},
		"false is no mark":      {"boolean", []byte{1, 0}, d{Missing: []string{"0"}}, []byte{1, 0}},
		"a far date stays":      {"date", word(4e6), d{Missing: []string{"1970-01-01"}}, word(4e6)},
		"a null":                {"string", null, d{Type: "long"}, null},
	} {
		got, err := apply(t, c.kind, c.value, c.declared)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		testenv.Equal(t, name, got, c.want)
	}
}

func TestAMisfitIsRefusedByRow(t *testing.T) {
	_, err := apply(t, "double", double(2.5), columns.Declaration{Type: "long"})
	if err == nil || !strings.Contains(err.Error(), `row 1: "2.5" in column "v" does not fit its declared type, int64`) {
		t.Errorf("got %v", err)
	}
}
