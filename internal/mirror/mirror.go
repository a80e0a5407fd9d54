// Package mirror keeps a static copy of a catalog's collections on a remote.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/fault"
	"portolan/internal/layout"
	"portolan/internal/mediatype"
	"portolan/internal/site"
	"portolan/internal/store"
	"portolan/internal/versionsfile"
)

// Source is one state of a collection, as an upload needs it.
type Source struct {
	*site.View
	Files store.Store // the table's folder

	// Metadata returns the table's metadata with no snapshots but its versions'.
	Metadata func() ([]byte, error)
	// Needs returns the files of the chosen snapshots, by key.
	Needs func(ctx context.Context, chosen func(snapshot int64) bool) (map[string]Need, error)
}

// Need is a file that a snapshot needs.
type Need struct {
	store.File      // Size is negative if it is not recorded
	Manifest   bool // it names locations, so it is rewritten and not copied
}

// Options says how to upload.
type Options struct {
	Force    bool // replace a history and files that this catalog does not know
	Thorough bool // check the files of every version, and not only of new ones
	DryRun   bool
}

// Report is what an upload found and did.
type Report struct {
	Comparison
	Uploaded, Deleted []string
	Missing           []string // those of Uploaded that were not there whole
}

// Upload brings the remote's copy of a collection up to the state that load returns.
// It changes nothing if the report's RemoteLeads is true.
func (r *Remote) Upload(ctx context.Context, id backend.CollectionID, load func(context.Context) (*Source, error), opts Options) (report Report, err error) {
	const attempts = 10
	recorder := &store.Recorder{Store: r.Store, DryRun: opts.DryRun}
	u := &upload{Remote: r, id: id, opts: opts, folder: store.Sub(recorder, string(id))}
	u.site = &site.Site{Catalog: store.Folder(r.config.Root), Target: recorder, Address: r.base, Warn: r.warn}
	for attempt := range attempts {
		if report.Comparison, err = u.attempt(ctx, load); !errors.Is(err, store.ErrChanged) {
			break
		}
		time.Sleep(rand.N(time.Duration(attempt+1) * 50 * time.Millisecond))
	}
	report.Deleted = recorder.Deleted
	report.Uploaded = slices.DeleteFunc(recorder.Written, func(key string) bool { return path.Base(key) == site.RemoteTracker })
	for _, key := range report.Uploaded {
		if name, inside := strings.CutPrefix(key, id.Href("")); inside && !u.whole[name] {
			report.Missing = append(report.Missing, key)
		}
	}
	if err == nil && !opts.DryRun {
		err = r.markUsed()
	}
	return report, err
}

// upload is one call of Upload.
type upload struct {
	*Remote
	id     backend.CollectionID
	opts   Options
	site   *site.Site
	folder store.Store // the collection's, on the remote

	// These are read afresh by each attempt.
	source  *Source
	theirs  *versionsfile.Document // nil if the remote has none that can be read
	tracker *site.Tracker
	whole   map[string]bool // the files that were there, at the size that was written
}

// attempt writes data, then metadata, then versions.json, then STAC, so that no
// reader follows a link to nothing. It deletes last, and in the reverse order.
func (u *upload) attempt(ctx context.Context, load func(context.Context) (*Source, error)) (c Comparison, err error) {
	// The remote is read before the catalog: if both show a version that a colleague
	// has just published to a shared catalog, it must not look like a stranger's.
	old, revision, err := u.look(ctx)
	if err != nil {
		return c, err
	}
	if u.source, err = load(ctx); err != nil {
		return c, err
	}
	if u.theirs == nil && !u.opts.Force {
		if err := u.checkUnlisted(); err != nil {
			return c, err
		}
	}
	c = Compare(History{u.source.Ledger, u.source.Rollbacks, u.source.Current.Number}, HistoryOf(u.theirs))
	if c.RemoteLeads = c.RemoteLeads && !u.opts.Force; c.RemoteLeads {
		return c, nil
	}
	table, err := u.putTable(ctx, c)
	if err != nil {
		return c, err
	}
	index, err := u.site.VersionsFile(ctx, u.source.View, table.Placement, u.tracker)
	if err != nil {
		return c, err
	}
	if err := u.putIndex(ctx, old, index, revision); err != nil {
		return c, err
	}
	if err := u.putHint(ctx, table); err != nil {
		return c, err
	}
	var obstacle error
	if table.InFolder, obstacle = u.putCurrentFiles(ctx); obstacle != nil && !errors.Is(obstacle, backend.ErrConflict) {
		return c, obstacle
	}
	if err := u.site.WriteCollection(ctx, u.source.View, table.Placement, u.tracker); err != nil {
		return c, err
	}
	if err := u.sweep(ctx, table, index); err != nil {
		return c, err
	}
	return c, errors.Join(u.tracker.Save(ctx), obstacle)
}

// look reads the remote's versions.json, its listing and its tracker.
func (u *upload) look(ctx context.Context) (index []byte, revision string, err error) {
	if index, revision, err = store.ReadRevision(ctx, u.folder, layout.Versions); err != nil {
		return nil, "", err
	}
	present, err := u.folder.List(ctx, "")
	if err != nil {
		return nil, "", err
	}
	if u.tracker, err = u.site.Track(ctx, string(u.id), present); err != nil {
		return nil, "", err
	}
	u.theirs, u.whole = nil, map[string]bool{}
	for key := range present {
		u.whole[key] = !u.tracker.Owns(key) || u.tracker.Source(key) != ""
	}
	if index != nil {
		u.theirs, err = versionsfile.Parse(index, u.folder.Location(layout.Versions))
	}
	if errors.Is(err, backend.ErrNewerFormat) {
		return nil, "", err
	}
	return index, revision, nil
}

// checkUnlisted decides whether a folder with no readable versions.json may be
// written. Its tracker still says whether it holds only this catalog's versions.
func (u *upload) checkUnlisted() error {
	_, hasIndex := u.tracker.Present[layout.Versions]
	_, hasDocument := u.tracker.Present[layout.Collection]
	foreign := len(u.tracker.Owned()) == 0 && (hasIndex || hasDocument)
	known := u.source.Ledger.BySnapshot()
	for _, key := range u.tracker.Owned() {
		var snapshot int64
		if _, err := fmt.Sscanf(key, layout.IcebergDir+"/"+layout.Record, &snapshot); err == nil {
			foreign = foreign || known[snapshot].Version == ""
		}
	}
	if foreign {
		return fault.Errorf(backend.ErrConflict, "%s has no readable %s, and holds a collection that this catalog did not write; move it away, or replace it with 'portolan sync --force'",
			u.folder.Location(""), layout.Versions)
	}
	return nil
}

func (u *upload) putIndex(ctx context.Context, old, index []byte, revision string) error {
	if string(old) == string(index) {
		return nil
	}
	return store.Write(ctx, u.folder, layout.Versions, index, store.PutOptions{ContentType: mediatype.JSON, Expect: &revision})
}

// sweep deletes what Portolan wrote and no longer needs. It first makes sure that
// no other publisher has moved on, because then what is needed is not known here.
func (u *upload) sweep(ctx context.Context, table *placedTable, index []byte) error {
	if !u.opts.DryRun {
		now, err := store.Read(ctx, u.folder, layout.Versions)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if string(now) != string(index) {
			return fmt.Errorf("%s: %w", u.folder.Location(layout.Versions), store.ErrChanged)
		}
	}
	wanted := u.currentNames()
	err := u.tracker.Sweep(ctx, func(key, source string) bool { return isCurrentFile(source) && !wanted[key] })
	if err != nil {
		return err
	}
	return u.sweepTable(ctx, table)
}
