package pull

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/base/naming"
	"portolan/internal/remote/sparse"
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

// unknownHash stands for the hash of a file that a dry run does not make.
const unknownHash = "not known"

// localHref returns where an href from a remote goes. It is always in the
// collection's folder, and never a hidden file such as a catalog's config.
func localHref(id backend.CollectionID, href string) (string, error) {
	// Older remotes give the href from the collection's folder.
	name := strings.TrimPrefix(href, id.Href(""))
	isPlain := store.ValidKey(name) && !strings.Contains(name, "://") && !windowsDrive.MatchString(name)
	// The Python tool lists its generated README.md as an asset.
	isAsset := layout.Generated(name) || naming.CheckAsset(name) == nil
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
	return sha256Hex.MatchString(t.SHA256) && 0 <= t.TailSize && t.TailSize <= min(t.Size, sparse.MostTailBytes)
}
