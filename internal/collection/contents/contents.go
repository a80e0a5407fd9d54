// Package contents gives the rows of a version, stored or only planned, to those that read
// them, and runs the gates on them.
package contents

import (
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"sync"

	"portolan/backend"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/parquetfile"
	"portolan/internal/remote/sparse"
	"portolan/internal/remote/store"
	"portolan/internal/review/dataset"
)

// Version is one version of a collection, for reading. A nil one is absent.
type Version struct {
	Number     string
	Unreleased bool // an engine has written after it
	Record     *state.Record

	Head     *state.Head             // has its stored files
	Unstored map[string]dataset.File // the assets that are not stored yet
	Parent   int64                   // the snapshot of the version that it follows, or zero
	Breaking bool

	ws         *workspace.Workspace
	parentRows *int64 // as its notes have them, for when the parent is pruned
	unreadable error  // why the rows of a version of the Python tool cannot be read
	tableRows  int64  // then, the count that its table gives

	guard  sync.Mutex
	folder string            // of downloads; empty until there is one
	copies map[string]string // their paths by hash

	tails   func() map[string]store.File // tailsOf, once
	parts   map[string]*sparse.File      // the files that are downloaded in part, by key
	scratch []*os.File                   // these hold those parts
}

// ErrNoRows marks a version of the Python tool whose files are gone.
var ErrNoRows = errors.New("no file has the version's rows")

// New returns a record's version. The caller fills in the rest, and closes it.
func New(ws *workspace.Workspace, h *state.Head, r *state.Record) *Version {
	tails := sync.OnceValue(func() map[string]store.File { return tailsOf(r.Assets) })
	return &Version{ws: ws, Head: h, Record: r, tails: tails}
}

// Read returns a collection's kept version, or its current one if number is empty.
func Read(ctx context.Context, ws *workspace.Workspace, id backend.CollectionID, number string,
) (v *Version, err error) {
	err = ws.Attempts(ctx, id, ws.LoadKept, func(h *state.Head) error {
		entry, err := h.Find(number)
		if err != nil {
			return err
		}
		v, err = Of(ctx, ws, h, entry)
		if err != nil {
			return err
		}
		v.Unreleased = number == "" && h.Unreleased()
		return nil
	})
	return v, err
}

// Of returns a kept version of a head.
func Of(ctx context.Context, ws *workspace.Workspace, h *state.Head, entry ledger.Entry) (*Version, error) {
	s := h.Snapshots[entry.Snapshot]
	r, err := ws.Record(ctx, h, s)
	if err != nil {
		return nil, err
	}
	v := New(ws, h, r)
	v.Number, v.Parent = entry.Version, entry.Parent
	v.Breaking = state.IsBreaking(s)
	if h.Snapshots[entry.Parent] == nil {
		n, err := h.Notes(ctx, entry)
		if err != nil {
			return nil, err
		}
		if n.Follows != "" {
			v.parentRows = &n.PreviousRows
		}
	}
	v.unreadable = v.countPythonRows(ctx)
	v.tableRows, _ = strconv.ParseInt(state.Summary(s)[state.TotalRecordsKey], 10, 64)
	return v, nil
}

// Unreadable returns why Rows cannot be read, if that is known.
func (v *Version) Unreadable() error {
	if v == nil {
		return nil
	}
	return v.unreadable
}

// Close removes what was downloaded to read the rows.
func (v *Version) Close() {
	if v == nil || v.folder == "" {
		return
	}
	for _, file := range v.scratch {
		_ = file.Close()
	}
	_ = os.RemoveAll(v.folder) // it is in the system's temporary folder
}

// Compare compares versions. Either may be nil.
func Compare(from, to *Version) state.Difference {
	d := state.Compare(from.record(), to.record())
	if from.Unreadable() != nil {
		d.RowsFrom = from.tableRows
	}
	if to.Unreadable() != nil {
		d.RowsTo = to.tableRows
	}
	return d
}

func (v *Version) record() *state.Record {
	if v == nil {
		return new(state.Record)
	}
	return v.Record
}

// countPythonRows fills in the rows of the assets of a version of the Python tool, from their
// files. That tool's own count has stale rows in it.
func (v *Version) countPythonRows(ctx context.Context) error {
	if !v.Record.Python {
		return nil
	}
	for i, a := range v.Record.Assets {
		if !a.Tabular {
			continue
		}
		file := v.rows([]state.Asset{a}, v.download).Files[0]
		err := file.With(ctx, func(f *parquetfile.File, _ io.ReaderAt) error {
			v.Record.Assets[i].Rows = f.Rows()
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
