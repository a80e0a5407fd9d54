package pull

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
)

// changes is what a pull must do to the output folder.
type changes struct {
	download []file
	remove   []string // remove holds hrefs.
	skipped  int
}

// planChanges compares the folder with the wanted files. A file may be replaced or
// removed only if it is known, that is, if it holds what some version published.
func planChanges(
	ctx context.Context, dir store.Folder, wanted []file, previous Locked, known func(sha256 string) bool,
) (changes, error) {
	var c changes
	f := folder{dir: dir, previous: previous, known: known}
	gone := map[string]bool{}
	for _, href := range dropped(previous, wanted) {
		sum, err := f.look(ctx, href)
		if err != nil {
			return c, err
		}
		if sum != "" {
			c.remove = append(c.remove, href)
			gone[layout.Fold(href)] = true
		}
	}
	for _, w := range wanted {
		if f.emptiedBy(ctx, w.href, gone) {
			c.download = append(c.download, w)
			continue
		}
		sum, err := f.look(ctx, w.href)
		if err != nil {
			return c, err
		}
		// On macOS and Windows, a name that changes only in case is the file that is removed.
		if sum != "" && sum == w.SHA256 && !gone[layout.Fold(w.href)] {
			c.skipped++
		} else {
			c.download = append(c.download, w)
		}
	}
	if len(f.edited) > 0 {
		return c, fault.Errorf(backend.ErrConflict,
			"pulling would overwrite or remove %s, which was edited here; move it away, or add --force", words.Few(f.edited))
	}
	return c, c.checkLogs(dir)
}

// checkLogs refuses to replace or remove a database whose last edits are only in its log, where no hash shows them.
func (c changes) checkLogs(dir store.Folder) error {
	for _, href := range slices.AppendSeq(slices.Clone(c.remove), maps.Keys(listed(c.download))) {
		if err := sides.CheckReplaceable(dir.Join(href)); err != nil {
			return err
		}
	}
	return nil
}

// dropped returns, sorted, the hrefs of the last pull that are no longer wanted.
func dropped(previous Locked, wanted []file) []string {
	stays := listed(wanted)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(previous.Files)), func(href string) bool {
		_, isWanted := stays[href]
		// A lockfile from another system may have names that this one cannot hold.
		return isWanted || location.CheckNames(href) != nil
	})
}

// folder is the output folder, and what has been found in it.
type folder struct {
	dir      store.Folder
	previous Locked
	known    func(sha256 string) bool
	edited   []string
}

// look returns a file's hash, or "" if it is missing, and notes it if it is edited.
func (f *folder) look(ctx context.Context, href string) (string, error) {
	path, err := f.dir.Path(href)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return "", nil
	}
	if err == nil && info.IsDir() {
		return "", fault.Errorf(backend.ErrConflict, "%s is a folder, where a file must go; move it away", path)
	}
	sum, err := digest.File(ctx, path)
	if err == nil && sum != f.previous.Files[href].SHA256 && !f.known(sum) {
		f.edited = append(f.edited, path)
	}
	return sum, err
}

// emptiedBy reports whether href is a folder whose files are all about to be removed.
func (f *folder) emptiedBy(ctx context.Context, href string, gone map[string]bool) bool {
	below, _ := f.dir.List(ctx, href)
	for key := range below {
		if key == href || !gone[layout.Fold(key)] {
			return false
		}
	}
	return len(below) > 0
}
