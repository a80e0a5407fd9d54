// Package naming has the rules for the names of assets and the spelling of version numbers. Its errors match
// backend.ErrInvalid.
package naming

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/Masterminds/semver/v3"

	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/limits"
)

// CheckAsset returns an error unless name is a relative path, with
// forward slashes, that stays in its collection and is not a generated name.
func CheckAsset(name string) error {
	problem := assetProblem(name)
	if problem != "" {
		return fault.Errorf(fault.ErrInvalid,
			"%q cannot name an asset: %s; give it another name with NAME=FILE", Clip(name), problem)
	}
	return nil
}

func assetProblem(name string) string {
	switch {
	case len(name) > limits.AssetNameBytes:
		return fmt.Sprintf("the limit is %d bytes", limits.AssetNameBytes)
	case !utf8.ValidString(name):
		return "it is not UTF-8"
	case strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || r == '\\' }):
		return "it contains a backslash or a control character"
	case layout.Reserved(name):
		return "Portolan generates a file or folder of that name"
	}
	for part := range strings.SplitSeq(name, "/") {
		switch {
		case part == "" || part == "." || part == "..":
			return "it must be a plain path inside the collection"
		case part[0] == '.' && !layout.DescribesZarr(part):
			return "hidden files are not published"
		case len(part) > limits.NamePartBytes:
			return fmt.Sprintf("the limit is %d bytes between slashes", limits.NamePartBytes)
		}
	}
	return ""
}

// ParseNumber returns the canonical spelling of a version number. It accepts a
// leading "v", and refuses build metadata, which would give one number two names.
func ParseNumber(text string) (string, error) {
	v, err := ParseSemver(text)
	if err != nil {
		return "", err
	}
	return v.String(), nil
}

// ParseSemver is ParseNumber for a caller that compares numbers.
func ParseSemver(text string) (*semver.Version, error) {
	const largest = 1 << 53 // Every JSON reader holds the whole numbers below this exactly.
	if len(text) > limits.VersionBytes {
		return nil, fault.Errorf(fault.ErrInvalid,
			"%q is not a version number: the limit is %d bytes; choose a shorter one", Clip(text), limits.VersionBytes)
	}
	v, err := semver.StrictNewVersion(strings.TrimPrefix(text, "v"))
	if err == nil && v.Metadata() == "" && max(v.Major(), v.Minor(), v.Patch()) < largest {
		return v, nil
	}
	return nil, fault.Errorf(fault.ErrInvalid,
		"%q is not a version number; write MAJOR.MINOR.PATCH, such as 1.2.0", Clip(text))
}

// Clip shortens a name for a message.
func Clip(name string) string {
	const most = 80
	if len(name) <= most {
		return name
	}
	return strings.ToValidUTF8(name[:most], "") + "..."
}
