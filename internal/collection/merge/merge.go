// Package merge brings the changes of one line of history into another. It compares a
// collection's assets three ways, and gives the result to package publish as a change.
package merge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
)

// Stage is a staged workspace, with what merges have done on it.
type Stage struct {
	*workspace.Workspace
	Jobs      []*publish.Job // those that made a version
	Withdrawn []string       // a note for each collection that lost versions
}

// Attempt calls do with a collection's staged head.
func (s *Stage) Attempt(ctx context.Context, id backend.CollectionID, do func(*state.Head) error) error {
	h, err := s.Load(ctx, id)
	if err != nil {
		return err
	}
	err = do(h)
	if errors.Is(err, state.ErrMissing) && s.Stage.Tx.Stale(ctx, id) { // a prune has since run
		return tables.ErrRace
	}
	return err
}

// Request is a change to a collection, to be made again on a stage's branch.
type Request struct {
	Base, Source *tables.Table // before the change and after it; nil where there is no table
	Kind         graph.ReplayKind
	Behavior     backend.Behavior
	ByAsset      bool // force and drop decide only the conflicting assets, and not the collection
	Untouched    bool // the branch has the very table that Base is

	Message   string
	SkipGates bool
	Allow     []backend.Guard
	Inspect   publish.Inspector
}

// Result is what became of a Request.
type Result struct {
	Conflicts []graph.Conflict // without their keys
	// AsSource says that nothing was staged, because the branch can point at Source itself.
	AsSource bool
	Settled  bool // as in graph.Outcome
}

// side is what a merge compares of one state of a collection.
type side struct {
	*state.Head
	exists  bool
	assets  map[string]string // identities
	written string            // stands for what engines wrote after the version; empty if nothing
}

func newSide(ctx context.Context, h *state.Head) (side, error) {
	s := side{Head: h, assets: map[string]string{}}
	if h.Table == nil {
		return s, nil
	}
	main := h.Table.Metadata.CurrentSnapshot()
	s.exists = main != nil || len(h.Ledger) == 0
	if h.Unreleased() {
		s.written = h.Table.Metadata.CurrentSchema().String()
	}
	if h.Unreleased() && main.SnapshotID != h.CurrentID() {
		// A snapshot that is carried to another branch keeps its manifest list.
		s.written += path.Base(relocate.FirstName(main.ManifestList))
	}
	assets, err := h.Assets(ctx, h.Current)
	s.assets = assets.Identities()
	return s, err
}

func sideOf(ctx context.Context, id backend.CollectionID, t *tables.Table) (side, error) {
	h, err := state.Of(id, t)
	if err != nil {
		return side{}, err
	}
	return newSide(ctx, h)
}

func (s side) same(other side) bool {
	known := (s.assets == nil) == (other.assets == nil)
	return s.exists == other.exists && s.written == other.written && known && maps.Equal(s.assets, other.assets)
}

// merging is one call of Merge.
type merging struct {
	*Stage
	Request
	base, source, target side
	conflicts            []graph.Conflict
	features             Features
}

// Merge stages the three-way merge of a collection's assets.
func (s *Stage) Merge(ctx context.Context, id backend.CollectionID, r Request) (result Result, err error) {
	err = s.Attempt(ctx, id, func(h *state.Head) (err error) {
		m := &merging{Stage: s, Request: r}
		m.target, err = newSide(ctx, h)
		if err != nil {
			return err
		}
		m.source, err = sideOf(ctx, id, r.Source)
		if err != nil {
			return err
		}
		m.base, err = sideOf(ctx, id, r.Base)
		if errors.Is(err, state.ErrMissing) { // it has been pruned
			m.base.assets = nil
		} else if err != nil {
			return err
		}
		result, err = m.run(ctx)
		return err
	})
	return result, err
}

// choice is the state that a merge should leave.
type choice struct {
	whole    bool            // it is the source's
	taken    map[string]bool // or else these assets are as the source has them
	dropped  bool            // some of the source's changes are left out
	settings []string        // those that become the source's
}

func (m *merging) run(ctx context.Context) (Result, error) {
	if m.canPointAtSource() {
		return Result{AsSource: true}, nil
	}
	c, err := m.chooseAssets(ctx)
	if err != nil {
		return Result{}, err
	}
	defer m.features.Close()
	if m.source.exists && (m.target.exists || c.whole) {
		c.settings = m.chooseSettings()
	}
	if len(m.conflicts) > 0 {
		switch {
		case m.Behavior == backend.Normal:
			return Result{Conflicts: m.conflicts}, nil
		case m.Behavior == backend.Drop && !m.ByAsset:
			return Result{}, nil
		case !m.ByAsset:
			c.whole = true
		}
		c.dropped = m.Behavior == backend.Drop
	}
	if c.whole && !m.source.exists && !m.Public() {
		return Result{AsSource: true}, nil
	}
	err = m.take(ctx, c)
	if clash, ok := errors.AsType[Clash](err); ok {
		message := fmt.Sprintf("the merged %s would not be sound: %v", m.target.ID, clash)
		return Result{Conflicts: []graph.Conflict{{Type: graph.KeyConflict, Message: message}}}, nil
	}
	return Result{Settled: !m.source.same(m.base)}, err
}

// canPointAtSource reports whether a branch that has nothing of its own is only
// catching up with a release. It then needs no pre-release.
func (m *merging) canPointAtSource() bool {
	if m.Public() || !m.Untouched || m.Kind != graph.Merge || !m.source.isRelease() {
		return false
	}
	return !slices.ContainsFunc(m.target.Ledger.Kept(), func(e ledger.Entry) bool {
		return e.Branch != "" && m.source.Snapshots[e.Snapshot] == nil
	})
}

// isRelease reports whether the current version is one of the default branch's.
func (s side) isRelease() bool { return s.Current != nil && s.EntryOf(s.Current).Branch == "" }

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

// take stages a choice: first the version, and then what engines did on top of it.
func (m *merging) take(ctx context.Context, c choice) error {
	h, source := m.target.Head, m.source.Head
	if inOtherFolders(h, source) {
		return fault.Errorf(backend.ErrConflict,
			"%s is a different table on each side, with its own folder; drop one, and publish its data to the other", h.ID)
	}
	// An undo goes back to the very version, and so withdraws the ones after it.
	undo := m.Kind == graph.Revert && h.Snapshots[source.CurrentID()] != nil
	if c.whole && (source.Current == nil || undo) {
		return m.restore(ctx, h, carrying{source: source, settings: c.settings, skipGates: m.SkipGates}, m.Message)
	}
	if c.whole {
		c.taken, m.features = m.sides().Differing(), nil
	}
	h, err := m.publish(ctx, c)
	if err != nil {
		return err
	}
	writes := c.whole && (m.source.written != "" || h.Unreleased())
	if !writes && len(c.settings) == 0 {
		return nil
	}
	over := carrying{source: source, writes: writes, onto: h.Current, settings: c.settings, skipGates: m.SkipGates}
	return m.carry(ctx, h, h.History, over)
}

func inOtherFolders(a, b *state.Head) bool {
	return a.Table != nil && b.Table != nil && a.Table.Files.Location("") != b.Table.Files.Location("")
}
