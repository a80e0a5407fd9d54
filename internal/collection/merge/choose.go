package merge

import (
	"context"
	"strings"

	"portolan/backend"
	"portolan/internal/collection/state"
	"portolan/internal/graph"
)

// This file decides what a merge takes from its source, and notes the conflicts.

// choice is the state that a merge should leave.
type choice struct {
	whole    bool            // it is the source's
	taken    map[string]bool // or else these assets are as the source has them
	dropped  bool            // some of the source's changes are left out
	settings []string        // those that become the source's
}

// conflict notes a conflict over an asset, or with an empty name over the collection. It reports
// whether the behavior takes the source's side.
func (m *merging) conflict(t graph.ConflictType, asset, how string) bool {
	if m.Kind == graph.Revert {
		how = "has been changed since that commit"
	}
	subject := strings.TrimSuffix(m.target.ID.Href(asset), "/")
	m.conflicts = append(m.conflicts, graph.Conflict{Type: t, Part: asset, Message: subject + " " + how})
	return m.Behavior == backend.Force
}

func (m *merging) sides() Sides {
	return Sides{Base: m.base.assets, Source: m.source.assets, Target: m.target.assets}
}

// chooseAssets decides as if the behavior had settled each conflict that it notes.
func (m *merging) chooseAssets(ctx context.Context) (c choice, err error) {
	switch {
	case m.source.same(m.base) || m.source.same(m.target):
	case m.target.same(m.base):
		c.whole = true
	case !m.target.exists && m.base.exists:
		c.whole = m.conflict(graph.KeyDoesNotExist, "", "was changed on one side, and is not on the other")
	case !m.source.exists:
		c.whole = m.conflict(graph.ValueDiffers, "", "was dropped on one side and changed on the other")
	case m.source.written != "" || m.target.written != "":
		c.whole = m.conflict(graph.ValueDiffers, "",
			"was changed on both sides, and has an engine's writes that are in no version, so release those first")
	default:
		c.taken, err = m.compareAssets(ctx)
	}
	return c, err
}

// compareAssets merges the assets that both sides have changed by feature, where it can. It returns
// the others that are to be as the source has them.
func (m *merging) compareAssets(ctx context.Context) (taken map[string]bool, err error) {
	taken, conflicts := m.sides().Compare()
	heads := Heads{Base: m.base.Head, Source: m.source.Head, Target: m.target.Head}
	m.features, err = MergeFeatures(ctx, m.Workspace, heads, conflicts, taken, m.Behavior)
	if err != nil {
		return nil, err
	}
	for _, c := range m.features.Conflicts(m.target.ID, m.source.Number(), m.target.Number()) {
		m.conflicts = append(m.conflicts,
			graph.Conflict{Type: graph.ValueDiffers, Part: c.Asset, Message: c.Message, Feature: c.Feature})
	}
	for _, name := range conflicts {
		if !taken[name] && !m.features.Has(name) && m.assetConflict(name) {
			taken[name] = true
		}
	}
	return taken, nil
}

func (m *merging) assetConflict(name string) bool {
	switch {
	case m.target.assets[name] == "":
		return m.conflict(graph.KeyDoesNotExist, name, "was changed on one side and removed on the other")
	case m.base.assets != nil && m.base.assets[name] == "":
		return m.conflict(graph.KeyExists, name, "was added on both sides, with different bytes")
	}
	return m.conflict(graph.ValueDiffers, name, "was changed on both sides")
}

// chooseSettings returns the table's settings that become the source's.
func (m *merging) chooseSettings() (taken []string) {
	was := settingsOf(m.base.Head)
	theirs := settingsOf(m.source.Head)
	ours := settingsOf(m.target.Head)
	for _, name := range state.ChangedKeys(was, theirs) {
		if ours[name] == theirs[name] {
			continue
		}
		free := ours[name] == was[name] || !m.target.exists
		if free || m.conflict(graph.ValueDiffers, "", "had its "+name+" changed on both sides") {
			taken = append(taken, name)
		}
	}
	return taken
}

// Sides are the identities of a collection's assets, by their main names, in three states.
type Sides struct {
	Base           map[string]string // nil if that version is pruned, so that nothing tells who changed what
	Source, Target map[string]string
}

// Compare returns the assets that only the source has changed, and those that both have.
func (s Sides) Compare() (taken map[string]bool, conflicts []string) {
	taken = map[string]bool{}
	for _, name := range state.ChangedKeys(s.Target, s.Source) {
		switch {
		case s.Base != nil && s.Base[name] == s.Source[name]:
		case s.Base != nil && s.Base[name] == s.Target[name]:
			taken[name] = true
		default:
			conflicts = append(conflicts, name)
		}
	}
	return taken, conflicts
}

// Differing returns the assets that would have to be taken for the target to be as the source is.
func (s Sides) Differing() map[string]bool {
	names := map[string]bool{}
	for _, name := range state.ChangedKeys(s.Target, s.Source) {
		names[name] = true
	}
	return names
}
