package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/fault"
	"portolan/internal/layout"
	"portolan/internal/ledger"
	"portolan/internal/mirror"
	"portolan/internal/relocate"
	"portolan/internal/site"
	"portolan/internal/store"
	"portolan/internal/suggest"
	"portolan/internal/tables"
	"portolan/internal/versionsfile"
)

// adopt replaces a collection's history with the remote's, which must contain it.
// It returns how many files it downloaded.
func (e *Engine) adopt(ctx context.Context, remote store.Store, id backend.CollectionID, dryRun bool) (int, error) {
	importer, able := e.catalog.(tables.Importer)
	if !able {
		return 0, fault.Errorf(backend.ErrUnsupported, "the remote has versions of %s that only a SQL catalog can take in; clone it into a folder of its own", id)
	}
	if !dryRun {
		done, err := e.Writing(ctx)
		if err != nil {
			return 0, err
		}
		defer done()
	}
	theirs, data, err := fetchHead(ctx, remote, id)
	if err != nil {
		return 0, err
	}
	ours, files, err := e.adoptionTarget(ctx, theirs)
	if err == nil && !dryRun {
		err = ours.frozen()
	}
	if err == nil && ours.shared != nil {
		err = e.checkAdoptable(ctx, ours, theirs)
	}
	if err != nil {
		return 0, err
	}
	needs, err := theirs.filesOf(ctx, func(int64) bool { return true }, false)
	if err != nil {
		return 0, err
	}
	job := relocate.Job{From: theirs.table.Files, NewLocation: files.Location(""), Public: true, Recheck: true}
	recorder := &store.Recorder{Store: files, DryRun: dryRun}
	if job.Present, err = files.List(ctx, ""); err != nil {
		return 0, err
	}
	if err := mirror.CopyFiles(ctx, job.From, recorder, needs, job.Present, e.progress); err != nil {
		return 0, err
	}
	job.To = recorder
	if dropped := droppedVersions(ours, theirs); len(dropped) > 0 {
		e.Warnf("another catalog pruned %s %s, and catching up prunes the same here", id, suggest.Few(dropped))
	}
	if data, err = job.Metadata(ctx, data); err != nil || dryRun {
		return len(recorder.Written), err
	}
	if err := e.config.Ensure(e.name); err != nil {
		return 0, err
	}
	if err := importer.Import(ctx, cmp.Or(ours.table, &tables.Table{ID: id, Shared: ours.shared}), files, data); errors.Is(err, tables.ErrRace) {
		return 0, fault.Errorf(backend.ErrConflict, "%s changed while the remote's versions were being fetched; run the command again", id)
	} else if err != nil {
		return 0, err
	}
	if ours.table != nil && e.ref == nil { // other refs may need the files, which is for gc to find out
		e.dropReplaced(ctx, ours)
	}
	return len(recorder.Written), e.adoptDocuments(ctx, remote, theirs)
}

// checkAdoptable refuses a history that would take something from a branch or a tag.
func (e *Engine) checkAdoptable(ctx context.Context, ours, theirs *head) error {
	others, err := e.ref.Others(ctx, &tables.Table{ID: ours.id, Shared: ours.shared})
	if err != nil {
		return err
	}
	for _, entry := range ours.ledger.Kept() {
		if holder := others.Pins[entry.Snapshot]; holder != "" && theirs.snapshots[entry.Snapshot] == nil {
			return fault.Errorf(backend.ErrConflict, "another catalog pruned %s %s, which %s holds here; delete or reset that, or upload the version again with 'portolan sync --force'",
				ours.id, entry.Version, holder)
		}
	}
	drafts := slices.DeleteFunc(ours.shared.Issued.Kept(), func(e ledger.Entry) bool { return e.Branch == "" })
	if len(drafts) > 0 && !ours.registry.Agrees(theirs.registry) {
		return fault.Errorf(backend.ErrConflict,
			"the remote and the branch %s have each added a column to %s, and gave the two one field ID; delete that branch and run 'portolan gc', then sync and publish on a new branch",
			drafts[len(drafts)-1].Branch, ours.id)
	}
	return nil
}

func droppedVersions(ours, theirs *head) (numbers []string) {
	for _, entry := range ours.ledger {
		if entry.Kept() && theirs.snapshots[entry.Snapshot] == nil {
			numbers = append(numbers, entry.Version)
		}
	}
	return numbers
}

// dropReplaced deletes the files that only the head before an adoption needed. A
// leftover costs only space.
func (e *Engine) dropReplaced(ctx context.Context, before *head) {
	all := func(int64) bool { return true }
	now, err := e.loadExisting(ctx, before.id)
	if err != nil {
		return
	}
	needed, err := now.filesOf(ctx, all, false)
	if err != nil {
		return
	}
	old, _ := before.filesOf(ctx, all, true)
	maps.DeleteFunc(old, func(key string, _ mirror.Need) bool { return needed[key].Key != "" })
	store.DeleteAll(ctx, now.table.Files, slices.Collect(maps.Keys(old)))
}

// adoptionTarget returns the head that theirs may replace, and its table's store.
func (e *Engine) adoptionTarget(ctx context.Context, theirs *head) (*head, store.Store, error) {
	ours, err := e.load(ctx, theirs.id)
	if err != nil {
		return nil, nil, err
	}
	if c := mirror.Compare(ours.history(), theirs.history()); !c.RemoteLeads || c.State == backend.DriftDiverged || ours.unreleased() {
		return nil, nil, fault.Errorf(backend.ErrConflict,
			"the remote's table of %s does not continue this catalog's, so it cannot be taken in; clone the remote into a new folder, or replace it with 'portolan sync --force'", ours.id)
	}
	if ours.table != nil {
		return ours, ours.table.Files, nil
	}
	if err := e.checkNewCollection(ctx, ours.id); err != nil {
		return nil, nil, err
	}
	files, err := e.catalog.Files(ctx, ours.id)
	return ours, files, err
}

// fetchHead reads a remote's table, and returns its metadata file too.
func fetchHead(ctx context.Context, remote store.Store, id backend.CollectionID) (*head, []byte, error) {
	doc, err := versionsfile.Fetch(ctx, remote, id)
	if err != nil {
		return nil, nil, err
	}
	if doc.MetadataHref == "" {
		return nil, nil, fault.Errorf(backend.ErrUnsupported,
			"%s was written by the Python tool, which keeps no old files there; pull it, and publish the files to a new remote", remote.Location(string(id)))
	}
	data, err := store.Read(ctx, remote, doc.MetadataHref)
	if err != nil {
		return nil, nil, err
	}
	t := &tables.Table{ID: id, MetadataLocation: remote.Location(doc.MetadataHref), Files: store.Sub(remote, path.Dir(path.Dir(doc.MetadataHref)))}
	if t.Metadata, err = table.ParseMetadataBytes(data); err != nil {
		return nil, nil, fault.Errorf(backend.ErrDamaged, "%s is not Iceberg metadata (%w); ask its publisher to run 'portolan sync'", t.MetadataLocation, err)
	}
	h, err := newHead(id, t, nil)
	if err != nil {
		return nil, nil, err
	}
	if c := mirror.Compare(h.history(), mirror.HistoryOf(doc)); c.HasDrift() {
		return nil, nil, fault.Errorf(backend.ErrDamaged, "%s does not list the same versions as its table; ask its publisher to run 'portolan sync --force'",
			remote.Location(id.Href(layout.Versions)))
	}
	return h, data, h.checkNames(ctx)
}

// checkNames refuses a table from elsewhere whose names would lead, when files are
// restored or described, out of the collection's folder or into a hidden file.
func (h *head) checkNames(ctx context.Context) error {
	for _, entry := range h.ledger {
		if _, err := backend.ParseNumber(entry.Version); err != nil {
			return err
		}
	}
	for s := range maps.Values(h.snapshots) {
		r, err := h.record(ctx, s)
		if err != nil {
			return err
		}
		for _, a := range r.Assets {
			if err := backend.ValidateAssetName(a.Name); err != nil && !layout.Generated(a.Name) {
				return fault.Errorf(backend.ErrInvalid, "%s is refused: %w", h.table.MetadataLocation, err)
			}
		}
	}
	return nil
}

func (e *Engine) adoptDocuments(ctx context.Context, remote store.Store, theirs *head) error {
	if err := mirror.ImportMetadata(ctx, theirs.table.Files, e.config.Root, theirs.id); err != nil {
		return err
	}
	if err := site.Local(e.config.Root, e.warn).Import(ctx, remote, theirs.id); err != nil {
		return err
	}
	h, err := e.loadExisting(ctx, theirs.id)
	if err != nil {
		return err
	}
	if err := e.fetchLegacyFiles(ctx, remote, h); err != nil {
		return err
	}
	return e.writeLocalSite(ctx, h)
}

// fetchLegacyFiles downloads the working files that a current version of the Python
// tool depends on, where the remote has them and the folder does not.
func (e *Engine) fetchLegacyFiles(ctx context.Context, remote store.Store, h *head) error {
	assets, err := h.assets(ctx, h.latest())
	for _, a := range assets {
		href, local := h.id.Href(a.Name), store.Folder(e.config.Root)
		if _, statErr := local.Stat(ctx, href); err == nil && a.Stored.Path == "" && !layout.Reserved(a.Name) && statErr != nil {
			if err = store.Copy(ctx, remote, store.File{Key: href, Size: a.Size, SHA256: a.SHA256}, local, href, store.PutOptions{}, func(int64) {}); errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return err
}
