// Package pull downloads a version from a remote, checks it, and records it in a lockfile.
package pull

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/review/export"
	"portolan/internal/site/versionsfile"
)

// Puller downloads versions from remotes. It needs no catalog.
type Puller struct {
	Opener   *store.Opener
	Warn     func(string)
	Progress func(backend.Progress)
}

// Pull brings one collection in dir to the version that opts selects, as
// backend.VersioningBackend describes.
func (p *Puller) Pull(
	ctx context.Context, remote, dir string, id backend.CollectionID, opts backend.PullOptions,
) (backend.PullResult, error) {
	var none backend.PullResult
	dir, err := filepath.Abs(dir)
	if err != nil {
		return none, err
	}
	if opts.BBox != nil {
		if err := checkBox(*opts.BBox); err != nil {
			return none, err
		}
	}
	if opts.As != "" {
		if err := export.CheckFormat(opts.As); err != nil {
			return none, err
		}
	}
	address, opened, err := p.open(ctx, remote)
	if err != nil {
		return none, err
	}
	doc, err := versionsfile.Fetch(ctx, opened, id)
	if err != nil {
		return none, err
	}
	if !opts.DryRun {
		// Two pulls into one folder share its lockfile.
		unlock, err := durable.LockDir(ctx, dir)
		if err != nil {
			return none, err
		}
		defer unlock()
	}
	t := transfer{Puller: p, address: address, remote: &counted{Store: opened}, doc: doc, dir: store.Folder(dir), id: id}
	return t.run(ctx, opts)
}

// index opens a remote, and reads a collection's versions.json there.
func (p *Puller) open(ctx context.Context, remote string) (store.Address, store.Store, error) {
	address, err := store.ParseAddress(remote, "")
	if err != nil {
		return address, nil, err
	}
	opened, err := p.Opener.Open(ctx, address)
	return address, opened, err
}

// plan is what a pull is going to do.
type plan struct {
	entry versionsfile.Entry
	next  Locked // next is what the lockfile will record.
	changes
}

// run writes the lockfile last. Until then every file holds one version's content or the
// other's, so a pull that was cut short can be run again.
func (t transfer) run(ctx context.Context, opts backend.PullOptions) (_ backend.PullResult, err error) {
	lock, err := ReadLock(string(t.dir))
	if err != nil {
		return backend.PullResult{}, err
	}
	previous := lock.Collections[t.id]
	isMade := opts.BBox != nil || opts.As != "" || (opts.Locked && previous.made())
	if !opts.DryRun {
		// Such files are made afresh each time, so nothing of them is worth keeping.
		defer func() { t.tidy(err == nil || isMade) }()
	}
	p, err := t.plan(ctx, previous, opts)
	if err != nil {
		return backend.PullResult{}, err
	}
	for _, note := range slices.Concat(leaving(t.id, t.doc, previous.Version, p.entry), cautions(t.id, t.doc, p.entry)) {
		t.Warn(note)
	}
	result := backend.PullResult{
		LocalVersion:  previous.Version,
		RemoteVersion: p.entry.Version,
		LatestVersion: t.doc.CurrentVersion,
		Withdrawn:     p.entry.Withdrawn,
		Downloaded:    len(p.download),
		Skipped:       p.skipped,
		Removed:       len(p.remove),
		UpToDate:      len(p.download)+len(p.remove) == 0,
	}
	if opts.DryRun {
		for _, f := range p.download {
			result.BytesDownloaded += f.cost()
		}
		return result, nil
	}
	err = t.assembleAll(ctx, p)
	if err == nil {
		err = t.apply(ctx, p.changes)
	}
	result.BytesDownloaded = t.remote.bytes.Load()
	if err != nil {
		return result, err
	}
	asLocked := opts.Locked && !isMade && sourcesOf(p.next) == sourcesOf(previous)
	if asLocked || reflect.DeepEqual(p.next, previous) {
		return result, nil
	}
	lock.Collections[t.id] = p.next
	return result, lock.write(string(t.dir), t.partials())
}

// assembleAll puts the plan's incremental assets together, and notes their bytes for the lockfile.
func (t transfer) assembleAll(ctx context.Context, p *plan) error {
	for i := range p.download {
		f := &p.download[i]
		if f.set == nil {
			continue
		}
		if err := t.assemble(ctx, f); err != nil {
			return err
		}
		p.next.Files[f.href] = f.lockedFile
	}
	return nil
}

func (t transfer) plan(ctx context.Context, previous Locked, opts backend.PullOptions) (*plan, error) {
	entry, err := t.entryFor(previous, opts)
	if err != nil {
		return nil, err
	}
	files, err := t.filesIn(ctx, entry)
	if err != nil {
		return nil, err
	}
	next := Locked{URL: t.address.String(), Range: opts.Range, Version: entry.Version, Files: listed(files)}
	next.Redacted = entry.Redacted
	same := next.Version == previous.Version && next.URL == previous.URL && !opts.Force
	if (opts.Locked || same) && sourcesOf(next) != sourcesOf(previous) && !wasRedacted(entry, next, previous) {
		return nil, fault.Errorf(backend.ErrDamaged, "%s %s at %s does not have the files that %s records; "+
			"ask its publisher why, and to accept them pull with --force and without --locked",
			t.id, entry.Version, t.address, LockName)
	}
	if opts.Locked {
		next.URL = previous.URL
		next.Range = previous.Range
		if previous.Subset != nil {
			opts.BBox = &previous.Subset.BBox
		}
		if previous.As != nil {
			opts.As = previous.As.Format
		}
	}
	replaceable := storedHashes(t.doc)
	addHashes(replaceable, files)
	sources := sourcesOf(next)
	if opts.BBox != nil {
		next.Subset = &Subset{BBox: *opts.BBox, Sources: sources}
	}
	if opts.As != "" {
		next.As = &Conversion{Format: opts.As, Sources: sources}
	}
	if next.made() {
		var inPlace []file
		if same && reflect.DeepEqual(next.Subset, previous.Subset) && reflect.DeepEqual(next.As, previous.As) {
			inPlace = t.inPlace(ctx, previous)
		}
		files, err = t.makeFiles(ctx, entry, files, inPlace, opts)
		// A pull that was cut short may have put these in place.
		addHashes(replaceable, files)
	} else {
		err = t.settleRows(ctx, entry, files, previous, replaceable)
	}
	if err != nil {
		return nil, err
	}
	next.Files = listed(files)
	mayReplace := func(sha256 string) bool { return opts.Force || replaceable[sha256] }
	c, err := planChanges(ctx, t.dir, files, previous, mayReplace)
	if err != nil {
		return nil, err
	}
	if !next.made() {
		if err := t.checkAvailable(entry, c.download); err != nil {
			return nil, err
		}
	}
	return &plan{entry, next, c}, nil
}

// entryFor returns the version to pull.
func (t transfer) entryFor(previous Locked, opts backend.PullOptions) (versionsfile.Entry, error) {
	var none versionsfile.Entry
	switch {
	case !opts.Locked:
		return choose(t.id, t.doc, opts.Range)
	case opts.BBox != nil:
		return none, fault.Errorf(backend.ErrInvalid, "a locked pull takes the area in %s; leave out --bbox", LockName)
	case opts.As != "":
		return none, fault.Errorf(backend.ErrInvalid, "a locked pull takes the format in %s; leave out --as", LockName)
	case opts.Range != "":
		return none, fault.Errorf(backend.ErrInvalid,
			"a locked pull takes the version in %s; leave out the range %s", LockName, opts.Range)
	case previous.Version == "":
		return none, fault.Errorf(backend.ErrNotFound,
			"%s does not list %s; pull it once without --locked", t.dir.Join(LockName), t.id)
	}
	return exact(t.id, t.doc, previous.Version)
}

func (t transfer) filesIn(ctx context.Context, entry versionsfile.Entry) ([]file, error) {
	assets, err := versionsfile.FetchAssets(ctx, t.remote, entry)
	if err != nil {
		return nil, err
	}
	files, err := filesOf(t.id, assets)
	if err != nil {
		return nil, fault.Errorf(backend.ErrInvalid,
			"%s is refused: %w; tell its publisher", t.remote.Location(t.id.Href(layout.Versions)), err)
	}
	return files, nil
}

func listed(files []file) map[string]lockedFile {
	list := map[string]lockedFile{}
	for _, f := range files {
		list[f.href] = f.lockedFile
	}
	return list
}

func addHashes(hashes map[string]bool, files []file) {
	for _, f := range files {
		hashes[f.SHA256] = true
	}
}

// storedHashes returns the content that could be pulled again, and so may be replaced.
func storedHashes(doc *versionsfile.Document) map[string]bool {
	hashes := map[string]bool{}
	for _, entry := range doc.Versions {
		for _, a := range entry.Assets {
			if a.StoredHref != "" {
				hashes[a.SHA256] = true
			}
		}
	}
	return hashes
}

// checkAvailable explains the gap in what the Python tool published: only the
// current version's files exist.
func (t transfer) checkAvailable(entry versionsfile.Entry, download []file) error {
	current, _ := exact(t.id, t.doc, t.doc.CurrentVersion)
	atHref := map[string]bool{}
	for _, a := range current.Assets {
		href, _ := localHref(t.id, a.Href)
		atHref[href+a.SHA256] = true
	}
	for _, f := range download {
		if f.set == nil && f.source == f.href && entry.Version != current.Version && !atHref[f.href+f.SHA256] {
			return fault.Errorf(backend.ErrNotFound, "%s %s was published by the Python tool, "+
				"which kept no copy of that version's %s; pull the current version, %s",
				t.id, entry.Version, f.href, t.doc.CurrentVersion)
		}
	}
	return nil
}
