package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/remote/store"
	"portolan/internal/site"
	"portolan/internal/site/tree"
)

// Catalogs that share a collection also share what is decided by hand about it: its
// licence, its README, fields added to STAC. Each catalog remembers how those stood when it
// last agreed with the remote, and so can tell a colleague's change from its own.

// ErrEdited stops an upload during which a colleague has changed such a thing.
var ErrEdited = errors.New("another catalog has changed the description or the gates meanwhile")

const settleAdvice = "'portolan sync --rebase --behavior force' keeps this catalog's, " +
	"and '--behavior drop' takes the remote's"

func (r *Remote) site(target store.Store) *site.Site {
	files := &tree.Tree{Catalog: store.Folder(r.config.Root), Target: target, Address: r.base, Warn: r.warn}
	files.Warehouse = r.Warehouse
	return &site.Site{Tree: files}
}

// Edits is what a catalog must take from its remote, so that an upload does not undo it.
type Edits struct {
	remote *Remote
	id     backend.CollectionID
	gates  GateChanges
	edits  []site.Edit // those whose Take is nil are settled for the catalog's side
}

// Empty reports whether there is nothing to take.
func (e *Edits) Empty() bool { return len(e.gates)+len(e.edits) == 0 }

// IncomingEdits returns what colleagues have changed. If this catalog has changed one of those
// things too, behavior settles that, or it returns an ErrConflict.
func (r *Remote) IncomingEdits(ctx context.Context, id backend.CollectionID, behavior backend.Behavior,
) (*Edits, error) {
	incoming := &Edits{remote: r, id: id}
	theirs, err := r.theirSettings(ctx, id)
	if errors.Is(err, backend.ErrDamaged) { // an upload with no new version writes them again
		return incoming, nil
	}
	if err != nil || theirs == nil {
		return incoming, err
	}
	incoming.gates, err = r.gateChanges(id, theirs, behavior)
	if err != nil {
		return nil, err
	}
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
	switch {
	case edit.Local == was || behavior == backend.Drop:
	case behavior == backend.Force:
		edit.Take = nil
	default:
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
		e.remote.warn(edit.Name + " was changed from another catalog, and this one now has that change")
	}
	return e.remote.agree(e.id, e.edits)
}

// NoteEdits remembers what the catalog and the remote now agree on.
func (r *Remote) NoteEdits(ctx context.Context, id backend.CollectionID) error {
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

func (r *Remote) edits(ctx context.Context, id backend.CollectionID, theirs *settings) ([]site.Edit, error) {
	edits, err := r.settingsEdits(id, theirs)
	if err != nil {
		return nil, err
	}
	documents, err := r.site(r.Store).Edits(ctx, id)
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
func (r *Remote) removalEdit(ctx context.Context, edit site.Edit) (site.Edit, error) {
	file := store.Folder(r.config.Root).Join(edit.Name)
	edit.Take = func() error { return os.Rename(file, backupOf(file)) }
	_, err := r.Store.Stat(ctx, edit.Name)
	return edit, err
}

// backupOf returns a new name for a file that a colleague's edit replaces. No publish takes it.
func backupOf(file string) string { return file + "." + durable.Token()[:6] + ".bak" }

// agreement is how things stood when the catalog last agreed with the remote, by their names.
type agreement struct {
	own    map[string]string // as of the collection's last upload
	shared map[string]string // of what all collections share, as of any one's
}

func (a agreement) of(edit site.Edit) string {
	if was, known := a.shared[edit.Name]; known && edit.Shared {
		return was
	}
	return a.own[edit.Name]
}

func (r *Remote) agreedFile(id backend.CollectionID) string {
	return filepath.Join(r.stateDir(), digest.Bytes([]byte(id))[:16]+".json")
}

func (r *Remote) readAgreed(id backend.CollectionID) (agreement, error) {
	a := agreement{own: map[string]string{}, shared: map[string]string{}}
	return a, errors.Join(readState(r.agreedFile(id), &a.own), readState(r.agreedFile(""), &a.shared))
}

// agree remembers that the catalog has seen the remote's side of some edits.
func (r *Remote) agree(id backend.CollectionID, edits []site.Edit) error {
	a, err := r.readAgreed(id)
	if err != nil {
		return err
	}
	for _, edit := range edits {
		a.own[edit.Name] = edit.Remote
		if edit.Shared {
			a.shared[edit.Name] = edit.Remote
		}
	}
	return errors.Join(writeState(r.agreedFile(id), a.own), writeState(r.agreedFile(""), a.shared))
}

// readState reads a file in which the catalog remembers something of its remote. If that is
// missing or damaged nothing is remembered, and so every difference counts as a conflict.
func readState(file string, into any) error {
	data, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	_ = json.Unmarshal(data, into)
	return err
}

func writeState(file string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if old, _ := os.ReadFile(file); bytes.Equal(old, data) {
		return nil
	}
	return durable.Replace(file, data)
}
