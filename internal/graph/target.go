package graph

import (
	"context"
	"strconv"
	"strings"
)

// Resolver returns the ref that a spec names, as View.Resolve does.
type Resolver func(ctx context.Context, spec string) (Ref, error)

// ResolveTarget resolves the commit that a branch or a tag is to be moved to.
//
// A reader who steps back past the first commit sees an empty catalog. Moving a branch
// there would withdraw everything because of a slip, so such a spec is refused. Steps
// that exactly undo the first commit are allowed.
func ResolveTarget(ctx context.Context, resolve Resolver, spec string) (Ref, error) {
	target, err := resolve(ctx, spec)
	if err != nil || target.Hash != Origin {
		return target, err
	}
	past, err := overshoots(ctx, resolve, spec)
	if err != nil {
		return Ref{}, err
	}
	if past {
		return Ref{}, Invalidf(
			"%.80q goes back past the first commit, so nothing was moved; choose a commit from 'portolan log'", spec)
	}
	return target, nil
}

// overshoots reports whether a spec that resolves to Origin asks to go further back still.
func overshoots(ctx context.Context, resolve Resolver, spec string) (bool, error) {
	at := strings.LastIndexAny(spec, "~^*")
	if at < 0 {
		return false, nil
	}
	if spec[at] == '*' {
		return true, nil
	}
	oneLess := spec[:at]
	count, err := strconv.Atoi(spec[at+1:])
	if err == nil && spec[at] == '~' {
		if count == 0 {
			return overshoots(ctx, resolve, oneLess)
		}
		oneLess += "~" + strconv.Itoa(count-1)
	}
	before, err := resolve(ctx, oneLess)
	return before.Hash == Origin, err
}
