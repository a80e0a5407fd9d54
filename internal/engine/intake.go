package engine

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/convert"
	"portolan/internal/digest"
	"portolan/internal/fault"
	"portolan/internal/formats/shapefile"
	"portolan/internal/ingest"
)

// This file works out, against one head, how each given file is to be read, and which
// are published already.

// intake is that work for one attempt.
type intake struct {
	*publication
	head *head
	plan *plan

	old    map[string]assetRecord   // the base version's assets
	sides  map[string][]assetRecord // by their main file
	layers map[string][]assetRecord // by the file that they came from

	previous []columns.Field   // what a conversion should agree with
	stems    map[string]string // the given files that supply rows

	fresh   []*input
	same    []assetRecord   // given, and stored already
	settled map[string]bool // the old assets whose fate has been decided
}

// offer is a given file, or one layer of it, with the asset that it would replace.
type offer struct {
	convert.Job
	old   assetRecord
	sides []*ingest.Source
	layer string // the name of its asset, if that is known to be one layer only
}

func newIntake(p *publication, h *head, plan *plan) *intake {
	t := &intake{publication: p, head: h, plan: plan, old: map[string]assetRecord{}, sides: map[string][]assetRecord{}, layers: map[string][]assetRecord{}}
	for _, a := range plan.base.Assets {
		if t.old[a.Name] = a; a.PartOf != "" {
			t.sides[a.PartOf] = append(t.sides[a.PartOf], a)
		} else if a.Source != "" && !slices.Contains(p.opts.Removed, a.Name) {
			t.layers[a.Source] = append(t.layers[a.Source], a)
		}
	}
	return t
}

// takeAll reads text files again if they give one column different types, as when it
// has only whole numbers in one of them: first as the type that is not text, then as text.
func (t *intake) takeAll(ctx context.Context) error {
	offers, err := t.offers()
	if err != nil {
		return err
	}
	var agreed []columns.Field
	for round := 0; ; round++ {
		t.previous = columns.Overlay(t.plan.afterFields, agreed)
		t.fresh, t.same, t.settled, t.stems = slices.Clone(t.named), nil, map[string]bool{}, map[string]string{}
		for _, in := range t.named {
			t.settled[in.Name] = true
		}
		for _, o := range offers {
			if err := t.take(ctx, &o); err != nil {
				return err
			}
		}
		clashes := t.clashes(round > 0)
		if len(clashes) == 0 || round == 2 {
			return nil
		}
		agreed = columns.Overlay(agreed, clashes)
	}
}

func (t *intake) clashes(asText bool) []columns.Field {
	var shapes [][]columns.Field
	text := false
	for _, in := range t.fresh {
		shapes = append(shapes, in.fields())
		text = text || (in.converted != nil && in.job == nil && convert.Named(in.Name) != nil && convert.Named(in.Name).Text)
	}
	if !text {
		return nil
	}
	return columns.Compromise(shapes, asText)
}

// offers returns the best formats first.
func (t *intake) offers() (offers []offer, err error) {
	given, err := t.withMainFiles()
	if err != nil {
		return nil, err
	}
	claimed, used := map[string]string{}, map[string]bool{}
	for _, s := range given {
		made, err := t.offersOf(s)
		if err != nil {
			return nil, err
		}
		for _, o := range made {
			for _, side := range o.sides {
				claimed[side.Name] = side.Path
			}
			for _, name := range o.Flags.Names() {
				used[name] = true
			}
		}
		offers = append(offers, made...)
	}
	for _, s := range given {
		if path, isSide := claimed[s.Name]; isSide && filepath.Clean(path) != filepath.Clean(s.Path) {
			return nil, fault.Errorf(backend.ErrInvalid, "%s and %s, which is part of a Shapefile, would both be the asset %q; leave one out", s.Path, path, s.Name)
		}
	}
	for _, name := range (convert.Flags{}).With(t.opts.Input).Names() {
		if !used[name] {
			t.warnOnce("%s applies to none of the files that were named, and is ignored", name)
		}
	}
	if optimize := t.opts.Input.Optimize; optimize != nil && *optimize && len(given) == 0 {
		t.warnOnce("--optimize applies only to files that are published; name them")
	}
	offers = slices.DeleteFunc(offers, func(o offer) bool { return claimed[o.Name] != "" })
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.Format.Rank(), b.Format.Rank()) })
	return offers, nil
}

// withMainFiles adds the Shapefile of each side file that was given without it, because
// its rows come from them all.
func (t *intake) withMainFiles() ([]*ingest.Source, error) {
	given, added := slices.Clone(t.given), map[string]bool{}
	for _, s := range t.given {
		main := t.old[s.Name].PartOf
		if _, named := t.opts.Assets[main]; main == "" || named || added[main] || t.opts.Replace || slices.Contains(t.opts.Removed, main) {
			continue
		}
		stem, _ := shapefile.MainOf(s.Path)
		source, err := ingest.Stat(main, stem+path.Ext(main))
		if err != nil {
			return nil, fault.Errorf(backend.ErrInvalid, "%s is part of %s, which is not beside it; publish the whole Shapefile", s.Path, main)
		}
		given, added[main] = append(given, source), true
	}
	return given, nil
}

// offersOf returns one offer, or one for each layer of the file that is published.
func (t *intake) offersOf(s *ingest.Source) (offers []offer, err error) {
	asked := t.opts.Input
	olds := slices.DeleteFunc(slices.Clone(t.layers[s.Name]), func(a assetRecord) bool {
		return (asked.Layer != nil && !strings.EqualFold(*asked.Layer, a.Flags.Layer)) || (asked.Raw != nil && *asked.Raw)
	})
	if len(olds) == 0 {
		olds = []assetRecord{t.old[s.Name]}
	}
	for _, old := range olds {
		o := offer{Job: convert.Job{Source: s}, old: old}
		if old.Flags != nil {
			o.Flags = *old.Flags
		} else if old.Stored != "" && !old.Tabular && convert.Named(s.Name).Converted() && old.PartOf == "" {
			// Format 1 stored it unread, and its rows may be in another asset.
			if o.Flags.Raw = true; o.Flags.With(asked).Raw {
				t.warnOnce("%s was published as a plain file, and stays one; --raw=false would put its rows in the table", s.Name)
			}
		}
		if o.Flags = o.Flags.With(asked); asked.CRS == nil {
			o.Overruled = &old.Declared
		}
		if o.Format, err = convert.FormatOf(s, o.Flags); err != nil {
			return nil, err
		}
		o.Flags.Optimize = t.plan.optimize
		if o.Flags = o.Flags.For(o.Format); o.Format.HasLayers() && !o.Flags.Raw && (old.Source != "" || ingest.NamedParquet(s.Name)) {
			o.layer = cmp.Or(old.Name, s.Name)
		}
		if o.Format == convert.Shapefile {
			if o.sides, err = sidesOf(s); err != nil {
				return nil, err
			}
		}
		offers = append(offers, o)
	}
	return offers, nil
}

// sidesOf names a Shapefile's side files after its asset.
func sidesOf(main *ingest.Source) (sides []*ingest.Source, err error) {
	paths, err := shapefile.SideFiles(main.Path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", main.Path, err)
	}
	for _, side := range paths {
		if info, err := os.Stat(side); err == nil && info.Size() == 0 { // it says nothing, and no asset is empty
			continue
		}
		stem, _ := shapefile.MainOf(side)
		name := strings.TrimSuffix(main.Name, path.Ext(main.Name)) + side[len(stem):]
		s, err := ingest.Stat(name, side)
		if err = cmp.Or(err, backend.ValidateAssetName(name)); err != nil {
			return nil, err
		}
		sides = append(sides, s)
	}
	return sides, nil
}

// take adds an offer to the fresh assets, unless it is stored already.
func (t *intake) take(ctx context.Context, o *offer) (err error) {
	o.Previous, o.Note = t.previous, func(note string) { t.warnOnce("%s: %s", o.Path, note) }
	if err := o.Format.Settled(o.Path); err != nil && !o.Flags.Raw {
		return err
	}
	if twin := t.stems[stemOf(o.Name)]; twin != "" && twin != o.Name && o.Format.Converted() && !o.Flags.Raw && !o.old.Tabular && o.layer == "" && !t.opts.Force {
		t.warnOnce("%s is stored as a plain file, because %s has the same name and supplies the rows; --force --raw=false would add its rows too", o.Name, twin)
		o.Flags = convert.Flags{Raw: true}
	}
	source := o.Source
	if o.Format == convert.Parquet && !o.Flags.Raw {
		if source, err = o.Inspect(); err != nil {
			return err
		}
	}
	same, err := t.storedAs(ctx, o)
	if err != nil {
		return err
	}
	for _, a := range same {
		if !t.settled[a.Name] {
			t.same = append(t.same, a)
		}
		t.settle(o, a.Name, a.Tabular)
	}
	if same != nil {
		return nil
	}
	inputs, err := t.inputsOf(ctx, o, source)
	for _, in := range inputs {
		if t.settled[in.Name] && in.Name != o.Name {
			return fault.Errorf(backend.ErrInvalid, "%s and another file would both be the asset %q; name one of them with NAME=FILE", o.Path, in.Name)
		} else if !t.settled[in.Name] {
			t.fresh = append(t.fresh, in)
		}
		if t.settle(o, in.Name, in.fields() != nil); len(t.given) > 1 && in.fields() != nil {
			t.previous = columns.Fill(t.previous, slices.DeleteFunc(slices.Clone(in.fields()), func(f columns.Field) bool {
				return o.Format.Text && f.Geometry == nil // its types are only its values'
			}))
		}
	}
	if err == nil && o.Format.HasLayers() && !o.Flags.Raw && (t.old[o.Name].Tabular || t.opts.Input.KeepSource != nil) {
		t.settled[o.Name] = true // an earlier copy of the whole file goes, unless it was just kept
	}
	return err
}

func (t *intake) settle(o *offer, name string, tabular bool) {
	if t.settled[name] = true; tabular {
		t.stems[stemOf(o.Name)] = o.Name
	}
}

// storedAs returns the assets that an offer would give, if they are all there and were
// made of the same bytes in the same way.
func (t *intake) storedAs(ctx context.Context, o *offer) ([]assetRecord, error) {
	if o.old.Stored == "" || o.old.PartOf != "" || o.Flags != *cmp.Or(o.old.Flags, &convert.Flags{Raw: o.Format.Converted()}) {
		return nil, nil
	}
	assets, files := []assetRecord{o.old}, map[*ingest.Source]assetRecord{}
	if o.layer == "" {
		files[o.Source] = o.old
	} else if whole, err := t.isWhole(ctx, o.old); !whole {
		return nil, err
	} else if sum, err := digest.File(ctx, o.Path); err != nil || sum != o.old.SourceSHA256 {
		return nil, err
	} else if o.Flags.KeepSource {
		assets, files[o.Source] = append(assets, t.old[o.Name]), t.old[o.Name]
	}
	if o.old.Flags != nil && len(o.sides) != len(t.sides[o.Name]) {
		return nil, nil
	}
	for _, side := range o.sides {
		assets, files[side] = append(assets, t.old[side.Name]), t.old[side.Name]
	}
	for s, old := range files {
		if same, err := t.isStored(ctx, s, old); !same {
			return nil, err
		}
	}
	return assets, nil
}
