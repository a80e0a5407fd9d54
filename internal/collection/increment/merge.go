package increment

import (
	"context"
	"fmt"
	"reflect"

	"portolan/backend"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/review/featuremerge"
	"portolan/internal/review/rowset"
)

// This file makes a whole export of two states of an asset that each came from a third.

// Merge is an asset whose features have been merged. The caller closes it.
type Merge struct {
	*featuremerge.Merged
	Asset    state.Asset // This is as the source has it.
	meanings rowset.Meanings
}

// Sides are the inputs of a merge. Source and Target each came from Base.
type Sides struct{ Base, Source, Target *contents.Features }

// MergeFeatures merges an asset three ways. Its error matches featuremerge.ErrUnlike if it cannot.
func MergeFeatures(ctx context.Context, a state.Asset, s Sides, key []string, behavior backend.Behavior,
) (*Merge, error) {
	if s.Base == nil {
		return nil, fmt.Errorf("%w, because what both sides came from is pruned or rolled back", featuremerge.ErrUnlike)
	}
	sets := featuremerge.Sides{Base: s.Base.Rows(), Source: s.Source.Rows(), Target: s.Target.Rows()}
	merged, err := featuremerge.Merge(ctx, sets, featuremerge.Options{Key: key, Behavior: behavior})
	if err != nil {
		return nil, err
	}
	m := &Merge{Merged: merged, Asset: a, meanings: s.Source.Meanings}
	if len(s.Source.Meanings)+len(s.Base.Meanings) == 0 || reflect.DeepEqual(s.Source.Meanings, s.Base.Meanings) {
		m.meanings = s.Target.Meanings
	}
	return m, nil
}

// Described returns the conflicts that are listed, each with a message that starts with the asset's
// address, and calls the two sides by their names.
func (m *Merge) Described(id backend.CollectionID, source, target string) (conflicts []backend.MergeConflict) {
	for _, c := range m.Conflicts {
		message := id.Href(m.Asset.Name) + ": " + featuremerge.Describe(c, source, target)
		conflicts = append(conflicts, backend.MergeConflict{
			Collection: id, Asset: m.Asset.Name, Type: "VALUE_DIFFERS", Message: message, Feature: &c,
		})
	}
	more := m.Count - int64(len(conflicts))
	if more > 0 {
		conflicts[len(conflicts)-1].Message += fmt.Sprintf(", and %d more features conflict", more)
	}
	return conflicts
}

// ExportMerged returns an input that gives an asset its merged rows.
func (w *Work) ExportMerged(ctx context.Context, m *Merge) (*intake.Input, error) {
	a := m.Asset
	a.SourceSHA256 = "" // No file has those rows.
	return w.Export(ctx, a, rowset.Described{Set: &rowset.Set{Meanings: m.meanings}, Fields: m.Fields}, m.Rows)
}

// Export returns the asset that a publisher's export makes, and its rows. Those are nil for a set that
// comes from another line of history.
func (d *Draft) Export() (state.Asset, *contents.Features) {
	if d.export == nil {
		return d.asset, nil
	}
	return d.asset, &contents.Features{Described: rowset.Described{Set: d.asset.Set, Fields: d.shape}, Files: d.data}
}

// Retake puts merged rows in place of an export that Take has made a draft of.
func (w *Work) Retake(ctx context.Context, r Request, s *intake.Selection, drafts Drafts, m *Merge) error {
	in, err := w.ExportMerged(ctx, m)
	if err != nil {
		return err
	}
	delete(drafts, in.Name)
	t := &taking{Work: w, Request: r, selection: s, drafts: drafts}
	return t.takeExport(ctx, in)
}
