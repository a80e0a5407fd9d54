package intake

import (
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/rows"
	"portolan/internal/remote/store"
)

// recall gives an offer's previous columns the spellings of the asset that it replaces, since
// the other assets may have come from other programs.
func (c *chooser) recall(ctx context.Context, o *offer) error {
	if o.Format != convert.Delimited || o.Flags.Raw || !o.old.Tabular || c.Base.Python {
		return nil
	}
	own := c.Base.Shapes[o.old.Shape]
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
	if whole, err := c.isWhole(ctx, o.old); !whole {
		return nil, err
	}
	stored := store.File{Key: o.old.Stored, Size: o.old.Size, SHA256: o.old.SHA256}
	original, err := c.download(ctx, c.ws.Data(c.Head), o.Name, stored)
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

// bindUntyped returns the text columns that held nothing and yet must stay text, because an asset
// that is not read again has them and a fresh one has given them another type.
func (c *chooser) bindUntyped() ([]columns.Field, error) {
	unnamed, err := c.unnamed()
	if err != nil || c.Base.Python {
		return nil, err
	}
	var bound []columns.Field
	seen := map[int]bool{}
	for _, a := range slices.Concat(c.same, unnamed) {
		if !a.Tabular || seen[a.Shape] {
			continue
		}
		seen[a.Shape] = true
		for _, f := range c.Base.Shapes[a.Shape] {
			if f.Settled.Untyped && slices.ContainsFunc(c.fresh, func(in *Input) bool { return in.retypes(f) }) {
				bound = append(bound, columns.Field{Name: f.Name, Type: f.Type})
			}
		}
	}
	return bound, nil
}

func (in *Input) retypes(f columns.Field) bool {
	own := columns.Find(in.Fields(), f.Name)
	return in.adaptable && own != nil && own.Type != f.Type
}

// partitionsOf returns the columns in an asset's folders. One is of whole numbers only if all the
// given files agree, and the collection does not have it as text.
func (c *chooser) partitionsOf(name string) []convert.Partition {
	if c.textPartitions == nil {
		c.textPartitions = map[string]bool{}
		for _, s := range c.given {
			for _, p := range convert.Partitions(s.Name) {
				c.textPartitions[p.Name] = c.textPartitions[p.Name] || !p.Whole
			}
		}
	}
	partitions := convert.Partitions(name)
	for i, p := range partitions {
		previous := columns.Find(c.AfterFields, p.Name)
		if c.textPartitions[p.Name] || previous != nil && previous.Type == "string" {
			partitions[i].Whole = false
		}
	}
	return partitions
}

// lacksPartition reports whether a file's columns leave out one of its partitions.
func lacksPartition(fields []columns.Field, partitions []convert.Partition) bool {
	var names rows.Names
	for _, f := range fields {
		names.Reserve(f.Name)
		names.Reserve(f.InFile)
	}
	return slices.ContainsFunc(partitions, func(p convert.Partition) bool { return !names.Has(p.Name) })
}
