package merge

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/increment"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/featuremerge"
)

// Heads are a collection's three states in a merge, each at its version. Base is nil if that is not kept.
type Heads struct{ Base, Source, Target *state.Head }

// Features are the incremental assets that both sides changed, merged by feature. The caller closes them.
type Features []*increment.Merge

// MergeFeatures merges those of some conflicting assets that it can. It adds to taken the kept
// originals of those.
func MergeFeatures(ctx context.Context, ws *workspace.Workspace, h Heads, conflicts []string, taken map[string]bool,
	behavior backend.Behavior,
) (merged Features, _ error) {
	key, err := ws.Config.Key(h.Target.ID)
	if err != nil || key == nil || len(conflicts) == 0 || h.Source.Current == nil || h.Target.Current == nil {
		return nil, err
	}
	kept, err := isKept(ctx, ws, h.Base)
	if err != nil || !kept {
		return nil, err
	}
	var versions [3]*contents.Version
	for i, head := range []*state.Head{h.Base, h.Source, h.Target} {
		r, err := head.Record(ctx, head.Current)
		if err != nil {
			return nil, err
		}
		versions[i] = contents.New(ws, head, r)
		defer versions[i].Close()
	}

	for _, name := range conflicts {
		sides := increment.Sides{
			Base: versions[0].Features(name), Source: versions[1].Features(name), Target: versions[2].Features(name),
		}
		if sides.Source == nil || sides.Target == nil {
			continue
		}
		a, _ := versions[1].Record.Assets.Find(name)
		m, err := increment.MergeFeatures(ctx, a, sides, key, behavior)
		if errors.Is(err, featuremerge.ErrUnlike) {
			continue
		}
		if err != nil {
			merged.Close()
			return nil, err
		}
		merged = append(merged, m)
		original := increment.OriginalName(a.Source, name)
		if slices.Contains(conflicts, original) {
			taken[original] = true
		}
	}
	return merged, nil
}

// isKept reports whether a head's current version has incremental assets, and still has their files.
func isKept(ctx context.Context, ws *workspace.Workspace, h *state.Head) (bool, error) {
	if h == nil || h.Current == nil {
		return false, nil
	}
	r, err := h.Record(ctx, h.Current)
	if errors.Is(err, state.ErrMissing) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	for _, a := range r.Assets {
		if a.Set == nil {
			continue
		}
		for _, f := range a.Files() {
			_, err := ws.Data(h).Stat(ctx, f.Key)
			if errors.Is(err, fs.ErrNotExist) {
				return false, nil
			}
			if err != nil {
				return false, err
			}
		}
	}
	return r.Assets.Incremental(), nil
}

// Has reports whether an asset is among those that were merged.
func (all Features) Has(name string) bool {
	return slices.ContainsFunc(all, func(m *increment.Merge) bool { return m.Asset.Name == name })
}

// Close frees the merged rows.
func (all Features) Close() {
	for _, m := range all {
		m.Close()
	}
}

// Conflicts returns the features that conflict. It calls the two sides by the names that it is given.
func (all Features) Conflicts(id backend.CollectionID, source, target string) (conflicts []backend.MergeConflict) {
	for _, m := range all {
		conflicts = append(conflicts, m.Described(id, source, target)...)
	}
	return conflicts
}

// AddTo gives a change the merged rows, each as a whole export.
func (all Features) AddTo(ctx context.Context, job *publish.Job, c *publish.Change) error {
	for _, m := range all {
		in, err := job.Increments().ExportMerged(ctx, m)
		if err != nil {
			return err
		}
		c.Fresh = append(c.Fresh, in)
	}
	return nil
}
