package app_test

import (
	"errors"
	"flag"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portolan/internal/test/testenv"
)

// The surface tests compare the Go API, the flags and the JSON fields with the record in
// testdata/surface, and fail if a line of it is no longer true. Additions pass. To promise them too, run
//
//	go test ./cmd/portolan/app -run Surface -update
//
// which adds lines and never removes one.

var update = flag.Bool("update", false, "add what is new to the record")

// root is the module's folder. It is absolute, because a test changes folder.
var root = testenv.Root()

// facts is a set of lines, each of which is one promise.
type facts map[string]bool

func (f facts) add(words ...string) { f[strings.TrimSpace(strings.Join(words, " "))] = true }

// lacks returns the recorded lines that are not among the facts.
func (f facts) lacks(recorded []string) []string {
	return slices.DeleteFunc(slices.Clone(recorded), func(line string) bool { return f[line] })
}

// with returns the facts and the recorded lines, sorted.
func (f facts) with(recorded []string) []string {
	lines := slices.Clone(recorded)
	for line := range f {
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

func compare(t *testing.T, name string, now facts) {
	t.Helper()
	path := filepath.Join(root, "testdata", "surface", name)
	data, err := os.ReadFile(path)
	if !*update || !errors.Is(err, fs.ErrNotExist) {
		testenv.Must(t, err)
	}
	recorded := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
	if gone := now.lacks(recorded); len(gone) > 0 {
		t.Errorf("%s promises what has been removed or changed; keep it, and add the new beside it:\n%s", name, strings.Join(gone, "\n"))
	}
	if *update {
		testenv.Must(t, os.WriteFile(path, []byte(strings.Join(now.with(recorded), "\n")+"\n"), 0o666))
	}
}

// edit is a change to some text, and whether it breaks a promise.
type edit struct {
	old, new string
	breaks   bool
}

func checkEdits(t *testing.T, text string, read func(string) facts, edits []edit) {
	t.Helper()
	recorded := read(text).with(nil)
	for _, e := range edits {
		if !strings.Contains(text, e.old) {
			t.Fatalf("there is no %q to replace", e.old)
		}
		if gone := read(strings.Replace(text, e.old, e.new, 1)).lacks(recorded); (len(gone) > 0) != e.breaks {
			t.Errorf("%q in place of %q: lost %q, but want a break to be %v", e.new, e.old, gone, e.breaks)
		}
	}
}

func TestUpdatingRemovesNothing(t *testing.T) {
	testenv.Equal(t, "lines", facts{"new": true, "kept": true}.with([]string{"gone", "kept"}), []string{"gone", "kept", "new"})
}
