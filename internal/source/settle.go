package source

import (
	"cmp"
	"context"
	"path"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/ingest"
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
		layer, s.Axes = cmp.Or(layer, last.Layer), last.Axes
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
	if err := backend.ValidateAssetName(s.Name); err != nil {
		return err
	}
	if !ingest.NamedParquet(s.Name) {
		return fault.Errorf(backend.ErrInvalid, "its rows are stored as Parquet, so end the name in .parquet")
	}
	return nil
}
