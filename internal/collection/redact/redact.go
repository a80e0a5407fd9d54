// Package redact takes rows out of the stored pieces of incremental assets, in every version that
// shares them, after features or whole versions are purged.
//
// A version keeps its number and its snapshot. Its record and its manifest list are replaced where they
// are, because every ref's metadata names those two and nothing records their hashes. All that they
// lead to gets new names. A purge's mark stops other publishes until the mark that says this is done.
package redact

import (
	"context"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/icebergschema"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/rowset"
)

// version is a kept version, open for reading.
type version struct {
	*contents.Version
	entry ledger.Entry
}

// versionsOf returns the kept versions of all refs, oldest first on each. The caller closes them.
func versionsOf(ctx context.Context, ws *workspace.Workspace, heads []*state.Head) (all versions, _ error) {
	for h, entry := range state.KeptOnAny(heads) {
		v, err := contents.Of(ctx, ws, h, entry)
		if err != nil {
			all.close()
			return nil, err
		}
		all = append(all, version{v, entry})
	}
	return all, nil
}

type versions []version

func (all versions) close() {
	for _, v := range all {
		v.Close()
	}
}

// erasing is one call of Erase.
type erasing struct {
	ws    *workspace.Workspace
	turn  workspace.Turn
	files *intake.Files
	work  *increment.Work
	key   []string
	bans  ledger.Marks

	releases bool // The releases are to be rewritten too, and not only the pre-releases.

	pieces   map[string]*piece      // The keys are those of the stored files.
	deadSets map[string]rowset.File // These files of dead rows have been stored, by their hashes.
	settled  map[string]bool        // These files were named before, and may no longer be needed.
}

// Erase takes out of the pieces the features that were purged, and the rows that no kept version has. It
// returns the locations of the files that may have been replaced. The caller deletes those that nothing needs.
//
// Once a purge is marked as erased, its releases come from the catalog that did it. Another catalog then
// has only its own pre-releases left to do.
func Erase(ctx context.Context, ws *workspace.Workspace, h *state.Head, turn workspace.Turn,
) (replaced []string, err error) {
	heads, err := ws.EveryHead(ctx, h)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(heads, func(h *state.Head) bool { return h.Incremental }) {
		return nil, nil
	}
	done, err := ws.Writing(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	e, err := newErasing(ws, h, turn)
	if err != nil {
		return nil, err
	}
	defer e.files.Tidy(ctx)
	if err := e.rewriteAll(ctx, heads); err != nil {
		return nil, err
	}
	for key := range e.settled {
		replaced = append(replaced, h.Table.Files.Location(key))
	}
	if !e.releases || !h.Incremental {
		return replaced, nil
	}
	if err := turn.Check(ctx); err != nil {
		return nil, err
	}
	return replaced, markErased(ctx, ws, h)
}

func newErasing(ws *workspace.Workspace, h *state.Head, turn workspace.Turn) (e *erasing, err error) {
	files := intake.NewFiles(ws.Folder, false, ws.Warnf)
	e = &erasing{
		ws: ws, turn: turn, files: files, work: increment.NewWork(files),
		bans: h.Marks.Bans(), releases: h.Marks.Unerased(),
		pieces: map[string]*piece{}, deadSets: map[string]rowset.File{}, settled: map[string]bool{},
	}
	if e.releases { // A feature that was let back in after an earlier purge stays.
		e.bans = h.Marks.SinceErasure().Bans()
	}
	e.key, err = ws.Config.Key(h.ID)
	return e, err
}

// mayRewrite reports whether it falls to this catalog to take rows out of a version.
func (e *erasing) mayRewrite(v version) bool { return e.releases || v.entry.Branch != "" }

// rewriteAll first learns which rows of each piece any version has, and then rewrites the versions.
func (e *erasing) rewriteAll(ctx context.Context, heads []*state.Head) error {
	all, err := versionsOf(ctx, e.ws, heads)
	if err != nil {
		return err
	}
	defer all.close()
	for _, v := range all {
		if err := e.notePieces(ctx, v); err != nil {
			return err
		}
	}
	for _, v := range all {
		if !v.Record.Assets.Incremental() || !e.mayRewrite(v) {
			continue
		}
		if err := e.rewrite(ctx, v); err != nil {
			return err
		}
	}
	return nil
}

// markErased lets publishes go on. It fails if another purge has come since the work began.
func markErased(ctx context.Context, ws *workspace.Workspace, before *state.Head) error {
	return ws.Attempts(ctx, before.ID, ws.Load, func(h *state.Head) error {
		if !h.Marks.Unerased() || h.Table == nil {
			return nil
		}
		if h.Marks.Beyond(before.Marks).Unerased() {
			return fault.Errorf(backend.ErrConflict, "another purge of %s has begun", h.ID)
		}
		_, err := ws.Commit(ctx, h, h.Marked(ledger.Mark{Action: ledger.Erase}), "Erased what was purged from "+string(h.ID))
		return err
	})
}

// store makes an input a durable file in a version's table, with the field IDs of that version.
func (e *erasing) store(ctx context.Context, v version, in *intake.Input) error {
	inputs := []*intake.Input{in}
	if err := e.files.Read(ctx, inputs, v.Head.Table.Files); err != nil {
		return err
	}
	schema := v.Head.SchemaOf(v.Head.Snapshots[v.entry.Snapshot])
	err := e.files.Seal(ctx, inputs, v.Head.Table.Files, parquetfile.Bind(icebergschema.Fields(schema.Fields())))
	if err != nil {
		return err
	}
	intake.Use(inputs)
	return nil
}
