package sharednote

import (
	"context"
	"strings"

	"github.com/google/uuid"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/rights"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/graph"
)

// Permit refuses to store the note if that would reach refs that the context's caller may not change.
// Every commit to a collection stores its note, and the default branch reads its versions from there.
func (n *Note) Permit(ctx context.Context, v *graph.View, id backend.CollectionID) error {
	caller := rights.Of(ctx)
	if caller.MayChange(backend.DefaultBranch) {
		return nil
	}
	old, err := Read(ctx, v, id)
	if err != nil {
		return err
	}
	reach := n.reach(old, caller, id)
	if reach == "" {
		return nil
	}
	return fault.Errorf(rights.ErrDenied, "the change would %s for all refs of %s; only a writer of %s may do that",
		reach, id, backend.DefaultBranch)
}

// reach says what the note does to old beyond the caller's own branches, or returns "".
func (n *Note) reach(old *Note, caller rights.Caller, id backend.CollectionID) string {
	switch {
	case n.Trunk != old.Trunk:
		return "replace the released table"
	case n.Folder != old.Folder && (len(old.Issued.Kept()) > 0 || !isOwnFolder(n.Folder, id)):
		return "choose the folder"
	case !old.Fields.Agrees(n.Fields) || n.LastField > max(old.LastField, limits.BranchFieldID):
		return "reassign or use up the field IDs"
	}
	isOwn := func(e ledger.Entry) bool {
		return e.Branch != "" && caller.MayChange(e.Branch) && strings.Contains(e.Version, "-")
	}
	before, after := old.Issued.BySnapshot(), n.Issued.BySnapshot()
	for _, e := range old.Issued {
		if after[e.Snapshot].State != e.State && !isOwn(e) {
			return "remove or change version " + e.Version
		}
	}
	for _, e := range n.Issued {
		if before[e.Snapshot].Version != e.Version && !isOwn(e) {
			return "issue the number " + e.Version
		}
	}
	return ""
}

// isOwnFolder reports whether a folder is the one that Portolan or a Nessie client makes for a collection.
// Any other may be another table's, whose files gc would then take for this collection's leftovers.
func isOwnFolder(folder string, id backend.CollectionID) bool {
	suffix, found := strings.CutPrefix(folder, tables.Name+"/"+string(id))
	unique, marked := strings.CutPrefix(suffix, "_")
	return found && (suffix == "" || (marked && uuid.Validate(unique) == nil))
}
