package infer_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/test/testenv"
)

func TestDeclaredTypes(t *testing.T) {
	// Each case is a type, a format, values, and what the last of them gives.
	for _, c := range [][4]string{
		{"long", "", "007", "7"},
		{"long", "", "2.0", "2"},
		{"long", "", "2.5", "does not fit"},
		{"long", "", "NA", "null"},
		{"int", "", "3000000000", "does not fit"},
		{"double", "", "(2.5)", "-2.5"},
		{"double", "", "１２.５", "12.5"},
		{"double", "", "9007199254740993", "does not fit"},
		{"double", "", "1,234", "decimals or thousands"},
		{"double", "", "1,5|1,234", "1.234"},
		{"double", "", "1.5|1,5", "does not fit"},
		{"double", "1234,5", "1.234", "1234"},
		{"float", "", "0.123456789", "does not fit"},
		{"decimal(4, 2)", "", "12.5", "1250"},
		{"decimal(4, 2)", "", "123", "does not fit"},
		{"decimal(4, 2)", "", "1.255", "does not fit"},
		{"boolean", "", "Yes", "1"},
		{"date", "", "01/02/1970", "day or the month"},
		{"date", "", "13/01/1970|01/02/1970", "31"},
		{"date", "", "1970-01-02 10:00", "does not fit"},
		{"date", "", "0000-00-00", "null"},
		{"date", "MM/DD/YYYY", "1/2/1970", "1"},
		{"date", "dd.mm.yy", "01.02.70", "31"},
		{"date", "DD/MM/YYYY", "30/02/1970", "does not fit"},
		{"date", "DD/MM/YYYY", "1970-01-03", "2"},
		{"date", "YYYY-DD-MM", "1970-01-13", "does not fit"},
		{"date", "YYYYMMDD", "1970111", "does not fit"},
		{"date", "%d %b %Y", "2 jan 1970", "1"},
		{"date", "YYYY年M月D日", "1970年1月3日", "2"},
		{"time", "HHmm", "0001", "60000000"},
		{"timestamp", "M/D/YYYY h:mm:ss.SSS A", "1/1/1970 12:00:01.5 AM", "1500000"},
		{"timestamp", "", "1970-01-01T00:00Z", "timestamptz"},
		{"timestamptz", "YYYY-MM-DDTHH:mmZ", "1970-01-01T01:00+01:00", "0"},
	} {
		parser, err := infer.NewParser(c[0], c[1], columns.Settled{})
		if err != nil {
			t.Fatalf("%q: %v", c, err)
		}
		var v infer.Value
		for text := range strings.SplitSeq(c[2], "|") {
			v, err = parser.Parse([]byte(text))
		}
		got := strconv.FormatFloat(float64(v.Whole)+v.Float+float64(v.Decimal.LowBits()), 'f', -1, 64)
		if v.Null {
			got = "null"
		}
		if err != nil && !strings.Contains(err.Error(), c[3]) || err == nil && got != c[3] {
			t.Errorf("%q: got %s, %v", c, got, err)
		}
	}
}

func TestFormatsThatMeanNothing(t *testing.T) {
	for _, c := range [][2]string{{"date", "MM/YYYY"}, {"date", "DD/QQ/YYYY"}, {"date", "HH:mm"}, {"long", "DD/MM/YYYY"}} {
		if _, err := infer.NewParser(c[0], c[1], columns.Settled{}); err == nil {
			t.Errorf("%q was accepted", c)
		}
	}
}

func TestShortNumbersRoundAsStrconvDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m infer.Measurer
	for range 20_000 {
		text := fmt.Sprintf("-%d.%0*d", random.IntN(1e7), 1+random.IntN(9), random.IntN(1e8))
		got, _ := m.Float([]byte(text), infer.Point)
		testenv.Equal(t, text, got, infer.Float([]byte(text)))
	}
}
