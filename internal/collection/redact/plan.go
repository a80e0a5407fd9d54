package redact

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/banned"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurekey"
	"portolan/internal/review/rowset"
)

// Plan is what a purge of features takes.
type Plan struct {
	Result backend.PurgeResult

	head   *state.Head
	opts   backend.PurgeOptions
	key    []string
	hashes map[uint64]bool            // These are the keys that an incremental asset has.
	found  map[string]*roaring.Bitmap // These are the features' rows, dead or not, by stored file.
	seen   map[string]bool            // These keys, as typed, are in some file.
}

// PlanFeatures finds the features in every kept version of every ref, and changes nothing.
func PlanFeatures(ctx context.Context, ws *workspace.Workspace, h *state.Head, opts backend.PurgeOptions,
) (p *Plan, err error) {
	p = &Plan{
		head: h, opts: opts, hashes: map[uint64]bool{}, found: map[string]*roaring.Bitmap{}, seen: map[string]bool{},
	}
	p.Result.Current = h.Number()
	p.key, err = ws.Config.Key(h.ID)
	if err != nil {
		return nil, err
	}
	if p.key == nil {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s has no key to find a feature by; run 'portolan config set collections.%[1]s.key COLUMN'", h.ID)
	}
	heads, err := ws.EveryHead(ctx, h)
	if err != nil {
		return nil, err
	}
	for _, other := range heads {
		if other.Unreleased() || len(other.ForeignRefs()) > 0 {
			return nil, fault.Errorf(backend.ErrConflict, "an engine has writes or Iceberg refs in %s that no version has, "+
				"and they may hold the feature; release them or roll back, have the engine drop its refs, and purge again", h.ID)
		}
	}
	all, err := versionsOf(ctx, ws, heads)
	if err != nil {
		return nil, err
	}
	defer all.close()
	for _, v := range all {
		if err := p.search(ctx, v); err != nil {
			return nil, err
		}
	}
	return p, p.checkFound()
}

// search notes what a version has of the features.
func (p *Plan) search(ctx context.Context, v version) error {
	if err := v.Unreadable(); err != nil {
		p.Result.SharedWith = append(p.Result.SharedWith, v.Number) // It may have them.
		return nil
	}
	redacted, whole := false, false
	for _, a := range v.Record.Assets {
		has, err := p.searchAsset(ctx, v, a)
		if err != nil {
			return err
		}
		redacted = redacted || (has && a.Set != nil)
		whole = whole || (has && (a.Set == nil || keepsOriginal(v.Record, a)))
	}
	if redacted {
		p.Result.Redacted = append(p.Result.Redacted, v.Number)
	}
	if whole {
		p.Result.SharedWith = append(p.Result.SharedWith, v.Number)
	}
	return nil
}

func keepsOriginal(r *state.Record, a state.Asset) bool {
	original, kept := r.Assets.Find(increment.OriginalName(a.Source, a.Name))
	return kept && original.Set == nil
}

// searchAsset reports whether one of the features is among an asset's live rows.
func (p *Plan) searchAsset(ctx context.Context, v version, a state.Asset) (has bool, err error) {
	for _, f := range v.Glance([]state.Asset{a}).Files {
		rows, err := p.searchFile(ctx, f, a.Set != nil)
		if err != nil {
			return false, err
		}
		live, err := f.LiveRows(ctx)
		if err != nil {
			return false, err
		}
		has = has || live.Intersects(rows)
	}
	if a.Set != nil && a.Set.Step != nil && a.Set.Step.Removed != nil {
		_, err = p.searchFile(ctx, v.Set(a).DataOf(*a.Set.Step.Removed), true)
	}
	return has, err
}

func (p *Plan) searchFile(ctx context.Context, f dataset.File, incremental bool) (*roaring.Bitmap, error) {
	name := cmp.Or(f.Key, f.Identity)
	if rows := p.found[name]; rows != nil {
		return rows, nil
	}
	f.Dead, f.DeadRows = nil, 0
	rows, err := featurekey.Rows(ctx, f, p.key, p.opts.Features...)
	if err != nil {
		return nil, err
	}
	p.found[name] = rows
	if rows.IsEmpty() {
		return rows, nil
	}
	for _, typed := range p.opts.Features {
		if p.seen[typed] {
			continue
		}
		own, err := featurekey.Rows(ctx, f.Only(rows), p.key, typed)
		if err != nil {
			return nil, err
		}
		p.seen[typed] = !own.IsEmpty()
	}
	if !incremental {
		return rows, nil
	}
	return rows, rowset.EachKey(ctx, f.Only(rows), p.key, func(_ uint32, hash uint64) { p.hashes[hash] = true })
}

// checkFound refuses a key that no file has, since it may be mistyped, unless it was purged before.
func (p *Plan) checkFound() error {
	var earlier []banned.Ban
	for _, mark := range p.head.Marks.Bans() {
		ban, _ := banned.BanOf(mark) // A damaged one has no keys.
		earlier = append(earlier, ban)
	}
	for _, typed := range p.opts.Features {
		parts, err := featurekey.Parts(p.key, typed)
		if err != nil {
			return err
		}
		hasIt := func(ban banned.Ban) bool { return ban.Has(rowset.HashKey(parts)) }
		if !p.seen[typed] && !slices.ContainsFunc(earlier, hasIt) {
			return fault.Errorf(backend.ErrNotFound, "no kept version of %s has a feature whose %s is %.200q, so nothing "+
				"was purged; check the key", p.head.ID, strings.Join(p.key, ", "), typed)
		}
	}
	return nil
}

// Remaining returns an ErrConflict if some versions have the features in files that cannot be redacted.
func (p *Plan) Remaining() error {
	if len(p.Result.SharedWith) == 0 {
		return nil
	}
	numbers := strings.Join(p.Result.SharedWith, " ")
	return fault.Errorf(backend.ErrConflict, "these versions of %s keep original files that have the features, and an "+
		"original can only go whole: %s; publish an export without them, with --incremental and --keep-source=false, "+
		"and then run 'portolan purge %[1]s %[2]s'", p.head.ID, numbers)
}

// Erases reports whether there is anything to take out, now or from an earlier purge.
func (p *Plan) Erases() bool { return len(p.hashes)+len(p.head.Marks.Bans()) > 0 }

// Commit marks the features as purged. Erase then takes them out.
func (p *Plan) Commit(ctx context.Context, ws *workspace.Workspace) error {
	h := p.head
	err := ws.CheckWritable(ctx, h)
	if err != nil || len(p.hashes) == 0 {
		return err
	}
	if err := ws.CheckErasable(ctx, h); err != nil {
		return err
	}
	mark := ledger.Mark{Action: ledger.Redact, Reason: p.opts.Reason, Features: banned.NewBan(p.key, p.hashes).Encode()}
	note := fmt.Sprintf("Purged %s from %s", words.Count(len(p.opts.Features), "feature"), h.ID)
	_, err = ws.Commit(ctx, h, h.Marked(mark), workspace.Note(note, p.opts.Reason))
	return err
}
