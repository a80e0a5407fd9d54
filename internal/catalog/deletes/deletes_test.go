package deletes_test

import (
	"maps"
	"math"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/internal/catalog/deletes"
	"portolan/internal/test/fixture"
)

func TestPositionsComeBack(t *testing.T) {
	many := roaring.New()
	many.AddRange(5, 10_000)
	want := deletes.Positions{"s3://b/data/z.parquet": many, "s3://b/data/a.parquet": roaring.BitmapOf(0, math.MaxUint32)}
	data, err := want.Encode()
	if err != nil {
		t.Fatal(err)
	}
	got, err := deletes.Decode(t.Context(), data)
	if err != nil {
		t.Fatal(err)
	}
	if !maps.EqualFunc(got, want, func(a, b *roaring.Bitmap) bool { return a.Equals(b) }) {
		t.Errorf("got %v", got)
	}
}

func TestAnotherFileIsRefused(t *testing.T) {
	data, err := fixture.Table{Rows: 1}.Bytes()
	if err != nil {
		t.Fatal(err)
	}
	if _, err := deletes.Decode(t.Context(), data); err == nil {
		t.Error("a data file passes for deletes")
	}
}
