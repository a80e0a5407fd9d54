package packs

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"time"

	"portolan/internal/base/durable"
	"portolan/internal/base/retry"
)

// Pauses alone would let a quick writer beat a slow one for ever. So a writer that keeps
// losing leaves a ticket in the medium, and every writer looks for tickets before it
// replaces every fourth root. All stop there until the earlier tickets have gone. Tickets
// only make things fair: it is the compare-and-swap that keeps writers apart.

// asksWhoWaits reports whether a writer looks for tickets before it replaces this root.
func (r *root) asksWhoWaits() bool { return r.Sequence%4 == 3 }

// ticketName has the sequence number at which the writer began, and the seconds that it needs.
var ticketName = regexp.MustCompile(`^` + waitingFolder + `/\d{18}-[a-z2-7]{16}-(\d\d)$`)

// turn is one write's place among the writers.
type turn struct {
	store   *Store
	losses  int
	longest time.Duration // It is that of the attempts so far.
	place   string        // It is the start of this write's tickets, and orders it among the others.
	tickets []string
}

func (t *turn) lost(attempt time.Duration) {
	t.losses++
	t.longest = max(t.longest, attempt)
}

// await returns the root to edit, once it is time to try.
func (t *turn) await(ctx context.Context) (base *state, err error) {
	s := t.store
	base = s.last.Load()
	if base == nil || time.Since(base.readAt) > youth {
		base, err = s.refresh(ctx)
		if err != nil {
			return nil, err
		}
	}
	if t.place == "" {
		t.place = fmt.Sprintf("%s/%018d-%s", waitingFolder, base.Sequence, durable.Token())
	}
	if t.losses == 0 && !base.asksWhoWaits() {
		return base, nil
	}
	if t.losses > 0 && len(t.tickets) == 0 {
		if err := retry.Pause(ctx, rand.N(min(t.longest, time.Second)+1)); err != nil {
			return nil, err
		}
	}
	waited, _ := t.queue(ctx) // A failure to queue costs only fairness, so the write goes on.
	if t.losses == 0 && !waited {
		return base, ctx.Err()
	}
	return s.refresh(ctx)
}

// queue waits for the earlier tickets. It throws away one that stays first for longer than its
// writer said, by this machine's own stopwatch, since that writer has probably died.
func (t *turn) queue(ctx context.Context) (waited bool, err error) {
	var first string
	var since time.Time
	for ; ; waited = true {
		all, err := t.store.medium.List(ctx, waitingFolder)
		if err != nil {
			return waited, err
		}
		ahead := slices.DeleteFunc(slices.Clone(all), func(name string) bool {
			return name >= t.place || !ticketName.MatchString(name)
		})
		if len(ahead) > 0 || t.losses > 1 {
			if err := t.join(ctx, all); err != nil {
				return waited, err
			}
		}
		if len(ahead) == 0 {
			return waited, nil
		}
		if first != slices.Min(ahead) {
			first, since = slices.Min(ahead), time.Now()
		}
		seconds, _ := strconv.Atoi(ticketName.FindStringSubmatch(first)[1])
		if time.Since(since) > time.Duration(seconds)*time.Second {
			err = t.store.medium.Delete(ctx, first)
		} else {
			err = retry.Pause(ctx, time.Duration(len(ahead))*5*time.Millisecond+min(time.Since(since)/8, time.Second))
		}
		if err != nil {
			return waited, err
		}
	}
}

// join leaves a ticket, unless the medium has it among those present.
func (t *turn) join(ctx context.Context, present []string) error {
	// The first in the queue can still lose three times, to writers that had no need to look.
	const attempts, least, most = 5, 2, 60
	ticket := fmt.Sprintf("%s-%02d", t.place, min(least+int(attempts*t.longest.Seconds()), most))
	if slices.Contains(present, ticket) {
		return nil
	}
	t.tickets = append(t.tickets, ticket)
	return t.store.medium.Write(ctx, ticket, []byte("\n"), nil)
}

func (t *turn) leave(ctx context.Context) {
	if len(t.tickets) > 0 {
		t.store.deleteLeftovers(ctx, slices.Compact(t.tickets))
	}
}
