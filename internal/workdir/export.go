package workdir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
	"portolan/internal/review/export"
)

// Export is a Restore that writes a version's rows as one file in a format.
type Export struct {
	Restore
	Catalog store.Folder
	Version string
	Format  string
	Warn    func(string)
}

// Write returns the paths of the files, and how many of them it had to write. It replaces only a file that a
// kept version could bring back.
func (e Export) Write(ctx context.Context, rows dataset.Set) (paths []string, written int, err error) {
	name := layout.ExportName(string(e.Collection), e.Format)
	scratch, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return nil, 0, err
	}
	defer os.RemoveAll(scratch)
	if err := export.Write(ctx, filepath.Join(scratch, name), rows, e.Warn); err != nil {
		return nil, 0, fmt.Errorf("%s %s cannot be written as %s: %w", e.Collection, e.Version, name, err)
	}
	var fresh []store.File
	for _, name := range export.Files(name, rows.Fields) {
		file, err := describeFile(ctx, store.Folder(scratch), name)
		if err != nil {
			return nil, 0, err
		}
		target := store.Folder(e.Output).Join(e.Collection.Href(name))
		same, err := e.checkTarget(ctx, target, file.SHA256)
		if err != nil {
			return nil, 0, err
		}
		if !same {
			fresh = append(fresh, file)
		}
		paths = append(paths, target)
	}
	for _, file := range fresh {
		// Without the note, replacing the file needs --force.
		_ = NoteRestored(string(e.Catalog), e.Collection, file.SHA256, e.Version)
		err := store.Copy(ctx, store.Folder(scratch), file, store.Folder(e.Output), e.Collection.Href(file.Key),
			store.PutOptions{}, func(int64) {})
		if err != nil {
			return nil, 0, err
		}
	}
	return paths, len(fresh), nil
}

func describeFile(ctx context.Context, folder store.Folder, name string) (store.File, error) {
	info, err := folder.Stat(ctx, name)
	if err != nil {
		return store.File{}, err
	}
	sum, err := digest.File(ctx, folder.Join(name))
	return store.File{Key: name, Size: info.Size, SHA256: sum}, err
}

// restoredDir has a file for each one that was made of a version's rows. Its name is that one's hash, and
// it holds the version's number.
func restoredDir(root string, id backend.CollectionID) string {
	return store.Folder(root).Join(path.Join(layout.Derived, string(id), "exports.d"))
}

// NoteRestored remembers that the file with some hash was made of a version's rows.
func NoteRestored(root string, id backend.CollectionID, sum, number string) error {
	return durable.Replace(filepath.Join(restoredDir(root, id), sum), []byte(number))
}

// Restored returns the numbers that NoteRestored has remembered, by hash.
func Restored(root string, id backend.CollectionID) (map[string]string, error) {
	entries, err := os.ReadDir(restoredDir(root, id))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	numbers := map[string]string{}
	for _, entry := range entries {
		if durable.IsTemporary(entry.Name()) {
			continue
		}
		number, err := os.ReadFile(filepath.Join(restoredDir(root, id), entry.Name()))
		if err != nil {
			return nil, err
		}
		numbers[entry.Name()] = string(number)
	}
	return numbers, nil
}

// checkTarget reports whether a file has a hash already, and refuses one that must not be replaced.
func (e Export) checkTarget(ctx context.Context, target, want string) (same bool, _ error) {
	if err := sides.CheckReplaceable(target); err != nil {
		return false, err
	}
	sum, err := digest.File(ctx, target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil || sum == want || e.Force:
		return sum == want, err
	}
	number, err := os.ReadFile(filepath.Join(restoredDir(string(e.Catalog), e.Collection), sum))
	if err == nil {
		_, err = e.Archive.Release(ctx, e.Collection, string(number))
	}
	if err == nil { // A kept version can bring the file back.
		return false, nil
	}
	return false, fault.Errorf(backend.ErrConflict, "restoring would overwrite %s, which --as did not write from a "+
		"kept version; choose another --output, or add --force", target)
}
