package increment

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"path/filepath"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/deletes"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/ingest"
	"portolan/internal/review/rowset"
)

func (s *storing) appendPiece(ctx context.Context, rows rowset.Picks) (*rowset.Piece, error) {
	s.set.Pieces = append(s.set.Pieces, rowset.Piece{})
	piece := &s.set.Pieces[len(s.set.Pieces)-1]
	hashes, err := s.addRows(ctx, piece, rows)
	if err != nil {
		return nil, err
	}
	return piece, s.addHashes(ctx, piece, hashes)
}

// addRows writes some of the draft's rows as a part, and returns the hashes of that file. They are
// read back from it, and so prove that it has the rows.
func (s *storing) addRows(ctx context.Context, piece *rowset.Piece, rows rowset.Picks) (none rowset.Hashes, err error) {
	part, err := s.work.Write(s.asset.Name, s.shape, func(path string) error {
		return s.described().Write(ctx, path, rows.Of(s.data))
	})
	if err != nil {
		return none, err
	}
	if err := s.addPart(ctx, part, func() { *piece = PieceOf(part, *piece) }); err != nil {
		return none, err
	}
	piece.Rows = rows.Count()

	data := part.Data()
	data.Fields = s.shape
	hashes, err := rowset.Hash(ctx, data, s.request.Key, filepath.Join(s.scratch, durable.Token()))
	if err != nil {
		return none, err
	}
	got, err := rowset.Digest(ctx, hashes)
	if err != nil {
		return none, err
	}
	want, err := rowset.Digest(ctx, rows.OfHashes(s.hashes)...)
	if err == nil && got != want {
		err = fault.Errorf(backend.ErrConflict, "the rows of %s changed while they were being stored; wait until its "+
			"file is written, then publish again", s.asset.Name)
	}
	return hashes, err
}

// PieceOf returns a piece with what is known of the part that has its rows.
func PieceOf(part *intake.Input, piece rowset.Piece) rowset.Piece {
	piece.File, piece.Tail = FileOf(part), part.Copy.Tail
	piece.Body, piece.Sketch = part.Size, int64(len(part.Copy.Scan.Sketch))
	return piece
}

// FileOf returns a part's stored file. Until it is stored, that has only a size.
func FileOf(part *intake.Input) rowset.File {
	return rowset.File{Key: part.Stored.Path, SHA256: part.Stored.SHA256, Size: cmp.Or(part.Stored.Size, part.Size)}
}

func (s *storing) addHashes(ctx context.Context, piece *rowset.Piece, hashes rowset.Hashes) error {
	piece.KeyedBy = s.request.Key
	return s.addPlain(ctx, &piece.Hashes, "hashes", func(out io.Writer) error {
		return rowset.Copy(ctx, out, []rowset.Hashes{hashes})
	})
}

// addPlain makes a part that is not Parquet.
func (s *storing) addPlain(ctx context.Context, file *rowset.File, extension string, write func(io.Writer) error,
) error {
	part, err := s.work.Plain(s.asset.Name, extension, write)
	if err != nil {
		return err
	}
	return s.addPart(ctx, part, func() { *file = FileOf(part) })
}

// Plain returns an input for a file that goes with an asset, and that write fills.
func (w *Work) Plain(asset, extension string, write func(io.Writer) error) (*intake.Input, error) {
	at, err := w.newPath()
	if err != nil {
		return nil, err
	}
	out, err := durable.Create(at)
	if err != nil {
		return nil, err
	}
	err = write(out)
	if err := errors.Join(err, out.Close()); err != nil {
		return nil, err
	}
	source, err := ingest.Stat(strings.TrimSuffix(asset, path.Ext(asset))+"."+extension, at)
	if err != nil {
		return nil, err
	}
	return w.files.NewInput(source), nil
}

func (s *storing) addPart(ctx context.Context, part *intake.Input, finish func()) error {
	into, err := s.request.TableStore(ctx, s.request.Head)
	if err != nil {
		return err
	}
	s.parts, s.finishes = append(s.parts, part), append(s.finishes, finish)
	return s.work.files.Read(ctx, []*intake.Input{part}, into)
}

// Deleted returns the dead rows of a version's pieces, by the locations of those in its table.
func Deleted(ctx context.Context, ws *workspace.Workspace, h *state.Head, r *state.Record) (deletes.Positions, error) {
	v := contents.New(ws, h, r)
	defer v.Close()
	positions := deletes.Positions{}
	for _, a := range r.Assets {
		if a.Set == nil {
			continue
		}
		dead, err := v.Set(a).DeadRows(ctx)
		if err != nil {
			return nil, err
		}
		for i, piece := range a.Set.Pieces {
			if piece.DeadRows > 0 {
				positions[h.Locate(piece.Key)] = dead[i]
			}
		}
	}
	return positions, nil
}
