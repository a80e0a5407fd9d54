package backend

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
)

// Bump is the size of the step from one version number to the next. The zero
// value means minor, or major if there is a break.
type Bump string

// The steps that can be asked for.
const (
	BumpPatch Bump = "patch"
	BumpMinor Bump = "minor"
	BumpMajor Bump = "major"
)

func (b Bump) validate() error {
	if !slices.Contains([]Bump{"", BumpPatch, BumpMinor, BumpMajor}, b) {
		return fault.Errorf(ErrInvalid, "%q is not a bump; use patch, minor or major", string(b))
	}
	return nil
}

// NextNumber returns the number of the version that opts publishes.
//
// current is the current version's number, or empty at the first publish. issued
// lists every number ever given out, withdrawn and pruned ones too. breaks lists
// the breaking changes that were detected in the files.
func NextNumber(current string, issued, breaks []string, opts PublishOptions) (string, error) {
	var taken []*semver.Version
	for _, text := range issued {
		v, err := semver.NewVersion(text)
		if err == nil {
			taken = append(taken, v)
		}
	}
	from, err := semver.NewVersion(cmp.Or(current, "0.0.0-0"))
	if err != nil {
		return "", fault.Errorf(ErrDamaged, "the current version, %q, is not a version number", current)
	}
	if opts.Version != "" {
		return chosenNumber(from, taken, breaks, opts)
	}
	bump := cmp.Or(opts.Bump, BumpMinor)
	overruled := opts.Allows(GuardBreak) && opts.Bump != ""
	if current == "" || opts.Breaking || (len(breaks) > 0 && !overruled) {
		bump = BumpMajor
	}
	if current != "" && completes(from, bump) {
		final := semver.New(from.Major(), from.Minor(), from.Patch(), "", "")
		if !slices.ContainsFunc(taken, final.Equal) {
			return final.String(), nil
		}
	}
	return step(from, taken, bump).String(), nil
}

// completes reports whether v is a pre-release of a number that is itself a big
// enough step, as 2.0.0-rc.1 is for any change.
func completes(v *semver.Version, bump Bump) bool {
	switch {
	case v.Prerelease() == "":
		return false
	case bump == BumpMajor:
		return v.Minor() == 0 && v.Patch() == 0
	default:
		return bump == BumpPatch || v.Patch() == 0
	}
}

// step goes one past the highest number issued on from's line, so that the new
// version is also the one that a range on that line picks.
func step(from *semver.Version, taken []*semver.Version, bump Bump) *semver.Version {
	major := from.Major()
	minor := from.Minor()
	patch := from.Patch()
	for _, v := range taken {
		switch {
		case v.Prerelease() != "":
		case bump == BumpMajor:
			major = max(major, v.Major())
		case bump == BumpMinor && v.Major() == major:
			minor = max(minor, v.Minor())
		case bump == BumpPatch && v.Major() == major && v.Minor() == minor:
			patch = max(patch, v.Patch())
		}
	}
	switch bump {
	case BumpMajor:
		return semver.New(major+1, 0, 0, "", "")
	case BumpMinor:
		return semver.New(major, minor+1, 0, "", "")
	default:
		return semver.New(major, minor, patch+1, "", "")
	}
}

func chosenNumber(from *semver.Version, taken []*semver.Version, breaks []string, opts PublishOptions) (string, error) {
	v, err := naming.ParseSemver(opts.Version)
	if err != nil {
		return "", err
	}
	switch {
	case slices.ContainsFunc(taken, v.Equal):
		return "", fault.Errorf(ErrConflict,
			"version %s has been issued, and a number is never used twice; the next minor is %s",
			v, step(from, taken, BumpMinor))
	case !v.GreaterThan(from):
		return "", fault.Errorf(ErrInvalid,
			"version %s is not above the current version, %s; choose a higher one, or roll back", v, from)
	case len(breaks) > 0 && !opts.Allows(GuardBreak) && !signalsBreak(from, v):
		reason := fmt.Sprintf("version %s understates a breaking change (%s); publish it as %s",
			v, strings.Join(breaks, "; "), step(from, taken, BumpMajor))
		return "", &Refusal{Objections: []Objection{{Guard: GuardBreak, Reason: reason}}}
	}
	return v.String(), nil
}

// signalsBreak reports whether a consumer who pinned ^from is spared to.
func signalsBreak(from, to *semver.Version) bool {
	return to.Major() > from.Major() || completes(from, BumpMajor) || (from.Major() == 0 && to.Minor() > from.Minor())
}
