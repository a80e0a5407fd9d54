package engine

import (
	"context"

	"portolan/internal/store"
)

// fetch makes sure that a stored file is in the table's store.
func (e *Engine) fetch(ctx context.Context, h *head, f store.File) error {
	_, err := h.table.Files.Stat(ctx, f.Key)
	return err
}

// isHere reports whether the rows that from has and to lacks can be read without a download.
func (e *Engine) isHere(ctx context.Context, h *head, from, to *record) bool {
	kept := dataFiles(to.Assets, nil).keys
	for key := range dataFiles(from.Assets, kept).keys {
		if _, err := h.table.Files.Stat(ctx, key); err != nil {
			return false
		}
	}
	return true
}
