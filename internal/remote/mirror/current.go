package mirror

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/base/parallel"
	"portolan/internal/base/words"
	"portolan/internal/remote/store"
)

// currentSource starts the tracker's source of a current file; its hash follows.
const currentSource = "current "

// currentNames returns the assets that have a file at their href. One that has no
// stored file needs it, whatever the setting.
func (u *upload) currentNames() map[string]bool {
	names := map[string]bool{}
	for _, a := range u.source.Current.Assets {
		unstored := a.Stored.Path == "" && !a.Incremental
		if !layout.Reserved(a.Name) && ((u.CurrentFiles && u.source.Current.Current) || unstored) {
			names[a.Name] = true
		}
	}
	return names
}

// putCurrentFiles puts the current version's files at their hrefs, and returns the
// names of those that are there. Files of other people's that are in the way are
// left, and named in an ErrConflict.
func (u *upload) putCurrentFiles(ctx context.Context) (map[string]bool, error) {
	wanted, there := u.currentNames(), map[string]bool{}
	var outdated []backend.Asset
	var obstacles []string
	for _, a := range u.source.Current.Assets {
		_, present := u.tracker.Present[a.Name]
		switch {
		case !wanted[a.Name]:
		case u.isCurrent(a):
			there[a.Name] = true
		case present && !u.tracker.Owns(a.Name) && !u.opts.Force && !u.holds(ctx, a):
			obstacles = append(obstacles, u.folder.Location(a.Name))
		case a.Stored.Path != "" || a.Incremental || u.hasWorkingFile(ctx, a):
			// Claimed before it is written, so that after a crash it is not a stranger's.
			u.tracker.Claim(a.Name, currentSource, 0)
			outdated, there[a.Name] = append(outdated, a), true
		}
	}
	if err := u.tracker.SaveClaims(ctx); err != nil {
		return nil, err
	}
	if _, local := u.Store.(store.Folder); local {
		collides := collisionsWith(outdated)
		inTheWay := func(key, source string) bool { return isCurrentFile(source) && !wanted[key] && collides(key) }
		if err := u.tracker.Sweep(ctx, inTheWay); err != nil {
			return nil, err
		}
	}
	atOnce := parallel.ForFiles(outdated, func(a backend.Asset) int64 { return a.Size })
	if u.source.Current.Incremental { // Putting one together takes every core, and much memory.
		atOnce = 1
	}
	if err := parallel.Each(ctx, atOnce, outdated, u.putCurrentFile); err != nil || len(obstacles) == 0 {
		return there, err
	}
	return there, fault.Errorf(backend.ErrConflict,
		"%s was not written by Portolan, so it was not replaced by the current version's file; "+
			"move it away, or run 'portolan sync --force'",
		words.Few(obstacles))
}

// sourceOf returns the tracker's source of an asset's current file.
func sourceOf(a backend.Asset) string { return currentSource + a.SHA256 + a.Reading }

// isCurrent reports whether an asset's file is there. One that was put together must have its hash noted.
func (u *upload) isCurrent(a backend.Asset) bool {
	if a.Incremental {
		return u.tracker.MadeFrom(a.Name) == sourceOf(a)
	}
	return u.tracker.Source(a.Name) == sourceOf(a)
}

func isCurrentFile(source string) bool { return strings.HasPrefix(source, currentSource) }

// collisionsWith returns a test of whether a file on a disk keeps one of some assets from being written. It may be
// where a folder must go, or the reverse, or its name may differ only by case.
func collisionsWith(assets []backend.Asset) func(key string) bool {
	files, folders := map[string]bool{}, map[string]bool{}
	for _, a := range assets {
		name := layout.Fold(a.Name)
		files[name] = true
		for _, dir := range layout.Folders(name) {
			folders[dir] = true
		}
	}
	return func(key string) bool {
		key = layout.Fold(key)
		return folders[key] || slices.ContainsFunc(layout.Folders(key), func(dir string) bool { return files[dir] })
	}
}

// holds reports whether the object at an asset's href already has its bytes.
func (u *upload) holds(ctx context.Context, a backend.Asset) bool {
	return u.tracker.Present[a.Name] == a.Size && store.Verify(ctx, u.folder, store.File{
		Key: a.Name, Size: a.Size, SHA256: a.SHA256,
	}) == nil
}

func (u *upload) hasWorkingFile(ctx context.Context, a backend.Asset) bool {
	same, _ := digest.Matches(ctx, filepath.Join(u.Config.Root, filepath.FromSlash(u.id.Href(a.Name))), a.SHA256, a.Size)
	return same
}

func (u *upload) putCurrentFile(ctx context.Context, a backend.Asset) error {
	if a.Incremental {
		return u.putWhole(ctx, a)
	}
	from, file := u.source.Files, store.File{Key: a.Stored.Path, Size: a.Size, SHA256: a.SHA256}
	if file.Key == "" {
		from, file.Key = store.Folder(u.Config.Root), u.id.Href(a.Name)
	}
	opts := store.PutOptions{ContentType: mediatype.Of(a.Name)}
	if a.Tabular && a.Converted.Path == "" {
		opts.ContentType = mediatype.Parquet
	}
	err := store.Copy(ctx, from, file, u.folder, a.Name, opts, func(done int64) {
		u.Progress(backend.Progress{Name: a.Name, Done: done, Total: a.Size})
	})
	if err == nil {
		u.tracker.Note(a.Name, sourceOf(a), a.Size)
	}
	return err
}

// putWhole uploads an incremental asset as one file.
func (u *upload) putWhole(ctx context.Context, a backend.Asset) error {
	opts := store.PutOptions{ContentType: mediatype.Parquet}
	if u.opts.DryRun { // It only notes the key.
		return u.folder.Put(ctx, a.Name, strings.NewReader(""), opts)
	}
	whole, size, err := u.source.OpenWhole(ctx, a.Name)
	if err != nil {
		return err
	}
	defer whole.Close()
	report := func(done int64) { u.Progress(backend.Progress{Name: a.Name, Done: done, Total: size}) }
	opts.Size = size
	return u.tracker.PutMade(ctx, a.Name, sourceOf(a), store.Counting(whole, report), opts)
}
