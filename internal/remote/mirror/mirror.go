// Package mirror uploads one collection, so that a remote has a static copy of it. It first compares the two
// histories, and leaves a remote alone that has moved on.
package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/retry"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/relocate"
	"portolan/internal/config"
	"portolan/internal/remote/reconcile"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/site"
	"portolan/internal/site/tree"
	"portolan/internal/site/versionsfile"
)

// Source is one state of a collection, as an upload needs it.
type Source struct {
	*site.View
	Files store.Store // This is the table's folder.
	// Metadata returns the table's metadata with no snapshots but its versions'.
	Metadata func() ([]byte, error)
	// Needs returns the files of the chosen snapshots, by key.
	Needs func(ctx context.Context, chosen func(snapshot int64) bool) (map[string]Need, error)
	// OpenWhole puts an incremental asset of the current version together, and returns it with its size.
	OpenWhole func(ctx context.Context, asset string) (io.ReadCloser, int64, error)
	// Abandoned reports whether this catalog began to upload a snapshot, and has since replaced it.
	Abandoned func(snapshot int64) bool
	// Admit is asked about the versions that the remote lacks, before any of their files is sent.
	Admit func(ctx context.Context, versions ledger.Ledger) error
}

// Need is a file that a snapshot needs.
type Need = relocate.Need

// ErrEdited stops an upload during which a colleague has changed what it would write over, or what its new
// versions were judged by.
var ErrEdited = errors.New("another catalog has changed a description, a page or the gates meanwhile")

// Options says how to upload.
type Options struct {
	// Force replaces files that this catalog does not know, and undoes the remote's prunes. The
	// remote still leads if it has numbers or decisions that the catalog lacks.
	Force    bool
	Thorough bool // The files of every version are checked, and not only those of new ones.
	DryRun   bool

	Seen reconcile.Seen // The upload stops with ErrEdited sooner than write over a later edit to one of these.
}

// Report is what an upload found and did.
type Report struct {
	Comparison
	Uploaded, Deleted []string
	Missing           []string // These of Uploaded were not there whole before.
}

// Loader reads a collection afresh, for each attempt at an upload.
type Loader func(context.Context) (*Source, error)

var racePolicy = retry.Policy{
	Tries: 20, FirstPause: 25 * time.Millisecond, LongestPause: 500 * time.Millisecond,
	Retryable: func(err error) bool { return errors.Is(err, store.ErrChanged) },
}

// Upload brings the remote's copy of a collection up to the state that load returns.
// It changes nothing if the report's RemoteLeads is true.
func Upload(ctx context.Context, r *target.Remote, id backend.CollectionID, load Loader, opts Options,
) (report Report, err error) {
	if !opts.DryRun {
		if err := r.CheckConditional(ctx); err != nil {
			return report, err
		}
	}
	g := &guard{Store: r.Store, seen: opts.Seen, index: id.Href(layout.Versions)}
	recorder := &store.Recorder{Store: g, DryRun: opts.DryRun}
	u := &upload{
		Remote: r, id: id, opts: opts, guard: g, site: r.Site(recorder), folder: store.Sub(recorder, string(id)),
	}
	u.site.TakeOver = opts.Force
	err = retry.Do(ctx, racePolicy, func() (err error) {
		report.Comparison, err = u.attempt(ctx, load)
		return err
	})

	report.Deleted = slices.DeleteFunc(recorder.Deleted, tree.IsTracker)
	report.Uploaded = slices.DeleteFunc(recorder.Written, tree.IsTracker)
	for _, key := range report.Uploaded {
		name, inside := strings.CutPrefix(key, id.Href(""))
		if inside && !u.whole[name] {
			report.Missing = append(report.Missing, key)
		}
	}
	if err != nil || opts.DryRun || report.RemoteLeads {
		return report, err
	}
	if len(report.prunedThere) > 0 {
		r.Warn(fmt.Sprintf("another catalog had pruned %s %s, which this one keeps and has uploaded again; "+
			"prune here too if that is not wanted", id, words.Few(report.prunedThere)))
	}
	return report, reconcile.With(r).NoteEdits(ctx, id)
}

// upload is one call of Upload.
type upload struct {
	*target.Remote

	id     backend.CollectionID
	opts   Options
	guard  *guard
	site   *site.Site
	folder store.Store // This is the collection's folder on the remote.

	// These are read afresh by each attempt.
	source   *Source
	index    []byte                 // This is the remote's versions.json.
	revision string                 // This is the revision of that file.
	theirs   *versionsfile.Document // It is nil if the remote has none that can be read.
	tracker  *tree.Tracker
	whole    map[string]bool // These files were there, at the size that was written.
}

func (u *upload) attempt(ctx context.Context, load Loader) (c Comparison, err error) {
	// The remote is read before the catalog: if both show a version that a colleague
	// has just published to a shared catalog, it must not look like a stranger's.
	u.guard.revision = ""
	if err := u.look(ctx); err != nil {
		return c, err
	}
	u.source, err = load(ctx)
	if err != nil {
		return c, err
	}
	c, err = u.compare(ctx)
	if err != nil || c.RemoteLeads {
		return c, err
	}
	return c, u.write(ctx, c)
}

// look reads the remote's versions.json, its listing and its tracker.
func (u *upload) look(ctx context.Context) (err error) {
	u.index, u.revision, err = store.ReadRevision(ctx, u.folder, layout.Versions)
	if err != nil {
		return err
	}
	present, err := u.folder.List(ctx, "")
	if err != nil {
		return err
	}
	u.tracker, err = u.site.Track(ctx, string(u.id), present)
	if err != nil {
		return err
	}
	u.theirs, u.whole = nil, map[string]bool{}
	for key := range present {
		u.whole[key] = !u.tracker.Owns(key) || u.tracker.Source(key) != ""
	}
	if u.index == nil {
		return nil
	}
	u.theirs, err = versionsfile.Parse(u.index, u.folder.Location(layout.Versions))
	if errors.Is(err, backend.ErrNewerFormat) { // One that is damaged counts as missing.
		return err
	}
	return nil
}

func (u *upload) compare(ctx context.Context) (Comparison, error) {
	if u.theirs == nil {
		if err := u.checkUnlisted(ctx); err != nil {
			return Comparison{}, err
		}
	}
	ours := History{
		Ledger: u.source.Ledger, Rollbacks: u.source.Rollbacks, Current: u.source.CurrentNumber(), Marks: u.source.Marks,
		Hollow: u.Config.Get(config.FetchFrom) != "" && !u.opts.Force,
	}
	c := Compare(ours, HistoryOf(u.theirs))
	if !u.opts.Force {
		return c, nil
	}
	if c.purgedThere {
		return c, fault.Errorf(backend.ErrConflict, "another catalog has purged versions of %s, and --force would bring "+
			"them back; run 'portolan sync --rebase' first", u.id)
	}
	c.RemoteLeads = c.decidedThere && !u.opts.DryRun
	return c, nil
}

// write writes data, then metadata, then versions.json, then STAC, so that no
// reader follows a link to nothing. It deletes last, and in the reverse order.
func (u *upload) write(ctx context.Context, c Comparison) error {
	there := HistoryOf(u.theirs).Ledger.BySnapshot()
	news := slices.DeleteFunc(u.source.Ledger.Kept(), func(e ledger.Entry) bool { return there[e.Snapshot].Version != "" })
	if err := u.source.Admit(ctx, news); err != nil {
		return err
	}
	table, err := u.putTable(ctx, c)
	if err != nil {
		return err
	}
	if len(news) > 0 {
		if err := u.checkNotEdited(ctx); err != nil {
			return err
		}
	}
	if err := u.putIndex(ctx, table); err != nil {
		return err
	}
	if err := u.putHint(ctx, table); err != nil {
		return err
	}
	if err := u.putInCatalog(ctx, table); err != nil {
		return err
	}
	settings := reconcile.PutOptions{
		Through: u.site.Target, Force: u.opts.Force, DryRun: u.opts.DryRun, Packed: u.source.HasLongHistory(),
	}
	if err := reconcile.With(u.Remote).Put(ctx, u.id, settings); err != nil {
		return err
	}

	unmade, err := u.source.Downloads.Put(ctx, u.tracker, u.opts.DryRun, u.Warn)
	if err != nil {
		return err
	}
	var obstacle error
	table.InFolder, obstacle = u.putCurrentFiles(ctx)
	if obstacle != nil && !errors.Is(obstacle, backend.ErrConflict) {
		return obstacle
	}
	if err := u.site.WriteCollection(ctx, u.source.View, table.Placement, u.tracker); err != nil {
		return err
	}
	if err := u.sweep(ctx, table); err != nil {
		return err
	}
	return errors.Join(u.tracker.Save(ctx), obstacle, unmade)
}

// checkNotEdited looks at the remote's gates and descriptions once more before new versions
// become public, because copying their data may have taken long.
func (u *upload) checkNotEdited(ctx context.Context) error {
	if u.opts.Force || u.opts.DryRun {
		return nil
	}
	edited, err := reconcile.With(u.Remote).HasEdits(ctx, u.id)
	if edited {
		return ErrEdited
	}
	return err
}

func (u *upload) putIndex(ctx context.Context, table *placedTable) error {
	index, err := u.site.VersionsFile(ctx, u.source.View, table.Placement, u.tracker)
	if err != nil {
		return err
	}
	if !bytes.Equal(u.index, index) {
		opts := store.PutOptions{ContentType: mediatype.JSON, Expect: &u.revision}
		err = store.Write(ctx, u.folder, layout.Versions, index, opts)
	}
	if err != nil || u.opts.DryRun {
		return err
	}
	return u.guard.arm(ctx, index)
}
