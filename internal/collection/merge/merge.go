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
	err = s.Attempt(ctx, id, func(h *state.Head) error {
		m := &merging{Stage: s, Request: r}
		if err := m.readSides(ctx, h); err != nil {
			return err
		}
		result, err = m.run(ctx)
		return err
	})
	return result, err
}

func (m *merging) readSides(ctx context.Context, target *state.Head) (err error) {
	m.target, err = newSide(ctx, target)
	if err != nil {
		return err
	}
	m.source, err = sideOf(ctx, target.ID, m.Source)
	if err != nil {
		return err
	}
	m.base, err = sideOf(ctx, target.ID, m.Base)
	if errors.Is(err, state.ErrMissing) { // It has been pruned.
		m.base.assets = nil
		return nil
	}
	return err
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
