// Package parallel works on a few items of a list at a time.
package parallel

import (
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each calls do for each item, with at most atOnce calls running. The first error cancels
// those, keeps the rest from starting, and is returned when all have ended.
func Each[T any](ctx context.Context, atOnce int, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var taken atomic.Int64
	// Each worker takes many items, because a goroutine for each would have to grow its stack anew.
	work := func() error {
		for {
			next := int(taken.Add(1)) - 1
			if next >= len(items) {
				return nil
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := do(ctx, items[next]); err != nil {
				return err
			}
		}
	}
	for range min(max(atOnce, 1), len(items)) {
		group.Go(work)
	}
	return group.Wait()
}

// SmallBytes is the size below which copying a file is mostly waiting for a disk or a server.
const SmallBytes = 1 << 20

// ForFiles returns how many of some files to copy at a time. Small ones go many at once, because a
// disk makes them durable together, and requests overlap.
func ForFiles[T any](files []T, size func(T) int64) int {
	const few, many = 4, 24
	if slices.ContainsFunc(files, func(f T) bool { return size(f) >= SmallBytes }) {
		return few
	}
	return many
}
