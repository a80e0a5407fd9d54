package sweep

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/catalog/fence"
	"portolan/internal/remote/store"
)

// This file makes a sweep safe beside writers on other machines. Those cannot be seen, and no age tells
// a dead writer's file from a suspended one's. So a file that no commit has named goes in two rounds.
// The first finds it, and interrupts every change that is under way in its folder. The second reads again
// what is needed. A commit that names the file was thus either made before that, or never will be.

// Machines are the others that write to a catalog.
type Machines struct {
	// Interrupt makes every change that is under way in some tables' folders start again, with new
	// files. Its result is false for a folder whose writer cannot be interrupted now, and lacks those
	// that only engines write to.
	Interrupt func(ctx context.Context, folders []string) (map[string]bool, error)

	// Warehouse is searched for the files of tables that were never committed, unless it is nil.
	Warehouse store.Store
}

// rounds is what the sweeps of one call of Twice share.
type rounds struct {
	Machines
	doomed map[string]bool // The keys are locations. It is nil during the first round.
}

type roundsKey struct{}

// roundsIn returns nil outside a call of Twice.
func roundsIn(ctx context.Context) *rounds {
	r, _ := ctx.Value(roundsKey{}).(*rounds)
	return r
}

// Twice calls run, which makes one sweep with the context that it is given. It calls it again if that
// found files which no commit has named. With no Interrupt, it calls it only once.
func Twice(ctx context.Context, others Machines, run func(context.Context) (backend.CollectResult, error),
) (backend.CollectResult, error) {
	if others.Interrupt == nil {
		return run(ctx)
	}
	r := &rounds{Machines: others}
	ctx = context.WithValue(ctx, roundsKey{}, r)
	first, err := run(ctx)
	if len(r.doomed) == 0 {
		return first, err
	}
	second, err := run(ctx)
	second.Files += first.Files
	second.BytesFreed += first.BytesFreed
	second.Expired = append(first.Expired, second.Expired...)
	return second, err
}

// suspect is a file that nothing needs, and that a writer may yet commit.
type suspect struct {
	file
	old bool // It is past the least grace of a file whose writer cannot be interrupted.
}

// isEngines reports whether a key is where engines write. They tell nobody of a file until they commit it.
func isEngines(key string) bool {
	return strings.HasPrefix(key, fence.LocationDir+"/") || strings.Contains(key, "/engine/")
}

// condemn ends the first round.
func (r *rounds) condemn(ctx context.Context, suspects []suspect) error {
	if r == nil || r.doomed != nil || len(suspects) == 0 {
		return nil
	}
	folders := map[string]bool{}
	for _, s := range suspects {
		folders[s.store.Location("")] = true
	}
	interrupted, err := r.Interrupt(ctx, slices.Sorted(maps.Keys(folders)))
	if err != nil {
		return errors.Join(errors.New("the writers on other machines could not be told of the clean-up"), err)
	}
	r.doomed = map[string]bool{}
	for _, s := range suspects {
		done, isCollection := interrupted[s.store.Location("")]
		if done || (!isCollection && s.old) {
			r.doomed[s.store.Location(s.key)] = true
		}
	}
	return nil
}
