package source

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
	"portolan/internal/format/ingest"
	"portolan/internal/format/rows"
	"portolan/internal/source/service"
)

// Given is what the user says of a source this time. What is nil or empty was not said.
type Given struct {
	Layer       string
	Where, Axes *string
	Private     *bool
}

// StaysPrivate reports whether the user has asked, now or for a collection's last source of that kind, that its
// address be kept back.
func (g Given) StaysPrivate(kind string, before []Remembered) bool {
	if g.Private != nil {
		return *g.Private
	}
	return slices.ContainsFunc(before, func(r Remembered) bool { return r.Private && r.Kind == kind })
}

// Settle names a collection's source and gives it what the user says, or else what they said last time.
func (s *Source) Settle(ctx context.Context, id backend.CollectionID, given Given, before []Remembered) error {
	s.Private = given.StaysPrivate(s.Kind, before)
	if s.Kind == File {
		return nil
	}
	if err := s.nameRows(id); err != nil {
		return err
	}
	var last Remembered
	if at := slices.IndexFunc(before, func(r Remembered) bool { return r.Name == s.Name }); at >= 0 {
		last = before[at]
	}
	// A filter may be what keeps rows private, so it never lapses unasked. Nor is a stranger's ever sent.
	switch {
	case given.Where != nil:
		s.Where = *given.Where
	case last.Known:
		s.Where = last.Where
	case last.Filtered:
		return fault.Errorf(backend.ErrInvalid,
			`it was last fetched with a filter; give that with --where, or --where "" to publish every feature`)
	}
	layer := given.Layer
	if last.Known && last.Address == s.Address {
		layer = cmp.Or(layer, last.Layer)
		s.Axes = last.Axes
	}
	if given.Axes != nil {
		s.Axes = *given.Axes
	}
	if s.Layer != "" {
		return nil
	}
	return s.Choose(ctx, layer)
}

// nameRows names the asset that will hold the rows of a service or a database.
func (s *Source) nameRows(id backend.CollectionID) error {
	s.Name = cmp.Or(s.Name, path.Base(string(id))+".parquet")
	if path.Ext(s.Name) == "" {
		s.Name += ".parquet"
	}
	if err := naming.CheckAsset(s.Name); err != nil {
		return err
	}
	if !ingest.NamedParquet(s.Name) {
		return fault.Errorf(backend.ErrInvalid, "its rows are stored as Parquet, so end the name in .parquet")
	}
	return nil
}

// Layers lists the layers of a source that is not a file.
func (s *Source) Layers(ctx context.Context) ([]service.Layer, error) {
	layers, err := s.service.Layers(ctx)
	if err == nil && len(layers) == 0 {
		err = fault.Errorf(backend.ErrNotFound, "it has no layers of features that may be read; check the address")
	}
	return layers, s.explain(err)
}

// Choose sets the layer to the one with an ID or a name, or to the only one if that is empty.
func (s *Source) Choose(ctx context.Context, wanted string) error {
	if s.Kind == PostGIS && wanted != "" { // It may be a table without geometry, which is not listed.
		s.Layer = wanted
		return nil
	}
	layers, err := s.Layers(ctx)
	if err != nil {
		return err
	}
	var names, matching []string
	for _, l := range layers {
		if l.ID == wanted || wanted == "" && len(layers) == 1 {
			s.Layer = l.ID
			return nil
		}
		if strings.EqualFold(l.Name, wanted) {
			matching = append(matching, l.ID)
		}
		names = append(names, l.Name)
	}
	switch {
	case len(matching) == 1:
		s.Layer = matching[0]
	case matching != nil:
		err = service.Invalidf("several layers are named %q; give --layer one of %s", wanted, rows.List(matching))
	case wanted == "":
		err = service.Invalidf("it has %d layers: %s; choose one with --layer, or publish each with --all-layers",
			len(names), rows.List(names))
	default:
		err = service.Invalidf("it has no layer %q; give --layer one of %s", wanted, rows.List(names))
	}
	return s.explain(err)
}
