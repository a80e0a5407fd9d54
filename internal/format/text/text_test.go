package text_test

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"portolan/internal/format/rows"
	"portolan/internal/format/text"
	"portolan/internal/test/testenv"
)

var cases = []struct{ name, content, encoding, want, says string }{
	{"marks and line ends", "\ufeffé\r\nb\rc\n\x1a", "", "é\nb\nc\n", ""},
	{"UTF-16", "\xff\xfe\xe9\x00\r\x00\n\x00", "latin1", "é\n", ""},
	{"UTF-16 without a mark", "\x00a\x00b", "", "", "--encoding utf-16le or utf-16be"},
	{"UTF-16 declared", "\x00a\x00b", "utf-16be", "ab", ""},
	{"UTF-32", "\xff\xfe\x00\x00\xe9\x00\x00\x00", "", "", "UTF-32"},
	{"a mark wins", "\ufeffé", "cp1252", "é", "now UTF-8"},
	{"undeclared", "a\n\x80 caf\xe9", "", "a\n", "line 2 is not UTF-8 text; correct it, or name the file's encoding with --encoding"},
	{"declared", "\xcf\xf0", "1251", "Пр", ""},
	{"declared with two bytes", "\x93\x8c", "shift_jis", "東", ""},
	{"declared with escapes", "\x1b$BEl\x1b(B", "iso-2022-jp", "東", ""},
	{"declared with late escapes", strings.Repeat("a", 70000) + "\x1b$BEl\x1b(B", "iso-2022-jp", strings.Repeat("a", 70000) + "東", ""},
	{"since become UTF-8", "é", "latin1", "é", "now UTF-8"},
	{"since become ASCII", "ab", "utf-16le", "ab", ""},
	{"since become UTF-8, with damage", "é\né\n\xe9", "latin1", "é\né\n", "line 3 is not UTF-8"},
	{"not as declared", "a\n\xe9", "utf-8", "a\n", "line 2 is not utf-8"},
	{"not in the code page", "a\n\x81", "1252", "a\n", "line 2 is not 1252"},
	{"mixed", "é\r\n\r\n\xe9 ", "", "é\n\n", "line 3"},
	{"across chunks", strings.Repeat("€\r\n😀", 80000), "", strings.Repeat("€\n😀", 80000), ""},
}

func read(t *testing.T, content, encoding string) (got, said string) {
	path := filepath.Join(t.TempDir(), "file")
	testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
	opts := rows.Options{Encoding: encoding, Note: func(note string) { said = note }}
	encoding, err := text.Current(t.Context(), path, opts)
	testenv.Must(t, err)
	r, err := text.Open(t.Context(), path, encoding)
	if err != nil {
		return "", err.Error()
	}
	defer r.Close()
	data, err := io.ReadAll(r)
	if err != nil {
		return string(data), err.Error()
	}
	return string(data), said
}

func TestReader(t *testing.T) {
	for _, c := range cases {
		got, said := read(t, c.content, c.encoding)
		if testenv.Equal(t, c.name, got, c.want); !strings.Contains(said, c.says) || c.says == "" && said != "" {
			t.Errorf("%s: it said %q, want %q", c.name, said, c.says)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, c := range cases[:len(cases)-1] {
		f.Add(c.content, c.encoding)
	}
	f.Fuzz(func(t *testing.T, content, encoding string) {
		got, _ := read(t, content, encoding)
		testenv.Equal(t, "UTF-8 without CR", utf8.ValidString(got) && !strings.Contains(got, "\r"), true)
	})
}
