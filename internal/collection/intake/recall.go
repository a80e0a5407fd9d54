package intake

import (
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/rows"
)

// recall gives an offer's previous columns the spellings of the asset that it replaces, since
// the other assets may have come from other programs.
func (c *chooser) recall(ctx context.Context, o *offer) error {
	own := c.shapeOf(o.old)
	if o.Format != convert.Delimited || o.Flags.Raw || own == nil {
		return nil
	}
	if !convert.RecordsSpellings(o.old.Enclosed) {
		var err error
		own, err = c.readAgain(ctx, o, own)
		if err != nil {
			return err
		}
	}
	o.Previous = slices.Clone(o.Previous)
	for _, f := range own {
		previous := columns.Find(o.Previous, f.Name)
		if previous != nil && previous.Type == f.Type {
			habits := f.Settled.After(previous.Settled)
			previous.Settled.Spelling, previous.Settled.Uneven = habits.Spelling, habits.Uneven
		}
	}
	return nil
}

// readAgain learns from a stored original what an earlier release settled but did not record.
// It learns nothing from one that is lost, or that this release would refuse.
func (c *chooser) readAgain(ctx context.Context, o *offer, shape []columns.Field) ([]columns.Field, error) {
	whole, err := c.isWhole(ctx, o.old)
	if !whole {
		return nil, err
	}
	original, err := c.download(ctx, c.ws.Data(c.Head), o.Name, o.old.Original())
	if errors.Is(err, backend.ErrDamaged) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	job := convert.Job{Source: original, Format: o.Format, Flags: o.Flags, Previous: shape}
	shape, err = job.Spellings(ctx)
	if errors.Is(err, backend.ErrInvalid) || errors.Is(err, rows.ErrNotData) {
		return nil, nil
	}
	return shape, err
}
