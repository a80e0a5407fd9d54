package graph

import (
	"context"
	"strings"

	"portolan/backend"
	"portolan/internal/base/rights"
)

// asCaller runs do, and then refuses what it has changed unless the context's caller may change it.
// Every write to the graph passes here, so no route to a ref can miss the check.
func (t *Tx) asCaller(ctx context.Context, do func(*Tx) error) error {
	if err := do(t); err != nil {
		return err
	}
	changesRef := false
	for name := range t.pending[0] {
		ref, isRef := strings.CutPrefix(name, refPrefix)
		if !isRef {
			continue
		}
		if err := rights.Check(ctx, ref); err != nil {
			return err
		}
		changesRef = true
	}
	if changesRef {
		return nil
	}
	// A change that belongs to no ref concerns the whole catalog.
	return rights.Check(ctx, backend.DefaultBranch)
}
