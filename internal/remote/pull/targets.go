package pull

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/remote/store"
	"portolan/internal/site/versionsfile"
)

// Request is a pull as it is typed.
type Request struct {
	Dir         string
	Args        []string // Args may start with a remote. The rest are COLLECTION or COLLECTION@RANGE.
	Collections []string // Collections has more of those.
	Locked      bool
	BBox        *backend.BBox
	As          string

	// DefaultRemote serves where neither Args nor the lockfile names one. If it is a
	// relative path, it starts at DefaultBase.
	DefaultRemote, DefaultBase string
}

// Target is one collection to pull.
type Target struct {
	Remote     string
	Collection backend.CollectionID
	Range      string
	BBox       *backend.BBox
	As         string
	Named      bool // Named is false if it is pulled only as one of all.
}

// Targets says what a request pulls. A collection keeps the range, the area and the format in the
// lockfile, unless it is named with others or with its remote.
func (p *Puller) Targets(ctx context.Context, r Request) ([]Target, error) {
	lock, err := ReadLock(r.Dir)
	if err != nil {
		return nil, err
	}
	var remote string
	if len(r.Args) > 0 && isRemote(r.Args[0]) {
		remote = r.Args[0]
		r.Args = r.Args[1:]
	}
	// A default that cannot be parsed is reported only if it is used.
	address, err := store.ParseAddress(r.DefaultRemote, r.DefaultBase)
	if err == nil && r.DefaultRemote != "" {
		r.DefaultRemote = cmp.Or(address.Folder(), r.DefaultRemote)
	}
	targets := p.named(r, remote, lock)
	if len(targets) == 0 {
		targets, err = p.everything(ctx, r, remote, lock)
		if err != nil {
			return nil, err
		}
	}
	for i := range targets {
		t := &targets[i]
		recorded := lock.Collections[t.Collection]
		t.BBox, t.As = r.BBox, r.As
		namedWithRemote := t.Named && remote != ""
		if !r.Locked && !namedWithRemote {
			t.BBox, t.As = cmp.Or(r.BBox, recorded.box()), cmp.Or(r.As, recorded.format())
		}
		t.Remote = cmp.Or(remote, recorded.URL, r.DefaultRemote)
		if t.Remote == "" {
			return nil, fault.Errorf(backend.ErrNotFound,
				"%q is not a remote, nor a collection in %s; run 'portolan pull URL COLLECTION'",
				t.Collection, filepath.Join(r.Dir, LockName))
		}
	}
	return targets, nil
}

// named returns the collections that a request names.
func (p *Puller) named(r Request, remote string, lock *Lock) []Target {
	var targets []Target
	for _, arg := range slices.Concat(r.Args, r.Collections) {
		name, wanted, hasRange := strings.Cut(arg, "@")
		t := Target{Collection: backend.CollectionID(strings.TrimSuffix(name, "/")), Range: wanted, Named: true}
		recorded := lock.Collections[t.Collection].Range
		if !hasRange && !r.Locked && recorded != "" {
			if remote == "" {
				t.Range = recorded
			} else {
				p.Warn(fmt.Sprintf("%s was pinned to %s, and now follows the current version", t.Collection, recorded))
			}
		}
		targets = append(targets, t)
	}
	return targets
}

// everything returns the lockfile's collections, or else all of the remote's.
func (p *Puller) everything(ctx context.Context, r Request, remote string, lock *Lock) ([]Target, error) {
	ids := slices.Sorted(maps.Keys(lock.Collections))
	if remote == "" && len(ids) == 0 {
		remote = r.DefaultRemote
	}
	if remote != "" && !r.Locked {
		var err error
		ids, err = p.collectionsAt(ctx, remote)
		if err != nil {
			return nil, err
		}
	}
	if len(ids) == 0 {
		return nil, fault.Errorf(backend.ErrNotFound, "there is nothing to pull: %s lists no collections, "+
			"and no remote with any was named; run 'portolan pull URL COLLECTION'", filepath.Join(r.Dir, LockName))
	}
	var targets []Target
	for _, id := range ids {
		t := Target{Collection: id}
		if !r.Locked {
			t.Range = lock.Collections[id].Range
		}
		targets = append(targets, t)
	}
	return targets, nil
}

func (p *Puller) collectionsAt(ctx context.Context, remote string) ([]backend.CollectionID, error) {
	address, opened, err := p.open(ctx, remote)
	if err != nil {
		return nil, err
	}
	ids, err := versionsfile.Collections(ctx, opened, false)
	if errors.Is(err, fs.ErrNotExist) {
		err = fault.Errorf(backend.ErrNotFound,
			"there is no list of collections at %s (%w); check the address, or name a collection", address, err)
	}
	return ids, err
}

// isRemote tells a remote from a collection. A folder such as "site" could be
// either, and is a remote if it holds what a remote does.
func isRemote(arg string) bool {
	name, _, _ := strings.Cut(arg, "@")
	if strings.Contains(arg, "://") || filepath.IsAbs(arg) || strings.HasPrefix(arg, ".") {
		return true
	}
	if exists(filepath.Join(arg, layout.Catalog)) {
		return true
	}
	if exists(arg) && backend.CollectionID(strings.TrimSuffix(name, "/")).Validate() != nil {
		return true
	}
	indexes, _ := fs.Glob(os.DirFS(arg), "*/"+layout.Versions)
	return len(indexes) > 0
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
