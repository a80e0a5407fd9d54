package graph

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/limits"
)

// Spec is a way to name a commit: "dev", "dev@hash", "hash", "dev~2", "dev^2" or
// "dev*2026-01-15T10:00:00Z". "-" and "" are the default branch.
type Spec struct {
	Name  string // Name is empty for a detached commit.
	Hash  Hash   // Hash may be only the start of one, and is empty for the ref's head.
	Steps string // Steps lead back from there, as in "~2^2".
}

var (
	specForm = regexp.MustCompile(`^([^@~^*]*)(?:@([^~^*]*))?(.*)$`)
	stepForm = regexp.MustCompile(`[~^*][^~^*]*`)
)

// ParseSpec checks the form of a spec, but not that it exists.
func ParseSpec(text string) (Spec, error) {
	parts := specForm.FindStringSubmatch(text)
	if parts == nil || len(text) > limits.RefSpecBytes {
		return Spec{}, Invalidf("%.80q is not a ref; write NAME, NAME@HASH, NAME~N or NAME*TIME", text)
	}
	s := Spec{Name: parts[1], Hash: Hash(strings.ToLower(parts[2])), Steps: parts[3]}
	switch {
	case s.Hash == "" && hashLike.MatchString(s.Name):
		s.Name, s.Hash = "", Hash(strings.ToLower(s.Name))
	case s.Hash != "" && (s.Name == "" || s.Name == string(backend.Detached)):
		s.Name = ""
	case s.Name == "" || s.Name == "-":
		s.Name = backend.DefaultBranch
	default:
		if err := CheckName(s.Name); err != nil {
			return s, err
		}
	}
	if s.Hash != "" && !hashLike.MatchString(string(s.Hash)) {
		return s, Invalidf("%.80q is not a commit's hash, which has 8 to 64 hex digits", s.Hash)
	}
	return s, nil
}

// IsHash reports whether text could be a commit's hash, or its start.
func IsHash(text string) bool { return hashLike.MatchString(text) }

// IsHead reports whether the spec names a ref as it is now.
func (s Spec) IsHead() bool { return s.Hash == "" && s.Steps == "" }

// CheckWritable refuses a spec that names anything but the head of a branch. ref is
// what it resolves to.
func (s Spec) CheckWritable(ref Ref) error {
	if !s.IsHead() {
		return ReadOnly(s.String())
	}
	if ref.Type != backend.Branch {
		return ReadOnly("the " + ref.String())
	}
	return nil
}

func (s Spec) String() string {
	if s.Hash != "" {
		return s.Name + "@" + string(s.Hash) + s.Steps
	}
	return s.Name + s.Steps
}

// Resolve returns the ref that a spec names, with the hash that it selects.
func (v *View) Resolve(ctx context.Context, text string) (Ref, error) {
	s, err := ParseSpec(text)
	if err != nil {
		return Ref{}, err
	}
	ref := Ref{Type: backend.Detached}
	if s.Name != "" {
		ref, err = v.Ref(ctx, s.Name)
		if err != nil {
			return ref, err
		}
	}
	if s.Hash != "" {
		ref.Hash, err = v.expand(ctx, s.Hash)
	}
	for _, step := range stepForm.FindAllString(s.Steps, -1) {
		if err == nil {
			ref.Hash, err = v.step(ctx, ref.Hash, step)
		}
	}
	return ref, err
}

func (v *View) expand(ctx context.Context, start Hash) (Hash, error) {
	if strings.HasPrefix(string(Origin), string(start)) {
		return Origin, nil
	}
	if len(start) < len(Origin) {
		found, err := v.Hashes(ctx, string(start))
		switch {
		case err != nil:
			return "", err
		case len(found) > 1:
			return "", Invalidf("%d commits have a hash that starts with %s; give more of it", len(found), start)
		case len(found) == 1:
			return found[0], nil
		}
	}
	_, err := v.Commit(ctx, start)
	return start, err
}

func (v *View) step(ctx context.Context, from Hash, step string) (Hash, error) {
	n, notNumber := strconv.Atoi(step[1:])
	switch {
	case step == "~" || step == "^" || step == "^1":
		return v.Ancestor(ctx, from, 1)
	case step[0] == '~' && notNumber == nil && n >= 0:
		return v.Ancestor(ctx, from, n)
	case step == "^2":
		c, err := v.Commit(ctx, from)
		if err != nil {
			return "", err
		}
		if c.Merged == "" {
			return "", Errorf(RefNotFound, "commit %s is not a merge, so it has no second parent", from.Short())
		}
		return c.Merged, nil
	case step[0] == '*':
		t, err := ParseTime(step[1:])
		if err != nil {
			return "", err
		}
		return v.AsOf(ctx, from, t)
	}
	return "", Invalidf("%.80q is not a step back; write ~N, ^1, ^2 or *TIME", step)
}

var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly,
}

// ParseTime reads milliseconds since 1970, or an ISO time or date. With no zone it
// is in UTC, as every time that Portolan shows is.
func ParseTime(text string) (time.Time, error) {
	// A year or a date without dashes must not be read as a moment in 1970.
	isDate := len(text) == len("2026") || len(text) == len("20260115")
	ms, err := strconv.ParseInt(text, 10, 64)
	if err == nil && !isDate {
		// The whole millisecond counts, because commits are timed more finely.
		return time.UnixMilli(ms).Add(time.Millisecond - 1), nil
	}
	for _, layout := range timeLayouts {
		t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1))
		if err == nil {
			return t, nil
		}
	}
	return time.Time{}, Invalidf(
		"%.80q is not a time; write it as 2026-01-15T10:30:00Z, or as milliseconds since 1970", text)
}
