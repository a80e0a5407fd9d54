package rows_test

import (
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/format/rows"
	"portolan/internal/test/testenv"
)

func TestNamesDifferByMoreThanCase(t *testing.T) {
	var names rows.Names
	names.Reserve("Geometry")
	names.Reserve("a_2")
	got := []string{names.Take("a"), names.Take("A"), names.Geometry()}
	testenv.Equal(t, "names", got, []string{"a", "A_3", "geometry_2"})
}

func TestARepeatTakesNoNameOfAnotherColumn(t *testing.T) {
	got := new(rows.Names).TakeAll([]string{"a", "A", "", "a_2", "column_3"})
	testenv.Equal(t, "names", got, []string{"a", "A_3", "column_3_2", "a_2", "column_3"})
}

func TestEnclosuresIgnoreOnlyOrder(t *testing.T) {
	of := func(parts ...string) string {
		var e rows.Enclosures
		for _, part := range parts {
			kind, content, _ := strings.Cut(part, ":")
			e.AddText(kind, []byte(content))
		}
		return e.String()
	}
	testenv.Equal(t, "an empty text", of("title:"), "")
	testenv.Equal(t, "reordered", of("a:1", "b:2"), of("b:2", "a:1"))
	distinct := map[string]bool{of(): true, of("a:b1"): true, of("ab:1"): true, of("a:b1", "a:b1"): true}
	testenv.Equal(t, "distinct digests", len(distinct), 4)
}

func TestABatchEndsAtItsRowsOrItsBytes(t *testing.T) {
	var d rows.Description
	d.SetColumns(nil)
	var sizes []int64
	emit := func(batch arrow.RecordBatch) error {
		sizes = append(sizes, batch.NumRows())
		return nil
	}
	testenv.Must(t, rows.Gather(t.Context(), d.Schema, emit, func(batcher *rows.Batcher) error {
		for _, size := range append(make([]int, rows.BatchRows+1), rows.BatchBytes, 0) {
			batcher.FillWithNulls()
			testenv.Must(t, batcher.EndRow(size))
		}
		return nil
	}))
	testenv.Equal(t, "rows in each batch", sizes, []int64{rows.BatchRows, 2, 1})
}
