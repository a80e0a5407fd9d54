package location

import (
	"path"
	"path/filepath"
	"strings"
)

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
