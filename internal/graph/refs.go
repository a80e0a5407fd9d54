package graph

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/base/words"
)

// Ref is a branch, a tag or a detached commit.
type Ref struct {
	Type backend.RefType `json:"type"`
	// Name is empty for a detached commit.
	Name string `json:"-"`
	Hash Hash   `json:"hash"`
}

func (r Ref) String() string {
	if r.Name == "" {
		return "commit " + r.Hash.Short()
	}
	return strings.ToLower(string(r.Type)) + " " + r.Name
}

// IsDefault reports whether r is the default branch.
func (r Ref) IsDefault() bool { return r.Name == backend.DefaultBranch }

// CheckType refuses a ref of another type.
func (r Ref) CheckType(t backend.RefType) error {
	if r.Type == t {
		return nil
	}
	return Invalidf("%s is a %s, and not a %s", r.Name, strings.ToLower(string(r.Type)), strings.ToLower(string(t)))
}

var (
	refName  = regexp.MustCompile(`^[A-Za-z](?:[A-Za-z0-9./_-]*[A-Za-z0-9_-])?$`)
	hashLike = regexp.MustCompile(`^[0-9a-fA-F]{8,64}$`)
)

// CheckName refuses a name that a branch or a tag cannot have.
func CheckName(name string) error {
	var problem string
	switch {
	case len(name) > limits.RefNameBytes:
		problem = fmt.Sprintf("the limit is %d bytes; choose a shorter name", limits.RefNameBytes)
	case !refName.MatchString(name) || strings.Contains(name, ".."):
		problem = "start with a letter, go on with letters, digits and . / _ -, and have no '..' and no final '.' or '/'"
	case hashLike.MatchString(name):
		problem = "it looks like a commit's hash, so choose another"
	case strings.EqualFold(name, "HEAD") || strings.EqualFold(name, string(backend.Detached)):
		problem = "that word is reserved, so choose another"
	default:
		return nil
	}
	return Invalidf("%.80q cannot name a branch or a tag: %s", name, problem)
}

func (v *View) findRef(ctx context.Context, name string) (Ref, bool, error) {
	ref := Ref{Type: backend.Branch, Name: name, Hash: Origin}
	found, err := v.read(ctx, refPrefix+name, &ref)
	return ref, found || ref.IsDefault(), err
}

// Ref returns a branch or a tag. The default branch always exists.
func (v *View) Ref(ctx context.Context, name string) (Ref, error) {
	ref, found, err := v.findRef(ctx, name)
	if err != nil || found {
		return ref, err
	}
	refs, err := v.Refs(ctx)
	if err != nil {
		return Ref{}, err
	}
	names := make([]string, len(refs))
	for i, r := range refs {
		names[i] = r.Name
	}
	return Ref{}, Errorf(RefNotFound, "the branch or tag %.80q was not found; the nearest that exist: %s",
		name, words.Nearest(name, names))
}

// Refs returns all branches and tags as of one moment, sorted by name.
func (v *View) Refs(ctx context.Context) ([]Ref, error) {
	stored, err := v.scan(ctx, refPrefix, "")
	if err != nil {
		return nil, err
	}
	if stored[backend.DefaultBranch] == nil {
		stored[backend.DefaultBranch] = []byte("{}")
	}
	refs := make([]Ref, len(stored))
	for i, name := range slices.Sorted(maps.Keys(stored)) {
		refs[i] = Ref{Type: backend.Branch, Name: name, Hash: Origin}
		if err := v.decode(refPrefix+name, stored[name], &refs[i]); err != nil {
			return nil, err
		}
	}
	return refs, nil
}

// Create makes a branch or a tag.
func (t *Tx) Create(ctx context.Context, ref Ref) error {
	if err := CheckName(ref.Name); err != nil {
		return err
	}
	if ref.Type != backend.Branch && ref.Type != backend.Tag {
		return Invalidf("a reference is a BRANCH or a TAG, and not %.20q", ref.Type)
	}
	other, taken, err := t.findRef(ctx, ref.Name)
	if err != nil {
		return err
	}
	if taken {
		return Errorf(RefExists, "the %s already exists; choose another name, or move it with --reset", other)
	}
	if err := t.Require(ctx, ref.Hash); err != nil {
		return err
	}
	return t.write(refPrefix+ref.Name, ref)
}

// Expect returns a ref, if it is as expected. An empty type or hash matches any.
func (v *View) Expect(ctx context.Context, expected Ref) (Ref, error) {
	ref, err := v.Ref(ctx, expected.Name)
	switch {
	case err != nil:
	case expected.Type != "" && expected.Type != ref.Type:
		err = ref.CheckType(expected.Type)
	case expected.Hash != "" && expected.Hash != ref.Hash:
		message := fmt.Sprintf("the %s is at %s, and not at %s", ref, ref.Hash, expected.Hash)
		err = Refuse([]Conflict{{Type: UnexpectedHash, Message: message}})
	}
	return ref, err
}

// Assign moves a ref to any commit, if the ref is as expected.
func (t *Tx) Assign(ctx context.Context, expected Ref, to Hash) (Ref, error) {
	ref, err := t.Expect(ctx, expected)
	if err != nil {
		return ref, err
	}
	if err := t.Require(ctx, to); err != nil {
		return ref, err
	}
	ref.Hash = to
	return ref, t.write(refPrefix+ref.Name, ref)
}

// Delete removes a ref, if it is as expected, and returns it.
func (t *Tx) Delete(ctx context.Context, expected Ref) (Ref, error) {
	if expected.IsDefault() {
		return expected, Invalidf("%s is the default branch, which cannot be deleted", expected.Name)
	}
	ref, err := t.Expect(ctx, expected)
	if err == nil {
		t.set(refPrefix+ref.Name, nil)
	}
	return ref, err
}

// Branch returns a branch, to write to.
func (v *View) Branch(ctx context.Context, name string) (Ref, error) {
	ref, err := v.Ref(ctx, name)
	if err == nil {
		err = Spec{Name: name}.CheckWritable(ref)
	}
	return ref, err
}

// ReadOnly returns the error for a write to what is not the head of a branch.
func ReadOnly(what string) error {
	return Invalidf(
		"only a branch can be changed, and not %s; make one from it with 'portolan branch NAME --from REF'", what)
}
