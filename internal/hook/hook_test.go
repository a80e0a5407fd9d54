//go:build !windows

package hook_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/config"
	"portolan/internal/hook"
	"portolan/internal/test/testenv"
)

func runner(t *testing.T, settings string) (r *hook.Runner, dir string, said *[]string) {
	dir, said = t.TempDir(), new([]string)
	testenv.WriteTree(t, dir, map[string]string{layout.Config: settings})
	loaded, err := config.Load(dir, nil)
	testenv.Must(t, err)
	return hook.New(loaded, func(text string) { *said = append(*said, text) }), dir, said
}

var batch = backend.Batch{Collection: "parks", Version: "1.1.0", Assets: []backend.Asset{{Name: "$(touch x)", Rows: 7}}}

func TestNamesReachACommandOnlyAsInput(t *testing.T) {
	r, dir, said := runner(t, "hooks: {pre-publish: cat}")
	testenv.Must(t, r.PrePublish(t.Context(), batch))
	testenv.Equal(t, "output", *said, []string{`pre-publish: {"hook":"pre-publish","collection":"parks","version":"1.1.0",` +
		`"assets":{"$(touch x)":{"sha256":"","size_bytes":0,"href":"parks/$(touch x)","rows":7}}}`})
	testenv.Equal(t, "files", len(testenv.Tree(t, dir)), 1)
}

func TestAFailureStopsTheRestAndHidesItsLine(t *testing.T) {
	r, _, said := runner(t, "hooks: {post-publish: ['echo one', 'echo why; TOKEN=hunter2; exit 3', 'echo three']}")
	err := r.PostPublish(t.Context(), batch)
	testenv.Fails(t, err, backend.ErrPostAdd, "command 2 of 3 failed (exit status 3): why")
	testenv.Equal(t, "the line is shown", strings.Contains(err.Error(), "hunter2"), false)
	testenv.Equal(t, "output", *said, []string{"post-publish: one"})
}

func TestEachCollectionHasALockOfItsOwn(t *testing.T) {
	r, _, _ := runner(t, "")
	nothing := func() error { return nil }
	testenv.Must(t, r.Exclusively(t.Context(), "parks", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		testenv.Fails(t, r.Exclusively(ctx, "parks", nothing), context.DeadlineExceeded, "")
		return r.Exclusively(t.Context(), "roads", nothing)
	}))
}
