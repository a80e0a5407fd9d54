// Package upload sends a collection's head to the remote. It first takes in colleagues' edits, and has the
// versions that are new there pass colleagues' gates. Package mirror writes the files.
package upload

import (
	"context"
	"errors"
	"fmt"
	"io"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/relocate"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/target"
)

// ErrDiverged means that the catalog and its remote each have changes that the other lacks.
var ErrDiverged = fmt.Errorf("%w with the remote", backend.ErrConflict)

// AfterChange brings the remote up to date, if the catalog has one. The caller holds the collection's lock.
func AfterChange(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts mirror.Options) error {
	report, err := ifMounted(ctx, ws, id, opts)
	switch {
	case err != nil:
		return fmt.Errorf("the upload failed: %w; when that is mended, run 'portolan sync'", err)
	case report.State == backend.DriftDiverged:
		return fault.Errorf(ErrDiverged, "it was not uploaded, because it has %s", report.Message)
	case report.RemoteLeads:
		ws.Warnf("%s is %s", id, report.Message)
	}
	return nil
}

func ifMounted(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts mirror.Options,
) (none mirror.Report, err error) {
	remote, err := ws.Remote(ctx)
	if remote == nil {
		return none, err
	}
	if err := remote.CheckMounted(); err != nil {
		return none, err
	}
	return Run(ctx, ws, id, Options{Options: opts})
}

// Options says how to upload.
type Options struct {
	mirror.Options
	Behavior  backend.Behavior // It settles the edits that both sides have made.
	SkipGates bool
	OnlyLook  bool   // No version is judged, because none is meant to be uploaded.
	Walked    Walked // It may be set for a thorough upload, which then need not read the manifests again.
}

// Walked has the files that all the kept versions need, as of one metadata file.
type Walked struct {
	Metadata string
	Needs    map[string]relocate.Need
}

// job is one call of Run.
type job struct {
	Options
	ws     *workspace.Workspace
	id     backend.CollectionID
	remote *target.Remote // It is opened again whenever the catalog's settings may have changed.
}

// Run takes in what colleagues have edited, and then uploads. It starts again if they
// edit more meanwhile.
func Run(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts Options,
) (report mirror.Report, err error) {
	j := &job{Options: opts, ws: ws, id: id}
	policy := retry.Policy{Tries: 20, Retryable: func(err error) bool { return errors.Is(err, mirror.ErrEdited) }}
	err = retry.Do(ctx, policy, func() (err error) {
		if err := j.takeEdits(ctx); err != nil {
			return err
		}
		report, err = mirror.Upload(ctx, j.remote, id, j.source, j.Options.Options)
		return err
	})
	return report, err
}

func (j *job) open(ctx context.Context) (err error) {
	j.remote, err = j.ws.NeedRemote(ctx)
	return err
}

// join opens the remote, and gives the catalog the settings that its first upload there needs.
func (j *job) join(ctx context.Context) error {
	if err := j.open(ctx); err != nil || j.DryRun {
		return err
	}
	changed, err := reconcile.With(j.remote).Join(ctx, j.id)
	if err != nil || !changed {
		return err
	}
	return j.open(ctx)
}

func (j *job) takeEdits(ctx context.Context) error {
	if err := j.join(ctx); err != nil {
		return err
	}
	edits, err := reconcile.With(j.remote).IncomingEdits(ctx, j.id, j.Behavior)
	if j.replaces(err) {
		return nil
	}
	if err != nil || j.DryRun {
		return err
	}
	if !j.Force {
		j.Seen = edits.Seen
	}
	if edits.Empty() {
		return nil
	}
	if err := edits.Take(); err != nil {
		return err
	}
	if err := derive.Refresh(ctx, j.ws, j.id); err != nil {
		return err
	}
	return j.open(ctx)
}

// replaces reports whether an error is about settings on the remote that the upload is to replace.
func (j *job) replaces(err error) bool {
	return j.Force && (errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrDamaged))
}

// source reads the collection's state for one attempt at the upload.
func (j *job) source(ctx context.Context) (*mirror.Source, error) {
	ws := j.ws
	h, err := ws.LoadIssued(ctx, j.id)
	if err != nil {
		return nil, err
	}
	view, err := derive.View(ctx, ws, h)
	if err != nil {
		return nil, err
	}
	former := map[int64]bool{}
	for _, entry := range h.Ledger {
		former[entry.Former] = true
	}
	return &mirror.Source{
		View: view, Files: ws.Data(h), Metadata: h.ReleasedMetadata,
		Needs: func(ctx context.Context, chosen func(int64) bool) (map[string]relocate.Need, error) {
			// A purge changes manifests and records in place.
			if j.Walked.Metadata == h.Table.MetadataLocation && len(h.Marks.Purges())+len(h.Marks.Bans()) == 0 {
				return j.Walked.Needs, nil
			}
			return h.Needs(ctx, chosen)
		},
		OpenWhole: func(ctx context.Context, name string) (io.ReadCloser, int64, error) {
			v, err := contents.Of(ctx, ws, h, h.EntryOf(h.Current))
			if err != nil {
				return nil, 0, err
			}
			defer v.Close()
			a, _ := v.Record.Assets.Find(name)
			return v.OpenWhole(ctx, a)
		},
		Abandoned: func(snapshot int64) bool {
			_, now := ws.Abandoned.Load(snapshot)
			return snapshot != 0 && (now || former[snapshot])
		},
		Admit: func(ctx context.Context, versions ledger.Ledger) error { return j.passGates(ctx, h, versions) },
	}, nil
}
