// Package purge takes versions down for good, on every ref, and deletes every copy of their files
// that the catalog has. It leaves the remote to its callers.
//
// A purge is first committed as marks, and then erased. Erasing goes by what is still needed, so it
// also finishes a purge that was cut short, or that came from the remote. Package redact takes the
// rows out of the files that versions share, and package banned keeps them from coming back.
package purge

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/apache/iceberg-go/table"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/naming"
	"portolan/internal/base/words"
	"portolan/internal/catalog/ledger"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/banned"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/garbage"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/review/dataset"
)

// Plan is what a purge of one head takes.
type Plan struct {
	Result backend.PurgeResult

	head     *state.Head
	opts     backend.PurgeOptions
	versions []version // every kept one, on any ref
	named    map[int64]bool

	doomed []doomed // the assets that no other version has
	hashes []string // what those, and the files of named versions that are pruned, are known by
	files  []string // locations that only the named versions need, and perhaps others
}

// doomed is an asset that goes, and a version that has it.
type doomed struct {
	state.Asset
	in version
}

// PlanVersions works out a purge, and changes nothing. If other versions share the files, it
// returns the plan, which names them, with an ErrConflict.
func PlanVersions(ctx context.Context, ws *workspace.Workspace, h *state.Head, opts backend.PurgeOptions,
) (*Plan, error) {
	if err := CheckSeesAllRefs(ws, h); err != nil {
		return nil, err
	}
	p := &Plan{head: h, opts: opts, named: map[int64]bool{}}
	if err := p.choose(); err != nil {
		return nil, err
	}
	var err error
	p.versions, err = everyVersion(ctx, ws, h)
	if err != nil {
		return nil, err
	}
	if err := p.findSharers(ctx, ws); err != nil {
		return nil, err
	}
	p.Result.Current = state.NumberOf(h.Survivor(p.named))
	if len(p.Result.SharedWith) > 0 {
		return p, fault.Errorf(backend.ErrConflict, "nothing was purged, because these versions of %s share those "+
			"files: %s; name them too, or name with --asset the only files that must go",
			h.ID, strings.Join(p.Result.SharedWith, " "))
	}
	p.findDoomed()
	return p, p.findWorkingFiles(ctx, ws)
}

func (p *Plan) findWorkingFiles(ctx context.Context, ws *workspace.Workspace) error {
	restored, err := restoredOf(ws, p.head.ID, func(number, asset string) (bool, error) {
		return slices.Contains(p.Result.Purged, number) && p.mayTake(asset), nil
	})
	if err != nil {
		return err
	}
	copies, err := workingCopies(ctx, ws, p.head.ID, slices.Concat(p.hashes, restored))
	p.Result.WorkingFiles = slices.Sorted(maps.Keys(copies))
	return err
}

// mayTake reports whether the purge takes the asset with a short hash, or the hash is not known.
func (p *Plan) mayTake(asset string) bool { return asset == "" || slices.Contains(p.hashes, asset) }

// CheckSeesAllRefs refuses to purge as a client of a server that has branches.
func CheckSeesAllRefs(ws *workspace.Workspace, h *state.Head) error {
	if ws.ServedWithBranches(h.Table) {
		return garbage.BranchesUnseen("purge")
	}
	return nil
}

// numberOf returns the number that a date stands for, and any other text as it is. The day must be
// over, or a purge that is run again would take the version that the first one left current.
func (p *Plan) numberOf(text string) (string, error) {
	if !ledger.IsDate(text) {
		return text, nil
	}
	entry, err := p.head.Timeline().On(p.head.ID, text)
	end, _ := ledger.EndOf(text)
	if err == nil && end.After(time.Now()) {
		err = fault.Errorf(backend.ErrInvalid,
			"%s is not over in UTC, so its version may yet change; name the version, which is now %s", text, entry.Version)
	}
	return entry.Version, err
}

// choose takes versions that are pruned or purged already too, to clean up after them.
func (p *Plan) choose() error {
	issued := p.head.Issued()
	wanted := map[string]bool{}
	for _, number := range p.opts.Versions {
		number, err := p.numberOf(number)
		if err != nil {
			return err
		}
		canonical, _ := naming.ParseNumber(number) // one that is no number is not found
		entry, known := issued.Find(cmp.Or(canonical, number))
		if !known {
			return fault.Errorf(backend.ErrNotFound, "version %s of %s was not found; the nearest that exist: %s",
				number, p.head.ID, words.Nearest(number, issued.Kept().Numbers()))
		}
		wanted[entry.Version] = true
	}
	for _, entry := range issued {
		if !p.opts.All && !wanted[entry.Version] {
			continue
		}
		p.named[entry.Snapshot] = true
		if !slices.Contains(p.Result.Purged, entry.Version) {
			p.Result.Purged = append(p.Result.Purged, entry.Version)
		}
	}
	return nil
}

// Commit marks the versions as purged, and takes them out of the table. Erase then deletes them.
func (p *Plan) Commit(ctx context.Context, ws *workspace.Workspace) error {
	h := p.head
	if err := ws.CheckWritable(ctx, h); err != nil {
		return err
	}
	var marks []ledger.Mark
	already, entries := h.Marks.Purged(), h.Ledger.BySnapshot()
	for _, snapshot := range slices.Sorted(maps.Keys(p.named)) {
		if already[snapshot] == "" {
			marks = append(marks, ledger.Mark{Action: ledger.Purge, Snapshot: snapshot, Reason: p.opts.Reason})
		}
		if entries[snapshot].Held {
			ws.Warnf("%s %s was held, and is purged all the same", h.ID, entries[snapshot].Version)
		}
	}
	if len(marks) == 0 {
		return nil
	}
	rows, err := p.traceRows(ctx, ws)
	if err != nil {
		return err
	}
	marks[0].Files, marks[0].Rows = strings.Join(p.hashes, " "), rows
	marks[0].Banned = len(p.opts.Assets) > 0
	note := fmt.Sprintf("Purged %s %s", h.ID, words.Few(p.Result.Purged))
	_, err = CommitMarks(ctx, ws, h, marks, workspace.Note(note, p.opts.Reason))
	return err
}

// CommitMarks commits marks that purge versions, and returns the head afterwards. If the
// current version is one of them, the one before becomes current.
func CommitMarks(ctx context.Context, ws *workspace.Workspace, h *state.Head, marks ledger.Marks, note string,
) (*state.Head, error) {
	reasons, named := marks.Purged(), map[int64]bool{}
	for snapshot := range reasons {
		named[snapshot] = true
	}
	next := *h
	if named[h.CurrentID()] {
		by, err := ws.Sign(ctx)
		if err != nil {
			return nil, err
		}
		var target ledger.Entry
		next.Current = h.Survivor(named)
		if next.Current != nil {
			target = h.EntryOf(next.Current)
		}
		next.History = h.RolledBack(target, reasons[h.CurrentID()], by)
	}
	return ws.Commit(ctx, h, next.Marked(marks...), note, h.Without(named)...)
}

// traceRows returns what the doomed rows will be recognised by. Damage must not hold up a
// takedown, so rows that cannot be read are known only by their files.
func (p *Plan) traceRows(ctx context.Context, ws *workspace.Workspace) (string, error) {
	trace, err := p.readTrace(ctx, ws)
	if err != nil && ctx.Err() == nil {
		ws.Warnf("the purged rows could not be read, so only their files are kept from being published again: %v", err)
	}
	return trace, ctx.Err()
}

func (p *Plan) readTrace(ctx context.Context, ws *workspace.Workspace) (string, error) {
	opened := map[int64]*contents.Version{} // Many assets may go with one version.
	var going []dataset.Set
	for _, a := range slices.Backward(p.doomed) {
		if !a.Tabular {
			continue
		}
		v := opened[a.in.Snapshot]
		if v == nil {
			r, err := a.in.head.Record(ctx, a.in.snapshot())
			if err != nil {
				return "", err
			}
			v = contents.New(ws, a.in.head, r)
			opened[a.in.Snapshot] = v
			defer v.Close()
		}
		whole, _ := v.Record.Assets.Find(a.Name) // A summary has only a part of what is known of it.
		going = append(going, v.Glance([]state.Asset{whole}))
	}
	survivor := p.head.Survivor(p.named)
	if survivor == nil {
		return banned.Trace(ctx, going, dataset.Set{})
	}
	r, err := p.head.Record(ctx, survivor)
	if err != nil {
		return "", err
	}
	staying := contents.New(ws, p.head, r)
	defer staying.Close()
	return banned.Trace(ctx, going, staying.Glance(r.Assets))
}

// Forget takes purged versions out of a table in memory. If its current version is one of
// them, the one before becomes current.
func Forget(t *tables.Table, purged map[int64]bool) error {
	h, err := state.Of(t.ID, t)
	if err != nil {
		return err
	}
	t.Metadata, err = table.UpdateTableMetadata(t.Metadata, h.Without(purged), "")
	return err
}
