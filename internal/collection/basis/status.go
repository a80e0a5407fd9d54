package basis

import (
	"context"
	"maps"
	"slices"

	"portolan/backend"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/workdir"
)

// Status says how a collection's folder stands to its current version. Each list holds
// names, sorted. New and Changed are what publishing the folder would take.
type Status struct {
	workdir.Status
	ByOthers []string `json:"changed_by_others"` // not edited here, and changed by somebody else
	ByBoth   []string `json:"changed_by_both"`   // edited here too, so publishing it is a conflict
	Outdated []string `json:"outdated"`          // not edited, and replaced from this catalog
	LeftOut  []string `json:"left_out"`          // removed, or published only on another branch
}

// Unbased returns the status of a folder whose bases are not known.
func Unbased(plain workdir.Status) Status {
	return Status{Status: plain, ByOthers: []string{}, ByBoth: []string{}, Outdated: []string{}, LeftOut: []string{}}
}

// Clean reports whether no working file differs from the version.
func (s Status) Clean() bool {
	return s.Status.Clean() && len(s.ByOthers)+len(s.ByBoth)+len(s.Outdated) == 0
}

// StatusOf compares a collection's folder with the current version of newest. That is the
// remote's head if the catalog's own, local, is behind it.
func StatusOf(ctx context.Context, ws *workspace.Workspace, local, newest *state.Head) (Status, error) {
	start, err := ws.Start(ctx, newest)
	if err != nil {
		return Status{}, err
	}
	plain, err := workdir.Compare(ctx, ws.Config.Root, local.ID, start.Base.Assets.Public())
	if err != nil {
		return Status{}, err
	}
	files, err := workdir.Chooser{Root: ws.Config.Root}.FilesIfAny(ws.Path(string(local.ID)))
	if err != nil {
		return Status{}, err
	}
	opts := backend.PublishOptions{Assets: files, Found: slices.Collect(maps.Keys(files))}
	b, err := Open(ctx, ws, local, opts)
	if err != nil {
		return Status{}, err
	}
	if _, err := b.Sift(ctx, start, opts, func(string, ...any) {}); err != nil { // for the bases that it traces
		return Status{}, err
	}

	s := Unbased(workdir.Status{New: []string{}, Changed: []string{}, Missing: []string{}})
	for _, name := range plain.Missing {
		a, _ := start.Base.Assets.Find(name)
		if slices.ContainsFunc(unitsOf(a), b.wasHere) || a.Unstored() { // the Python tool's only copy is the working file
			s.Missing = append(s.Missing, name)
		}
	}
	current := byUnit(start.Base.Assets)
	for _, name := range slices.Sorted(slices.Values(slices.Concat(plain.New, plain.Changed))) {
		list, err := b.listFor(ctx, &s, start, current, name)
		if err != nil {
			return Status{}, err
		}
		if list != nil {
			*list = append(*list, name)
		}
	}
	return s, nil
}

// wasHere reports whether the folder has, or once had, a file of a unit.
func (b *Base) wasHere(unit string) bool { return b.Working[unit] != nil || b.units[unit] != nil }

// listFor returns the list for a file whose bytes are not the current version's, or nil if it
// is only a re-export.
func (b *Base) listFor(ctx context.Context, s *Status, start workspace.Start, current map[string][]state.Asset,
	name string,
) (*[]string, error) {
	a, exists := start.Base.Assets.Find(name)
	differs := &s.Changed
	if !exists {
		a, differs = state.Asset{Name: name}, &s.New
	}
	at := slices.IndexFunc(unitsOf(a), func(key string) bool { return b.units[key] != nil })
	if at < 0 {
		return differs, nil
	}
	key := unitsOf(a)[at]
	base, edited := b.Working[key], true
	if base != nil {
		same, err := b.units[key].isUnedited(ctx, base)
		if err != nil {
			return nil, err
		}
		edited = !same
	}
	conflict, err := b.Conflict(ctx, start, a)
	switch {
	case err != nil:
		return nil, err
	case base != nil && current[key] == nil && (base.Removed || !edited):
		return &s.LeftOut, nil
	case edited && conflict != "":
		return &s.ByBoth, nil
	case edited:
		return differs, nil
	case conflict != "":
		return &s.ByOthers, nil
	case maps.Equal(base.Assets, fingerprints(current[key])):
		return nil, nil
	}
	return &s.Outdated, nil
}
