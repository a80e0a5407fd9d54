package intake

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"portolan/internal/base/durable"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/declare"
	"portolan/internal/format/ingest"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
)

// This file makes all the assets of a version follow the declared columns, whether their files are given or not.

// secondHand ends the [state.Asset.Declarations] of an asset that had to be read again without its source.
const secondHand = "+"

// isOutdated reports whether an asset was read under other declarations, in a way that may show.
func (c *chooser) isOutdated(a state.Asset) bool {
	shape := c.shapeOf(a)
	if c.declared == nil || shape == nil {
		return false
	}
	if c.declared.RenamesStored(shape) {
		return true
	}
	fingerprint := c.declared.Fingerprint(shape)
	if a.Source != "" && a.Converted.Key == "" && !declare.Affects(*c.declared, shape) {
		return false // Only its source could undo what earlier declarations did.
	}
	if a.Declarations != "" {
		return strings.TrimSuffix(a.Declarations, secondHand) != fingerprint
	}
	// Text may have been read as another date or number than a format says.
	hasFormat := func(f columns.Field) bool { return c.declared.Of(f.Name).Format != "" }
	isConverted := a.Digest != ""
	return declare.Affects(*c.declared, shape) || isConverted && slices.ContainsFunc(shape, hasFormat)
}

// isFirstHand reports whether a layer was read from its source under the present declarations.
func (c *chooser) isFirstHand(a state.Asset) bool {
	return a.Declarations == "" || c.declared == nil || a.Declarations == c.declared.Fingerprint(c.Base.Shapes[a.Shape])
}

// declare gives an offer the declarations, and the columns to agree with.
func (c *chooser) declare(ctx context.Context, o *offer) error {
	o.Previous = c.agreed
	if c.declared == nil {
		return nil
	}
	o.Declarations = *c.declared
	shape := c.shapeOf(o.old)
	if slices.ContainsFunc(shape, func(f columns.Field) bool { return f.InFile != "" }) {
		same, err := c.hasSameBytes(ctx, o)
		if err != nil {
			return err
		}
		if same {
			o.Declarations = o.Declarations.Keeping(shape)
		}
	}
	o.Previous = o.Declarations.WithAliases(c.agreed)
	return nil
}

func (c *chooser) hasSameBytes(ctx context.Context, o *offer) (bool, error) {
	if o.isAgain {
		return true, nil
	}
	if o.old.Source != "" {
		return c.isLayerOf(ctx, o)
	}
	return o.Matches(ctx, o.old.SHA256, o.old.Size)
}

// outdatedOffers offers the outdated assets that would otherwise carry over, and the ready inputs that
// the declarations would change. It returns the other ready inputs too.
func (c *chooser) outdatedOffers(ctx context.Context, given []offer, r Request,
) (offers []offer, ready []*Input, _ error) {
	if c.declared == nil {
		return nil, r.Ready, nil
	}
	going, stems := map[string]bool{}, map[string]bool{}
	for _, o := range given {
		going[o.Name], going[o.old.Name] = true, true
		if o.Format != nil && !o.Flags.Raw {
			stems[state.Stem(sides.Dataset(o.Name))] = true
		}
	}
	for _, in := range r.Ready {
		going[in.Name] = true
		if !declare.Affects(*c.declared, in.Fields()) {
			ready = append(ready, in)
			continue
		}
		o, err := c.offerExport(in)
		if err != nil {
			return nil, nil, err
		}
		offers = append(offers, o)
	}
	for _, a := range c.Base.Assets {
		if c.leaves(a.Name) || going[a.Name] || a.Set != nil && stems[state.Stem(a.Name)] || !c.isOutdated(a) {
			continue
		}
		o, err := c.offerAgain(ctx, a, r)
		if err != nil {
			return nil, nil, err
		}
		offers = append(offers, o)
	}
	return offers, ready, nil
}

func (c *chooser) offerAgain(ctx context.Context, a state.Asset, r Request) (offer, error) {
	if a.Set == nil {
		return c.offerStored(ctx, a)
	}
	in, err := r.Export(a)
	if err != nil {
		return offer{}, err
	}
	return c.offerExport(in)
}

// offerExport offers the rows of an incremental asset, which have just been written as one file.
func (c *chooser) offerExport(in *Input) (offer, error) {
	source, err := ingest.Stat(in.Name, in.Path)
	job := convert.Job{Source: source, Format: convert.Parquet}
	return offer{Job: job, old: c.old[in.Name], isAgain: true}, err
}

// offerStored copies an asset and its side files to a folder of their own, and offers them as they were read.
func (c *chooser) offerStored(ctx context.Context, a state.Asset) (o offer, _ error) {
	scratch, err := c.Scratch()
	if err != nil {
		return o, err
	}
	o = offer{old: a, isAgain: true}
	folder := store.Folder(filepath.Join(scratch, durable.Token()))
	for _, part := range append([]state.Asset{a}, c.sides[a.Name]...) {
		err := store.Copy(ctx, c.ws.Data(c.Head), part.Original(), folder, part.Name, store.PutOptions{}, func(int64) {})
		if err != nil {
			return o, storedError{err, strings.NewReplacer()}
		}
		source, err := ingest.Stat(part.Name, folder.Join(part.Name))
		if err != nil {
			return o, err
		}
		o.sides = append(o.sides, source)
	}
	o.Source, o.sides = o.sides[0], o.sides[1:]
	for _, side := range o.sides {
		o.Sides = append(o.Sides, side.Path)
	}
	o.Flags, o.Overruled = c.remembered(a), &a.Declared
	if a.Source != "" {
		o.Flags = convert.Flags{Optimize: true}
	}
	o.Partitions = c.partitionsOf(a.Name)
	o.Format, err = convert.FormatOf(o.Source, o.Flags)
	return o, err
}

// storedError is a failure to read a stored file again.
type storedError struct {
	error
	names *strings.Replacer // It puts the asset's name for the path of its copy, which would only confuse.
}

func (e storedError) Unwrap() error { return e.error }

func (e storedError) Error() string {
	return "a published file must be read again, because its declared columns have changed: " +
		e.names.Replace(e.error.Error())
}

// explain says why a file that the publisher did not name is being read.
func (o *offer) explain(err error) error {
	if err == nil || !o.isAgain || errors.Is(err, context.Canceled) {
		return err
	}
	return storedError{err, strings.NewReplacer(sides.Dataset(o.Path), sides.Dataset(o.Name))}
}

// stamp records the declarations under which an offer's first input was read.
func (c *chooser) stamp(o *offer, in *Input) {
	if in.Fields() == nil || in.Converted == nil && in.About.Source == "" {
		return
	}
	in.About.Declarations = o.Declarations.Fingerprint(in.Fields())
	if o.isAgain && o.old.Source != "" {
		in.About.Declarations += secondHand
		in.About.Source, in.About.SourceSHA256 = o.old.Source, o.old.SourceSHA256
		in.About.Flags, in.About.Declared = o.old.Flags, o.old.Declared
		in.About.Sides, in.About.WholeSource = o.old.Sides, o.old.WholeSource
		in.About.Enclosed = o.old.Enclosed
		columns.InheritMeanings(in.Fields(), o.Declarations.Rename(c.Base.Shapes[o.old.Shape]))
	}
}

// shapeWithoutRows returns the columns that an asset had, as they are declared now.
func (o *offer) shapeWithoutRows(had []columns.Field) []columns.Field {
	shape := o.Declarations.Rename(had)
	for i, f := range shape {
		kind := o.Declarations.Of(f.Name).Type
		if kind != "" && f.Geometry == nil && !strings.HasPrefix(f.Type, kind) {
			shape[i].Type, shape[i].Settled = kind, columns.Settled{}
		}
	}
	return shape
}

// identify tells the fresh inputs' columns which of the previous ones they continue.
func (c *chooser) identify(carried []state.Asset) error {
	var fresh, others [][]columns.Field
	stems := map[string]bool{} // An incremental asset gives way to a file that differs only in its extension.
	for _, in := range c.fresh {
		if in.Fields() != nil {
			fresh = append(fresh, in.Fields())
			stems[state.Stem(sides.Dataset(in.Name))] = true
		}
	}
	seen := map[int]bool{}
	for _, a := range carried {
		if a.Tabular && !seen[a.Shape] && (a.Set == nil || !stems[state.Stem(a.Name)]) {
			seen[a.Shape] = true
			others = append(others, c.Base.Shapes[a.Shape])
		}
	}
	if c.declared != nil {
		return c.declared.Identify(fresh, others, c.AfterFields)
	}
	for _, fields := range fresh { // An engine's files lack what was said of their columns.
		columns.InheritMeanings(fields, c.AfterFields)
	}
	return columns.Declarations{}.Identify(fresh, others, c.AfterFields)
}
