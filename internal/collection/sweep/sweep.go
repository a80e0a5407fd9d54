// Package sweep deletes the files in a warehouse that nothing needs, while others write.
//
// The order makes that safe: list the files, then see which writers are running, and
// only then read what is needed. A listed file is thus either a running writer's, or
// its commit has been made, or it never will be. Writers on other machines cannot be
// seen, and are interrupted instead.
package sweep

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/catalog/fence"
	"portolan/internal/catalog/relocate"
	"portolan/internal/catalog/tables"
	"portolan/internal/remote/store"
)

// Sweep is one collection of garbage.
type Sweep struct {
	root   string
	dryRun bool
	grace  time.Duration
	shared bool

	writer   time.Time       // The oldest running writer started then.
	lead     *time.Duration  // The warehouse's clock is so far ahead. It is nil until that is known.
	listed   map[string]file // The keys are locations.
	folders  map[string]bool // Each folder that was listed says whether it may be swept.
	needed   map[string]bool // This and the next two have files by their first names.
	left     map[string]bool
	settled  map[string]bool
	issued   map[string]*issued // The keys are the locations of collections' folders.
	failures []error

	discarded, deleted, avoided map[string]bool // These too have files and folders by their first names.
}

type file struct {
	store   store.Store
	key     string
	engines bool // It is in the folder of an engine's own table.
}

// New starts a sweep of the catalog in root. shared says that other machines write to it.
func New(root string, opts backend.CollectOptions, shared bool) (*Sweep, error) {
	s := &Sweep{
		root: root, dryRun: opts.DryRun, grace: defaultGrace, shared: shared,
		listed: map[string]file{}, folders: map[string]bool{}, needed: map[string]bool{}, settled: map[string]bool{},
		left: map[string]bool{}, issued: map[string]*issued{}, discarded: map[string]bool{}, deleted: map[string]bool{},
		avoided: map[string]bool{},
	}
	if opts.OlderThan != nil {
		s.grace = *opts.OlderThan
	}
	if s.grace < 0 {
		return nil, fault.Errorf(backend.ErrInvalid, "the age of the files to spare cannot be negative")
	}
	return s, nil
}

// Name gives one name to a file and its relocated copies, however its location is spelt.
func Name(at string) string {
	if _, local := location.Path(at); local {
		return relocate.FirstName(location.Fold(location.Spelling(at)))
	}
	return relocate.FirstName(location.Spelling(at))
}

// List adds the files in a table's folder.
func (s *Sweep) List(ctx context.Context, files store.Store) {
	if _, known := s.folders[files.Location("")]; known {
		return
	}
	s.folders[files.Location("")] = true
	for _, dir := range []string{"data", "metadata", fence.LocationDir} {
		sizes, err := files.List(ctx, dir)
		if err != nil {
			s.Skip(files, err)
		}
		for key := range sizes {
			s.listed[files.Location(key)] = file{store: files, key: key}
		}
	}
}

// Listed ends the listing. It adds what a first publish left if it never committed,
// and abandoned temporary files.
func (s *Sweep) Listed(ctx context.Context) (err error) {
	home := store.Folder(s.root)
	scratch, err := home.List(ctx, layout.Scratch)
	if err != nil {
		return err
	}
	strays, err := uncommitted(ctx, home, layout.Warehouse+"/"+tables.Name)
	if err != nil {
		return err
	}
	abandoned, err := unfinished(ctx, home)
	if err != nil {
		return err
	}
	for _, key := range slices.AppendSeq(slices.Concat(strays, abandoned), maps.Keys(scratch)) {
		s.listed[home.Location(key)] = file{store: home, key: key}
	}
	if err := s.listSharedStrays(ctx); err != nil {
		return err
	}
	s.writer, err = earliestWriter(s.root, !s.dryRun)
	return err
}

func (s *Sweep) listSharedStrays(ctx context.Context) error {
	r := roundsIn(ctx)
	if r == nil || r.Warehouse == nil {
		return nil
	}
	strays, err := uncommitted(ctx, r.Warehouse, tables.Name)
	for _, key := range strays {
		folder := path.Dir(path.Dir(key))
		s.listed[r.Warehouse.Location(key)] = file{store: store.Sub(r.Warehouse, folder), key: key[len(folder)+1:]}
	}
	return err
}

// uncommitted returns the files, below a folder, of tables that have no metadata. A folder that
// has metadata, and no table, may be all that is left of a database that was lost.
func uncommitted(ctx context.Context, files store.Store, below string) (keys []string, err error) {
	all, err := files.List(ctx, below)
	hasMetadata := map[string]bool{}
	for key := range all {
		if strings.HasSuffix(key, ".metadata.json") {
			hasMetadata[layout.TableFolder(key)] = true
		}
	}
	for key := range all {
		dir := path.Dir(key)
		inTable := slices.ContainsFunc(layout.Folders(dir), func(above string) bool { return hasMetadata[above] })
		kind := path.Base(dir)
		if !inTable && (kind == "data" || kind == "metadata") {
			keys = append(keys, key)
		}
	}
	return keys, err
}

// Keep spares the file at a location.
func (s *Sweep) Keep(at string) { s.needed[Name(at)] = true }

// Leave spares a file too, but does not say that it is this catalog's own.
func (s *Sweep) Leave(at string) { s.left[Name(at)] = true }

// Settle says that a commit has named the file, so that no writer is still at work on it.
func (s *Sweep) Settle(at string) { s.settled[Name(at)] = true }

// Skip spares all of a table's folder, because what it needs is not known. The
// folder may be nil if it was never listed, and why if that is no failure.
func (s *Sweep) Skip(files store.Store, why error) {
	if files != nil {
		s.folders[files.Location("")] = false
	}
	if files != nil && why != nil {
		why = fmt.Errorf("nothing was deleted in %s: %w", files.Location(""), why)
	}
	s.failures = append(s.failures, why)
}

// Skips reports whether nothing may be changed at a location, for any reason.
func (s *Sweep) Skips(at string) bool {
	if len(s.avoided) > 0 && IsBelow(s.avoided, at) {
		return true
	}
	for end := len(at); end > 0; end = strings.LastIndex(at[:end], "/") {
		sweepable, known := s.folders[at[:end]]
		if known && !sweepable {
			return true
		}
	}
	return false
}

// Finish deletes the listed files that were not kept, if they are old enough.
func (s *Sweep) Finish(ctx context.Context) (result backend.CollectResult, err error) {
	listed := slices.Sorted(maps.Keys(s.listed))
	s.skipStrangers(ctx, listed)
	var suspects []suspect
	for _, at := range listed {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		f := s.listed[at]
		name := Name(at)
		if s.needed[name] || s.left[name] || s.Skips(at) || isFixture(f.key) {
			continue
		}
		info, err := f.store.Stat(ctx, f.key)
		if errors.Is(err, fs.ErrNotExist) {
			s.deleted[name] = true
			continue
		}
		if err != nil {
			return result, err
		}
		fate, err := s.judge(ctx, f, info.Modified)
		if err != nil {
			return result, err
		}
		if fate == suspectYoung || fate == suspectOld {
			suspects = append(suspects, suspect{f, fate == suspectOld})
		}
		if fate != remove {
			result.Spared++
			continue
		}
		if !s.dryRun {
			if err := f.store.Delete(ctx, f.key); err != nil {
				return result, err
			}
		}
		s.deleted[name] = true
		result.Files++
		result.BytesFreed += info.Size
	}
	err = roundsIn(ctx).condemn(ctx, suspects)
	return result, errors.Join(append(s.failures, err)...)
}
