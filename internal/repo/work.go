package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
	"portolan/internal/remote/store"
	"portolan/internal/repo/sharednote"
)

// Work is a view of one commit, with changes to collections staged on top of it.
type Work struct {
	*OnRef
	Head      graph.Ref
	Rehearsal bool

	States  map[backend.CollectionID]*Staged
	moves   *int         // the count of ref moves that must still hold, if any
	Sources []graph.Hash // the commits whose contents it takes
	notes   []string
	written []func(context.Context) // each deletes a metadata file

	// Record changes the graph. If it is nil, the staged collections are one commit.
	Record func(*graph.Tx) error
}

var _ tables.Transaction = (*Work)(nil)

// Staged is a collection as it was read, and as it is staged.
type Staged struct {
	Read     *graph.Content
	revision int
	unused   bool // no ref kept a version of it

	Content *graph.Content
	Note    *sharednote.Note
	Table   *tables.Table // nil if there is none
	files   store.Store   // nil until it is needed
	purges  ledger.Marks  // those of the staged table
	Changed bool
}

// PointAt stages a content as it is, without reading its table.
func (s *Staged) PointAt(c *graph.Content) {
	s.Content, s.Table = c, nil
	s.Changed = true
}

// Peek returns a collection's state without reading its table.
func (w *Work) Peek(ctx context.Context, id backend.CollectionID) (s *Staged, err error) {
	s = w.States[id]
	if s != nil {
		return s, nil
	}
	s = new(Staged)
	s.Read, err = w.Graph.Get(ctx, w.Head.Hash, tables.KeyOf(id))
	if err != nil {
		return nil, err
	}
	s.Note, err = sharednote.Read(ctx, &w.Graph.View, id)
	if err != nil {
		return nil, err
	}
	s.Content = s.Read
	s.revision = s.Note.Revision
	s.unused = !slices.ContainsFunc(s.Note.Issued, ledger.Entry.Kept)
	w.States[id] = s
	return s, nil
}

// State returns a collection's state, with its table.
func (w *Work) State(ctx context.Context, id backend.CollectionID) (*Staged, error) {
	s, err := w.Peek(ctx, id)
	switch {
	case err != nil || s.Table != nil:
		return s, err
	case w.IsDefault() && s.Note.Trunk != "":
		s.Table, err = w.ReadTable(ctx, id, s.Note.Trunk, s.Note)
	default:
		s.Table, err = w.TableOf(ctx, id, s.Content, w.Head.Hash)
	}
	// The note is read after the ref, so the version may have been replaced and
	// pruned in between.
	if errors.Is(err, tables.ErrPruned) && w.spec.IsHead() {
		if now, _ := w.Graph.Ref(ctx, w.Head.Name); now != w.Head {
			return nil, tables.ErrRace
		}
	}
	if s.Table != nil {
		s.Table.Files = w.guarded(s, s.Table.Files)
	}
	return s, err
}

// TableOf reads a collection's table at any commit. It is nil if c is not a table.
func (w *Work) TableOf(
	ctx context.Context, id backend.CollectionID, c *graph.Content, at graph.Hash,
) (*tables.Table, error) {
	s, err := w.Peek(ctx, id)
	if err != nil || !c.Is(graph.Table) {
		return nil, err
	}
	if err := CheckKept(s.Note, id, c, at); err != nil {
		return nil, err
	}
	return w.ReadTable(ctx, id, c.Metadata, s.Note)
}

// guarded keeps a rehearsal from writing to a collection's folder.
func (w *Work) guarded(s *Staged, files store.Store) store.Store {
	if !w.Rehearsal {
		return files
	} else if s.files == nil {
		s.files = &store.Overlay{Store: files}
	}
	return s.files
}

func (w *Work) Look(ctx context.Context, id backend.CollectionID) (*tables.Table, *tables.Shared, error) {
	s, err := w.State(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	shared := &tables.Shared{
		Issued: s.Note.Issued, Fields: s.Note.Fields, Sweeps: s.Note.Sweeps,
		Frozen: w.spec.CheckWritable(w.Head), Reader: w,
	}
	switch {
	case shared.Frozen != nil:
	case s.Content != nil && !s.Content.Is(graph.Table):
		shared.Frozen = fault.Errorf(backend.ErrInvalid,
			"%s is a namespace or a view, so it cannot be a collection too; choose another name", tables.KeyOf(id))
	case !w.IsDefault():
		shared.Branch = w.Head.Name
	}
	if s.Table == nil {
		return nil, shared, nil
	}
	t := *s.Table
	t.Shared = shared
	if !w.Rehearsal {
		shared.Frozen = cmp.Or(shared.Frozen, t.Frozen)
	}
	return &t, shared, nil
}

func (w *Work) Load(ctx context.Context, id backend.CollectionID) (*tables.Table, error) {
	t, _, err := w.Look(ctx, id)
	return t, err
}

// List also has, on the default branch, the collections whose versions are all withdrawn.
func (w *Work) List(ctx context.Context) ([]backend.CollectionID, error) {
	found := map[backend.CollectionID]bool{}
	for entry, err := range w.Graph.Entries(ctx, w.Head.Hash, Top) {
		if err != nil {
			return nil, err
		} else if !entry.Key.Within(Top) {
			break
		}
		if id, ours := tables.CollectionAt(entry.Key); ours && entry.Content.Is(graph.Table) {
			found[id] = true
		}
	}
	if w.IsDefault() {
		all, err := sharednote.All(ctx, &w.Graph.View)
		if err != nil {
			return nil, err
		}
		for id, b := range all {
			found[id] = found[id] || b.Trunk != ""
		}
	}
	for id, s := range w.States {
		// What was read of a collection stands, or a writer would race with itself.
		found[id] = s.Content.Is(graph.Table) || (w.IsDefault() && s.Note.Trunk != "")
	}
	maps.DeleteFunc(found, func(_ backend.CollectionID, listed bool) bool { return !listed })
	return slices.Collect(maps.Keys(found)), nil
}

func (w *Work) Files(ctx context.Context, id backend.CollectionID) (store.Store, error) {
	s, err := w.Peek(ctx, id)
	if err != nil {
		return nil, err
	}
	files, err := w.Main.OpenStore(ctx, w.Folder(id, s.Note))
	return w.guarded(s, files), err
}

// Folder returns the location of a collection's table, which is the same on every ref.
func (r *Repo) Folder(id backend.CollectionID, b *sharednote.Note) string {
	if b.Folder != "" {
		return r.Absolute(b.Folder)
	}
	return tables.Folder(r.warehouse, id)
}

func (w *Work) Draft(ctx context.Context, id backend.CollectionID, schema *iceberg.Schema) (*tables.Table, error) {
	files, err := w.Files(ctx, id)
	if err != nil {
		return nil, err
	}
	t := &tables.Table{ID: id, Files: files}
	t.Metadata, err = table.NewMetadata(schema, iceberg.UnpartitionedSpec,
		table.UnsortedSortOrder, w.Folder(id, w.States[id].Note), nil)
	if err != nil {
		return nil, err
	}
	// iceberg-go numbers a new table's columns from 1, but another branch may have
	// used those IDs.
	t.Metadata, err = tables.WithOnlySchema(t.Metadata, schema)
	return t, err
}

func (w *Work) Commit(
	ctx context.Context, base *tables.Table, note string, updates []table.Update,
) (*tables.Table, error) {
	metadata, err := table.UpdateTableMetadata(base.Metadata, updates, base.MetadataLocation)
	if err != nil {
		return nil, notCommitted(fmt.Errorf("update the metadata of %s: %w", base.ID, err))
	}
	data, err := tables.Encode(metadata)
	if err == nil {
		err = w.Write(ctx, &tables.Table{
			ID: base.ID, Metadata: metadata, MetadataLocation: base.MetadataLocation, Files: base.Files,
		}, data)
	}
	if err != nil {
		return nil, notCommitted(err)
	}
	w.notes = append(w.notes, note)
	return w.Load(ctx, base.ID)
}

func (w *Work) Import(ctx context.Context, base *tables.Table, files store.Store, metadata []byte) error {
	w.notes = append(w.notes, "Took in the remote's history of "+string(base.ID))
	return w.ImportTable(ctx, base.ID, files, metadata)
}

// ImportTable stages a whole metadata document, whose files are in place, as a collection's table.
func (w *Work) ImportTable(ctx context.Context, id backend.CollectionID, files store.Store, data []byte) (err error) {
	t := &tables.Table{ID: id, Files: files}
	t.Metadata, err = table.ParseMetadataBytes(data)
	if err != nil {
		return err
	}
	if err := w.Write(ctx, t, data); err != nil {
		return err
	}
	// A release that the new history lacks has been renumbered, and is gone from every ref.
	s, replaced := w.States[id], map[int64]bool{}
	for _, e := range s.Note.Issued {
		replaced[e.Snapshot] = e.Branch == "" && t.Metadata.SnapshotByID(e.Snapshot) == nil
	}
	maps.DeleteFunc(replaced, func(_ int64, gone bool) bool { return !gone })
	s.Note = s.Note.Without(replaced)

	// A version that was pruned here is back if another catalog held it.
	for i, e := range s.Note.Issued {
		if e.State == ledger.Pruned && t.Metadata.SnapshotByID(e.Snapshot) != nil {
			s.Note.Issued[i].State, s.Note.Issued[i].Shunned = ledger.Live, false
		}
	}
	return nil
}

// Write stores the metadata that follows the file at t.MetadataLocation, and stages it.
func (w *Work) Write(ctx context.Context, t *tables.Table, data []byte) error {
	key, err := tables.WriteMetadata(ctx, t.Files, t.MetadataLocation, data)
	if err != nil {
		return err
	}
	w.written = append(w.written, func(ctx context.Context) { store.DeleteAll(ctx, t.Files, []string{key}) })
	t.MetadataLocation = t.Files.Location(key)
	return w.Stage(ctx, t)
}

// Stage makes a stored table the collection's.
func (w *Work) Stage(ctx context.Context, t *tables.Table) error {
	s, err := w.Peek(ctx, t.ID)
	if err != nil {
		return err
	}
	standing, err := state.NewHead(t.ID, t, t.Shared)
	if err != nil {
		return err
	}
	folder := t.Files.Location("")
	if len(standing.Ledger) > 0 && len(s.Note.Issued.Kept()) > 0 && w.Relative(folder) != s.Note.Folder {
		return graph.Errorf(graph.BadRequest,
			"the versions of %s are in %s, so a table in %s cannot have any; "+
				"drop it, and write its rows to the collection's own table",
			t.ID, w.Absolute(s.Note.Folder), folder)
	}
	t.Shared = nil
	content := tables.ContentOf(t.Metadata, w.Relative(t.MetadataLocation))
	content.Release, content.ID = standing.CurrentID(), uuid.NewString()
	if s.Content != nil {
		content.ID = s.Content.ID
	}
	s.Table = t
	s.Content = content
	s.purges = standing.Marks.Purges()
	s.Note = s.Note.After(standing.Ledger, standing.Fields, standing.Marks.Purged(), content.Metadata)
	s.Changed = true
	if len(standing.Ledger) == 0 {
		return nil
	}
	s.Note.Folder = w.Relative(t.Files.Location(""))
	if w.IsDefault() {
		s.Note.Trunk = content.Metadata
	}
	if t.Metadata.CurrentSnapshot() == nil { // all its versions are withdrawn
		s.Content = nil
		if !w.IsDefault() {
			s.Table = nil
		}
	}
	return nil
}
