// Package pull downloads a version from a remote, checks it, and records it in a lockfile.
package pull

import (
	"context"
	"errors"
	"path/filepath"
	"reflect"
	"slices"

	"portolan/backend"
	"portolan/internal/base/durable"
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
	into := p.Into(dir)
	result, err := into.Pull(ctx, remote, id, opts)
	return result, errors.Join(err, into.Close())
}

// Output is a folder that collections are pulled into, one after another. Other processes wait with their
// pulls until it is closed.
type Output struct {
	*Puller
	dir string

	lock       *Lock // It is nil until the first pull has reached its remote.
	unlock     func()
	unrecorded int // So many pulls have changed the lock since it was last written.
}

// Into returns a folder to pull into. The caller closes it.
func (p *Puller) Into(dir string) *Output { return &Output{Puller: p, dir: dir} }

// Pull is Puller.Pull, but the lockfile may not have the result before Close.
func (o *Output) Pull(ctx context.Context, remote string, id backend.CollectionID, opts backend.PullOptions,
) (none backend.PullResult, _ error) {
	if err := checkOptions(opts); err != nil {
		return none, err
	}
	address, opened, err := o.open(ctx, remote)
	if err != nil {
		return none, err
	}
	doc, err := versionsfile.Fetch(ctx, opened, id)
	if err != nil {
		return none, err
	}
	if err := o.readLock(ctx, opts.DryRun); err != nil {
		return none, err
	}
	t := transfer{
		Puller: o.Puller, address: address, remote: &counted{Store: opened}, doc: doc, dir: store.Folder(o.dir), id: id,
	}
	result, next, err := t.run(ctx, o.lock.Collections[id], opts)
	if next == nil {
		return result, err
	}
	o.lock.Collections[id] = *next
	o.unrecorded++
	// The lockfile names every collection, so writing it after each would take the square of their number.
	const share = 8
	if o.unrecorded*share < len(o.lock.Collections) {
		return result, nil
	}
	return result, o.record()
}

func checkOptions(opts backend.PullOptions) error {
	if opts.BBox != nil {
		if err := checkBox(*opts.BBox); err != nil {
			return err
		}
	}
	if opts.As == "" {
		return nil
	}
	return export.CheckFormat(opts.As)
}

// readLock reads the lockfile once. Unless it is a dry run, it first waits for other pulls into the folder.
func (o *Output) readLock(ctx context.Context, dryRun bool) (err error) {
	o.dir, err = filepath.Abs(o.dir)
	if err != nil {
		return err
	}
	if !dryRun && o.unlock == nil {
		o.lock = nil
		o.unlock, err = durable.LockDir(ctx, o.dir)
	}
	if err == nil && o.lock == nil {
		o.lock, err = ReadLock(o.dir)
	}
	return err
}

// record writes the lockfile. Until then every file holds one version's content or the other's, so a pull that
// was cut short can be run again.
func (o *Output) record() error {
	o.unrecorded = 0
	return o.lock.write(o.dir)
}

// Close writes what the lockfile still lacks, and lets other pulls go on.
func (o *Output) Close() error {
	if o.unlock != nil {
		defer o.unlock()
		defer clearScratch(o.dir)
	}
	if o.unrecorded == 0 {
		return nil
	}
	return o.record()
}

func (p *Puller) open(ctx context.Context, remote string) (store.Address, store.Store, error) {
	address, err := store.ParseAddress(remote, "")
	if err != nil {
		return address, nil, err
	}
	opened, err := p.Opener.Open(ctx, address)
	return address, opened, err
}

// run brings a collection's files from the previous pull to the version that opts selects. It returns what the
// lockfile must then record, which is nil after a failure, or if nothing has changed.
func (t transfer) run(ctx context.Context, previous Locked, opts backend.PullOptions,
) (result backend.PullResult, next *Locked, err error) {
	isMade := opts.BBox != nil || opts.As != "" || (opts.Locked && previous.made())
	if !opts.DryRun {
		// Such files are made afresh each time, so nothing of them is worth keeping.
		defer func() { t.tidy(err == nil || isMade) }()
	}
	p, err := t.plan(ctx, previous, opts)
	if err != nil {
		return result, nil, err
	}
	for _, note := range slices.Concat(leaving(t.id, t.doc, previous.Version, p.entry), cautions(t.id, t.doc, p.entry)) {
		t.Warn(note)
	}
	result = backend.PullResult{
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
		return result, nil, nil
	}
	err = t.assembleAll(ctx, p)
	if err == nil {
		err = t.apply(ctx, p.changes)
	}
	result.BytesDownloaded = t.remote.bytes.Load()
	if err != nil {
		return result, nil, err
	}
	asLocked := opts.Locked && !isMade && sourcesOf(p.next) == sourcesOf(previous)
	if asLocked || reflect.DeepEqual(p.next, previous) {
		return result, nil, nil
	}
	return result, &p.next, nil
}
