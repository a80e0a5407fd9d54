package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"portolan/backend"
	"portolan/internal/ledger"
	"portolan/internal/mirror"
	"portolan/internal/output"
	"portolan/internal/parquetfile"
	"portolan/internal/store"
	"portolan/internal/tables"
)

// This file checks the stored files of a collection.

// audit is one look at one copy of a collection.
type audit struct {
	*Engine
	id     backend.CollectionID
	remote *mirror.Remote // nil unless it is the remote's copy
	head   *head          // nil if the table cannot be read

	stored map[string]*audited // by key in the table's store

	guard    sync.Mutex
	checked  int
	findings []finding
}

// audited is what a stored file should be.
type audited struct {
	store.File
	rows     int64 // negative unless it is Parquet
	versions []string
}

// finding is a problem, and where its file is.
type finding struct {
	backend.Problem
	in   store.Store
	file store.File // its Size is negative unless it can be copied from elsewhere as it is
}

// Verify implements backend.Verifier.
func (e *Engine) Verify(ctx context.Context, id backend.CollectionID, opts backend.VerifyOptions) (result backend.VerifyResult, err error) {
	a, err := e.main.audit(ctx, id, opts.Remote)
	if err != nil {
		return result, err
	}
	const passes = 2 // a damaged record hides the damage in what is derived from it
	for pass := 0; opts.Repair && len(a.findings) > 0 && pass < passes && (pass == 0 || len(result.Repaired) > 0); pass++ {
		found := a.problems()
		if err := e.hooks.Exclusively(ctx, id, func() error { return a.repair(ctx) }); ctx.Err() == nil && err != nil {
			e.Warnf("not all of %s could be repaired: %v", id, err)
		}
		if a, err = e.main.audit(ctx, id, opts.Remote); err != nil {
			return result, err
		}
		result.Repaired = append(result.Repaired, slices.DeleteFunc(found, func(p backend.Problem) bool {
			return slices.ContainsFunc(a.findings, func(f finding) bool { return f.File == p.File })
		})...)
	}
	result.Checked, result.Problems = a.checked, a.problems()
	return result, nil
}

// audit looks again if it finds problems and the table has changed meanwhile, since a prune
// or a publish that is under way looks like damage.
func (e *Engine) audit(ctx context.Context, id backend.CollectionID, ofRemote bool) (*audit, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		a := &audit{Engine: e, id: id, stored: map[string]*audited{}}
		if err := a.run(ctx, ofRemote); err != nil {
			return nil, err
		}
		if len(a.findings) == 0 || a.head == nil || attempt == attempts {
			return a, nil
		}
		if now, err := a.readHead(ctx); err != nil || now.table.MetadataLocation == a.head.table.MetadataLocation {
			return a, nil
		}
	}
}

func (a *audit) readHead(ctx context.Context) (*head, error) {
	if a.remote != nil {
		h, _, err := readHead(ctx, a.remote.Store, a.id)
		return h, err
	}
	h, err := a.load(ctx, a.id)
	if err == nil && len(h.ledger) == 0 && (h.shared == nil || len(h.shared.Issued.Kept()) == 0) {
		return a.loadIssued(ctx, a.id)
	} else if err == nil && h.table == nil { // only branches have it
		h.table = &tables.Table{ID: a.id, Shared: h.shared}
		h.table.Files, err = a.catalog.Files(ctx, a.id)
	}
	return h, err
}

func (a *audit) run(ctx context.Context, ofRemote bool) (err error) {
	site := store.Store(store.Folder(a.config.Root))
	if ofRemote {
		if a.remote, err = a.Engine.remote(ctx); a.remote == nil {
			return cmp.Or(err, errNoRemote)
		}
		site = a.remote.Store
	}
	h, err := a.readHead(ctx)
	if isDamage(err) || (ofRemote && errors.Is(err, backend.ErrNotFound) && a.HasHistory(ctx, a.id)) {
		a.report(finding{Problem: backend.Problem{File: site.Location(string(a.id)), Message: err.Error()}})
		return nil
	} else if err != nil {
		return err
	}
	a.head = h
	heads, err := a.everyHead(ctx, h)
	if isDamage(err) {
		heads = []*head{h}
		a.report(finding{Problem: backend.Problem{File: h.table.Files.Location(""), Message: err.Error()}})
	} else if err != nil {
		return err
	}
	seen := map[int64]bool{}
	for _, h := range heads {
		for _, entry := range h.ledger.Kept() {
			if !seen[entry.Snapshot] {
				seen[entry.Snapshot], err = true, cmp.Or(err, a.checkVersion(ctx, h, entry))
			}
		}
	}
	if isDamage(err) {
		err = nil
	}
	keys := slices.Sorted(maps.Keys(a.stored))
	err = cmp.Or(err, inParallel(ctx, keys, func(ctx context.Context, key string) error { return a.checkFile(ctx, h.table.Files, a.stored[key]) }))
	if err != nil || len(h.ledger) == 0 {
		return err
	}
	return a.checkDocuments(ctx, site)
}

func isDamage(err error) bool {
	return errors.Is(err, backend.ErrDamaged) || errors.Is(err, fs.ErrNotExist)
}

func (a *audit) report(f finding) {
	a.guard.Lock()
	defer a.guard.Unlock()
	at := slices.IndexFunc(a.findings, func(other finding) bool { return other.File == f.File && other.Message == f.Message })
	if f.Versions = append([]string{}, f.Versions...); at < 0 {
		a.findings = append(a.findings, f)
	} else {
		a.findings[at].Versions = append(a.findings[at].Versions, f.Versions...)
	}
}

func (a *audit) problems() []backend.Problem {
	problems := make([]backend.Problem, len(a.findings))
	for i, f := range a.findings {
		problems[i] = f.Problem
	}
	slices.SortStableFunc(problems, func(a, b backend.Problem) int { return cmp.Compare(a.File, b.File) })
	return problems
}

func (a *audit) expect(f store.File, rows int64, version string) {
	if a.stored[f.Key] == nil {
		a.stored[f.Key] = &audited{File: f, rows: -1}
	}
	known := a.stored[f.Key]
	if known.rows = max(known.rows, rows); len(known.versions) == 0 || known.versions[len(known.versions)-1] != version {
		known.versions = append(known.versions, version)
	}
}

// checkVersion compares a version's record, manifests and summary, and notes its files.
func (a *audit) checkVersion(ctx context.Context, h *head, entry ledger.Entry) error {
	s := h.snapshots[entry.Snapshot]
	wrong := func(key, format string, args ...any) {
		problem := backend.Problem{File: h.table.Files.Location(key), Message: fmt.Sprintf(format, args...), Versions: []string{entry.Version}}
		a.report(finding{problem, h.table.Files, store.File{Key: key, Size: -1}})
	}
	a.checked++
	r, err := h.record(ctx, s)
	if unread, ok := errors.AsType[*unreadable](err); ok {
		wrong(unread.key, "it cannot be read: %v", unread.cause)
		r = &record{legacy: true}
		r.Assets, _ = h.inlineAssets(s) // the summary may still have them
	} else if err != nil {
		return err
	}
	want := map[string]int64{}
	for _, asset := range r.Assets {
		for _, f := range asset.files() {
			a.expect(f, -1, entry.Version)
		}
		if f := asset.tableFile(); asset.inTable() {
			want[f.Key] = asset.Rows
			a.expect(f.stored(), asset.Rows, entry.Version)
		}
	}
	if inline, err := h.inlineAssets(s); !r.legacy && (err != nil || (inline != nil && !slices.EqualFunc(inline, r.Assets, func(a, b assetRecord) bool { return a.Name == b.Name && a.assetEntry == b.assetEntry }))) {
		wrong(summaryOf(s)[recordKey], "its assets are not those in the table's metadata")
	}
	listed, rows, err := a.checkManifests(ctx, h, entry, wrong)
	if unread, ok := errors.AsType[*unreadable](err); ok {
		wrong(unread.key, "it cannot be read: %v", unread.cause)
		return nil
	} else if err != nil {
		return err
	}
	if list, _ := h.key(s.ManifestList); (!r.legacy && !maps.Equal(listed, want)) || summaryOf(s).Get(totalRecordsKey, fmt.Sprint(rows)) != fmt.Sprint(rows) {
		wrong(list, "its manifests have %s in %s, which are not those of the version's assets", output.Count(rows, "row"), output.Count(len(listed), "file"))
	}
	return nil
}

// checkManifests returns the rows of each data file that a version's manifests list.
func (a *audit) checkManifests(ctx context.Context, h *head, entry ledger.Entry, wrong func(key, format string, args ...any)) (files map[string]int64, rows int64, err error) {
	s := h.snapshots[entry.Snapshot]
	manifests, err := h.manifests(ctx, s)
	if a.checked++; err != nil {
		return nil, 0, err
	}
	files = map[string]int64{}
	for _, manifest := range manifests {
		key, _ := h.key(manifest.FilePath())
		a.expect(store.File{Key: key, Size: manifest.Length()}, -1, entry.Version)
		live, err := h.entries(ctx, s, manifest)
		if err != nil {
			delete(a.stored, key) // it is reported once
			return nil, 0, err
		}
		for _, e := range live {
			f := e.DataFile()
			data, _ := h.key(f.FilePath())
			files[data], rows = f.Count(), rows+f.Count()
			if a.expect(store.File{Key: data, Size: f.FileSizeBytes()}, f.Count(), entry.Version); a.stored[data].Size != f.FileSizeBytes() {
				wrong(key, "it gives %s another size than the version's record does", data)
			}
		}
	}
	return files, rows, nil
}

func (a *audit) checkFile(ctx context.Context, files store.Store, f *audited) error {
	message, err := faultOf(ctx, files, f)
	if message == missingFile && a.remote == nil && a.lazy() && isData(f.Key) {
		a.warnedLazy.Do(func() {
			a.Warnf("data that has not been fetched is not checked; 'portolan verify --remote' checks it there")
		})
		return nil
	}
	if message != "" {
		copyable := f.File
		if !isData(f.Key) {
			copyable.Size = -1
		}
		a.report(finding{backend.Problem{File: files.Location(f.Key), Message: message, Versions: f.versions}, files, copyable})
	}
	a.guard.Lock()
	defer a.guard.Unlock()
	a.checked++
	return err
}

const missingFile = "it is missing"

// faultOf returns what is wrong with a file, or "".
func faultOf(ctx context.Context, files store.Store, f *audited) (string, error) {
	info, err := files.Stat(ctx, f.Key)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return missingFile, nil
	case err != nil:
		return "", err
	case info.Size != f.Size:
		return fmt.Sprintf("it has %d bytes, and %d were stored", info.Size, f.Size), nil
	case f.SHA256 != "":
		if err := store.Verify(ctx, files, f.File); errors.Is(err, backend.ErrDamaged) {
			return "it does not have the SHA-256 that was stored", nil
		} else if err != nil {
			return "", err
		}
	}
	if f.rows < 0 {
		return "", nil
	}
	footer, err := parquetfile.Inspect(store.ReaderAt(ctx, files, f.Key), f.Size)
	switch {
	case errors.Is(err, backend.ErrInvalid):
		return err.Error(), nil
	case err == nil && footer.Rows() != f.rows:
		return fmt.Sprintf("it has %s, and the table counts %d", output.Count(footer.Rows(), "row"), f.rows), nil
	case errors.Is(err, backend.ErrUnsupported): // an engine's file
		return "", nil
	}
	return "", err
}
