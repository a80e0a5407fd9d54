package increment

import (
	"context"
	"io"
	"slices"

	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
)

// step notes how a consumer gets here from the old rows, unless that would cost about as much as the
// whole. piece has just the added rows, or is nil if no piece does.
func (s *storing) step(ctx context.Context, piece *rowset.Piece) error {
	if s.asset.SHA256 == s.old.SHA256 {
		s.set.Step = s.old.Set.Step
		return nil
	}
	s.set.Step = nil
	if piece == nil && 2*s.Added.Count() > s.asset.Rows {
		return nil
	}
	step := &rowset.Step{From: s.old.SHA256, GoneRows: s.Gone.Count()}
	s.set.Step = step
	if s.Added.Count() > 0 {
		step.Added = new(rowset.Piece)
	}
	if piece != nil {
		s.finishes = append(s.finishes, func() { *step.Added = rowset.Piece{File: piece.File, Rows: piece.Rows} })
	} else if step.Added != nil {
		_, err := s.addRows(ctx, step.Added, s.Added)
		if err != nil {
			return err
		}
	}
	if step.GoneRows == 0 {
		return nil
	}
	return s.addGone(ctx, step)
}

// addGone gives a step the hashes of the rows that went, and those rows too if it can.
func (s *storing) addGone(ctx context.Context, step *rowset.Step) error {
	err := s.addPlain(ctx, &step.Gone, "gone", func(out io.Writer) error {
		return rowset.Copy(ctx, out, s.Gone.OfHashes(s.older))
	})
	if err != nil || !s.canKeepRemoved(ctx) {
		return err
	}
	step.Removed = &rowset.Piece{Rows: step.GoneRows}
	part, err := s.work.Write(s.asset.Name, s.shape, func(path string) error {
		return s.described().Write(ctx, path, s.Gone.Of(s.before.Data()))
	})
	if err != nil {
		return err
	}
	return s.addPart(ctx, part, func() { step.Removed.File = FileOf(part) })
}

// canKeepRemoved reports whether the rows that went are few, fit the new columns, and are on this machine.
func (s *storing) canKeepRemoved(ctx context.Context) bool {
	folder, local := s.request.Head.Table.Files.(store.Folder)
	few := float64(s.Gone.Count()) <= mostDeadShare*float64(s.old.Rows)
	if !local || !few || !s.described().Continues(s.before.Described) {
		return false
	}
	return !slices.ContainsFunc(s.before.Pieces, func(p rowset.Piece) bool {
		_, err := folder.Stat(ctx, p.Key)
		return err != nil
	})
}
