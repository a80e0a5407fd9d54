package derive

import (
	"bytes"
	"context"
	"fmt"
	"path"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/store"
)

// PinnedMetadata returns the location of Iceberg metadata whose current snapshot and schema are
// a version's own. That is the file which the version's STAC document links to. A version that
// has no such file, such as one on a branch, gets a private one.
func PinnedMetadata(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, number string,
) (string, error) {
	h, err := ws.LoadKept(ctx, id)
	if err != nil {
		return "", err
	}
	entry, err := h.Find(number)
	if err != nil {
		return "", err
	}
	s := h.Snapshots[entry.Snapshot]
	metadata, err := h.PinnedMetadata(s, h.Table.Metadata.Location(), s.ManifestList)
	if err != nil {
		return "", err
	}
	root := store.Folder(ws.Config.Root)
	key := id.Href(layout.VersionMetadata(entry.Version))
	linked, err := store.ReadOptional(ctx, root, key)
	if err != nil {
		return "", err
	}
	if bytes.Equal(linked, metadata) {
		return root.Location(key), nil
	}
	key = privateKey(id, s.SnapshotID)
	return root.Location(key), store.WriteIfChanged(ctx, root, key, metadata)
}

func privateKey(id backend.CollectionID, snapshot int64) string {
	return fmt.Sprintf("%s/%s/metadata/%d.metadata.json", layout.Derived, id, snapshot)
}

// sweepPrivateMetadata deletes the private files of the versions that no ref keeps.
func sweepPrivateMetadata(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	kept := h.Ledger.Kept()
	if h.Shared != nil {
		kept = append(kept, h.Shared.Issued.Kept()...)
	}
	var keys []string
	for _, entry := range kept {
		keys = append(keys, privateKey(h.ID, entry.Snapshot))
	}
	return keepOnly(ctx, ws, path.Dir(privateKey(h.ID, 0)), keys)
}
