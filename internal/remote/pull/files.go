package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/base/words"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
	"portolan/internal/site/versionsfile"
)

// file is an asset to put in place.
type file struct {
	href   string // href is its path from the output folder.
	source string // source is its key on the remote.
	table  *versionsfile.Table
	set    *rowset.Described // set is nil unless the asset is incremental. Its bytes are then not known beforehand.
	route  *route            // route is nil unless such an asset can be made of a local file.
	lockedFile
}

// localHref returns where an href from a remote goes. It is always in the
// collection's folder, and never a hidden file such as a catalog's config.
func localHref(id backend.CollectionID, href string) (string, error) {
	// Older remotes give the href from the collection's folder.
	name := strings.TrimPrefix(href, id.Href(""))
	isPlain := store.ValidKey(name) && !strings.Contains(name, "://") && !windowsDrive.MatchString(name)
	// The Python tool lists its generated README.md as an asset.
	isAsset := layout.Generated(name) || backend.ValidateAssetName(name) == nil
	if !isPlain || !isAsset {
		return "", fmt.Errorf("the href %.200q is not a plain path inside its collection", href)
	}
	return id.Href(name), nil
}

var (
	windowsDrive = regexp.MustCompile(`^[A-Za-z]:/`)
	sha256Hex    = regexp.MustCompile(`^[0-9a-f]{64}$`)
)

// filesOf checks a version's assets, and says where each comes from and goes.
func filesOf(id backend.CollectionID, assets versionsfile.Assets) ([]file, error) {
	var files []file
	var hrefs []string
	for _, name := range slices.Sorted(maps.Keys(assets)) {
		a := assets[name]
		href, err := localHref(id, a.Href)
		if err != nil {
			return nil, err
		}
		f := file{href: href, source: cmp.Or(a.StoredHref, href), table: a.Table, set: a.Set}
		f.SHA256, f.Size = strings.ToLower(a.SHA256), a.Size
		switch {
		case !store.ValidKey(f.source):
			return nil, fmt.Errorf("the stored_href %.200q is not a plain path inside the remote", f.source)
		case a.Table != nil && !store.ValidKey(a.Table.Href):
			return nil, fmt.Errorf("the table file %.200q is not a plain path inside the remote", a.Table.Href)
		case a.Table != nil && !isCheckable(a.Table):
			return nil, fmt.Errorf("the table file of %.200q has no SHA-256 and size to check it by", name)
		case !sha256Hex.MatchString(f.SHA256) || f.Size < 0:
			return nil, fmt.Errorf("the asset %.200q has no SHA-256 and size to check it by", name)
		}
		if a.Set != nil {
			if err := checkSet(a.Set); err != nil {
				return nil, fmt.Errorf("the asset %.200q cannot be put together: %w", name, err)
			}
			f.lockedFile = lockedFile{Rows: f.SHA256, Columns: a.Set.Columns()}
		}
		files = append(files, f)
		hrefs = append(hrefs, href)
	}
	return files, backend.ValidateAssetSet(hrefs)
}

func isCheckable(t *versionsfile.Table) bool {
	return sha256Hex.MatchString(t.SHA256) && 0 <= t.TailSize && t.TailSize <= min(t.Size, mostTailBytes)
}

// mostTailBytes bounds what is held in memory on a remote's word. No footer comes near it.
const mostTailBytes = 1 << 30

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
	return c, nil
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
