package increment

import (
	"context"
	"io"
	"path/filepath"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/review/rowset"
)

// A checkpoint writes all the rows afresh once more than this share of those in the pieces are dead,
// because engines read dead rows too. With mostPieces, those after the first become one.
const (
	mostDeadShare = 0.1
	mostPieces    = 32
)

// Store works out what changed in each draft, and makes the files that hold it. major asks for checkpoints.
func (all Drafts) Store(ctx context.Context, major bool) error {
	for _, d := range all.sorted() {
		if err := d.store(ctx, major); err != nil {
			return err
		}
		if d.export == nil {
			continue
		}
		if err := d.export.Unchanged(); err != nil {
			return err
		}
	}
	return nil
}

// storing is the storing of one draft.
type storing struct {
	*Draft
	scratch string
	before  *rowset.Stored // This is nil if the draft follows no incremental asset.
	older   []rowset.Hashes
	rowset.Difference
}

func (d *Draft) store(ctx context.Context, major bool) (err error) {
	d.set, d.finishes = rowset.Set{Meanings: d.asset.Set.Meanings}, []func(){}
	if !d.Edited() {
		d.set, d.features = *d.old.Set, backend.Features{Unchanged: d.old.Rows}
		return nil
	}
	s := &storing{Draft: d}
	s.scratch, err = d.work.files.Scratch()
	if err != nil {
		return err
	}
	v := contents.New(d.request.Workspace, d.request.Head, d.request.Base)
	defer v.Close()
	if d.old.Set != nil {
		s.before = v.Set(d.old)
		s.older, err = s.keyedHashes(ctx, s.before)
		if err != nil {
			return err
		}
	}
	if d.export == nil {
		donor := contents.New(d.request.Workspace, d.request.Head, &state.Record{Shapes: [][]columns.Field{d.shape}})
		defer donor.Close()
		if err := s.openDonated(ctx, donor); err != nil {
			return err
		}
	}
	if s.before == nil {
		d.features.Added = d.asset.Rows
		return s.checkpoint(ctx)
	}
	if err := s.match(ctx); err != nil {
		return err
	}
	return s.continueOld(ctx, major)
}

func (s *storing) described() rowset.Described { return rowset.Described{Set: &s.set, Fields: s.shape} }

// keyedHashes returns the hashes of a set, with those of the collection's present key. It reads the
// pieces that were stored under another key.
func (s *storing) keyedHashes(ctx context.Context, set *rowset.Stored) ([]rowset.Hashes, error) {
	hashes, err := set.Hashes(ctx)
	if err != nil {
		return nil, err
	}
	for i, piece := range set.Pieces {
		if slices.Equal(piece.KeyedBy, s.request.Key) {
			continue
		}
		dead := hashes[i].Skip
		hashes[i], err = rowset.Hash(ctx, set.DataOf(piece), s.request.Key, filepath.Join(s.scratch, durable.Token()))
		if err != nil {
			return nil, err
		}
		hashes[i].Skip = dead
	}
	return hashes, nil
}

// match finds the rows that went and came, and counts the features.
func (s *storing) match(ctx context.Context) (err error) {
	s.Difference, err = rowset.Match(ctx, s.older, s.hashes, s.scratch)
	if err != nil {
		return err
	}
	var changed int64
	if s.request.Key != nil {
		changed, err = rowset.Changed(ctx, s.Gone.OfHashes(s.older), s.Added.OfHashes(s.hashes), s.scratch)
	}
	added := s.Added.Count()
	s.features = backend.Features{
		Added: added - changed, Removed: s.Gone.Count() - changed, Changed: changed, Unchanged: s.asset.Rows - added,
	}
	return err
}

// openDonated reads a set from another line of history as if it were an export. Its pieces are not taken
// as they are, because their dead rows may be drafts that were never meant to be public.
func (s *storing) openDonated(ctx context.Context, donor *contents.Version) (err error) {
	set := donor.Set(state.Asset{Name: s.asset.Name, Set: s.asset.Set})
	s.data = set.Data()
	s.hashes, err = s.keyedHashes(ctx, set)
	return err
}

// continueOld keeps as many of the old pieces as is worth while.
func (s *storing) continueOld(ctx context.Context, major bool) error {
	dead, err := s.before.DeadRows(ctx)
	if err != nil {
		return err
	}
	dead = dead.Or(s.Gone)
	pieces, fresh := s.before.Pieces, s.Added
	if len(pieces) >= mostPieces {
		pieces, dead, fresh = pieces[:1], dead[:1], s.Added.Or(s.Recent)
	}
	tooDead := float64(dead.Count()) > mostDeadShare*float64(s.asset.Rows+dead.Count())
	if major || tooDead || len(pieces) == 0 || !s.described().Continues(s.before.Described) {
		if err := s.checkpoint(ctx); err != nil {
			return err
		}
		return s.step(ctx, nil)
	}
	return s.keepPieces(ctx, pieces, dead, fresh)
}

// keepPieces makes the set of some old pieces with their dead rows, and one more that has the fresh rows.
func (s *storing) keepPieces(ctx context.Context, pieces []rowset.Piece, dead, fresh rowset.Picks) (err error) {
	// The slice has room for a new piece, so that pointers into it stay true.
	s.set.Pieces = append(make([]rowset.Piece, 0, len(pieces)+1), pieces...)
	for i := range pieces {
		piece := &s.set.Pieces[i]
		piece.DeadRows = int64(dead[i].GetCardinality())
		if !slices.Equal(piece.KeyedBy, s.request.Key) {
			s.older[i].Skip = nil
			if err := s.addHashes(ctx, piece, s.older[i]); err != nil {
				return err
			}
		}
	}
	var added *rowset.Piece
	if fresh.Count() > 0 {
		added, err = s.appendPiece(ctx, fresh)
		if err != nil {
			return err
		}
		dead = append(dead, roaring.New())
	}
	if dead.Count() > 0 {
		err := s.addPlain(ctx, &s.set.Dead, "dead", func(out io.Writer) error {
			_, err := dead.WriteTo(out)
			return err
		})
		if err != nil {
			return err
		}
	}
	if fresh.Count() != s.Added.Count() {
		added = nil
	}
	return s.step(ctx, added)
}

// checkpoint makes all the export's rows the only piece.
func (s *storing) checkpoint(ctx context.Context) error {
	s.set.Pieces = []rowset.Piece{}
	if s.export == nil && len(s.data) == 1 && s.data[0].DeadRows == 0 { // A donated checkpoint serves as it is.
		s.set.Pieces = s.asset.Set.Pieces
		return nil
	}
	var all rowset.Picks
	for _, f := range s.data {
		live, err := f.LiveRows(ctx)
		if err != nil {
			return err
		}
		all = append(all, live)
	}
	if all.Count() == 0 {
		return nil
	}
	_, err := s.appendPiece(ctx, all)
	return err
}
