// Package location converts between local paths and the locations in Iceberg metadata.
package location

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// FromPath returns the location of an absolute path.
//
// Engines disagree on whether a file URI is percent-encoded, but all of them take
// a plain path as it is. So a path that would need encoding stays a plain path.
func FromPath(path string) string {
	path = filepath.ToSlash(path)
	if strings.ContainsAny(path, "#?%") || !strings.HasPrefix(path, "/") {
		return path
	}
	return "file://" + path
}

// drive matches the path of file:///C:/data.
var drive = regexp.MustCompile(`^/[A-Za-z]:([/\\]|$)`)

// share matches the rest of file://server/share. Other systems take that for a relative path.
var share = regexp.MustCompile(`^//[^/\\.:][^/\\:]*/.`)

// Path returns the local path of a location, or false if it is not local.
func Path(location string) (string, bool) {
	rest, isURI := strings.CutPrefix(location, "file:")
	if !isURI {
		return filepath.FromSlash(location), !strings.Contains(location, "://")
	}
	if path, named := strings.CutPrefix(rest, "//localhost/"); named {
		rest = "///" + path
	}
	if onWindows && share.MatchString(rest) {
		return filepath.FromSlash(rest), true
	}
	rest = strings.TrimPrefix(rest, "//")
	if drive.MatchString(rest) {
		rest = rest[1:]
	}
	return filepath.FromSlash(rest), true
}

// Within returns the part of a location that lies below root, if it does. On Windows
// the two may differ in case.
func Within(location, root string) (string, bool) {
	if path, local := Path(location); local {
		rootPath, _ := Path(root)
		location = filepath.ToSlash(path)
		root = strings.TrimSuffix(filepath.ToSlash(rootPath), "/")
		if onWindows && strings.HasPrefix(Fold(location), Fold(root)+"/") {
			depth := strings.Count(root, "/") + 1
			location = root + "/" + strings.SplitN(location, "/", depth+1)[depth]
		}
	}
	rest, ok := strings.CutPrefix(location, strings.TrimSuffix(root, "/")+"/")
	return rest, ok && filepath.IsLocal(filepath.FromSlash(rest))
}

// Spelling gives one form to the ways in which engines write a location.
func Spelling(at string) string {
	if local, ok := Path(at); ok {
		return path.Clean(filepath.ToSlash(local))
	}
	return strings.TrimRight(AsS3(at), "/")
}

// AsS3 turns Hadoop's scheme for S3 into the usual one.
func AsS3(at string) string {
	if rest, found := strings.CutPrefix(at, "s3a://"); found {
		return "s3://" + rest
	}
	return at
}

// Stat describes the file at a location. It returns nil if that is not local, or cannot be found.
func Stat(at string) fs.FileInfo {
	path, local := Path(at)
	if !local {
		return nil
	}
	info, _ := os.Stat(path)
	return info
}
