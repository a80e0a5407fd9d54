package intake

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/mediatype"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/declare"
	"portolan/internal/format/ingest"
	"portolan/internal/format/rows"
	"portolan/internal/format/sides"
	"portolan/internal/review/featurediff"
)

// inputsOf turns an offer that is not stored yet into inputs: the asset that may have rows,
// and then the others. It converts once, however often the publish plans again. source is
// the offer's, with its footer if it is Parquet.
func (c *chooser) inputsOf(ctx context.Context, o *offer, source *ingest.Source) ([]*Input, error) {
	key := fmt.Sprintf("%q %q %#v", o.Name, o.layer, o.Flags)
	if o.isAgain { // Another attempt may find other bytes under its name.
		key += o.old.Identity()
	}
	if !o.Flags.Raw && (o.Format.Converted() || o.needsRewrite(source)) {
		key += digest.Bytes(fmt.Append(nil, columns.Types(o.Previous), o.Partitions))
		for _, f := range o.Previous {
			key += fmt.Sprint(f.Settled)
		}
	}
	if c.made[key] == nil {
		inputs, err := c.newInputs(ctx, o, source)
		if err != nil {
			return nil, err
		}
		c.made[key] = inputs
	}
	return c.made[key], c.markReexport(ctx, c.made[key])
}

func (o *offer) needsRewrite(s *ingest.Source) bool {
	if s.Parquet == nil {
		return false
	}
	if o.Flags.Optimize || s.Parquet.NeedsRewrite() != nil {
		return true
	}
	return lacksPartition(s.Parquet.Fields, o.Partitions) || declare.Affects(o.Declarations, s.Parquet.Fields)
}

func (c *chooser) newInputs(ctx context.Context, o *offer, source *ingest.Source) ([]*Input, error) {
	whole := c.NewInput(source)
	if o.Format == nil {
		if mediatype.HoldsRows(o.Name) && !(convert.Flags{}).With(c.opts.Input).Raw {
			why := rows.Unreadf("its format is not read; export it as GeoPackage or CSV")
			if err := c.acceptAsPlain(o, why); err != nil {
				return nil, err
			}
		}
		return c.withSides(ctx, o, []*Input{whole}, whole)
	}
	inputs, err := c.readAs(ctx, o, whole)
	if errors.Is(err, rows.ErrNotData) {
		inputs, err = []*Input{whole}, c.acceptAsPlain(o, err)
	}
	if err != nil {
		return nil, err
	}

	o.noteReading(inputs[0])
	c.stamp(o, inputs[0])
	return c.withSides(ctx, o, inputs, whole)
}

// noteReading records in an offer's first input how that was read.
func (o *offer) noteReading(in *Input) {
	in.given = sides.Dataset(o.Path)
	about := &in.About
	about.Flags = new(o.Flags)
	if o.Flags.CRS != "" {
		about.Declared = o.Declared
	}
	// The same bytes in another partition's folder give other rows.
	if o.Flags != (convert.Flags{}) || about.Digest != "" || o.Partitions != nil {
		reading := fmt.Appendf(nil, "%+v %s %v", o.Flags, about.Digest, columns.Types(in.Fields()))
		if o.Partitions != nil {
			reading = fmt.Append(reading, o.Partitions)
		}
		about.Reading = state.ShortHash(digest.Bytes(reading))
	}
}

// readAs reads a file in its format.
func (c *chooser) readAs(ctx context.Context, o *offer, whole *Input) (_ []*Input, err error) {
	switch {
	case o.Flags.Raw:
		if c.opts.Input.Raw == nil && !o.explained && o.Format != convert.Raster {
			c.notef("%s was published as a plain file, and stays one; --raw=false would put its rows in the table", o.Name)
		}
	case o.Format == convert.Raster:
		err = c.placeRaster(o, whole)
	case o.Format == convert.Parquet:
		err = c.rewriteIfNeeded(ctx, o, whole)
	default:
		return c.convert(ctx, o, whole)
	}
	return []*Input{whole}, err
}

// acceptAsPlain decides whether a file that turns out to have no features may be stored unread.
func (c *chooser) acceptAsPlain(o *offer, why error) error {
	if o.Flags.Layer != "" {
		return fault.Errorf(backend.ErrInvalid,
			"%s has no layer %q to pick: %v; unpack it, or check the file", o.Path, o.Flags.Layer, why)
	}
	if o.old.Tabular {
		return fault.Errorf(backend.ErrInvalid,
			"%s had rows in %s, but now %v; check the file, or store it without rows with --raw",
			o.Path, c.Previous.Number, why)
	}
	if errors.Is(why, rows.ErrUnread) && !c.isMeantAsPlain(o.Name) {
		return fault.Errorf(backend.ErrInvalid,
			"%s would give the table no rows: %v, or publish it on its own with --raw to store it as it is",
			sides.Dataset(o.Path), why)
	}
	c.notef("%s is stored as a plain file: %v", o.Name, why)
	return nil
}

// isMeantAsPlain reports whether an asset was published without rows before, or is another form of
// a file of the same name that has them.
func (c *chooser) isMeantAsPlain(name string) bool {
	if _, published := c.old[name]; published {
		return true
	}
	isTwin := func(other string) bool { return other != name && state.Stem(other) == state.Stem(name) }
	for _, s := range c.given {
		// The formats after CSV may need a program that is missing, so they count only once they have been read.
		format := convert.Named(s.Name)
		isRead := format != nil && format.Rank() <= convert.Delimited.Rank() || c.stems[state.Stem(name)] == s.Name
		if isTwin(s.Name) && isRead {
			return true
		}
	}
	staysAsTwin := func(a state.Asset) bool { return a.Tabular && isTwin(a.Name) && !c.leaves(a.Name) }
	return slices.ContainsFunc(c.Base.Assets, staysAsTwin)
}

func (c *chooser) rewriteIfNeeded(ctx context.Context, o *offer, in *Input) error {
	in.job = new(o.Job)
	if !o.needsRewrite(in.Source) {
		return nil
	}
	into, err := c.ws.TableStore(ctx, c.Head)
	if err != nil {
		return err
	}
	in.adaptable = true
	return c.rewrite(ctx, in, into)
}

// convert returns the whole file with its rows, or else one layer, so that the others
// are not given away.
func (c *chooser) convert(ctx context.Context, o *offer, whole *Input) ([]*Input, error) {
	scratch, err := c.Scratch()
	if err != nil {
		return nil, err
	}
	r, err := o.Convert(ctx, scratch)
	if err != nil {
		return nil, err
	}
	if o.layer != "" || len(r.OtherLayers) > 0 {
		return c.oneLayer(ctx, o, whole, r)
	}
	whole.Converted, whole.adaptable = c.NewFile(r.Source), o.Format.Text
	whole.About.Digest, whole.About.Enclosed = r.Digest, r.Enclosures

	// A text file with no features names no columns, so it keeps those that it had.
	unnamed := o.Format.Text && r.Parquet.Rows() == 0 && len(featurediff.Visible(r.Parquet.Fields)) <= 1
	had := c.shapeOf(o.old)
	if unnamed && had != nil {
		whole.shape = columns.Fill(o.shapeWithoutRows(had), r.Parquet.Fields)
	}
	return []*Input{whole}, nil
}
