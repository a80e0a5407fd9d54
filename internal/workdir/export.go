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
		_ = durable.Replace(e.note(file.SHA256), []byte(e.Version)) // Without it, replacing the file needs --force.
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

// note returns the file that says which version an export with some hash was written from.
func (e Export) note(sum string) string {
	return e.Catalog.Join(path.Join(layout.Derived, string(e.Collection), "exports.d", sum))
}

// checkTarget reports whether a file has a hash already, and refuses one that must not be replaced.
func (e Export) checkTarget(ctx context.Context, target, want string) (same bool, _ error) {
	sum, err := digest.File(ctx, target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil || sum == want || e.Force:
		return sum == want, err
	}
	if number, err := os.ReadFile(e.note(sum)); err == nil {
		if _, err := e.Archive.Release(ctx, e.Collection, string(number)); err == nil {
			return false, nil
		}
	}
	return false, fault.Errorf(backend.ErrConflict, "restoring would overwrite %s, which --as did not write from a "+
		"kept version; choose another --output, or add --force", target)
}
