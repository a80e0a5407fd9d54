// Package upgrade fences the tables that earlier releases and the Python tool stored.
//
// Every commit fences its own table. This reaches the others, which may never change again, but
// which an engine can open in the catalog's database.
package upgrade

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
)

// doneFile exists once every table has been seen, so that later commands need not load them all.
const doneFile = layout.Derived + "/fenced.txt"

// Commit applies updates to a table, or returns tables.ErrRace.
type Commit func(ctx context.Context, t *tables.Table, updates []table.Update) error

// Tables fences every collection on the default branch. It follows a command that has done its
// own work, so it only warns of a failure, and the next command that writes tries again.
func Tables(ctx context.Context, ws *workspace.Workspace, commit Commit) {
	_, err := os.Stat(ws.Path(doneFile))
	if err == nil || ctx.Err() != nil {
		return
	}
	err = fenceAll(ctx, ws, commit)
	if err != nil && ctx.Err() == nil {
		ws.Warnf("not every table could be put out of reach of engines' clean-ups, "+
			"which the next change tries again: %v", err)
	}
}

func fenceAll(ctx context.Context, ws *workspace.Workspace, commit Commit) error {
	ids, err := ws.Tables.List(ctx)
	if err != nil || len(ids) == 0 {
		return err
	}
	var failures []error
	for _, id := range ids {
		err := fenceOne(ctx, ws, id, commit)
		if err != nil && !errors.Is(err, tables.ErrFixedLocation) {
			failures = append(failures, fmt.Errorf("%s: %w", id, err))
		}
	}
	if len(failures) > 0 {
		return errors.Join(failures...)
	}
	if err := durable.MkdirAll(ws.Path(layout.Derived)); err != nil {
		return err
	}
	return durable.Replace(ws.Path(doneFile), nil)
}

func fenceOne(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, commit Commit) error {
	return ws.Attempts(ctx, id, ws.Load, func(h *state.Head) error {
		if len(h.Ledger) == 0 || fence.Holds(h.Table.Metadata) {
			return nil
		}
		if err := ws.CheckWritable(ctx, h); err != nil {
			return err
		}
		done, err := ws.Writing(ctx)
		if err != nil {
			return err
		}
		defer done()
		if err := ws.Claim(ctx, h, h.Table); err != nil {
			return err
		}
		if err := commit(ctx, h.Table, fence.Updates(h.Table.Metadata)); err != nil {
			return err
		}
		derive.RefreshMoved(ctx, ws, []backend.CollectionID{id})
		return nil
	})
}
