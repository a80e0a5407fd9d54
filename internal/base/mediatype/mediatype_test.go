package mediatype

import "testing"

func TestOnlyTheLastExtensionCountsInEitherCase(t *testing.T) {
	for name, want := range map[string]string{
		"a/b.PARQUET": Parquet, "b.csv.gz": "application/gzip", "b.json/c": "application/octet-stream",
	} {
		if got := Of(name); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
	if !IsDocument("README.MD") || IsDocument("a.csv") || !HoldsRows("a.XLS") || HoldsRows("a.csv") {
		t.Error("a document or an unread table was taken for something else")
	}
}
