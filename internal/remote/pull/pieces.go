package pull

import (
	"context"
	"io"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
	"portolan/internal/site/versionsfile"
)

// This file takes the features in an area from an incremental asset.

// fromPieces reads the row groups that can hold any from each piece, and passes over the dead rows.
func (c *cutting) fromPieces(ctx context.Context) error {
	asset := c.asset
	primary := columns.Primary(asset.set.Fields)
	if primary == nil {
		return nil
	}
	c.made.href = asset.href
	if c.dryRun {
		c.made.SHA256, c.hasRows = unknownHash, len(asset.set.Pieces) > 0
		return nil
	}
	stored, err := c.fetchParts(ctx, asset, []rowset.File{asset.set.Dead})
	if err != nil {
		return err
	}
	within, err := newArea(c.box, primary.Geometry.CRS, asset.set.Edges())
	if err != nil {
		return err
	}
	rows := func(ctx context.Context, emit func([]canon.Value) error) error {
		for i, data := range stored.Data() {
			if err := c.readPiece(ctx, asset.set.Pieces[i], data, within, emit); err != nil {
				return err
			}
		}
		return nil
	}
	return c.write(ctx, canon.Table(asset.set.Fields, asset.set.Meanings, rows), within)
}

type unclosed struct{ io.ReaderAt }

func (unclosed) Close() error { return nil }

func (c *cutting) readPiece(ctx context.Context, piece rowset.Piece, data dataset.File, within *area,
	emit func([]canon.Value) error,
) error {
	visit := func(_ int64, values []canon.Value) error { return emit(values) }
	whole := c.partOf(c.asset.href, piece.File)
	table := &versionsfile.Table{
		Href: whole.source, SHA256: piece.SHA256, Size: piece.Size, TailSize: piece.Tail.Size, TailSHA256: piece.Tail.SHA256,
	}
	if table.TailSize == 0 || !isCheckable(table) {
		if err := c.fetch(ctx, whole); err != nil {
			return err
		}
		return canon.Read(ctx, data, data.Fields, visit)
	}
	return c.withParts(ctx, table, func(source io.ReaderAt, footer *parquetfile.File) error {
		data.Footer = footer
		data.Open = func(context.Context) (dataset.Bytes, int64, error) { return unclosed{source}, table.Size, nil }
		wanted, err := data.LiveRows(ctx)
		if err != nil {
			return err
		}
		var first uint64
		for _, group := range footer.RowGroups() {
			if !within.mayMeet(group.Box) {
				wanted.RemoveRange(first, first+uint64(group.Rows))
			}
			first += uint64(group.Rows)
		}
		return canon.Read(ctx, data.Only(wanted), data.Fields, visit)
	})
}
