package replicate

import (
	"context"
	"errors"
	"fmt"
	"io"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/retry"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/publish"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
	"portolan/internal/review/gates"
)

var errDiverged = fmt.Errorf("%w with the remote", backend.ErrConflict)

// Upload brings the remote up to date after a change, if the catalog has one. The caller holds
// the collection's lock.
func Upload(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts mirror.Options) error {
	remote, err := ws.Remote(ctx)
	if remote == nil && err == nil {
		return nil
	}
	if err == nil {
		err = remote.CheckMounted()
	}
	var report mirror.Report
	if err == nil {
		report, err = upload(ctx, ws, id, uploading{Options: opts})
	}
	switch {
	case err != nil:
		return fmt.Errorf("the upload failed: %w; when that is mended, run 'portolan sync'", err)
	case report.State == backend.DriftDiverged:
		return fault.Errorf(errDiverged, "it was not uploaded, because it has %s", report.Message)
	case report.RemoteLeads:
		ws.Warnf("%s is %s", id, report.Message)
	}
	return nil
}

// uploading says how to upload.
type uploading struct {
	mirror.Options
	behavior  backend.Behavior // settles the edits that both sides have made
	skipGates bool
	onlyLook  bool   // no version is judged, because none is meant to be uploaded
	walked    walked // it is set only for a thorough upload
}

// walked has the files that all the kept versions need, as of one metadata file.
type walked struct {
	metadata string
	needs    map[string]mirror.Need
}

// upload takes in what colleagues have edited, and then uploads. It starts again if they
// edit more while it copies the data.
func upload(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, how uploading,
) (report mirror.Report, err error) {
	policy := retry.Policy{Tries: 5, Retryable: func(err error) bool { return errors.Is(err, mirror.ErrEdited) }}
	err = retry.Do(ctx, policy, func() error {
		remote, err := takeEdits(ctx, ws, id, how)
		if err != nil {
			return err
		}
		load := func(ctx context.Context) (*mirror.Source, error) { return source(ctx, ws, remote, id, how) }
		report, err = remote.Upload(ctx, id, load, how.Options)
		return err
	})
	return report, err
}

// takeEdits returns the remote, opened after the edits because its settings may be among them.
func takeEdits(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, how uploading,
) (*mirror.Remote, error) {
	remote, err := joined(ctx, ws, id, how)
	if err != nil {
		return nil, err
	}
	edits, err := remote.IncomingEdits(ctx, id, how.behavior)
	if how.replaces(err) {
		return remote, nil
	}
	if err != nil || how.DryRun || edits.Empty() {
		return remote, err
	}
	if err := edits.Take(); err != nil {
		return nil, err
	}
	if err := derive.Refresh(ctx, ws, id); err != nil {
		return nil, err
	}
	return ws.NeedRemote(ctx)
}

// joined returns the remote, once the catalog has the settings that its first upload there needs.
func joined(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, how uploading,
) (*mirror.Remote, error) {
	remote, err := ws.NeedRemote(ctx)
	if err != nil || how.DryRun {
		return remote, err
	}
	changed, err := remote.Join(ctx, id)
	if err != nil || !changed {
		return remote, err
	}
	return ws.NeedRemote(ctx)
}

// source reads the collection's state for an upload.
func source(ctx context.Context, ws *workspace.Workspace, remote *mirror.Remote, id backend.CollectionID, how uploading,
) (*mirror.Source, error) {
	h, err := ws.LoadIssued(ctx, id)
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
		Needs: func(ctx context.Context, chosen func(int64) bool) (map[string]mirror.Need, error) {
			// A purge changes manifests and records in place.
			if how.walked.metadata == h.Table.MetadataLocation && len(h.Marks.Purges())+len(h.Marks.Bans()) == 0 {
				return how.walked.needs, nil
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
		Admit: func(ctx context.Context, versions ledger.Ledger) error {
			if len(versions) == 0 || how.onlyLook {
				return nil
			}
			rules, err := how.colleaguesRules(ctx, ws, remote, id)
			if err != nil {
				return err
			}
			return how.passGates(ctx, ws, h, versions, rules)
		},
	}, nil
}

// colleaguesRules returns the rules for the versions that the remote lacks. They are empty if no
// colleague has set a gate, because those versions have then passed all that they were meant to.
func (how uploading) colleaguesRules(ctx context.Context, ws *workspace.Workspace, remote *mirror.Remote,
	id backend.CollectionID,
) (none contents.Rules, err error) {
	var changes mirror.GateChanges
	if how.DryRun { // A real run has just taken them in.
		changes, err = remote.IncomingGates(ctx, id, how.behavior)
	}
	if err != nil && !how.replaces(err) {
		return none, err
	}
	if len(changes) == 0 && !remote.HasTakenGates() {
		return none, nil
	}
	return upstream.RulesAfter(ws, id, changes, true)
}

// replaces reports whether an error is about settings on the remote that the upload is to replace.
func (how uploading) replaces(err error) bool {
	return how.Force && (errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrDamaged))
}

// passGates judges versions that are about to become public, if they were made under other rules.
// One that fails may go if it is withdrawn, and is marked so that no rollback makes it live.
func (how uploading) passGates(ctx context.Context, ws *workspace.Workspace, h *state.Head, versions ledger.Ledger,
	rules contents.Rules,
) error {
	var marks []ledger.Mark
	for _, entry := range versions {
		withdrawn := entry.State == ledger.Withdrawn
		if entry.Gates == rules.Fingerprint || (withdrawn && h.Marks.Has(ledger.FailGates, entry.Snapshot)) {
			continue
		}
		err := publish.PassStored(ctx, ws, h, entry, rules)
		switch {
		case err == nil:
		case !errors.Is(err, gates.ErrFailed):
			return err
		case withdrawn:
			marks = append(marks, ledger.Mark{Action: ledger.FailGates, Snapshot: entry.Snapshot})
		case how.skipGates:
			marks = append(marks, ledger.Mark{Action: ledger.SkipGates, Snapshot: entry.Snapshot})
			ws.Warnf("the gates of %s were skipped, and %s records that", h.ID, entry.Version)
		default:
			return fmt.Errorf("%w\nanother catalog has set those gates; go back to before %s with 'portolan rollback', or "+
				"publish mended data and run 'portolan withdraw %s %[2]s', or upload it with 'portolan sync --skip-gates'",
				err, entry.Version, h.ID)
		}
	}
	if len(marks) == 0 || how.DryRun {
		return nil
	}
	if _, err := ws.Commit(ctx, h, h.Marked(marks...), "Ran the remote's gates on "+string(h.ID)); err != nil {
		return err
	}
	if err := derive.Refresh(ctx, ws, h.ID); err != nil {
		return err
	}
	return store.ErrChanged // so that the upload reads the head again
}
