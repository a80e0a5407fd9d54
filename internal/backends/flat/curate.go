package flat

import (
	"context"
	"errors"
	"fmt"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/site/about"
)

// decision commits something about a head, and returns the head afterwards.
type decision func(*state.Head) (*state.Head, error)

// decide catches up with the remote, and then makes a decision. If only what follows that
// fails, it returns the head with its error. A catalog that cannot catch up makes only those
// decisions that are excused.
func (c *Catalog) decide(ctx context.Context, id backend.CollectionID, excused excuse, decide decision,
) (after *state.Head, err error) {
	if !c.ws.Public() {
		return nil, fault.Errorf(backend.ErrInvalid,
			"that is decided for released versions; add --ref %s", backend.DefaultBranch)
	}
	h, err := c.caughtUp(ctx, id, excused)
	if err != nil {
		return nil, err
	}
	if len(h.Ledger) == 0 {
		return nil, c.ws.NotFound(ctx, h)
	}
	err = c.ws.Attempts(ctx, id, workspace.StartingWith(h, c.ws.LoadIssued), func(h *state.Head) (err error) {
		after, err = decide(h)
		return err
	})
	if err != nil {
		return nil, err
	}
	return after, c.postAdd(ctx, after)
}

// excuse reports whether a decision is safe without the remote's changes. Such a decision may be
// just what a catalog needs in order to take them in.
type excuse func(upstream.Standing, *state.Head) bool

func noExcuse(upstream.Standing, *state.Head) bool { return false }

func (c *Catalog) caughtUp(ctx context.Context, id backend.CollectionID, excused excuse) (*state.Head, error) {
	local, err := c.ws.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	h, standing, err := catchup.IfBehind(ctx, c.ws, local, false)
	if errors.Is(err, backend.ErrConflict) && excused(standing, local) {
		return local, nil
	}
	return h, err
}

// decideOn is decide for a decision about one version, which it returns.
func (c *Catalog) decideOn(
	ctx context.Context, id backend.CollectionID, number string, excused excuse, decide decision,
) (none backend.Version, err error) {
	if number == "" {
		return none, fault.Errorf(backend.ErrInvalid, "name a version of %s", id)
	}
	h, announced := c.decide(ctx, id, excused, decide)
	if h == nil {
		return none, announced
	}
	entry, err := h.Find(number)
	if err != nil {
		return none, err
	}
	v, err := h.Version(ctx, entry)
	return v, errors.Join(err, announced)
}

// Withdraw implements [backend.Curator].
func (c *Catalog) Withdraw(
	ctx context.Context, id backend.CollectionID, version, reason string,
) (backend.Version, error) {
	if err := (backend.Retirement{Reason: reason}).Validate(); err != nil {
		return backend.Version{}, err
	}
	onlyHere := func(s upstream.Standing, h *state.Head) bool {
		entry, err := h.Find(version)
		return err == nil && !s.Knows(entry)
	}
	return c.decideOn(ctx, id, version, onlyHere, func(h *state.Head) (*state.Head, error) {
		return retain.Withdraw(ctx, c.ws, h, version, reason)
	})
}

// Hold implements [backend.Curator].
func (c *Catalog) Hold(
	ctx context.Context, id backend.CollectionID, version string, held bool,
) (backend.Version, error) {
	keeps := func(_ upstream.Standing, h *state.Head) bool {
		_, err := h.Find(version)
		return err == nil && held
	}
	return c.decideOn(ctx, id, version, keeps, func(h *state.Head) (*state.Head, error) {
		return retain.Hold(ctx, c.ws, h, version, held)
	})
}

// CorrectTerms implements [backend.TermsCorrector].
func (c *Catalog) CorrectTerms(ctx context.Context, id backend.CollectionID, versions []string) ([]string, error) {
	_, err := about.Collection(c.ws.Config.Root, id) // A mistake in it is reported before anything is taken in.
	if err != nil {
		return nil, err
	}
	var corrected []string
	_, err = c.decide(ctx, id, noExcuse, func(h *state.Head) (after *state.Head, err error) {
		standing, err := upstream.Look(ctx, c.ws, h)
		if err != nil {
			return nil, err
		}
		if err := standing.TakeDescriptions(ctx); err != nil {
			return nil, err
		}
		after, corrected, err = publish.CorrectTerms(ctx, c.ws, h, versions)
		return after, err
	})
	return corrected, err
}

// Retire implements [backend.Curator].
func (c *Catalog) Retire(ctx context.Context, id backend.CollectionID, r *backend.Retirement) error {
	if r != nil {
		if err := c.checkRetirement(ctx, id, *r); err != nil {
			return err
		}
	}
	_, err := c.decide(ctx, id, noExcuse, func(h *state.Head) (*state.Head, error) {
		return retain.Retire(ctx, c.ws, h, r)
	})
	return err
}

func (c *Catalog) checkRetirement(ctx context.Context, id backend.CollectionID, r backend.Retirement) error {
	if err := r.Validate(); err != nil || r.Successor == "" {
		return err
	}
	if r.Successor == id {
		return fault.Errorf(backend.ErrInvalid, "%s cannot succeed itself; name another collection, or none", id)
	}
	h, err := c.caughtUp(ctx, r.Successor, noExcuse)
	if err == nil && h.Latest() == nil {
		return fmt.Errorf("the successor must be published first: %w", c.ws.NotFound(ctx, h))
	}
	return err
}
