// Package rights says who asks for a change, and which refs they may change.
//
// A server puts its client in each request's context. Work whose context has no caller is that of
// the catalog's owner, who may do anything.
package rights

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"portolan/internal/base/fault"
)

// ErrDenied is the error for a change that the caller may not make.
var ErrDenied = errors.New("denied")

// Everything is the pattern of all refs.
const Everything = "*"

// Caller is a client of the server. Every caller may read every ref.
type Caller struct {
	Name string // Name is empty for a token that has none.
	// Refs are the patterns of the refs that the caller may change. In one, "*" stands for any text.
	Refs []string
}

// MayChange reports whether the caller may make, move or delete a ref.
func (c Caller) MayChange(ref string) bool {
	return slices.ContainsFunc(c.Refs, func(pattern string) bool { return Matches(pattern, ref) })
}

// Matches reports whether a pattern stands for a ref's name.
func Matches(pattern, ref string) bool {
	parts := strings.Split(pattern, "*")
	last := len(parts) - 1
	if last == 0 {
		return pattern == ref
	}
	rest, found := strings.CutPrefix(ref, parts[0])
	for _, part := range parts[1:last] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[last])
}

type key struct{}

// As returns a context in which work is done for a caller.
func As(ctx context.Context, c Caller) context.Context { return context.WithValue(ctx, key{}, c) }

// Of returns the caller for whom work is done.
func Of(ctx context.Context) Caller {
	c, found := ctx.Value(key{}).(Caller)
	if !found {
		return Caller{Refs: []string{Everything}}
	}
	return c
}

// Check refuses a ref that the context's caller may not change.
func Check(ctx context.Context, ref string) error {
	c := Of(ctx)
	if c.MayChange(ref) {
		return nil
	}
	who := cmp.Or(c.Name, "this token")
	if len(c.Refs) == 0 {
		return fault.Errorf(ErrDenied, "%s may only read", who)
	}
	return fault.Errorf(ErrDenied, "%s may not change %.80s, but only %s; work there, and ask for a merge",
		who, ref, strings.Join(c.Refs, ", "))
}
