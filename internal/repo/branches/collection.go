package branches

import (
	"context"
	"fmt"

	"portolan/internal/catalog/tables"
	"portolan/internal/collection/merge"
	"portolan/internal/collection/publish"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// collection merges a key by its assets. It returns nil for one that has no versions.
func (a *attempt) collection(
	ctx context.Context, sides graph.Sides, inspect publish.Inspector,
) (*graph.Outcome, error) {
	w := a.work
	// Even a table without versions takes none, because that content could claim to have some.
	_, ours := tables.CollectionAt(sides.Key)
	if ours && a.Keys[sides.Key].Resolved.Is(graph.Table) {
		return nil, graph.Invalidf(
			"%s is a collection, so it is merged by its assets and takes no resolved content", sides.Key)
	}
	id, versioned, err := w.Versioned(ctx, sides.Key, sides.Base, sides.Source, sides.Target)
	if err != nil || !versioned {
		s := w.States[id]
		if s != nil && (sides.Source.Is(graph.Table) || sides.Target.Is(graph.Table)) {
			s.PointAt(sides.ByPointer().Content)
		}
		return nil, err
	}
	outcome := &graph.Outcome{Content: sides.Target}
	for _, c := range []*graph.Content{sides.Source, sides.Target} {
		if c != nil && !c.Is(graph.Table) {
			message := fmt.Sprintf("%s is a collection on one side only", sides.Key)
			outcome.Conflicts = []graph.Conflict{{Type: graph.PayloadDiffers, Key: sides.Key, Message: message}}
			return outcome, nil
		}
	}
	merging := merge.Request{
		Kind: sides.Replay.Kind, Behavior: sides.Behavior, ByAsset: a.ByAsset,
		Untouched: sides.Base.Equal(sides.Target), Message: a.Meta.Message, SkipGates: a.SkipGates, Allow: a.Allow,
		Inspect: inspect,
	}
	if merging.Kind == graph.Revert {
		merging.Message = sides.Replay.Meta.Message
	}
	merging.Source, err = w.TableOf(ctx, id, sides.Source, sides.Replay.Source)
	if err != nil {
		return nil, err
	}
	if sides.Base.Is(graph.Table) {
		merging.Base, err = w.AsStored(ctx, id, sides.Base.Metadata)
		if err != nil {
			return nil, err
		}
		// After a purge the base falls back on an earlier version, as the branches did.
		if err := repo.DropPurged(merging.Base, w.States[id].Note); err != nil {
			return nil, err
		}
	}
	merged, err := a.stage.Merge(ctx, id, merging)
	if err != nil {
		return nil, err
	}
	s := w.States[id]
	if merged.AsSource {
		s.PointAt(sides.Source)
	}
	for _, c := range merged.Conflicts {
		c.Key = sides.Key
		outcome.Conflicts = append(outcome.Conflicts, c)
	}
	outcome.Content, outcome.Settled = s.Content, merged.Settled
	return outcome, nil
}
