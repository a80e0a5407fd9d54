package graph

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"portolan/internal/graph/kv"
)

// Tx is a change in the making. It is stored only if what it has read still holds.
type Tx struct{ View }

func (t *Tx) set(name string, value []byte) { t.pending[0][name] = value }

func (t *Tx) write(name string, value any) error {
	data, err := json.Marshal(value)
	t.set(name, data)
	return err
}

// SetNote stores a value as JSON.
func (t *Tx) SetNote(name string, value any) error { return t.write(notePrefix+name, value) }

// DeleteNote removes a note, if there is one.
func (t *Tx) DeleteNote(name string) { t.set(notePrefix+name, nil) }

type request struct {
	ctx  context.Context
	do   func(*Tx) error
	err  error
	done chan struct{}
}

// Update stores all that do changes, or nothing if it fails. Only an error that
// matches kv.ErrUnsettled leaves the outcome unknown. If the store loses a race with
// another writer, do is called again.
//
// Calls that arrive while the disk is busy run one after another, and share one sync.
func (g *Graph) Update(ctx context.Context, do func(*Tx) error) error {
	r := &request{ctx: ctx, do: do, done: make(chan struct{})}
	g.mu.Lock()
	g.queue = append(g.queue, r)
	g.mu.Unlock()
	for {
		select {
		case <-r.done:
			return r.err
		case g.turn <- struct{}{}:
			select {
			case <-r.done:
			default:
				g.writeGroup(r)
			}
			<-g.turn
		}
	}
}

func (g *Graph) take(chosen func(*request) bool) (group []*request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.queue = slices.DeleteFunc(g.queue, func(r *request) bool {
		if chosen(r) {
			group = append(group, r)
		}
		return chosen(r)
	})
	return group
}

func (g *Graph) writeGroup(leader *request) {
	var group []*request
	err := g.store.Write(leader.ctx, func() (map[string][]byte, error) {
		group = append(group, g.take(func(*request) bool { return true })...)
		shared := map[string][]byte{}
		for _, r := range group {
			tx := &Tx{View{g.store, g.cache, []map[string][]byte{{}, shared}}}
			r.err = r.run(tx, !g.stamped)
			if r.err == nil {
				maps.Copy(shared, tx.pending[0])
			}
		}
		return shared, nil
	})
	interrupted := err != nil && leader.ctx.Err() != nil && !errors.Is(err, kv.ErrUnsettled)
	if group == nil || interrupted {
		// This writer never got its turn, or gave it up, and the others will try for theirs.
		g.mu.Lock()
		g.queue = append(group, g.queue...)
		g.mu.Unlock()
		group = g.take(func(r *request) bool { return r == leader })
	}
	for _, r := range group {
		if r.err == nil {
			r.err, g.stamped = err, g.stamped || err == nil
		}
		close(r.done)
	}
}

func (r *request) run(tx *Tx, stamp bool) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if stamp {
		about, err := tx.About(r.ctx)
		if err == nil && about.Format == 0 {
			err = tx.write(aboutName, About{format, time.Now().UTC().Truncate(time.Microsecond)})
		}
		if err != nil {
			return err
		}
	}
	return tx.asCaller(r.ctx, r.do)
}

// Rehearse runs do as Update would, and stores nothing.
func (g *Graph) Rehearse(do func(*Tx) error) error {
	return do(&Tx{View{g.store, g.cache, []map[string][]byte{{}}}})
}

// ErrMoved means that a branch no longer descends from the head that a change was
// planned against. The change must be planned again.
var ErrMoved = errors.New("the branch was reset")
