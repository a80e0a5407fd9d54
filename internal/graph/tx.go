package graph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/rights"
	"portolan/internal/graph/graphstore"
)

// Tx is a change in the making. It is stored only if what it has read still holds.
type Tx struct{ View }

func (t *Tx) set(name string, value []byte) { t.pending[0][name] = value }

func (t *Tx) write(name string, value any) error {
	data, err := json.Marshal(value)
	t.set(name, data)
	return err
}

// request is a call of Update that waits for its turn.
type request struct {
	ctx  context.Context
	do   func(*Tx) error
	err  error
	done chan struct{}
}

// panicked carries a panic to the request that has caused it, which may have run on another's goroutine.
type panicked struct{ error }

// Update stores all that do changes, or nothing if it fails. Only an error that
// matches graphstore.ErrUnsettled leaves the outcome unknown. If the store loses a race with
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
			if cause, ok := errors.AsType[panicked](r.err); ok {
				panic(cause)
			}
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

// take removes the chosen requests from the queue, and returns them.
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

// writeGroup stores the changes of all waiting requests in one write. leader is the one that has the turn.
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
	interrupted := err != nil && leader.ctx.Err() != nil && !errors.Is(err, graphstore.ErrUnsettled)
	if group == nil || interrupted {
		// This writer never got its turn, or gave it up, and the others will try for theirs.
		g.mu.Lock()
		g.queue = append(group, g.queue...)
		g.mu.Unlock()
		group = g.take(func(r *request) bool { return r == leader })
	}
	for _, r := range group {
		if r.err == nil {
			r.err = err
			g.stamped = g.stamped || err == nil
		}
		close(r.done)
	}
}

// run makes the request's change. With stamp, it first gives a graph that is still empty its About.
func (r *request) run(tx *Tx, stamp bool) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = panicked{fmt.Errorf("%v\n\n%s", cause, debug.Stack())}
		}
	}()
	if err := r.ctx.Err(); err != nil {
		return err
	}
	if stamp {
		if err := tx.stamp(r.ctx); err != nil {
			return err
		}
	}
	if err := r.do(tx); err != nil {
		return err
	}
	return tx.checkRights(r.ctx)
}

func (t *Tx) stamp(ctx context.Context) error {
	about, err := t.About(ctx)
	if err != nil || about.Format != 0 {
		return err
	}
	return t.write(aboutName, About{format, now()})
}

// checkRights refuses what a transaction has changed, unless the context's caller may change it.
// Every write to the graph passes here, so no route to a ref can miss the check.
func (t *Tx) checkRights(ctx context.Context) error {
	changesRef := false
	for name := range t.pending[0] {
		if ref, isRef := strings.CutPrefix(name, refPrefix); isRef {
			changesRef = true
			if err := rights.Check(ctx, ref); err != nil {
				return err
			}
		}
	}
	if changesRef {
		return nil
	}
	// A change that belongs to no ref concerns the whole catalog.
	return rights.Check(ctx, backend.DefaultBranch)
}

// Rehearse runs do as Update would, and stores nothing.
func (g *Graph) Rehearse(do func(*Tx) error) error {
	return do(&Tx{View{g.store, g.cache, []map[string][]byte{{}}}})
}
