// Package request carries a publish, a release or a staged commit from start to end. It catches up with the remote,
// makes attempts until one does not lose a race, and announces the result. Package publish plans each attempt.
package request

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/announce"
	"portolan/internal/collection/basis"
	"portolan/internal/collection/catchup"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/hook"
	"portolan/internal/remote/store"
)

// Request is a publish that has caught up with the remote, and knows what it is based on.
type Request struct {
	*publish.Job
	Head *state.Head // The first attempt is made on it. In a dry run it may be the remote's.

	base     *basis.Base
	sweeps   int // Its files were stored under this count of the collection's sweeps.
	restarts int
}

// Publish makes a version of files, as [backend.VersioningBackend] says.
func Publish(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.PublishOptions,
) (backend.PublishResult, error) {
	r, err := Prepare(ctx, ws, id, opts)
	if err != nil {
		return backend.PublishResult{}, err
	}
	return r.run(ctx, ws, func(h *state.Head) error { return r.Attempt(ctx, ws, h) })
}

// Prepare reads all that a publish needs before it plans, each thing once: the head, the
// remote's standing, and the rules.
func Prepare(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.PublishOptions,
) (*Request, error) {
	job, err := publish.NewJob(ws, id, opts)
	if err != nil {
		return nil, err
	}
	local, err := ws.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	if err := ws.Agree(ctx); err != nil {
		return nil, err
	}
	r := &Request{Job: job}
	r.base, err = basis.Open(ctx, ws, local, opts)
	if err != nil {
		return nil, err
	}

	r.sweeps = workspace.Sweeps(local)

	var standing upstream.Standing
	r.Head, standing, err = catchup.IfBehind(ctx, ws, local, opts.DryRun)
	// A remote that leads cannot be followed if this catalog has changes of its own, or cannot import.
	stuck := standing.RemoteLeads && (errors.Is(err, backend.ErrConflict) || errors.Is(err, backend.ErrUnsupported))
	if stuck && opts.Allows(backend.GuardDiverged) {
		r.Head, err = local, nil
	}
	if err != nil {
		return nil, err
	}
	if standing.Behind() {
		job.Options = r.base.WithoutErased(opts)
	}
	if standing.Remote != nil && !opts.DryRun {
		// Any other failure is for the upload to report, after the version is safe here.
		err := standing.Remote.CheckConditional(ctx)
		if errors.Is(err, backend.ErrUnsupported) {
			return nil, err
		}
	}
	job.Rules, err = standing.Rules(ctx, ws, opts.DryRun)
	return r, err
}

// run makes attempts until one does not lose a race, and then does what follows a version.
func (r *Request) run(ctx context.Context, ws *workspace.Workspace, attempt func(*state.Head) error,
) (none backend.PublishResult, err error) {
	if !r.Options.DryRun {
		done, err := ws.Writing(ctx)
		if err != nil {
			return none, err
		}
		defer done()
	}
	err = ws.Attempts(ctx, r.ID, workspace.StartingWith(r.Head, ws.Load), attempt)
	defer r.Files.Tidy(ctx)
	if err != nil {
		return none, err
	}
	if r.Options.DryRun {
		return r.Result, nil
	}
	err = announce.Change(ctx, ws, r.Batch(), r.Job)
	if err != nil && !errors.Is(err, backend.ErrPostAdd) {
		return none, err
	}
	return r.Result, errors.Join(err, r.remember(ctx))
}

// check refuses a head that cannot take the request's version.
func (r *Request) check(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	if r.Options.DryRun && ws.Public() { // A dry run also works on a catalog that cannot be written.
		return ws.CheckPlace(ctx, h)
	}
	return ws.CheckWritable(ctx, h)
}

// Attempt publishes the request's files on one head.
func (r *Request) Attempt(ctx context.Context, ws *workspace.Workspace, h *state.Head) error {
	if err := r.check(ctx, ws, h); err != nil {
		return err
	}
	if err := r.dropSwept(ctx, h); err != nil {
		return err
	}
	change, err := r.FromFiles(ctx, ws, h, r.base)
	if err == nil {
		_, err = r.Make(ctx, ws, change)
	}
	if errors.Is(err, fs.ErrNotExist) && r.wasSwept(ctx, ws) {
		return tables.ErrRace
	}
	if err != nil || r.Options.DryRun || r.Options.Key == nil || slices.Equal(r.Options.Key, r.Rules.Key) {
		return err
	}
	// The key is noted before the upload, so that it reaches the remote with the version.
	if err := ws.Config.SetKey(r.ID, r.Options.Key); err != nil {
		ws.Warnf("the key could not be remembered: %v", err)
	}
	return nil
}

// dropSwept forgets the files of earlier attempts if another machine may have deleted them since.
func (r *Request) dropSwept(ctx context.Context, h *state.Head) error {
	const mostRestarts = 20
	if workspace.Sweeps(h) == r.sweeps {
		return nil
	}
	r.Files.Tidy(ctx)
	r.sweeps = workspace.Sweeps(h)
	r.restarts++
	if r.restarts > mostRestarts {
		return fault.Errorf(backend.ErrConflict, "gc on another machine interrupted the publish of %s %d times; "+
			"nothing was changed, so give that a longer --older-than and try again", r.ID, r.restarts)
	}
	return nil
}

func (r *Request) wasSwept(ctx context.Context, ws *workspace.Workspace) bool {
	now, err := ws.Main.Load(ctx, r.ID)
	return err == nil && workspace.Sweeps(now) != r.sweeps
}

// remember makes a request that stands the base of the next. Its error matches backend.ErrPostAdd.
func (r *Request) remember(ctx context.Context) error {
	ctx, done := store.Linger(ctx)
	defer done()
	if r.Result.Number == "" { // The version was dropped when it lost its number.
		return nil
	}
	if err := r.base.Remember(ctx, r.Outcome); err != nil {
		return hook.Stands(r.Batch(), fmt.Errorf("what its working files are based on could not be noted: %w", err))
	}
	return nil
}
