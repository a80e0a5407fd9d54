package filter_test

import (
	"testing"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	"portolan/internal/test/testenv"
)

// Whatever is wrong with a filter is the client's fault, and is reported so.
func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"entry.name == 'b'", "entry.keyElements[9] == ''", "entry.", "size(entry)"} {
		f.Add(seed)
	}
	entry := graph.Entry{Key: graph.KeyOf("a", "b"), Content: &graph.Content{Type: graph.Table}}
	f.Fuzz(func(t *testing.T, expression string) {
		compiled, err := filter.Compile(expression, filter.Entries)
		if err == nil {
			_, err = compiled.Match(t.Context(), func() filter.Variables { return filter.Entry(entry) })
		}
		if err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "the filter")
		}
	})
}
