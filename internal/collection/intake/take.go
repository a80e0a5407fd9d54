package intake

import (
	"context"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/sides"
)

// takeAll takes every offer. It reads text files again if they give one column different
// types, as when it has only whole numbers in one of them: first as the type that is not
// text, then as text.
func (c *chooser) takeAll(ctx context.Context, r Request) error {
	const rounds = 3
	offers, err := c.offers(ctx)
	if err != nil {
		return err
	}
	outdated, ready, err := c.outdatedOffers(ctx, offers, r)
	if err != nil {
		return err
	}
	offers = append(offers, outdated...)
	var compromise []columns.Field
	for round := range rounds {
		c.agreed = columns.Overlay(c.AfterFields, compromise)
		c.fresh, c.same = slices.Clone(ready), nil
		c.settled, c.stems = map[string]bool{}, map[string]string{}
		for _, in := range ready {
			c.settled[in.Name] = true
		}
		for _, o := range offers {
			if err := c.take(ctx, &o); err != nil {
				return o.explain(err)
			}
		}
		bound, err := c.bindUntyped()
		if err != nil {
			return err
		}
		clashes := columns.Overlay(c.clashes(round > 0), bound)
		if len(clashes) == 0 {
			break
		}
		compromise = columns.Overlay(compromise, clashes)
	}
	return nil
}

func (c *chooser) clashes(asText bool) []columns.Field {
	if !slices.ContainsFunc(c.fresh, func(in *Input) bool { return in.adaptable }) {
		return nil
	}
	var shapes [][]columns.Field
	for _, in := range c.fresh {
		shapes = append(shapes, in.Fields())
	}
	return columns.Compromise(shapes, asText)
}

// take adds an offer to the fresh assets, unless it is stored already.
func (c *chooser) take(ctx context.Context, o *offer) (err error) {
	if err := c.declare(ctx, o); err != nil {
		return err
	}
	o.Note = func(note string) {
		if !o.isAgain { // Otherwise it was said when the file was published.
			c.notef("%s: %s", sides.Dataset(o.Path), note)
		}
	}
	err = o.Format.Settled(o.Path)
	if err != nil && !o.Flags.Raw {
		return err
	}
	if err := c.yieldToTwin(ctx, o); err != nil {
		return err
	}
	source := o.Source
	if o.Format == convert.Parquet && !o.Flags.Raw {
		source, err = o.Inspect()
		if err != nil {
			return err
		}
	}
	same, err := c.storedAs(ctx, o)
	if err != nil {
		return err
	}
	if same == nil {
		return c.takeFresh(ctx, o, source)
	}
	for _, a := range same {
		if !c.settled[a.Name] {
			c.same = append(c.same, a)
		}
		c.settle(o, a.Name, a.Tabular)
	}
	return nil
}

// takeFresh reads an offer whose bytes are not stored. What it gives may yet turn out to be.
func (c *chooser) takeFresh(ctx context.Context, o *offer, source *ingest.Source) error {
	if err := c.recall(ctx, o); err != nil {
		return err
	}
	inputs, err := c.inputsOf(ctx, o, source)
	if err != nil {
		return err
	}
	if o.isAgain && inputs[0].SameRows {
		o.old.Declarations = inputs[0].About.Declarations
		c.same = append(append(c.same, o.old), c.sides[o.Name]...)
		c.settle(o, o.Name, true)
		return nil
	}
	inputs, err = c.keepPixels(ctx, o, inputs)
	if err != nil {
		return err
	}
	return c.addFresh(o, inputs)
}

func (c *chooser) addFresh(o *offer, inputs []*Input) error {
	for _, in := range inputs {
		if c.settled[in.Name] && in.Name != o.Name {
			return fault.Errorf(backend.ErrInvalid,
				"%s and another file would both be the asset %q; name one of them with NAME=FILE", o.Path, in.Name)
		}
		if !c.settled[in.Name] {
			c.fresh = append(c.fresh, in)
		}
		c.settle(o, in.Name, in.Fields() != nil)
		if len(c.given) > 1 && in.Fields() != nil {
			// A text file's types are only those of its values, so they bind no other file.
			guessed := func(f columns.Field) bool { return o.Format.Text && f.Geometry == nil }
			c.agreed = columns.Fill(c.agreed, slices.DeleteFunc(slices.Clone(in.Fields()), guessed))
		}
	}

	// If only a layer was taken, an earlier copy of the whole file goes.
	onlyLayer := o.Format.HasLayers() && !o.Flags.Raw && !c.settled[o.Name]
	hadRows := c.old[o.Name].Tabular
	if onlyLayer && hadRows {
		c.notef("%s now has several layers, so its earlier copy and that copy's rows go; "+
			"publish each layer that is wanted with --layer", o.Name)
	}
	if onlyLayer && (hadRows || c.opts.Input.KeepSource != nil) {
		c.settled[o.Name] = true
	}
	return nil
}

func (c *chooser) settle(o *offer, name string, tabular bool) {
	c.settled[name] = true
	if tabular {
		c.stems[state.Stem(o.Name)] = o.Name
	}
}

// yieldToTwin has a file stored unread if another of its name supplies the rows, unless
// that would give away layers.
func (c *chooser) yieldToTwin(ctx context.Context, o *offer) error {
	twin := c.stems[state.Stem(o.Name)]
	if twin == "" || twin == o.Name || !o.Format.Converted() || o.Flags.Raw {
		return nil
	}
	if o.old.Tabular || o.layer != "" || o.Flags.Layer != "" || c.opts.Allows(backend.GuardDuplicate) {
		return nil
	}
	if o.Format.HasLayers() {
		scratch, err := c.Scratch()
		if err != nil {
			return err
		}
		several, err := o.HasOtherLayers(ctx, scratch)
		if err != nil || several {
			return err
		}
	}
	c.notef("%s is stored as a plain file, because %s has the same name and supplies the rows; "+
		"--allow duplicate --raw=false would add its rows too", o.Name, twin)
	o.Flags, o.explained = convert.Flags{Raw: true}, true
	return nil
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
