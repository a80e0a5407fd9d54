package syncer

import (
	"context"
	"errors"
	"slices"

	"portolan/backend"
	"portolan/internal/base/words"
	"portolan/internal/collection/upload"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/site/catalogs"
)

// Drift compares a collection with its copy on the remote, and changes nothing.
func Drift(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID) (none backend.Drift, err error) {
	remote, err := ws.Remote(ctx)
	if err != nil {
		return none, err
	}
	h, err := ws.Load(ctx, id)
	if err != nil {
		return none, err
	}
	if remote == nil && len(h.Ledger) == 0 {
		return none, ws.NotFound(ctx, h)
	}
	if remote == nil {
		const message = "this catalog has no remote"
		return backend.Drift{State: backend.DriftNoRemote, LocalVersion: h.Number(), Message: message}, nil
	}
	if err := remote.CheckMounted(); err != nil {
		return none, err
	}
	if len(h.Ledger) == 0 {
		c, err := compareUnknown(ctx, ws, remote, h)
		return c.Drift, err
	}

	looking := upload.Options{Options: mirror.Options{Thorough: true, DryRun: true}, OnlyLook: true}
	report, err := upload.Run(ctx, ws, id, looking)
	const advice = "; run 'portolan sync'"
	drift := report.Drift
	changed := slices.Concat(report.Uploaded, report.Deleted)
	switch {
	case errors.Is(err, backend.ErrConflict):
		drift.State, drift.Message = backend.DriftDiverged, "diverged: "+err.Error()
		drift.LocalVersion = h.Number()
	case err != nil:
		return none, err
	case drift.HasDrift():
	case len(report.Missing) > 0:
		drift.State = backend.DriftMissing
		drift.Message = "files are missing from the remote or cut short: " + words.Few(report.Missing) + advice
	case len(changed) > 0:
		drift.State = backend.DriftStale
		drift.Message = "files on the remote are out of date: " + words.Few(changed) + advice
	}
	if drift.HasDrift() { // Its lines in the catalog's lists must not count against another collection.
		catalogs.Forget(ctx, id)
	}
	return drift, nil
}
