package nessiewire

import (
	"errors"
	"testing"

	"portolan/backend"
	"portolan/internal/graph"
)

func TestAContentSurvivesTheAPI(t *testing.T) {
	for _, want := range []*graph.Content{
		{Type: graph.Table, ID: "1", Metadata: "a.json", Snapshot: 7, Schema: 1, Spec: 2, SortOrder: 3},
		{Type: graph.Table, ID: "2", Metadata: "empty.json"},
		{Type: graph.SQLView, ID: "3", Metadata: "v.json", Snapshot: 1, SQL: "SELECT 1", Dialect: "spark"},
		{Type: graph.Namespace, ID: "4", Properties: map[string]string{"a": "b"}},
		{Type: graph.Function, ID: "5", Metadata: "f.json", Properties: map[string]string{"version": "1", "signature": "s"}},
		{Type: graph.Function, ID: "6", SQL: "x / 2", Dialect: "dremio"},
	} {
		got, err := ContentOf(graph.KeyOf("a"), want, func(at string) string { return at }).Content()
		if err != nil || !got.Equal(want) {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
}

func TestAClientCannotSetWhatTheServerDoes(t *testing.T) {
	for _, meta := range []CommitMeta{{Committer: "me"}, {Hash: graph.Origin}, {Parents: []graph.Hash{graph.Origin}}} {
		if _, err := meta.Given(); !errors.Is(err, backend.ErrInvalid) {
			t.Errorf("%v: got %v", meta, err)
		}
	}
}
