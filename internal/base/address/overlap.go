package address

import (
	"cmp"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"portolan/internal/base/layout"
)

// Overlap reports whether one of two stores is, or may be, inside the other.
func Overlap(a, b Address) bool {
	if a.url == nil || b.url == nil {
		return a.url == b.url && (folderHolds(a.folder, b.folder) || folderHolds(b.folder, a.folder))
	}
	first, second := bucketPath(a.url), bucketPath(b.url)
	return strings.HasPrefix(first, second) || strings.HasPrefix(second, first)
}

// bucketPath spells an address without its server, of which one may have many names. S3's protocol also reaches GCS.
func bucketPath(u *url.URL) string {
	cloud := strings.Replace(u.Scheme, "gs", "s3", 1)
	return layout.Fold(path.Join(cloud, u.Host, path.Clean("/"+u.Query().Get("prefix")+u.Path))) + "/"
}

// folderHolds compares the folders that exist by identity, since a drive can be mounted twice. It ignores
// case in the rest, as a network drive does.
func folderHolds(outer, inner string) bool {
	outer, outerRest := existingPart(outer)
	outerInfo, err := os.Stat(outer)
	if err != nil {
		return false
	}
	inner, rest := existingPart(inner)
	for {
		info, err := os.Stat(inner)
		if err == nil && os.SameFile(info, outerInfo) && strings.HasPrefix(layout.Fold(rest), layout.Fold(outerRest)) {
			return true
		}
		if filepath.Dir(inner) == inner {
			return false
		}
		inner, rest = filepath.Dir(inner), filepath.Base(inner)+"/"+rest
	}
}

// FollowLinks returns where an address really is. A folder need not exist yet.
func FollowLinks(at Address) (Address, error) {
	if at.url != nil {
		return at, nil
	}
	return Parse(filepath.Join(existingPart(at.folder)), "")
}

// existingPart splits a path into a folder that exists and the rest, which is empty or ends in a slash.
// It follows links, also to what does not exist yet.
func existingPart(dir string) (existing, rest string) {
	const mostSteps = 4096 // Links can form a loop.
	for range mostSteps {
		resolved, err := filepath.EvalSymlinks(dir)
		if err == nil || filepath.Dir(dir) == dir {
			return cmp.Or(resolved, dir), rest
		}
		target, err := os.Readlink(dir)
		switch {
		case err != nil:
			dir, rest = filepath.Dir(dir), filepath.Base(dir)+"/"+rest
		case filepath.IsAbs(target):
			dir = target
		default:
			dir = filepath.Join(filepath.Dir(dir), target)
		}
	}
	return dir, rest
}
