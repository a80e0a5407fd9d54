package workdir

import (
	"context"
	"crypto/sha256"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/format/sides"
	"portolan/internal/remote/store"
	"portolan/internal/review/rowset"
)

// Archive is a backend whose versions can be restored.
type Archive interface {
	backend.VersioningBackend
	backend.Browser
	backend.AssetOpener
}

// Restore writes a version's files under a folder.
type Restore struct {
	Archive    Archive
	Collection backend.CollectionID
	Output     string   // Each file goes to its href below this folder.
	Force      bool     // Force also replaces files whose content is in no kept version.
	Published  []string // Files with these hashes may be replaced without it.
	Progress   func(backend.Progress)
}

// Restorable leaves out the generated pages that the Python tool listed as assets
// and did not keep, once their working files have been generated afresh.
func Restorable(
	ctx context.Context, root string, id backend.CollectionID, assets []backend.Asset,
) (restorable []backend.Asset, lost []string) {
	for _, a := range assets {
		if layout.Generated(a.Name) {
			same, _ := digest.Matches(ctx, store.Folder(root).Join(id.Href(a.Name)), a.SHA256, a.Size)
			if !same {
				lost = append(lost, a.Name)
				continue
			}
		}
		restorable = append(restorable, a)
	}
	return restorable, lost
}

// Run restores the assets and returns how many files it had to write. No file is
// replaced until all of them have been fetched and checked.
func (r Restore) Run(ctx context.Context, assets []backend.Asset) (written int, err error) {
	wanted, err := r.plan(ctx, assets)
	if err != nil {
		return 0, err
	}
	var pending []*durable.Pending
	defer func() {
		for _, p := range pending {
			p.Discard()
			durable.RemoveEmptyDirs(filepath.Dir(p.Name()), r.Output)
		}
	}()
	for _, a := range wanted {
		p, err := durable.Begin(store.Folder(r.Output).Join(r.Collection.Href(a.Name)))
		if err != nil {
			return 0, err
		}
		pending = append(pending, p)
		if err := r.fetch(ctx, a, p); err != nil {
			return 0, err
		}
	}
	for _, p := range pending {
		if err := p.Commit(); err != nil {
			return 0, err
		}
	}
	return len(pending), r.removeLeftovers(ctx, assets)
}

// plan returns the assets whose files are missing or differ.
func (r Restore) plan(ctx context.Context, assets []backend.Asset) (wanted []backend.Asset, err error) {
	edited := map[string][]string{} // It has the paths of the files that would be replaced, by hash.
	for _, a := range assets {
		path, err := store.Folder(r.Output).Path(r.Collection.Href(a.Name))
		if err != nil {
			return nil, err
		}
		if err := sides.CheckReplaceable(path); err != nil {
			return nil, err
		}
		sum, err := digest.File(ctx, path)
		switch {
		case durable.IsFolder(err):
			return nil, fault.Errorf(backend.ErrConflict,
				"%s is a folder, where a file must go; move it away, or choose another --output", path)
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case sum == a.SHA256:
			continue
		case !r.Force:
			edited[sum] = append(edited[sum], path)
		}
		wanted = append(wanted, a)
	}
	for _, sum := range r.Published {
		delete(edited, sum)
	}
	return wanted, r.checkKept(ctx, edited)
}

// checkKept refuses to replace a file unless a kept version could bring it back.
func (r Restore) checkKept(ctx context.Context, edited map[string][]string) error {
	if len(edited) == 0 {
		return nil
	}
	versions, err := r.Archive.ListVersions(ctx, r.Collection)
	if err != nil {
		return err
	}
	var rowDigests map[string]string
	for _, v := range slices.Backward(versions) {
		release, err := r.Archive.Release(ctx, r.Collection, v.Number)
		if err != nil {
			return err
		}
		if release.Incremental && rowDigests == nil {
			rowDigests = digestsOf(ctx, edited)
		}
		for _, a := range release.Assets {
			if a.Stored.Path != "" {
				delete(edited, a.SHA256)
			}
			if a.Incremental { // A file that has its rows loses nothing, whatever its bytes.
				maps.DeleteFunc(edited, func(sum string, _ []string) bool { return rowDigests[sum] == a.SHA256 })
			}
		}
		if len(edited) == 0 {
			return nil
		}
	}
	paths := slices.Concat(slices.Collect(maps.Values(edited))...)
	slices.Sort(paths)
	return fault.Errorf(backend.ErrConflict,
		"restoring would overwrite %s, whose content no version has stored; "+
			"publish it first, choose another --output, or add --force",
		words.Few(paths))
}

// digestsOf returns the digest of the rows in each file, by the hash of its bytes. One that is not sound
// Parquet has none.
func digestsOf(ctx context.Context, paths map[string][]string) map[string]string {
	digests := map[string]string{}
	for sum, same := range paths {
		rows, err := rowset.DigestOfFile(ctx, same[0])
		if err == nil {
			digests[sum] = rows
		}
	}
	return digests
}

func (r Restore) fetch(ctx context.Context, a backend.Asset, into *durable.Pending) error {
	source, err := r.Archive.OpenAsset(ctx, r.Collection, a)
	if err != nil {
		return err
	}
	defer source.Close()
	h := sha256.New()
	_, err = digest.Copy(ctx, into, h, source, func(done int64) {
		r.Progress(backend.Progress{Name: a.Name, Done: done, Total: a.Size})
	})
	if err != nil {
		return err
	}
	if digest.Hex(h) != a.SHA256 && !a.Incremental {
		return fault.Errorf(backend.ErrDamaged,
			"the stored file of %s, %s, does not have the SHA-256 that was published; "+
				"restore it from a backup, or publish the original again with --allow unchanged",
			r.Collection.Href(a.Name), a.Stored.Path)
	}
	return into.Finish()
}
