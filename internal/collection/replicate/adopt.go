package replicate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/retain"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
	"portolan/internal/site"
)

// adoption says how to take in a remote's history.
type adoption struct {
	dryRun  bool
	unasked bool    // the user asked for something else, and so will not have seen what comes in
	rebase  *rebase // nil refuses a catalog that has changes of its own

	turn *workspace.Turn // adopt sets this.
}

func readRemote(ctx context.Context, remote store.Store, id backend.CollectionID) (*upstream.Table, error) {
	theirs, err := upstream.Read(ctx, remote, id)
	if err != nil {
		return nil, err
	}
	return theirs, theirs.CheckNames(ctx)
}

// adopt replaces a collection's history with the remote's. It returns how many files it downloaded.
func adopt(ctx context.Context, ws *workspace.Workspace, remote store.Store, id backend.CollectionID, how adoption,
) (downloaded int, err error) {
	var theirs *upstream.Table
	how.turn = new(workspace.Turn)
	err = tables.Retry(ctx, string(id), func() (err error) {
		theirs, err = readRemote(ctx, remote, id)
		if err != nil {
			return err
		}
		downloaded, err = takeOver(ctx, ws, theirs, how)
		return err
	})
	if err != nil || how.dryRun {
		return downloaded, err
	}
	if err := how.turn.End(ctx); err != nil {
		return downloaded, err
	}
	return downloaded, adoptDocuments(ctx, ws, remote, theirs.Head)
}

// takeOver copies the remote table's files, and then makes its metadata the catalog's.
func takeOver(ctx context.Context, ws *workspace.Workspace, theirs *upstream.Table, how adoption) (int, error) {
	if !how.dryRun {
		done, err := ws.Writing(ctx)
		if err != nil {
			return 0, err
		}
		defer done()
	}
	ours, err := ws.Load(ctx, theirs.ID)
	if err != nil {
		return 0, err
	}
	c := mirror.Compare(upstream.HistoryOf(ws, ours), upstream.History(theirs.Head))
	if !c.RemoteLeads { // another process here has just done it
		return 0, nil
	}
	diverged := c.State == backend.DriftDiverged
	if err := checkAdoptable(ctx, ws, ours, theirs.Head, diverged, how); err != nil {
		return 0, err
	}
	if ws.Machines != nil && !how.dryRun && *how.turn == (workspace.Turn{}) {
		// The copies keep the remote's names, so those that another machine's gc had doomed could not be replaced.
		*how.turn, err = ws.TakeTurn(ctx, ours.ID)
		return 0, cmp.Or(err, tables.ErrRace)
	}
	if diverged && !how.dryRun {
		if err := retain.ExpectPurged(ws, ours.ID); err != nil {
			return 0, err
		}
	}
	ours, files, err := destination(ctx, ws, ours, theirs, how.dryRun)
	if err != nil {
		return 0, err
	}
	data, downloaded, err := copyTable(ctx, ws, ours, theirs, files, how.dryRun)
	if err != nil {
		return 0, err
	}

	next, err := newDraft(ws, ours, files, data, how.dryRun)
	if err != nil {
		return 0, err
	}
	if diverged {
		err = how.rebase.replay(ctx, next, ours)
	}
	if err != nil {
		return 0, err
	}
	if err := next.keepEngineWork(ours, how.rebase.moves()); err != nil {
		return 0, err
	}
	if dropped := droppedVersions(ours, next.head); len(dropped) > 0 {
		ws.Warnf("another catalog pruned or purged %s %s, and catching up does the same here", ours.ID, words.Few(dropped))
	}
	if how.dryRun {
		return downloaded, nil
	}
	if diverged {
		if err := basis.Rebased(ctx, ws, ours, next.head); err != nil {
			return 0, err
		}
	}
	if how.unasked {
		if err := basis.Pin(ctx, ws, ours); err != nil {
			return 0, err
		}
	}
	return downloaded, next.replace(ctx, ws, ours)
}

// Reimport replaces the catalog's metadata and manifests with the remote's, whose history is the same.
func Reimport(ctx context.Context, ws *workspace.Workspace, ours *state.Head, theirs *upstream.Table) error {
	data, _, err := copyTable(ctx, ws, ours, theirs, ours.Table.Files, false)
	if err != nil {
		return err
	}
	next, err := newDraft(ws, ours, ours.Table.Files, data, false)
	if err != nil {
		return err
	}
	if err := next.keepEngineWork(ours, nil); err != nil {
		return err
	}
	return next.replace(ctx, ws, ours)
}

// checkAdoptable refuses what can be seen to be wrong before any file is copied, since a
// file may be one that is purged here.
func checkAdoptable(ctx context.Context, ws *workspace.Workspace, ours, theirs *state.Head, diverged bool, how adoption,
) error {
	if ours.Unreleased() {
		return unreleasedError(ours)
	}
	if diverged && how.rebase == nil {
		return fault.Errorf(backend.ErrConflict,
			"the remote's table of %s does not continue this catalog's; run 'portolan sync --rebase'", ours.ID)
	}
	if err := ours.Frozen(); err != nil && !how.dryRun {
		return err
	}
	if err := checkHolders(ctx, ws, ours, theirs); err != nil {
		return err
	}
	if ours.Table == nil {
		return ws.CheckNew(ctx, ours.ID)
	}
	if diverged {
		return how.rebase.check(ctx, ours, theirs)
	}
	return nil
}

func unreleasedError(h *state.Head) error {
	advice := fmt.Sprintf("'portolan release %s --allow diverged' and then 'portolan sync --rebase' keep both", h.ID)
	if h.Current != nil {
		advice += fmt.Sprintf(", and 'portolan rollback %s %s' discards the engine's writes", h.ID, h.Number())
	}
	return fault.Errorf(backend.ErrConflict, "an engine has written to %s, and the remote has moved on; %s", h.ID, advice)
}

// checkHolders refuses a history that would take something from a branch or a tag.
func checkHolders(ctx context.Context, ws *workspace.Workspace, ours, theirs *state.Head) error {
	others, err := ws.Others(ctx, ours)
	if err != nil {
		return err
	}
	tagged := map[int64]string{}
	for name, ref := range ours.ForeignRefs() {
		tagged[ref.SnapshotID] = fmt.Sprintf("the Iceberg ref %q", name)
	}
	there := theirs.Ledger.BySnapshot()
	for _, entry := range ours.Ledger.Kept() {
		pin := others.Pins[entry.Snapshot]
		if pin != "" && there[entry.Snapshot].Version == "" {
			return fault.Errorf(backend.ErrConflict,
				"%s %s must get another number, and %s holds it; delete or reset that", ours.ID, entry.Version, pin)
		}
		holder := cmp.Or(pin, tagged[entry.Snapshot])
		if holder != "" && there[entry.Snapshot].State == ledger.Pruned && !isHeldOnlyHere(entry, ours, theirs) {
			return fault.Errorf(backend.ErrConflict, "another catalog pruned %s %s, which %s holds here; delete or reset "+
				"that, or keep the version with 'portolan hold %[1]s %[2]s' and 'portolan sync --rebase'",
				ours.ID, entry.Version, holder)
		}
	}
	if ours.Shared == nil || ours.Fields.Agrees(theirs.Fields) {
		return nil
	}
	for _, entry := range slices.Backward(ours.Shared.Issued.Kept()) {
		if entry.Branch != "" {
			return fault.Errorf(backend.ErrConflict, "the remote and the branch %s have each added a column to %s, and "+
				"gave the two one field ID; delete that branch and run 'portolan gc', then sync and publish on a new branch",
				entry.Branch, ours.ID)
		}
	}
	return nil
}

func droppedVersions(ours, next *state.Head) (numbers []string) {
	there := next.Ledger.BySnapshot()
	for _, entry := range ours.Ledger.Kept() {
		if e, known := there[entry.Snapshot]; known && !e.Kept() {
			numbers = append(numbers, entry.Version)
		}
	}
	return numbers
}

func adoptDocuments(ctx context.Context, ws *workspace.Workspace, remote store.Store, theirs *state.Head) error {
	if err := ws.EnsureConfig(); err != nil {
		return err
	}
	if err := site.Local(ws.Config.Root, ws.Warn).Import(ctx, remote, theirs.ID); err != nil {
		return err
	}
	if err := mirror.ImportDescriptions(ctx, remote, ws.Config, theirs.ID); err != nil {
		return err
	}
	h, err := ws.LoadIssued(ctx, theirs.ID)
	if err != nil {
		return err
	}
	if err := fetchPythonFiles(ctx, ws, remote, h); err != nil {
		return err
	}
	if err := retain.FollowPurges(ctx, ws, h); err != nil {
		return err
	}
	return derive.Refresh(ctx, ws, h.ID)
}

// fetchPythonFiles downloads the working files that a current version of the Python
// tool depends on, where the remote has them and the folder does not.
func fetchPythonFiles(ctx context.Context, ws *workspace.Workspace, remote store.Store, h *state.Head) error {
	assets, err := h.Assets(ctx, h.Latest())
	if err != nil {
		return err
	}
	local := store.Folder(ws.Config.Root)
	for _, a := range assets {
		href := h.ID.Href(a.Name)
		if !a.Unstored() || layout.Reserved(a.Name) {
			continue
		}
		if _, err := local.Stat(ctx, href); !errors.Is(err, fs.ErrNotExist) {
			continue
		}
		file := store.File{Key: href, Size: a.Size, SHA256: a.SHA256}
		err := store.Copy(ctx, remote, file, local, href, store.PutOptions{}, func(int64) {})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
