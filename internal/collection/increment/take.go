// Package increment stores a tabular asset as the rows that changed.
//
// The publisher hands over a whole export. Its rows are hashed, and matched with the stored hashes of
// the asset that it replaces, so no earlier data is read. The new rows become one more piece, and
// those that went are marked as dead.
package increment

import (
	"context"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/format/ingest"
	"portolan/internal/format/sides"
	"portolan/internal/review/rowset"
)

// Work holds what one publish has learnt of its exports, over all its attempts.
type Work struct {
	files  *intake.Files
	hashed map[hashing]rowset.Hashes
}

// hashing is all that goes into the hashes of an export.
type hashing struct {
	export       *intake.Input
	columns, key string
}

// NewWork starts the work of a publish that has those files.
func NewWork(files *intake.Files) *Work {
	return &Work{files: files, hashed: map[hashing]rowset.Hashes{}}
}

// Request is a change, as far as incremental assets are concerned.
type Request struct {
	*workspace.Workspace
	workspace.Start
	Input backend.InputOptions
	Key   []string
	Notef workspace.Notef
}

// taking is one call of Take.
type taking struct {
	*Work
	Request
	selection *intake.Selection
	drafts    Drafts
}

// Take rewrites a selection. If the collection is incremental, each fresh tabular input becomes a
// carried asset that has a draft. A request that switches the collection also converts the assets
// that carry over.
func (w *Work) Take(ctx context.Context, r Request, s *intake.Selection) (Drafts, error) {
	t := &taking{Work: w, Request: r, selection: s, drafts: Drafts{}}
	if !s.Incremental && !r.Base.Assets.Incremental() && !state.Assets(s.Carried).Incremental() {
		return t.drafts, nil
	}
	s.Carried, s.Fresh, s.Shapes = slices.Clone(s.Carried), slices.Clone(s.Fresh), slices.Clone(s.Shapes)
	t.dropReplaced()
	if r.Input.Incremental != nil {
		if err := t.switchCarried(ctx); err != nil {
			return nil, err
		}
	}
	for _, a := range s.Carried {
		old, _ := r.Base.Assets.Find(a.Name)
		if a.Set != nil && a.Identity() != old.Identity() {
			t.drafts[a.Name] = t.newDraft(a, s.Shapes[a.Shape])
		}
	}
	for _, in := range slices.Clone(s.Fresh) {
		if s.Incremental && in.Fields() != nil {
			if err := t.takeExport(ctx, in); err != nil {
				return nil, err
			}
		}
	}
	t.findPredecessors()
	return t.drafts, nil
}

// nameOf returns the name of the incremental asset that a file gives.
func nameOf(file string) string {
	if ingest.NamedParquet(file) {
		return file
	}
	return sides.Stem(sides.Dataset(file)) + ".parquet"
}

// dropReplaced leaves out the incremental assets that a fresh file replaces, though it has another name.
func (t *taking) dropReplaced() {
	replaced := map[string]bool{}
	for _, in := range t.selection.Fresh {
		if in.Fields() != nil {
			replaced[nameOf(in.Name)] = true
		}
	}
	t.dropCarried(func(a state.Asset) bool { return a.Set != nil && replaced[a.Name] })
}

func (t *taking) dropCarried(goes func(state.Asset) bool) {
	t.selection.Carried = slices.DeleteFunc(t.selection.Carried, goes)
}

// switchCarried makes a fresh input of each carried asset that is not stored as the collection now is.
func (t *taking) switchCarried(ctx context.Context) error {
	s := t.selection
	for _, a := range slices.Clone(s.Carried) {
		if !a.Tabular || (a.Set != nil) == s.Incremental {
			continue
		}
		in, err := t.Again(ctx, t.Workspace, t.Head, a, s.Shapes[a.Shape])
		if err != nil {
			return err
		}
		s.Fresh = append(s.Fresh, in)
		t.dropCarried(func(other state.Asset) bool { return other.Name == a.Name })
	}
	return nil
}

// Again returns an input that has the rows of a stored tabular asset of a head. shape is its columns.
func (w *Work) Again(ctx context.Context, ws *workspace.Workspace, h *state.Head, a state.Asset, shape []columns.Field,
) (*intake.Input, error) {
	if a.Set == nil {
		return w.files.Again(ctx, ws.Data(h), a, shape)
	}
	a.Shape = 0
	v := contents.New(ws, h, &state.Record{Shapes: [][]columns.Field{shape}})
	defer v.Close()
	in, err := w.Write(a.Name, shape, func(path string) error { return v.WriteWhole(ctx, a, path) })
	if err != nil {
		return nil, err
	}
	in.About = state.Asset{Flags: a.Flags, Declared: a.Declared, Enclosed: a.Enclosed, WholeSource: a.WholeSource}
	if a.Source != a.Name {
		in.About.Source, in.About.SourceSHA256 = a.Source, a.SourceSHA256
	}
	return in, nil
}

// Write returns an input for the Parquet file that fill writes. Its columns get what shape knows of
// them and a file cannot say.
func (w *Work) Write(name string, shape []columns.Field, fill func(path string) error) (*intake.Input, error) {
	path, err := w.newPath()
	if err != nil {
		return nil, err
	}
	if err := fill(path); err != nil {
		return nil, err
	}
	source, err := ingest.OpenMade(name, path, name)
	if err != nil {
		return nil, err
	}
	columns.InheritUnits(source.Parquet.Fields, shape)
	columns.InheritSettled(source.Parquet.Fields, shape)
	return w.files.NewInput(source), nil
}

func (w *Work) newPath() (string, error) {
	scratch, err := w.files.Scratch()
	return filepath.Join(scratch, durable.Token()), err
}

func (t *taking) newDraft(a state.Asset, shape []columns.Field) *Draft {
	d := &Draft{work: t.Work, request: t.Request, asset: a, shape: shape}
	d.old, _ = t.Base.Assets.Find(a.Name)
	return d
}

// findPredecessors lets an export under a new name continue the asset that goes, as a dated export
// that is published with --replace does.
func (t *taking) findPredecessors() {
	stays := map[string]bool{}
	for _, a := range t.selection.Carried {
		stays[a.Name] = true
	}
	var going []state.Asset
	for _, a := range t.Base.Assets {
		if a.Set != nil && !stays[a.Name] {
			going = append(going, a)
		}
	}
	var coming []*Draft
	for _, d := range t.drafts {
		if d.old.Name == "" {
			coming = append(coming, d)
		}
	}
	if len(going) == 1 && len(coming) == 1 {
		coming[0].old = going[0]
	}
}
