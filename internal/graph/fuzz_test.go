package graph_test

import (
	"testing"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/graph"
	"portolan/internal/test/testenv"
)

func FuzzSpec(f *testing.F) {
	for _, seed := range []string{"", "-", "etl/v1@0123ABCD~2^2", "DETACHED@0123abcd", "dev*2026-01-15T10:00:00Z", "a..b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		spec, err := graph.ParseSpec(text)
		if err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "")
			return
		}
		if spec.Name != "" {
			testenv.Must(t, graph.CheckName(spec.Name))
		}
		if len(spec.String()) <= limits.RefSpecBytes {
			again, err := graph.ParseSpec(spec.String())
			testenv.Must(t, err)
			testenv.Equal(t, "spec", again, spec)
		}
	})
}

func FuzzKey(f *testing.F) {
	for _, seed := range []string{"a.b", "a\x1db.c", ".a*.b*{c", "a..b"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		key, err := graph.ParseKey(text)
		if err != nil {
			testenv.Fails(t, err, backend.ErrInvalid, "the key")
			return
		}
		again, err := graph.ParseKey(key.Encoded())
		testenv.Must(t, err)
		testenv.Equal(t, "key", again, key)
	})
}
