// Package verify checks all that a collection keeps, in the catalog or on its remote, and
// repairs one copy from the other.
package verify

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/apache/iceberg-go"

	"portolan/backend"
	"portolan/internal/base/parallel"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/derive"
	"portolan/internal/collection/state"
	"portolan/internal/collection/upload"
	"portolan/internal/collection/upstream"
	"portolan/internal/collection/workspace"
	"portolan/internal/remote/mirror"
	"portolan/internal/remote/store"
	"portolan/internal/remote/target"
	"portolan/internal/site/catalogs"
)

// Collection checks a collection, as backend.Verifier describes. ws is on the default branch.
func Collection(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, opts backend.VerifyOptions,
) (result backend.VerifyResult, err error) {
	a, err := inspect(ctx, ws, id, opts.Remote)
	if err != nil {
		return result, err
	}
	const passes = 2 // A damaged record hides the damage in what is derived from it.
	for range passes {
		if !opts.Repair || len(a.findings) == 0 {
			break
		}
		found := a.problems()
		err := ws.Hooks.Exclusively(ctx, id, func() error { return a.repair(ctx) })
		if err != nil && ctx.Err() == nil {
			ws.Warnf("not all of %s could be repaired: %v", id, err)
		}
		a, err = inspect(ctx, ws, id, opts.Remote)
		if err != nil {
			return result, err
		}
		repaired := slices.DeleteFunc(found, a.stillHas)
		if len(repaired) == 0 {
			break
		}
		result.Repaired = append(result.Repaired, repaired...)
	}
	if a.unfetched {
		ws.Warnf("data of %s that has not been fetched is not checked; 'portolan verify --remote' checks it there", id)
	}
	result.Checked, result.Problems = a.checked, a.problems()
	return result, nil
}

// Each calls visit for each collection until it fails. visit verifies that collection with opts. The lists of all
// collections, which every repair would write again, are written once at the end.
func Each(ctx context.Context, ws *workspace.Workspace, ids []backend.CollectionID, opts backend.VerifyOptions,
	visit catalogs.Visit,
) error {
	return catalogs.Each(ctx, ids, visit, func(ctx context.Context, id backend.CollectionID) error {
		return ws.Hooks.Exclusively(ctx, id, func() error {
			err := derive.Refresh(ctx, ws.Main, id)
			if err != nil || !opts.Remote || !opts.Repair {
				return err
			}
			return upload.AfterChange(ctx, ws.Main, id, mirror.Options{Thorough: true})
		})
	})
}

// audit is one look at one copy of a collection.
type audit struct {
	ws     *workspace.Workspace
	id     backend.CollectionID
	remote *target.Remote // It is nil unless it is the remote's copy.
	head   *state.Head    // It is nil if the table cannot be read.

	stored map[string]*expected // The keys are those of the table's store.
	// manifests are those of the last version that was checked, most of which the next has too.
	manifests map[string][]iceberg.ManifestEntry

	guard     sync.Mutex
	checked   int
	unfetched bool
	findings  []finding
	byFile    map[string][]int // It has the indexes of each file's findings.
}

// finding is a problem, and where its file is.
type finding struct {
	backend.Problem
	in   store.Store // It is nil if it is not that of one file.
	file store.File  // Its Size is negative unless it can be copied from elsewhere as it is.
}

// inspect looks again if it finds problems and the table has changed meanwhile, since a prune
// or a publish that is under way looks like damage.
func inspect(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, ofRemote bool,
) (a *audit, err error) {
	const attempts = 3
	var remote *target.Remote
	if ofRemote {
		remote, err = ws.NeedRemote(ctx)
	}
	if err != nil {
		return nil, err
	}
	for range attempts {
		a = &audit{ws: ws, id: id, remote: remote, stored: map[string]*expected{}, byFile: map[string][]int{}}
		if err := a.run(ctx); err != nil {
			return nil, err
		}
		if len(a.findings) == 0 || a.head == nil {
			break
		}
		now, err := a.readHead(ctx)
		if err != nil || now.Table.MetadataLocation == a.head.Table.MetadataLocation {
			break
		}
	}
	return a, nil
}

func (a *audit) readHead(ctx context.Context) (*state.Head, error) {
	if a.remote != nil {
		theirs, err := upstream.Read(ctx, a.remote.Store, a.id)
		if err != nil {
			return nil, err
		}
		return theirs.Head, nil
	}
	h, err := a.ws.Load(ctx, a.id)
	if err != nil {
		return nil, err
	}
	if len(h.Ledger) == 0 && (h.Shared == nil || len(h.Shared.Issued.Kept()) == 0) {
		return nil, a.ws.NotFound(ctx, h)
	}
	if h.Table == nil { // Only branches have it.
		h.Table = &tables.Table{ID: a.id, Shared: h.Shared}
		h.Table.Files, err = a.ws.Tables.Files(ctx, a.id)
	}
	return h, err
}

// root returns the store that has the collection's documents.
func (a *audit) root() store.Store {
	if a.remote != nil {
		return a.remote.Store
	}
	return store.Folder(a.ws.Config.Root)
}

func (a *audit) run(ctx context.Context) error {
	h, err := a.readHead(ctx)
	if isDamage(err) || a.isLostOnRemote(ctx, err) {
		a.report(finding{Problem: backend.Problem{File: a.root().Location(string(a.id)), Message: err.Error()}})
		return nil
	}
	if err != nil {
		return err
	}
	a.head = h
	heads, err := a.ws.EveryHead(ctx, h)
	if isDamage(err) {
		heads = []*state.Head{h}
		a.report(finding{Problem: backend.Problem{File: h.Table.Files.Location(""), Message: err.Error()}})
	} else if err != nil {
		return err
	}

	if err := a.checkVersions(ctx, heads); err != nil {
		return err
	}
	keys := slices.Sorted(maps.Keys(a.stored))
	err = parallel.Each(ctx, state.FilesAtOnce, keys, func(ctx context.Context, key string) error {
		return a.checkFile(ctx, h.Table.Files, a.stored[key])
	})
	if err != nil || len(h.Ledger) == 0 {
		return err
	}
	return a.checkDocuments(ctx)
}

// isLostOnRemote reports whether an error says that the remote lacks a collection that the catalog has.
func (a *audit) isLostOnRemote(ctx context.Context, err error) bool {
	if a.remote == nil || !errors.Is(err, backend.ErrNotFound) {
		return false
	}
	_, err = a.ws.LoadIssued(ctx, a.id)
	return !errors.Is(err, backend.ErrNotFound)
}

func isDamage(err error) bool {
	return errors.Is(err, backend.ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}

func (a *audit) report(f finding) {
	a.guard.Lock()
	defer a.guard.Unlock()
	for _, i := range a.byFile[f.File] {
		known := &a.findings[i]
		if known.Message == f.Message {
			known.Versions = append(known.Versions, f.Versions...)
			return
		}
	}
	f.Versions = append([]string{}, f.Versions...)
	a.byFile[f.File] = append(a.byFile[f.File], len(a.findings))
	a.findings = append(a.findings, f)
}

func (a *audit) stillHas(p backend.Problem) bool { return len(a.byFile[p.File]) > 0 }

func (a *audit) problems() []backend.Problem {
	problems := make([]backend.Problem, len(a.findings))
	for i, f := range a.findings {
		problems[i] = f.Problem
	}
	slices.SortStableFunc(problems, func(a, b backend.Problem) int { return cmp.Compare(a.File, b.File) })
	return problems
}
