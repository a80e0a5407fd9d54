// Package reconcile merges what publishers decide by hand, where several catalogs share a remote: settings, gates,
// descriptions, pages, and fields added to STAC. Each catalog remembers how those stood when it last agreed with
// the remote, and so can tell a colleague's change from its own.
package reconcile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/remote/threeway"
	"portolan/internal/site"
)

// Sides are a catalog and its remote.
type Sides struct{ *target.Remote }

// With returns a remote beside the catalog whose settings name it.
func With(remote *target.Remote) Sides { return Sides{remote} }

const settleAdvice = "'portolan sync --rebase --behavior force' keeps this catalog's, " +
	"and '--behavior drop' takes the remote's"

// Edits is what a catalog must take from its remote, so that an upload does not undo it.
type Edits struct {
	Seen Seen // IncomingEdits sets it.

	remote Sides
	id     backend.CollectionID
	gates  GateChanges
	edits  []site.Edit // Those whose Take is nil are settled for the catalog's side.
}

// Empty reports whether there is nothing to take.
func (e *Edits) Empty() bool { return len(e.gates)+len(e.edits) == 0 }

// HasEdits reports whether colleagues have changed anything. Unlike IncomingEdits, it fails if the remote's
// gates cannot be read.
func (r Sides) HasEdits(ctx context.Context, id backend.CollectionID) (bool, error) {
	theirs, err := r.theirSettings(ctx, id)
	if err != nil || theirs == nil {
		return false, err
	}
	edits, err := r.incoming(ctx, id, theirs, backend.Drop)
	return err == nil && !edits.Empty(), err
}

// IncomingEdits returns what colleagues have changed. If this catalog has changed one of those
// things too, behavior settles that, or it returns an ErrConflict.
func (r Sides) IncomingEdits(ctx context.Context, id backend.CollectionID, behavior backend.Behavior,
) (*Edits, error) {
	seen, watched := Seen{}, *r.Remote
	watched.Store = noting{r.Store, seen}
	r = With(&watched)
	theirs, err := r.theirSettings(ctx, id)
	if err != nil && !errors.Is(err, backend.ErrDamaged) { // An upload with no new version writes damaged ones again.
		return nil, err
	}
	if theirs == nil {
		theirs = &settings{new: true, missing: true}
	}
	edits, err := r.incoming(ctx, id, theirs, behavior)
	if err != nil {
		return nil, err
	}
	edits.Seen = seen
	return edits, nil
}

func (r Sides) incoming(ctx context.Context, id backend.CollectionID, theirs *settings, behavior backend.Behavior,
) (*Edits, error) {
	gates, err := r.gateChanges(id, theirs, behavior)
	if err != nil {
		return nil, err
	}
	incoming := &Edits{remote: r, id: id, gates: gates}
	edits, err := r.edits(ctx, id, theirs)
	if err != nil {
		return nil, err
	}
	agreed, err := r.readAgreed(id)
	if err != nil {
		return nil, err
	}

	var clashes []string
	for _, edit := range edits {
		// Without settings, a STAC document may be a stranger's or the Python tool's, unless both sides have agreed on it.
		_, known := agreed.shared[edit.Name]
		if theirs.missing && (!edit.Shared || (edit.Theirs != nil && !known)) {
			continue
		}
		take, clashing := resolve(edit, agreed.of(edit), behavior)
		if take != nil {
			incoming.edits = append(incoming.edits, *take)
		}
		clashes = append(clashes, clashing...)
	}
	if len(clashes) > 0 {
		return nil, fault.Errorf(backend.ErrConflict,
			"%s was changed both here and from another catalog; %s", words.Few(clashes), settleAdvice)
	}
	return incoming, nil
}

// resolve returns the edit to take, or nil if the remote has no change. was is what both agreed on.
func resolve(edit site.Edit, was string, behavior backend.Behavior) (_ *site.Edit, clashes []string) {
	if edit.Remote == edit.Local || edit.Remote == was {
		return nil, nil
	}
	if edit.Merge != nil {
		edit.Take, clashes = edit.Merge(was, behavior)
		return &edit, clashes
	}
	switch threeway.Judge(was, edit.Local, edit.Remote, behavior) {
	case threeway.KeepOurs:
		edit.Take = nil
	case threeway.Clash:
		clashes = []string{edit.Name}
	}
	return &edit, clashes
}

// Take copies the edits into the catalog. Open the remote again afterwards.
func (e *Edits) Take() error {
	if err := e.gates.Take(); err != nil {
		return err
	}
	for _, edit := range e.edits {
		if edit.Take == nil {
			continue
		}
		if err := edit.Take(); err != nil {
			return err
		}
		e.remote.Warn(edit.Name + " was changed from another catalog, and this one now has that change")
	}
	return e.remote.agree(e.id, e.edits)
}

// NoteEdits remembers what the catalog and the remote now agree on.
func (r Sides) NoteEdits(ctx context.Context, id backend.CollectionID) error {
	theirs, err := r.theirSettings(ctx, id)
	if err != nil || theirs == nil {
		return err
	}
	edits, err := r.edits(ctx, id, theirs)
	if err != nil {
		return err
	}
	return r.agree(id, slices.DeleteFunc(edits, func(e site.Edit) bool { return e.Local != e.Remote }))
}

func (r Sides) edits(ctx context.Context, id backend.CollectionID, theirs *settings) ([]site.Edit, error) {
	edits, err := r.settingsEdits(id, theirs)
	if err != nil {
		return nil, err
	}
	documents, err := r.Site(r.Store).Edits(ctx, id)
	if err != nil {
		return nil, err
	}
	for _, edit := range documents {
		var err error
		if edit.Theirs != nil {
			edit = r.documentEdit(ctx, edit)
		} else if edit.Remote == "" && edit.Local != "" {
			edit, err = r.removalEdit(ctx, edit)
		}
		if err == nil {
			edits = append(edits, edit)
		} else if !errors.Is(err, fs.ErrNotExist) { // A file that is not there may only have been lost.
			return nil, err
		}
	}
	return edits, nil
}

// removalEdit is for a page that is written by hand here, and generated on the remote. Taking it
// puts the catalog's page aside. It returns fs.ErrNotExist if the remote has no such page.
func (r Sides) removalEdit(ctx context.Context, edit site.Edit) (site.Edit, error) {
	file := store.Folder(r.Config.Root).Join(edit.Name)
	edit.Take = func() error { return os.Rename(file, backupOf(file)) }
	_, err := r.Store.Stat(ctx, edit.Name)
	return edit, err
}

// backupOf returns a new name for a file that a colleague's edit replaces. No publish takes it.
func backupOf(file string) string { return file + "." + durable.Token()[:6] + ".bak" }
