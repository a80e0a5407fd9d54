package workdir

import (
	"path/filepath"
	"testing"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/test/testenv"
)

// A last line that names a file keeps it in, whatever comes before.
func FuzzIgnoreFile(f *testing.F) {
	for _, seed := range []string{"*.tmp\n!keep.tmp", "/drafts/\r\n**/{a,b}", "raw\\old\\", "!private.csv", "[a"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		testenv.WriteTree(t, dir, map[string]string{layout.Ignore: "# UTF-8\n" + text + "\nprivate.csv"})
		rules, err := readRules(dir, dir)
		if err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "line ")
			return
		}
		testenv.Equal(t, "ignored", ignored(rules, filepath.Join(dir, "raw", "private.csv"), false), true)
	})
}
