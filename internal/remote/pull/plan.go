package pull

import (
	"context"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/site/versionsfile"
)

// plan is what a pull is going to do.
type plan struct {
	entry versionsfile.Entry
	next  Locked // next is what the lockfile will record.
	changes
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
	next := Locked{
		URL: t.address.String(), Range: opts.Range, Version: entry.Version, Files: listed(files), Redacted: entry.Redacted,
	}
	same := next.Version == previous.Version && next.URL == previous.URL && !opts.Force
	if (opts.Locked || same) && sourcesOf(next) != sourcesOf(previous) && !wasRedacted(entry, next, previous) {
		return nil, fault.Errorf(backend.ErrDamaged, "%s %s at %s does not have the files that %s records; "+
			"ask its publisher why, and to accept them pull with --force and without --locked",
			t.id, entry.Version, t.address, LockName)
	}
	if opts.Locked {
		next.URL, next.Range = previous.URL, previous.Range
		opts.BBox, opts.As = previous.box(), previous.format()
	}
	next.makeAs(opts.BBox, opts.As)

	replaceable := storedHashes(t.doc)
	addHashes(replaceable, files)
	switch {
	case !next.made():
		err = t.settleRows(ctx, entry, files, previous, replaceable)
	case same && next.isMadeAs(previous) && t.isInPlace(ctx, previous):
		files = previous.files()
	default:
		files, err = t.makeFiles(ctx, entry, files, opts)
	}
	if err != nil {
		return nil, err
	}
	addHashes(replaceable, files) // A pull that was cut short may have put those that it made in place.
	next.Files = listed(files)
	mayReplace := func(sha256 string) bool { return opts.Force || replaceable[sha256] }
	c, err := planChanges(ctx, t.dir, files, previous, mayReplace)
	if err == nil && !next.made() {
		err = t.checkAvailable(entry, c.download)
	}
	return &plan{entry, next, c}, err
}

// isInPlace reports whether the last pull has left files, none of which is now missing or edited.
func (t transfer) isInPlace(ctx context.Context, previous Locked) bool {
	for href, f := range previous.Files {
		same, err := digest.Matches(ctx, t.dir.Join(href), f.SHA256, f.Size)
		if err != nil || !same {
			return false
		}
	}
	return len(previous.Files) > 0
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
