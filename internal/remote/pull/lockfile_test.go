package pull_test

import (
	"io/fs"
	"strings"
	"testing"

	"portolan/internal/remote/pull"
	"portolan/internal/test/testenv"
)

// A pull deletes what its lockfile lists, so that must lie in a collection's folder.
func FuzzLockfile(f *testing.F) {
	f.Add(`{"lockfile_version": 1, "collections": {"parks": {"version": "1.0.0", "files": {"parks/a.txt": {}}}}}`)
	f.Add(`{"collections": {"parks": {"files": {"parks/../a": {}}, "subset": {"bbox": [4, 51, 6, 53]}}}}`)
	f.Add(`{"lockfile_version": 99, "collections": []}`)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		testenv.WriteTree(t, dir, map[string]string{pull.LockName: text})
		lock, err := pull.ReadLock(dir)
		if err != nil {
			testenv.Equal(t, "the error names the file", strings.Contains(err.Error(), pull.LockName), true)
			return
		}
		for id, locked := range lock.Collections {
			for href := range locked.Files {
				testenv.Equal(t, href+" is inside", fs.ValidPath(href) && strings.HasPrefix(href, id.Href("")), true)
			}
		}
	})
}
