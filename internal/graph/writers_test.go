package graph_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"portolan/internal/graph"
	"portolan/internal/test/testenv"
)

const rounds = 20

// count commits to a table of its own, which must never fail, and adds one to a
// table that all share, for which it reads again after each conflict.
func count(ctx context.Context, g *graph.Graph, name string) error {
	add := func(name string) error {
		head, err := g.Ref(ctx, "main")
		if err != nil {
			return err
		}
		c, err := g.Get(ctx, head.Hash, key(name))
		if err != nil {
			return err
		} else if c == nil {
			c = &graph.Content{Type: graph.Table}
		}
		n, _ := strconv.Atoi(c.Metadata)
		c.Metadata = strconv.Itoa(n + 1)
		return commitOn(ctx, g, "main", head.Hash, graph.Operation{Action: graph.Put, Key: key(name), Content: c})
	}
	for range rounds {
		err := add("shared")
		for outcome(err) == "VALUE_DIFFERS" || outcome(err) == "KEY_EXISTS" {
			err = add("shared")
		}
		if err := errors.Join(err, add(name)); err != nil {
			return err
		}
	}
	return nil
}

func writeAsProcess(address, name string) error {
	store, err := storeAt(address)
	if err != nil {
		return err
	}
	g, err := graph.Open(context.Background(), store)
	if err == nil {
		err = count(context.Background(), g, name)
	}
	return errors.Join(err, store.Close())
}

func TestEightWritersLoseNothing(t *testing.T) {
	for kind, write := range map[string]func(h history, name string) error{
		"goroutines": func(h history, name string) error { return count(h.ctx, h.Graph, name) },
		"processes": func(h history, name string) error {
			process := exec.Command(os.Args[0])
			process.Env = append(os.Environ(), "TEST_WRITER_DATABASE="+h.address, "TEST_WRITER_NAME="+name)
			if said, err := process.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, said)
			}
			return nil
		},
	} {
		t.Run(kind, func(t *testing.T) {
			if kind == "processes" && testing.Short() {
				t.Skip("eight processes on each store take seconds")
			}
			onEachStore(t, func(t *testing.T, h history) {
				var group errgroup.Group
				want := map[string]string{"shared": fmt.Sprint(8 * rounds)}
				for i := range 8 {
					want[fmt.Sprint("own", i)] = fmt.Sprint(rounds)
					group.Go(func() error { return write(h, fmt.Sprint("own", i)) })
				}
				must(t, group.Wait())
				testenv.Equal(t, "counts", h.tables("main"), want)
				head, err := h.Commit(h.ctx, h.head("main"))
				must(t, err)
				testenv.Equal(t, "commits", head.Height, 2*8*rounds)
			})
		})
	}
}

func TestFailedUpdateStoresNothing(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		err := h.Update(h.ctx, func(tx *graph.Tx) error {
			_, err := tx.Append(h.ctx, "main", graph.Draft{})
			return errors.Join(err, tx.SetNote("n", 1), os.ErrClosed)
		})
		testenv.Fails(t, err, os.ErrClosed, "")
		stored, err := h.store.Scan(h.ctx, "")
		must(t, err)
		testenv.Equal(t, "values", len(stored), 0)
	})
}

// A server outlives the panic of one request, and its other writers must too.
func TestAPanicInOneUpdateStopsNoOther(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		var group errgroup.Group
		for n := range 8 {
			group.Go(func() (err error) {
				defer func() {
					cause := recover()
					if (n%2 == 0) != strings.Contains(fmt.Sprint(cause), "a bug") {
						err = fmt.Errorf("writer %d recovered %v", n, cause)
					}
				}()
				return h.Update(h.ctx, func(tx *graph.Tx) error {
					err := tx.SetNote(fmt.Sprint("writer/", n), true)
					if n%2 == 0 {
						panic("a bug")
					}
					return err
				})
			})
		}
		must(t, group.Wait())
		notes, err := graph.Notes[bool](h.ctx, &h.View, "writer/")
		must(t, err)
		testenv.Equal(t, "who has written", slices.Sorted(maps.Keys(notes)), []string{"1", "3", "5", "7"})
	})
}
