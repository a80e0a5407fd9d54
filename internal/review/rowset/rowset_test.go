package rowset_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

var (
	idField   = columns.Field{Name: "id", Type: "long"}
	nameField = columns.Field{Name: "name", Type: "string"}
	plain     = []columns.Field{idField, nameField}
)

func number(n int64) canon.Value { return binary.LittleEndian.AppendUint64(nil, uint64(n)) }

// rowsOf reads words such as "1=a". An empty side is null.
func rowsOf(words string) (rows [][]canon.Value) {
	for word := range strings.FieldsSeq(words) {
		id, name, _ := strings.Cut(word, "=")
		row := make([]canon.Value, 2)
		if n, err := strconv.ParseInt(id, 10, 64); err == nil {
			row[0] = number(n)
		}
		if name != "" {
			row[1] = canon.Value(name)
		}
		rows = append(rows, row)
	}
	return rows
}

func write(t *testing.T, fields []columns.Field, rows [][]canon.Value) string {
	path := filepath.Join(t.TempDir(), "rows.parquet")
	described := rowset.Described{Set: new(rowset.Set), Fields: fields}
	err := described.WriteRows(t.Context(), path, func(_ context.Context, emit func([]canon.Value) error) error {
		for _, row := range rows {
			if err := emit(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func hashes(t *testing.T, words string) []rowset.Hashes {
	path := write(t, plain, rowsOf(words))
	f, err := rowset.Local(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	h, err := rowset.Hash(t.Context(), f, []string{"id"}, path+".hashes")
	if err != nil {
		t.Fatal(err)
	}
	return []rowset.Hashes{h}
}

func digestOf(t *testing.T, fields []columns.Field, rows ...[]canon.Value) string {
	sum, err := rowset.DigestOfFile(t.Context(), write(t, fields, rows))
	if err != nil {
		t.Fatal(err)
	}
	return sum
}

// Catalogs store hashes, so this one is worked out here from the description of the format.
func TestADigestIsAsTheFormatDescribesIt(t *testing.T) {
	idTag, nameTag := sha256.Sum256([]byte(`"id" long`)), sha256.Sum256([]byte(`"name" string`))
	row := sha256.Sum256(slices.Concat(idTag[:4], []byte{9}, number(7), nameTag[:4], []byte("\x03ab")))
	want := sha256.Sum256(fmt.Appendf(nil, "1 %x", row[:16]))
	if got := digestOf(t, plain, rowsOf("7=ab")...); got != hex.EncodeToString(want[:]) {
		t.Errorf("got %s, want %x", got, want)
	}
}

func TestADigestStandsForTheValuesAlone(t *testing.T) {
	a, b := canon.Value("a"), canon.Value("b")
	want := digestOf(t, plain, rowsOf("1=a 2=b")...)
	narrow, empty := columns.Field{Name: "id", Type: "int"}, columns.Field{Name: "more", Type: "string"}
	for name, got := range map[string]string{
		"other order of rows":    digestOf(t, plain, rowsOf("2=b 1=a")...),
		"other order of columns": digestOf(t, []columns.Field{nameField, idField}, []canon.Value{a, number(1)}, []canon.Value{b, number(2)}),
		"narrower number":        digestOf(t, []columns.Field{narrow, nameField}, rowsOf("1=a 2=b")...),
		"empty column":           digestOf(t, append(plain[:2:2], empty), []canon.Value{number(1), a, nil}, []canon.Value{number(2), b, nil}),
	} {
		if got != want {
			t.Errorf("%s changes the digest", name)
		}
	}
	for name, got := range map[string]string{
		"swapped values": digestOf(t, plain, rowsOf("1=b 2=a")...),
		"repeated rows":  digestOf(t, plain, rowsOf("1=a 2=b 2=b 2=b")...),
		"a row of nulls": digestOf(t, plain, rowsOf("1=a 2=b =")...),
		"other name":     digestOf(t, []columns.Field{idField, empty}, rowsOf("1=a 2=b")...),
		"other type":     digestOf(t, []columns.Field{{Name: "id", Type: "timestamp"}, nameField}, rowsOf("1=a 2=b")...),
	} {
		if got == want {
			t.Errorf("%s leaves the digest as it was", name)
		}
	}
	if digestOf(t, plain, []canon.Value{number(1), {}}) == digestOf(t, plain, []canon.Value{number(1), nil}) {
		t.Error("empty text passes for null")
	}
}

func TestMatchCountsEachRowAsOftenAsItIsThere(t *testing.T) {
	for _, c := range []struct {
		older, newer         string
		gone, added, changed int64
	}{
		{"1=a 2=b", "2=b 1=a", 0, 0, 0},
		{"1=a 2=b 3=c", "1=a 2=x 4=d", 2, 2, 1},
		{"1=a 1=a 1=a", "1=a", 2, 0, 0},
		{"1=a", "1=a 1=a", 0, 1, 0},
		{"1=a 1=b", "1=x", 2, 1, 0},
		{"=a", "=b", 1, 1, 0},
		{"", "1=a", 0, 1, 0},
	} {
		older, newer := hashes(t, c.older), hashes(t, c.newer)
		d, err := rowset.Match(t.Context(), older, newer, t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		changed, err := rowset.Changed(t.Context(), d.Gone.OfHashes(older), d.Added.OfHashes(newer), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		if d.Gone.Count() != c.gone || d.Added.Count() != c.added || changed != c.changed {
			t.Errorf("%+v: got %d gone, %d added and %d changed", c, d.Gone.Count(), d.Added.Count(), changed)
		}
	}
}

func TestDamagedHashesAreRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "hashes")
	sound := bytes.Repeat([]byte{1}, 32)
	file := rowset.File{Key: "data/a.hashes", SHA256: digest.Bytes(sound), Size: 32}
	open := rowset.Opener(func(context.Context, rowset.File) (dataset.Bytes, error) { return os.Open(path) })
	for damage, want := range map[byte]error{1: nil, 2: backend.ErrDamaged} {
		if err := os.WriteFile(path, append(sound[:31:31], damage), 0o666); err != nil {
			t.Fatal(err)
		}
		if _, err := rowset.Digest(t.Context(), open.Hashes(file, 2)); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestPiecesServeOnlyColumnsThatHoldThem(t *testing.T) {
	box := columns.Field{Name: "bbox", Type: "double", Covering: true}
	before := rowset.Described{Set: new(rowset.Set), Fields: plain}
	for name, c := range map[string]struct {
		fields []columns.Field
		want   bool
	}{
		"new column":   {[]columns.Field{nameField, idField, {Name: "more", Type: "date"}}, true},
		"lost column":  {plain[:1], false},
		"narrower":     {[]columns.Field{{Name: "id", Type: "int"}, nameField}, false},
		"new covering": {[]columns.Field{idField, nameField, box}, false},
	} {
		if got := (rowset.Described{Set: new(rowset.Set), Fields: c.fields}).Continues(before); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
