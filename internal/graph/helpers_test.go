package graph_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	if address := os.Getenv("TEST_WRITER_DATABASE"); address != "" {
		if err := writeAsProcess(address, os.Getenv("TEST_WRITER_NAME")); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

var must = testenv.Must

func storeAt(address string) (graphstore.Store, error) {
	if strings.HasPrefix(address, "postgres") {
		return graphstore.Postgres(address, "the test database")
	}
	if folder, inPacks := strings.CutPrefix(address, "packs:"); inPacks {
		at, _ := store.ParseAddress(folder, "")
		medium, err := packs.Bucket(context.Background(), at, nil)
		return packs.Open(medium, folder+"-cache"), err
	}
	return graphstore.SQLite(address), nil
}

// history is a graph whose methods stop the test at an error that they do not return.
type history struct {
	*graph.Graph
	t       *testing.T
	ctx     context.Context
	store   graphstore.Store
	address string
}

// onEachStore runs a test on an empty graph in each kind of database.
func onEachStore(t *testing.T, test func(*testing.T, history)) {
	for name, address := range map[string]func(testing.TB) string{
		"sqlite":   func(t testing.TB) string { return filepath.Join(t.TempDir(), "odd #?%", "graph.db") },
		"folder":   func(t testing.TB) string { return "packs:" + filepath.Join(t.TempDir(), "graph") },
		"postgres": services.NewPostgres,
	} {
		t.Run(name, func(t *testing.T) { test(t, openHistory(t, address(t))) })
	}
}

func openHistory(t *testing.T, address string) history {
	store, err := storeAt(address)
	must(t, err)
	t.Cleanup(func() { must(t, store.Close()) })
	g, err := graph.Open(t.Context(), store)
	must(t, err)
	return history{g, t, t.Context(), store, address}
}

func key(text string) graph.Key { return graph.KeyOf(strings.Split(text, ".")...) }

func (h history) head(spec string) graph.Hash {
	h.t.Helper()
	ref, err := h.Resolve(h.ctx, spec)
	must(h.t, err)
	return ref.Hash
}

func (h history) get(spec, name string) *graph.Content {
	h.t.Helper()
	c, err := h.Get(h.ctx, h.head(spec), key(name))
	must(h.t, err)
	return c
}

// put creates or updates a table, whose metadata is value.
func (h history) put(spec, name, value string) graph.Operation {
	c := &graph.Content{Type: graph.Table, Metadata: value}
	if old := h.get(spec, name); old != nil {
		c.ID = old.ID
	}
	return graph.Operation{Action: graph.Put, Key: key(name), Content: c}
}

func namespace(name string) graph.Operation {
	return graph.Operation{Action: graph.Put, Key: key(name), Content: &graph.Content{Type: graph.Namespace}}
}

func drop(name string) graph.Operation { return graph.Operation{Action: graph.Delete, Key: key(name)} }

func commitOn(ctx context.Context, g *graph.Graph, branch string, seen graph.Hash, operations ...graph.Operation) error {
	if _, err := g.Seen(ctx, branch, seen); err != nil {
		return err
	}
	changes, err := g.Prepare(ctx, seen, operations)
	if err != nil {
		return err
	}
	return g.Update(ctx, func(tx *graph.Tx) error {
		_, err := tx.Append(ctx, branch, graph.Draft{Meta: graph.Meta{Message: "change", Authors: []string{"test"}}, Changes: changes})
		return err
	})
}

func (h history) commit(branch string, operations ...graph.Operation) graph.Hash {
	h.t.Helper()
	must(h.t, commitOn(h.ctx, h.Graph, branch, h.head(branch), operations...))
	return h.head(branch)
}

func (h history) set(branch, name, value string) graph.Hash {
	h.t.Helper()
	return h.commit(branch, h.put(branch, name, value))
}

func (h history) branch(name, from string) {
	h.t.Helper()
	ref := graph.Ref{Type: backend.Branch, Name: name, Hash: h.head(from)}
	must(h.t, h.Update(h.ctx, func(tx *graph.Tx) error { return tx.Create(h.ctx, ref) }))
}

func (h history) replay(branch string, rules graph.Rules, replays ...graph.Replay) error {
	plan, err := h.Plan(h.ctx, h.head(branch), replays, rules)
	if err != nil {
		return err
	} else if err := graph.Refuse(plan.Conflicts()); err != nil {
		return err
	}
	return h.Update(h.ctx, func(tx *graph.Tx) error {
		for _, d := range plan.Drafts {
			if _, err := tx.Append(h.ctx, branch, d); err != nil {
				return err
			}
		}
		return nil
	})
}

func (h history) merge(source, target string, rules graph.Rules) error {
	replay, err := h.MergeOf(h.ctx, graph.Ref{Name: source, Hash: h.head(source)}, graph.Ref{Name: target, Hash: h.head(target)})
	must(h.t, err)
	return h.replay(target, rules, replay)
}

// tables returns the metadata of every key.
func (h history) tables(spec string) map[string]string {
	h.t.Helper()
	found := map[string]string{}
	for entry, err := range h.Entries(h.ctx, h.head(spec), "") {
		must(h.t, err)
		found[entry.Key.String()] = entry.Content.Metadata
	}
	return found
}

// outcome is "ok", the types of an error's conflicts, or else its code.
func outcome(err error) string {
	refusal, refused := errors.AsType[*graph.Error](err)
	if err == nil {
		return "ok"
	} else if !refused {
		return err.Error()
	}
	var types []string
	for _, c := range refusal.Conflicts {
		types = append(types, string(c.Type))
	}
	if types == nil {
		return string(refusal.Code)
	}
	return strings.Join(types, " ")
}
