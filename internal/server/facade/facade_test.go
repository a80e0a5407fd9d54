package facade_test

import (
	"os"
	"testing"

	"portolan/backend"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/server/facade"
	"portolan/internal/test/servedtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

// onBothBackends checks that engines see the same from each.
func onBothBackends(t *testing.T, test func(t *testing.T, now func() facade.Line)) {
	for _, name := range []string{"iceberg", "nessie"} {
		t.Run(name, func(t *testing.T) {
			catalog := servedtest.Open(t, name, t.TempDir(), nil)
			test(t, func() facade.Line {
				line, err := catalog.At(t.Context(), "")
				testenv.Must(t, err)
				return line
			})
		})
	}
}

func commit(t *testing.T, line facade.Line, op graph.Operation) error {
	return line.Commit(t.Context(), graph.Meta{}, admit.Foreign, []graph.Operation{op})
}

func namespace(name ...string) graph.Operation {
	return graph.Operation{Action: graph.Put, Key: graph.KeyOf(name...), Content: &graph.Content{Type: graph.Namespace}}
}

func TestChildrenAreOneLevelInOrder(t *testing.T) {
	onBothBackends(t, func(t *testing.T, now func() facade.Line) {
		for _, name := range [][]string{{"a"}, {"ab"}, {"a", "z"}, {"a", "b"}, {"a", "b", "deep"}, {"a", "c"}} {
			testenv.Must(t, commit(t, now(), namespace(name...)))
		}
		children := func(from graph.Key) (names []string) {
			for entry, err := range now().Children(t.Context(), graph.KeyOf("a"), from) {
				testenv.Must(t, err)
				names = append(names, entry.Key.Name())
			}
			return names
		}
		testenv.Equal(t, "all", children(""), []string{"b", "c", "z"})
		testenv.Equal(t, "from c", children(graph.KeyOf("a", "c")), []string{"c", "z"})
	})
}

func TestNothingIsLeftWithoutItsNamespace(t *testing.T) {
	onBothBackends(t, func(t *testing.T, now func() facade.Line) {
		testenv.Fails(t, commit(t, now(), namespace("a", "b")), backend.ErrConflict, "does not exist")
		testenv.Must(t, commit(t, now(), namespace("a")))
		testenv.Must(t, commit(t, now(), namespace("a", "b")))
		drop := graph.Operation{Action: graph.Delete, Key: graph.KeyOf("a")}
		testenv.Fails(t, commit(t, now(), drop), backend.ErrConflict, "not empty")
	})
}
