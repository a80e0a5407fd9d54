package syncer_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// interleaving is a disk that lets a colleague work just before one of the files in a folder is begun.
type interleaving struct {
	folder    string
	left      atomic.Int64
	colleague func()
}

func (d *interleaving) Apply(op durable.Op, path string, change func() error) error {
	begins := op == durable.OpCreate && strings.HasPrefix(path, d.folder) && durable.IsTemporary(path)
	if begins && d.left.Add(-1) == 0 {
		d.colleague()
	}
	return change()
}

// addField adds a member to a STAC document in a catalog's folder.
func addField(c *catalogtest.Catalog, key, name string) {
	document := strings.Replace(c.Folder()[key], "{", fmt.Sprintf("{%q: 7,", name), 1)
	testenv.WriteTree(c.T, c.Dir, map[string]string{key: document})
}

func expectOnRemote(r catalogtest.Remote, wanted map[string][]string) {
	r.T.Helper()
	files := r.Tree()
	for key, texts := range wanted {
		for _, text := range texts {
			testenv.Equal(r.T, key+" has "+text, strings.Contains(files[key], text), true)
		}
	}
}

func TestEditsThatArriveAtAnyMomentOfAnUploadAreNotUndone(t *testing.T) {
	step := int64(1)
	if testing.Short() {
		step = 5
	}
	for n, reached := int64(1), true; reached && !t.Failed(); n += step {
		t.Run(fmt.Sprint("before file ", n), func(t *testing.T) { reached = editDuringUpload(t, n) })
	}
}

// editDuringUpload has a colleague upload edits before the nth file of an upload, and reports whether it had so many.
func editDuringUpload(t *testing.T, n int64) (reached bool) {
	r := catalogtest.NewRemote(t)
	r.Describe("license: CC0-1.0\n")
	r.Put("a.txt", []byte("1"))
	colleague := r.NewClone()
	colleague.Describe("license: ODbL-1.0\n")
	addField(colleague, "parks/collection.json", "their:field")
	addField(colleague, "catalog.json", "their:field")
	testenv.WriteTree(t, colleague.Dir, map[string]string{"README.md": "# Theirs\n", "parks/README.md": "# Theirs\n"})
	r.Describe("license: CC0-1.0\ntitle: Our title\n")
	addField(r.Catalog, "parks/collection.json", "our:field")

	var theirFailure error
	disk := &interleaving{folder: r.Address}
	disk.colleague = func() { _, theirFailure = colleague.TrySync(backend.SyncOptions{}) }
	disk.left.Store(n)
	usual := durable.System
	durable.System = disk
	_, err := r.TrySync(backend.SyncOptions{})
	durable.System = usual
	testenv.Must(t, err)
	testenv.Must(t, theirFailure)

	colleague.Mend()
	r.Mend()
	expectOnRemote(r, map[string][]string{
		"parks/collection.json": {"ODbL-1.0", "their:field", "our:field"}, "catalog.json": {"their:field", "Our title"},
		"README.md": {"# Theirs"}, "parks/README.md": {"# Theirs"},
	})
	return disk.left.Load() <= 0
}

func TestANewCollectionDoesNotUndoEditsToTheCatalog(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.txt", []byte("1"))
	colleague := r.NewClone()
	addField(colleague, "catalog.json", "their:field")
	testenv.WriteTree(t, colleague.Dir, map[string]string{"README.md": "# Theirs\n"})
	colleague.Mend()

	_, err := r.Publish(t.Context(), "roads", catalogtest.File(t, "a.txt", []byte("1")))
	testenv.Must(t, err)
	expectOnRemote(r, map[string][]string{"catalog.json": {"their:field"}, "README.md": {"# Theirs"}})
}
