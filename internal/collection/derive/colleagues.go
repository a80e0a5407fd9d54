package derive

import (
	"bytes"
	"context"
	"encoding/json"
	"os"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/workspace"
)

// FollowColleagues writes a collection's derived files if another machine has changed it since they were
// written. It does nothing in a catalog that shares no commit graph.
func FollowColleagues(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) error {
	if ws.Machines == nil {
		return nil
	}
	ws = ws.Main
	return ws.Hooks.Exclusively(ctx, id, func() error {
		h, err := ws.Load(ctx, id)
		if err != nil || len(h.Ledger) == 0 || h.OnlyPython() {
			return err
		}
		document, _ := os.ReadFile(ws.Path(id.Href(layout.Collection))) // One that is missing is written.
		metadata, _ := json.Marshal(layout.MetadataKey(h.Table.MetadataLocation))
		if bytes.Contains(document, metadata[1:]) {
			return nil
		}
		if err := ws.CheckNotOlder(ctx, h); err != nil {
			return err
		}
		return Refresh(ctx, ws, id)
	})
}
