package redact

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/internal/collection/banned"
	"portolan/internal/collection/increment"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/rowset"
)

// piece is a stored piece, and what becomes of it.
type piece struct {
	rowset.Piece
	first  version         // This is the oldest version that has it.
	set    *rowset.Stored  // This is that version's asset.
	live   *roaring.Bitmap // Some kept version has these rows.
	frozen bool            // A version that is not to be rewritten has it.

	// doom sets these.
	doomed  *roaring.Bitmap
	reasons map[string]*roaring.Bitmap // These are the purged features, by the reason for their purge.
	next    rowset.Piece               // This has the other rows. It is zero if there are none.
}

// notePieces notes which rows of its pieces a version has.
func (e *erasing) notePieces(ctx context.Context, v version) error {
	for _, a := range v.Record.Assets {
		if a.Set == nil {
			continue
		}
		set := v.Set(a)
		for i, data := range set.Data() {
			p := e.pieces[data.Key]
			if p == nil {
				p = &piece{Piece: a.Set.Pieces[i], first: v, set: set, live: roaring.New()}
				e.pieces[data.Key] = p
			}
			p.frozen = p.frozen || !e.mayRewrite(v)
			if p.frozen {
				continue
			}
			live, err := data.LiveRows(ctx)
			if err != nil {
				return err
			}
			p.live.Or(live)
		}
	}
	return nil
}

// doom finds a piece's rows that must go, and stores the others. It does that once.
func (e *erasing) doom(ctx context.Context, p *piece) error {
	if p.doomed != nil {
		return nil
	}
	p.doomed, p.next = roaring.New(), p.Piece
	if p.frozen {
		return nil
	}
	p.doomed, p.reasons = roaring.Flip(p.live, 0, uint64(p.Rows)), map[string]*roaring.Bitmap{}
	for _, mark := range e.bans {
		ban, err := banned.BanOf(mark)
		if err != nil {
			return err
		}
		rows := cmp.Or(p.reasons[mark.Reason], roaring.New())
		err = ban.Each(ctx, p.set.DataOf(p.Piece), e.key, func(row uint32, _ uint64) { rows.Add(row) })
		if err != nil {
			return err
		}
		p.reasons[mark.Reason] = rows
		p.doomed.Or(rows)
	}
	if p.doomed.IsEmpty() {
		return nil
	}
	e.settled[p.Key], e.settled[p.Hashes.Key] = true, true
	p.next = rowset.Piece{}
	kept := roaring.Flip(p.doomed, 0, uint64(p.Rows))
	if kept.IsEmpty() {
		return nil
	}
	return e.storeKept(ctx, p, kept)
}

// storeKept stores some rows of a piece in their order, with the piece's own columns.
func (e *erasing) storeKept(ctx context.Context, p *piece, kept *roaring.Bitmap) error {
	data := p.set.DataOf(p.Piece).Only(kept)
	own := rowset.Described{Set: p.set.Set}
	err := data.With(ctx, func(footer *parquetfile.File, _ io.ReaderAt) error {
		own.Fields = footer.Fields
		return nil
	})
	if err != nil {
		return err
	}
	hashes := p.set.Open.Hashes(p.Hashes, p.Rows).Only(kept)
	want, err := rowset.Digest(ctx, hashes)
	if err != nil {
		return err
	}
	rows, err := e.work.Write(p.set.Asset, own.Fields, func(path string) error {
		if err := own.Copy(ctx, path, data); err != nil {
			return err
		}
		return rowset.Prove(ctx, path, want)
	})
	if err != nil {
		return fmt.Errorf("write %s again: %w", p.Key, err)
	}
	if err := e.store(ctx, p.first, rows); err != nil {
		return err
	}
	side, err := e.work.Plain(p.set.Asset, "hashes", func(out io.Writer) error {
		return rowset.Copy(ctx, out, []rowset.Hashes{hashes})
	})
	if err != nil {
		return err
	}
	if err := e.store(ctx, p.first, side); err != nil {
		return err
	}
	p.next = increment.PieceOf(rows, rowset.Piece{Rows: data.Live(), KeyedBy: p.KeyedBy, Hashes: increment.FileOf(side)})
	return nil
}

// moved returns where those of some rows that are not doomed are in the next piece.
func (p *piece) moved(rows *roaring.Bitmap) *roaring.Bitmap {
	moved := roaring.New()
	for row := range roaring.Values(roaring.AndNot(rows, p.doomed)) {
		moved.Add(row - uint32(p.doomed.Rank(row)))
	}
	return moved
}
