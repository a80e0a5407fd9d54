package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"time"

	"portolan/backend"
	"portolan/internal/columns"
	"portolan/internal/fault"
	"portolan/internal/geo"
	"portolan/internal/notes"
	"portolan/internal/store"
	"portolan/internal/suggest"
)

// plan is the next version, worked out against one head.
type plan struct {
	previous  *backend.Version // nil at the first publish
	base      *record          // previous's; empty at the first publish
	unchanged bool             // there is no next version

	// after is the version that the next is judged against and numbered from. It is
	// previous, unless all are withdrawn or a branch is taking in a release.
	after       string
	afterFields []columns.Field

	shapes  [][]columns.Field // of the carried assets
	carried []assetRecord     // assets that keep their stored files
	fresh   []*input          // assets to store
	removed []string

	donor *donor // nil unless it is a merge

	version backend.Version
	fields  []columns.Field
	breaks  []string
	notes   notes.Notes
}

// startPlan returns a plan that has only what the next version follows.
func (p *publication) startPlan(ctx context.Context, h *head) (*plan, error) {
	plan, latest := &plan{base: new(record)}, h.latest()
	if latest == nil {
		return plan, nil
	}
	v, err := h.version(ctx, h.entryOf(latest))
	if err != nil {
		return nil, err
	}
	r, err := p.fullRecord(ctx, h, latest)
	if err != nil {
		return nil, err
	}
	if plan.after, plan.afterFields = v.Number, r.Fields; v.Current {
		plan.previous, plan.base, plan.shapes = &v, r, r.Shapes
	}
	return plan, nil
}

func (p *publication) plan(ctx context.Context, h *head) (*plan, error) {
	plan, err := p.startPlan(ctx, h)
	if err != nil {
		return nil, err
	}
	if err := p.chooseAssets(ctx, h, plan); err != nil {
		return nil, err
	}
	// A version of the Python tool holds rows that its assets do not, so publishing
	// the same assets changes the table.
	plan.unchanged = len(plan.fresh)+len(plan.removed) == 0 && p.opts.Version == "" && !plan.base.legacy && !h.unreleased()
	if plan.unchanged {
		return plan, nil
	}
	// The footers are enough to find most refusals, so look before the long copy.
	// Geometry types are known only after it.
	if err := p.number(h, plan); err != nil {
		return nil, err
	}
	files, err := p.files(ctx, h)
	if err != nil {
		return nil, err
	}
	err = inParallel(ctx, plan.fresh, func(ctx context.Context, in *input) error { return p.read(ctx, in, files, p.opts.DryRun) })
	if err != nil {
		return nil, err
	}
	if err := p.number(h, plan); err != nil {
		return nil, err
	}
	p.finish(plan)
	return plan, p.writes.checkRows(p.id, plan.version.Rows)
}

// chooseAssets sorts the assets into carried, fresh and removed.
func (p *publication) chooseAssets(ctx context.Context, h *head, plan *plan) error {
	if plan.previous == nil && len(p.named)+len(p.opts.Removed) == 0 {
		return fault.Errorf(backend.ErrInvalid, "there is nothing to publish as %s; name at least one file", p.id)
	}
	unnamed := make(map[string]assetRecord, len(plan.base.Assets))
	for _, a := range plan.base.Assets {
		unnamed[a.Name] = a
	}
	if err := p.checkRemovals(unnamed); err != nil {
		return err
	}
	var added []*input
	for _, in := range p.named {
		old, replaces := unnamed[in.Name]
		delete(unnamed, in.Name)
		same, err := p.isStored(ctx, h, in, old)
		switch {
		case err != nil:
			return err
		case same:
			plan.carried = append(plan.carried, old)
		case !replaces:
			added = append(added, in)
			fallthrough
		default:
			plan.fresh = append(plan.fresh, in)
		}
	}
	for _, name := range p.opts.Removed {
		delete(unnamed, name)
	}
	var kept []assetRecord
	if !p.opts.Replace {
		kept = slices.SortedFunc(maps.Values(unnamed), byName)
	}
	if !p.opts.Replace && p.writes == nil {
		if err := p.checkRenames(added, slices.Concat(plan.carried, kept)); err != nil {
			return err
		}
	}
	if err := p.carry(ctx, plan, kept); err != nil {
		return err
	}
	return plan.checkNames()
}

func byName(a, b assetRecord) int { return cmp.Compare(a.Name, b.Name) }

func (p *publication) checkRemovals(assets map[string]assetRecord) error {
	for _, name := range p.opts.Removed {
		if _, exists := assets[name]; !exists {
			return fault.Errorf(backend.ErrNotFound, "%s has no asset %q to remove; the nearest that exist: %s",
				p.id, name, cmp.Or(suggest.Nearest(name, slices.Sorted(maps.Keys(assets))), "none"))
		}
	}
	return nil
}

// isStored reports whether the asset that an input replaces has the same bytes.
func (p *publication) isStored(ctx context.Context, h *head, in *input, old assetRecord) (bool, error) {
	if old.Stored == "" || old.Size != in.Size {
		return false, nil
	}
	// Publishing a file again is also how a lost stored file is made good. Reading
	// it to find damage would double the work, so that waits for Force.
	info, err := h.table.Files.Stat(ctx, old.Stored)
	if err == nil && p.opts.Force {
		err = store.Verify(ctx, h.table.Files, store.File{Key: old.Stored, Size: old.StoredSize, SHA256: old.StoredSHA256})
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, backend.ErrDamaged) || (err == nil && info.Size != old.StoredSize) {
		p.warnOnce("the stored file of %s is missing or damaged, so it is stored again", in.Name)
		return false, nil
	} else if err != nil {
		return false, err
	}
	if in.copy != nil {
		return in.copy.SHA256 == old.SHA256, nil
	}
	return in.Matches(ctx, old.SHA256, old.Size)
}

func (p *publication) carry(ctx context.Context, plan *plan, kept []assetRecord) error {
	if !plan.base.legacy {
		plan.carried = append(plan.carried, kept...)
		return nil
	}
	sources, err := p.adoptLegacy(ctx, p.id, kept)
	for _, source := range sources {
		if p.adopted[source.Name] == nil {
			p.adopted[source.Name] = &input{Source: source}
		}
		plan.fresh = append(plan.fresh, p.adopted[source.Name])
	}
	return err
}

// checkNames checks the version's names as a set, and notes which ones are gone.
func (plan *plan) checkNames() error {
	present := map[string]bool{}
	for _, a := range plan.carried {
		present[a.Name] = true
	}
	for _, in := range plan.fresh {
		present[in.Name] = true
	}
	for _, a := range plan.base.Assets {
		if !present[a.Name] {
			plan.removed = append(plan.removed, a.Name)
		}
	}
	return backend.ValidateAssetSet(slices.Sorted(maps.Keys(present)))
}

// number works out the schema, what it breaks, and so the version's number.
func (p *publication) number(h *head, plan *plan) (err error) {
	var sources []columns.Source
	seen := map[int]bool{}
	for _, a := range plan.carried {
		if a.Tabular && !seen[a.Shape] {
			seen[a.Shape] = true
			sources = append(sources, columns.Source{Asset: a.Name, Fields: plan.shapes[a.Shape]})
		}
	}
	for _, in := range plan.fresh {
		if in.Parquet != nil {
			sources = append(sources, columns.Source{Asset: in.Name, Fields: in.Parquet.Fields})
		}
	}
	if plan.fields, err = columns.Union(sources); err != nil {
		return err
	}
	model := plan.base.Fields
	if plan.donor != nil && plan.donor.whole {
		model = plan.donor.record.Fields
	}
	if p.writes != nil {
		model = p.writes.fields
	}
	if len(sources) == 0 {
		plan.fields = columns.Clone(model)
	} else if len(seen) > 0 || p.writes != nil {
		columns.KeepOrder(plan.fields, model)
		columns.KeepPrimary(plan.fields, model, sources)
	}
	plan.breaks = columns.Evolve(plan.afterFields, plan.fields)
	if p.writes != nil {
		plan.breaks = append(plan.breaks, p.writes.breaks...)
	}
	plan.version.Number, err = h.nextNumber(plan.after, plan.breaks, p.opts)
	return err
}

// finish fills in the version, once every file has been read.
func (p *publication) finish(plan *plan) {
	r := plan.record()
	plan.version = backend.Version{
		Number: plan.version.Number, Created: time.Now().UTC().Truncate(time.Millisecond),
		Breaking: p.opts.Breaking || len(plan.breaks) > 0, Message: p.opts.Message,
		Changes: r.Changes, AssetCount: len(r.Assets), Rows: r.rows(), Current: true,
	}
	plan.notes = notesOf(plan.previous, plan.base, r)
	p.advise(plan, r)
}

// record returns the planned version's record. Fresh assets have their stored
// files in it once they are sealed.
func (plan *plan) record() *record {
	r := &record{Format: format, Fields: plan.fields, Breaks: plan.breaks, Changes: []string{}, Assets: []assetRecord{}}
	shapeIndex, moved := r.shapeIndex(), map[int]int{}
	for _, a := range plan.carried {
		if a.Tabular {
			if _, known := moved[a.Shape]; !known {
				moved[a.Shape] = shapeIndex(plan.shapes[a.Shape])
			}
			a.Shape = moved[a.Shape]
		}
		r.Assets = append(r.Assets, a)
	}
	for _, in := range plan.fresh {
		a := in.asset()
		if a.Tabular {
			a.Shape = shapeIndex(in.Parquet.Fields)
		}
		r.Assets = append(r.Assets, a)
	}
	for _, a := range r.Assets {
		if at, had := slices.BinarySearchFunc(plan.base.Assets, a, byName); !had || plan.base.Assets[at].SHA256 != a.SHA256 {
			r.Changes = append(r.Changes, a.Name)
		}
		r.Extent = geo.Union(r.Extent, a.Extent)
	}
	slices.SortFunc(r.Assets, byName)
	slices.Sort(r.Changes)
	return r
}
