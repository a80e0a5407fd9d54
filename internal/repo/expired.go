package repo

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"

	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/mediatype"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/expire"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/remote/store"
)

// When gc expires the history of an engine's table it makes no commit, because a merge would take
// one for a change. It writes a note instead. Readers are then not shown what has expired, and
// writers cannot bring it back.

// expiredNote, with a hash of a table's folder after it, is the name of an expiry.
const expiredNote = "expired/"

// expiry is the note of a folder in which something has expired. A metadata file that is missing
// there has expired too, and needs no mark.
type expiry struct {
	Folder   string       `json:"folder"`
	Revision string       `json:"revision"` // It changes whenever a mark is added.
	Marks    expire.Marks `json:"marks,omitempty"`
}

func expiryName(folder string) string { return expiredNote + digest.Bytes([]byte(folder))[:32] }

// Expired returns the marks of every folder that has any, by its location.
func (r *Repo) Expired(ctx context.Context) (map[string]expire.Marks, error) {
	notes, err := graph.Notes[expiry](ctx, &r.Graph.View, expiredNote)
	all := map[string]expire.Marks{}
	for _, e := range notes {
		all[r.Absolute(e.Folder)] = e.Marks
	}
	return all, err
}

// MarkExpired adds some marks to those of a folder, and removes others.
func (r *Repo) MarkExpired(ctx context.Context, tx *graph.Tx, folder string, added, removed expire.Marks) error {
	e := expiry{Folder: r.Relative(folder), Marks: expire.Marks{}}
	if err := tx.Note(ctx, expiryName(e.Folder), &e); err != nil {
		return err
	}
	before := len(e.Marks)
	maps.Copy(e.Marks, added)
	grown := len(e.Marks) > before
	maps.DeleteFunc(e.Marks, func(mark string, _ bool) bool { return removed[mark] })
	if !grown && len(e.Marks) == before {
		return nil
	}
	if grown {
		e.Revision = uuid.NewString()
	}
	if err := tx.Extend(ctx); err != nil {
		return err
	}
	return tx.SetNote(expiryName(e.Folder), e)
}

// expiryOf returns nil unless something has expired in a content's folder.
func (r *Repo) expiryOf(ctx context.Context, v *graph.View, c *graph.Content) (e *expiry, err error) {
	if (!c.Is(graph.Table) && !c.Is(graph.SQLView)) || c.Release != 0 {
		return nil, nil
	}
	err = v.Note(graphstore.Recent(ctx), expiryName(expire.Folder(c.Metadata)), &e)
	if e != nil {
		r.expiring.Store(true)
	}
	return e, err
}

// unexpired refuses a content that has expired.
func (r *Repo) unexpired(ctx context.Context, e *expiry, key graph.Key, c *graph.Content) error {
	data, err := r.openStore().Read(ctx, r.Absolute(c.Metadata))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	expired := err != nil || e.Marks.Has(c.Metadata)
	d, unsound := expire.Parse(data) // Whoever reads the table is told what is wrong with it.
	if !expired && (unsound != nil || !d.Revives(e.Marks)) {
		return nil
	}
	return fault.Errorf(tables.ErrPruned, "%w", graph.Errorf(graph.ContentNotFound,
		"that state of %s has expired under the setting retention, and gc deletes its files; choose a later one", key))
}

// CheckUnexpired refuses changes that put a table or a view that has expired. A writer calls it in its transaction.
func (r *Repo) CheckUnexpired(ctx context.Context, v *graph.View, changes ...graph.Change) error {
	return r.checkUnexpired(ctx, v, changes, map[graph.Key]string{})
}

// Vet returns CheckUnexpired for some changes. It reads their files now if it can, so that other
// writers need not wait for that.
func (r *Repo) Vet(ctx context.Context, changes []graph.Change) func(*graph.View) error {
	passed := map[graph.Key]string{}
	check := func(v *graph.View) error { return r.checkUnexpired(ctx, v, changes, passed) }
	if r.expiring.Load() {
		_ = check(&r.Graph.View) // The transaction meets any failure again.
	}
	return check
}

// checkUnexpired skips the keys that have passed under the same revision, and adds those that pass.
func (r *Repo) checkUnexpired(
	ctx context.Context, v *graph.View, changes []graph.Change, passed map[graph.Key]string,
) error {
	for _, change := range changes {
		e, err := r.expiryOf(ctx, v, change.To)
		if err != nil {
			return err
		}
		if e == nil || passed[change.Key] == e.Revision || change.From.Equal(change.To) {
			continue
		}
		if err := r.unexpired(ctx, e, change.Key, change.To); err != nil {
			return err
		}
		passed[change.Key] = e.Revision
	}
	return nil
}

// hideExpired takes the expired snapshots out of a table. Some clients read the metadata file
// themselves, so that gets a twin without them.
func (r *Repo) hideExpired(ctx context.Context, t *tables.Table, e *expiry) error {
	data, err := r.openStore().Read(ctx, t.MetadataLocation)
	if err != nil {
		return err
	}
	data, err = expire.Without(data, e.Marks, "")
	if err != nil || data == nil {
		return err
	}
	t.Metadata, err = table.ParseMetadataBytes(data)
	if err != nil || r.frozen != nil {
		return err
	}
	dir, name := path.Split(t.MetadataLocation)
	name = relocate.Key(name, string(data))
	files, err := r.Main.OpenStore(ctx, dir)
	if err != nil {
		return err
	}
	_, err = files.Stat(ctx, name)
	if errors.Is(err, fs.ErrNotExist) {
		err = store.Write(ctx, files, name, data, store.PutOptions{ContentType: mediatype.JSON, Immutable: true})
	}
	if err == nil { // A warehouse that cannot be written is served all the same.
		t.MetadataLocation = dir + name
	}
	return nil
}
