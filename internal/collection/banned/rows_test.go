package banned

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/internal/base/limits"
	"portolan/internal/catalog/ledger"
	"portolan/internal/format/columns"
	"portolan/internal/format/ingest"
	"portolan/internal/review/dataset"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// between returns a file whose rows have the IDs from first up to, but not with, end.
func between(t *testing.T, first, end int) dataset.Set {
	path := filepath.Join(t.TempDir(), "a.parquet")
	testenv.Must(t, fixture.Table{FirstID: first, Rows: end - first}.Write(path))
	source, err := ingest.Open("a.parquet", path)
	testenv.Must(t, err)
	fields := source.Parquet.Fields
	file := dataset.File{Asset: "a.parquet", Rows: int64(end - first), Fields: fields, Open: dataset.Local(path)}
	return dataset.Set{Fields: fields, Files: []dataset.File{file}}
}

func together(sets ...dataset.Set) dataset.Set {
	all := dataset.Set{Fields: sets[0].Fields}
	for _, set := range sets {
		all.Files = append(all.Files, set.Files...)
	}
	return all
}

func TestWhichRowsCountAsBack(t *testing.T) {
	const many = limits.PurgedRows + 1
	kept, gone, large := between(t, 0, 10), between(t, 0, 13), between(t, 100, 100+many)
	for name, c := range map[string]struct {
		purged, changed, current dataset.Set
		back                     bool
	}{
		"the same file":           {gone, gone, kept, true},
		"with more rows":          {gone, between(t, 0, 20), kept, true},
		"only its own rows":       {gone, between(t, 10, 13), kept, true},
		"split over two files":    {gone, together(between(t, 0, 11), between(t, 11, 13)), kept, true},
		"without one of them":     {gone, between(t, 0, 12), kept, false},
		"the rows that stayed":    {gone, kept, kept, false},
		"let back in before":      {gone, between(t, 0, 20), gone, false},
		"none of its own":         {between(t, 0, 5), between(t, 0, 5), dataset.Set{}, false},
		"a large file":            {large, large, kept, true},
		"a large file, less one":  {large, between(t, 101, 100+many), kept, false},
		"a large file, among two": {large, together(kept, large), kept, true},
	} {
		trace, err := Trace(t.Context(), []dataset.Set{c.purged}, kept)
		testenv.Must(t, err)
		marks := ledger.Marks{{Action: ledger.Purge, Reason: "private", Rows: trace}}
		found, err := Find(t.Context(), marks, c.changed, c.current)
		testenv.Must(t, err)
		var want []Returned
		if c.back {
			want = []Returned{{Asset: "a.parquet", Reason: "private"}}
		}
		testenv.Equal(t, name, found, want)
	}
}

// A public hash of each row would let a reader try values for a purged column.
func TestATraceListsNoRowOfAPurgedColumn(t *testing.T) {
	public := between(t, 0, 10)
	public.Fields = slices.DeleteFunc(slices.Clone(public.Fields), func(f columns.Field) bool { return f.Name == "name" })
	public.Files[0].Fields = public.Fields
	for name, staying := range map[string]dataset.Set{"the other columns stay": public, "nothing stays": {}} {
		private := between(t, 0, 10)
		trace, err := Trace(t.Context(), []dataset.Set{private}, staying)
		testenv.Must(t, err)
		if !strings.HasPrefix(trace, "=") || strings.ContainsAny(trace, ", ") {
			t.Errorf("%s: the trace %q is not one sum", name, trace)
		}
		found, err := Find(t.Context(), ledger.Marks{{Action: ledger.Purge, Rows: trace}}, private, staying)
		testenv.Must(t, err)
		testenv.Equal(t, name, len(found), 1)
	}
}
