package workspace

import (
	"context"
	"fmt"
	"sync"

	"portolan/backend"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/remote/store"
)

// Start is what a collection's next version follows.
type Start struct {
	Head     *state.Head
	Previous *backend.Version // This is the current version, or nil if there is none.
	Base     *state.Record    // This is that version's record, which is empty if there is none.

	// After is the version that the next is judged against and numbered from. It is
	// Previous, unless all are withdrawn or a branch is taking in a release.
	After       string
	AfterFields []columns.Field

	Optimize    bool // The collection remembers this choice.
	Incremental bool // It remembers this one too.
}

// Start reads what the version after a head follows.
func (w *Workspace) Start(ctx context.Context, h *state.Head) (Start, error) {
	start := Start{Head: h, Base: new(state.Record)}
	latest := h.Latest()
	if latest == nil {
		return start, nil
	}
	v, err := h.Version(ctx, h.EntryOf(latest))
	if err != nil {
		return start, err
	}
	r, err := w.Record(ctx, h, latest)
	if err != nil {
		return start, err
	}
	start.After, start.AfterFields = v.Number, r.Fields
	start.Optimize, start.Incremental = r.Optimize, r.Incremental
	if v.Current {
		start.Previous, start.Base = &v, r
	}
	return start, nil
}

// TableStore returns the store of a head's table, or nil if that is not known before the table exists.
func (w *Workspace) TableStore(ctx context.Context, h *state.Head) (store.Store, error) {
	if h.Table != nil {
		return h.Table.Files, nil
	}
	return w.Tables.Files(ctx, h.ID)
}

// Notef passes a note to the user.
type Notef func(format string, args ...any)

// OnceEach returns a Notef that does not repeat itself, for work that may be planned again.
func (f *Folder) OnceEach() Notef {
	var said sync.Map
	return func(format string, args ...any) {
		message := fmt.Sprintf(format, args...)
		_, again := said.LoadOrStore(message, true)
		if !again {
			f.Warn(message)
		}
	}
}
