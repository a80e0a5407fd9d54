// Package syncer compares a collection with its copy on the remote, and makes the two agree. It has the
// commands drift and sync.
package syncer

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/purge"
	"portolan/internal/collection/rebase"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upload"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
)

// Sync makes the remote and the catalog agree on a collection, as backend.Syncer describes.
func Sync(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.SyncOptions,
) (backend.SyncResult, error) {
	if opts.Force && opts.Rebase {
		return backend.SyncResult{}, fault.Errorf(backend.ErrInvalid,
			"--force discards the remote's versions, and --rebase keeps them; choose one")
	}
	if err := (backend.PublishOptions{Allow: opts.Allow}).Validate(); err != nil {
		return backend.SyncResult{}, err
	}
	remote, err := ws.NeedRemote(ctx)
	if errors.Is(err, workspace.ErrNoRemote) && ws.Mount != nil {
		return backend.SyncResult{}, syncWithTeam(ctx, ws, id, opts.DryRun)
	}
	if err != nil {
		return backend.SyncResult{}, err
	}
	s := &syncing{Workspace: ws, id: id, opts: opts, remote: remote}
	err = ws.Hooks.Exclusively(ctx, id, func() error { return s.run(ctx) })
	return s.result, err
}

// syncWithTeam is what is left of Sync for a team that has no remote.
func syncWithTeam(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, dryRun bool) error {
	h, err := ws.LoadIssued(ctx, id)
	if err != nil || dryRun {
		return err
	}
	if err := derive.FollowColleagues(ctx, ws, id); err != nil {
		return err
	}
	return basis.See(ctx, ws, h)
}

// syncing is one call of Sync.
type syncing struct {
	*workspace.Workspace
	id     backend.CollectionID
	opts   backend.SyncOptions
	remote *target.Remote
	result backend.SyncResult
	walked upload.Walked
}

func (s *syncing) run(ctx context.Context) error {
	const rounds = 20 // Another publisher may move on meanwhile.
	for range rounds {
		h, err := s.Load(ctx, s.id)
		if err != nil {
			return err
		}
		c, err := s.push(ctx, h)
		if err != nil {
			return err
		}
		if !c.RemoteLeads {
			return s.see(ctx, h)
		}
		if err := s.follow(ctx, h, c); err != nil || s.opts.DryRun {
			return err
		}
	}
	return fault.Errorf(backend.ErrConflict,
		"other publishers changed %s on the remote first, %d times over; run 'portolan sync' again later", s.id, rounds)
}

func (s *syncing) see(ctx context.Context, h *state.Head) error {
	if s.opts.DryRun {
		return nil
	}
	return basis.See(ctx, s.Workspace, h)
}

func (s *syncing) behavior() backend.Behavior {
	if s.opts.Force {
		return backend.Force
	}
	return s.opts.Behavior
}

// push repairs the catalog's own files and then the remote's, unless the remote leads.
func (s *syncing) push(ctx context.Context, h *state.Head) (mirror.Comparison, error) {
	if len(h.Ledger) == 0 {
		return compareUnknown(ctx, s.Workspace, s.remote, h)
	}
	if err := s.repair(ctx, h); err != nil {
		return mirror.Comparison{}, err
	}
	report, err := upload.Run(ctx, s.Workspace, s.id, upload.Options{
		Options:  mirror.Options{Thorough: true, Force: s.opts.Force, DryRun: s.opts.DryRun},
		Behavior: s.behavior(), SkipGates: s.opts.SkipGates, Walked: s.walked,
	})
	s.result.Uploaded += len(report.Uploaded)
	s.result.Deleted += len(report.Deleted)
	return report.Comparison, err
}

// compareUnknown compares a collection that the catalog has never had, and the remote must.
func compareUnknown(ctx context.Context, ws *workspace.Workspace, remote *target.Remote, h *state.Head,
) (none mirror.Comparison, err error) {
	doc, err := remote.Index(ctx, h.ID)
	if err != nil {
		return none, err
	}
	if doc == nil {
		return none, ws.NotFound(ctx, h)
	}
	return mirror.Compare(upstream.History(h), mirror.HistoryOf(doc)), nil
}

func (s *syncing) repair(ctx context.Context, h *state.Head) error {
	if !s.Lazy() {
		if err := s.fetchMissing(ctx, h); err != nil {
			return err
		}
	}
	if s.opts.DryRun {
		return nil
	}
	if err := derive.Write(ctx, s.Workspace, h); err != nil {
		return err
	}
	err := purge.Follow(ctx, s.Workspace, h)
	if err != nil || !h.Incremental || !h.Marks.Unerased() {
		return err
	}
	return derive.Refresh(ctx, s.Workspace, h.ID)
}

// fetchMissing downloads the stored files that the catalog should have and lacks, as far as
// the remote has them.
func (s *syncing) fetchMissing(ctx context.Context, h *state.Head) error {
	entries := h.Ledger.BySnapshot()
	isKept := func(snapshot int64) bool { return entries[snapshot].Kept() }
	needs, err := h.Needs(ctx, isKept)
	if err == nil {
		s.walked = upload.Walked{Metadata: h.Table.MetadataLocation, Needs: needs}
	} else if errors.Is(err, backend.ErrDamaged) { // The upload reports that.
		needs, err = h.KnownNeeds(ctx, isKept)
	}
	if err != nil {
		return err
	}
	present, err := h.Table.Files.List(ctx, "data")
	if err != nil {
		return err
	}
	from := store.Sub(s.remote.Store, h.ID.Href(layout.IcebergDir))
	missing := map[string]relocate.Need{}
	for key, need := range needs {
		if _, here := present[key]; here || !state.IsData(key) {
			continue
		}
		_, err := from.Stat(ctx, key)
		if err == nil {
			missing[key] = need
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	s.result.Downloaded += len(missing)
	if s.opts.DryRun {
		return nil
	}
	return relocate.CopyFiles(ctx, from, h.Table.Files, missing, present, s.Progress)
}

// follow takes in a remote that leads, in the way that the options ask.
func (s *syncing) follow(ctx context.Context, h *state.Head, c mirror.Comparison) (err error) {
	if c.State == backend.DriftDiverged && !s.opts.Rebase && !s.opts.Force {
		return fault.Errorf(backend.ErrConflict, "%s has %s", s.id, c.Message)
	}
	if !s.opts.DryRun {
		if err := basis.Pin(ctx, s.Workspace, h); err != nil {
			return err
		}
	}
	var r *rebase.Rebase
	if s.opts.Rebase || s.opts.Force {
		r = &rebase.Rebase{Behavior: s.opts.Behavior, SkipGates: s.opts.SkipGates, Allow: s.opts.Allow}
		r.Rules, err = s.rules(ctx)
	}
	if err != nil {
		return err
	}
	if s.opts.Force && len(h.Ledger) > 0 {
		err = r.Overrule(ctx, s.Workspace, s.remote, s.id)
	} else {
		var downloaded int
		how := catchup.Options{DryRun: s.opts.DryRun, Rebase: r}
		downloaded, err = catchup.Adopt(ctx, s.Workspace, s.remote.Store, s.id, how)
		s.result.Downloaded += downloaded
		s.result.CaughtUp = s.result.CaughtUp || err == nil
	}
	if err == nil && r != nil && s.opts.Renumbered != nil {
		*s.opts.Renumbered = append(*s.opts.Renumbered, r.Renumbered...)
	}
	return err
}

func (s *syncing) rules(ctx context.Context) (contents.Rules, error) {
	if !s.opts.DryRun { // The upload has just taken in the remote's gates.
		return contents.RulesOf(s.Config, s.id)
	}
	changes, err := reconcile.With(s.remote).IncomingGates(ctx, s.id, s.behavior())
	if err != nil {
		return contents.Rules{}, err
	}
	return upstream.RulesAfter(s.Workspace, s.id, changes)
}

// Shared returns the collections that have, or had, a version here or on the remote. It leaves
// out the remote's if its root is another catalog's.
func Shared(ctx context.Context, ws *workspace.Workspace) ([]backend.CollectionID, error) {
	ids, err := ws.Issued(ctx)
	if err != nil {
		return nil, err
	}
	remote, err := ws.Remote(ctx)
	if remote == nil {
		return ids, err
	}
	theirs, err := remote.Collections(ctx, len(ids) == 0)
	if err != nil && !errors.Is(err, backend.ErrDamaged) { // An upload mends a damaged list of collections.
		return nil, err
	}
	ids = append(ids, theirs...)
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
