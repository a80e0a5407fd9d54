package branches

import (
	"context"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/graph"
)

// checkPin refuses to merge a commit that was reviewed, if its ref has moved since.
func (m Request) checkPin(ctx context.Context, v *graph.View) error {
	if !m.Pinned {
		return nil
	}
	now, err := v.Ref(ctx, m.Source.Name)
	if err != nil || now.Hash == m.Source.Hash {
		return err
	}
	return fault.Errorf(backend.ErrConflict,
		"the %s has moved: it is at %s, and not at %s, so nothing was merged; review it again with "+
			"'portolan diff %[4]s %[5]s --html FILE', or take only that commit with 'portolan merge %[3]s --into %[4]s'",
		now, now.Hash.Short(), m.Source.Hash.Short(), m.Into, now.Name)
}
