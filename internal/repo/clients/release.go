package clients

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/rights"
	"portolan/internal/base/secret"
	"portolan/internal/collection/admit"
	"portolan/internal/collection/request"
	"portolan/internal/collection/workspace"
	"portolan/internal/graph"
	"portolan/internal/repo"
)

// Release asks for a version of what engines have written. It has no way to skip the gates.
type Release struct {
	Collection backend.CollectionID `json:"collection"`
	Ref        string               `json:"ref,omitempty"` // Ref is empty for the default branch.
	Message    string               `json:"message,omitempty"`
	Version    string               `json:"version,omitempty"`
	Bump       backend.Bump         `json:"bump,omitempty"`
	Breaking   bool                 `json:"breaking,omitempty"`
	Allow      []backend.Guard      `json:"allow,omitempty"`
	DryRun     bool                 `json:"dry_run,omitempty"`
}

// Released is what came of a Release.
type Released struct {
	Collection backend.CollectionID `json:"collection"`
	Ref        string               `json:"ref"`
	Version    string               `json:"version"`
	Published  bool                 `json:"published"` // It is false if there was nothing to release.
	Previous   *string              `json:"previous_version"`
	Rows       int64                `json:"rows"`
	Breaking   bool                 `json:"breaking"`
	Reasons    []string             `json:"reasons"`
	DryRun     bool                 `json:"dry_run"`
	Warning    string               `json:"warning,omitempty"` // This is what failed after the version was made.
}

// Releaser makes releases in a catalog of either backend.
type Releaser struct {
	Main *workspace.Workspace
	Repo *repo.Repo // Repo is nil on the iceberg backend.
}

// Release does what the command of that name does. Together with an error that matches
// backend.ErrPostAdd, the result stands.
func (r Releaser) Release(ctx context.Context, asked Release) (Released, error) {
	ref := cmp.Or(asked.Ref, backend.DefaultBranch)
	// The commit would be refused, but hooks run before that, and uploads run even without one.
	if err := rights.Check(ctx, ref); err != nil {
		return Released{}, err
	}
	ws, err := r.on(ctx, ref)
	if err != nil {
		return Released{}, err
	}
	made, err := request.Release(ctx, ws, asked.Collection, backend.PublishOptions{
		Message: asked.Message, Version: asked.Version, Bump: asked.Bump, Breaking: asked.Breaking,
		Allow: asked.Allow, DryRun: asked.DryRun,
	})
	done := Released{
		Collection: asked.Collection, Ref: ref, Version: made.Number, Published: made.Published, Rows: made.Rows,
		Breaking: made.Breaking, Reasons: append([]string{}, made.Reasons...), DryRun: asked.DryRun,
	}
	if made.Previous != nil {
		done.Previous = &made.Previous.Number
	}
	if errors.Is(err, backend.ErrPostAdd) {
		done.Warning = secret.Mask(err.Error())
	} else if err != nil {
		return Released{}, withoutFlags{err}
	}
	return done, err
}

func (r Releaser) on(ctx context.Context, ref string) (*workspace.Workspace, error) {
	switch {
	case ref == backend.DefaultBranch:
		return r.Main, nil
	case r.Repo == nil:
		return nil, graph.Errorf(graph.RefNotFound,
			"the iceberg backend has only the branch %s, and not %.80q", backend.DefaultBranch, ref)
	}
	if err := graph.CheckName(ref); err != nil {
		return nil, err
	}
	branch, err := r.Repo.OnBranch(ctx, ref)
	if err != nil {
		return nil, err
	}
	return r.Main.OnRef(branch), nil
}

// InPlaceOfCommit makes the release that a commit to a ref has asked for.
func (r Releaser) InPlaceOfCommit(ctx context.Context, ref string, asked *admit.ReleaseAsked) error {
	o := asked.Options
	_, err := r.Release(ctx, Release{
		Collection: asked.Collection, Ref: ref, Message: o.Message, Version: o.Version, Bump: o.Bump,
		Breaking: o.Breaking, Allow: o.Allow,
	})
	// An engine would take a conflict for a lost race, and a 404 for a missing table.
	refused := errors.Is(err, backend.ErrConflict) || errors.Is(err, backend.ErrNotFound)
	if refused && !errors.Is(err, backend.ErrPostAdd) {
		return fault.Errorf(backend.ErrInvalid, "%s", err)
	}
	return err
}

// withoutFlags gives a refusal's advice to somebody who has no command line.
type withoutFlags struct{ error }

var flagless = strings.NewReplacer("add --allow ", "allow ", ", or add --skip-gates", "")

func (e withoutFlags) Error() string { return flagless.Replace(e.error.Error()) }

func (e withoutFlags) Unwrap() error { return e.error }
