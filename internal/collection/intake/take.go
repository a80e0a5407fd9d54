package intake

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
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
	if err := o.Format.Settled(o.Path); err != nil && !o.Flags.Raw {
		return err
	}
	if err := c.yieldToTwin(ctx, o); err != nil {
		return err
	}
	source := o.Source
	if o.Format == convert.Parquet && !o.Flags.Raw {
		source, err = o.Inspect()
	}
	if err != nil {
		return err
	}

	same, err := c.storedAs(ctx, o)
	if err != nil {
		return err
	}
	for _, a := range same {
		if !c.settled[a.Name] {
			c.same = append(c.same, a)
		}
		c.settle(o, a.Name, a.Tabular)
	}
	if same != nil {
		return nil
	}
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
		if several, err := o.HasOtherLayers(ctx, scratch); err != nil || several {
			return err
		}
	}
	c.notef("%s is stored as a plain file, because %s has the same name and supplies the rows; "+
		"--allow duplicate --raw=false would add its rows too", o.Name, twin)
	o.Flags, o.explained = convert.Flags{Raw: true}, true
	return nil
}

// storedAs returns the assets that an offer would give, if they are all there and were
// made of the same bytes in the same way.
func (c *chooser) storedAs(ctx context.Context, o *offer) ([]state.Asset, error) {
	flags := convert.Flags{Raw: o.Format.Converted()}
	if o.old.Flags != nil {
		flags = *o.old.Flags
	}
	if o.isAgain || o.old.Stored == "" || o.old.PartOf != "" || o.Flags != flags {
		return nil, nil
	}
	isStoredWhole := o.layer == "" || o.Flags.KeepSource
	knowsSides := o.old.Flags != nil || o.Format != convert.Shapefile // Format 1 stored each file by itself.
	if isStoredWhole && knowsSides && len(o.sides) != len(c.sides[o.Name]) {
		return nil, nil
	}
	if o.old.Tabular && !c.Base.Python && lacksPartition(c.Base.Shapes[o.old.Shape], o.Partitions) {
		return nil, nil
	}
	if c.isOutdated(o.old) || o.layer != "" && !c.isFirstHand(o.old) {
		return nil, nil
	}

	var assets []state.Asset
	var sources []*ingest.Source
	if o.layer != "" {
		if same, err := c.isLayerOf(ctx, o); !same {
			return nil, err
		}
		assets = append(assets, o.old)
	}
	if isStoredWhole {
		sources = append([]*ingest.Source{o.Source}, o.sides...)
	}
	for _, s := range sources {
		if same, err := c.isStored(ctx, s, c.old[s.Name]); !same {
			return nil, err
		}
		assets = append(assets, c.old[s.Name])
	}
	return assets, nil
}

// isLayerOf reports whether the asset that an offer would replace was taken from the same bytes.
func (c *chooser) isLayerOf(ctx context.Context, o *offer) (bool, error) {
	if whole, err := c.isWhole(ctx, o.old); !whole {
		return false, err
	}
	sum, err := digest.File(ctx, o.Path)
	if err != nil || sum != o.old.SourceSHA256 {
		return false, err
	}
	sum, err = digestSides(ctx, o)
	return err == nil && sum == o.old.Sides, err
}

// isStored reports whether an asset has a file's bytes.
func (c *chooser) isStored(ctx context.Context, s *ingest.Source, old state.Asset) (bool, error) {
	if old.Stored == "" || old.Size != s.Size {
		return false, nil
	}
	if whole, err := c.isWhole(ctx, old); !whole {
		return false, err
	}
	return s.Matches(ctx, old.SHA256, old.Size)
}

// isWhole looks for an asset's stored files, because publishing a file again is also how
// a lost one is made good. Reading them to find damage would double the work, so that is
// done only when the publisher allows an unchanged file to be stored.
func (c *chooser) isWhole(ctx context.Context, old state.Asset) (bool, error) {
	for _, f := range old.Files() {
		info, err := c.ws.Data(c.Head).Stat(ctx, f.Key)
		if err == nil && c.opts.Allows(backend.GuardUnchanged) && !c.ws.Lazy() {
			err = store.Verify(ctx, c.Head.Table.Files, f)
		}
		lost := errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrDamaged)
		if err != nil && !lost {
			return false, err
		}
		if lost || info.Size != f.Size {
			c.notef("the stored file of %s is missing or damaged, so it is stored again", old.Name)
			return false, nil
		}
	}
	return true, nil
}
