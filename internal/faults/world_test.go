package faults

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"testing"
	"time"

	"portolan/backend"
	_ "portolan/backend/iceberg"
	_ "portolan/backend/nessie"
	"portolan/internal/durable"
	"portolan/internal/fixture"
	"portolan/internal/testenv"
)

// program, if it is set, runs in place of the tests.
var program func() int

func TestMain(m *testing.M) {
	durable.System = &system
	if program != nil { // its parent has isolated it
		os.Exit(program())
	}
	testenv.Isolate()
	debug.SetGCPercent(400) // the heap is small, and collecting it would take much of the time
	os.Exit(m.Run())
}

var (
	must     = testenv.Must
	backends = []string{"iceberg", "nessie"}
)

const parks, roads backend.CollectionID = "parks", "roads"

type catalog interface {
	backend.VersioningBackend
	backend.Browser
	backend.AssetOpener
	backend.Syncer
	backend.Collector
	backend.Curator
	backend.Verifier
}

// world is a folder with a catalog and its remote.
type world struct {
	backend      string
	root, inputs string
	folder       string // the catalog's, in root
	ref          string
	offline      bool // the catalog is opened without its remote
}

func newWorld(t *testing.T, backend string) world {
	w := world{backend: backend, root: t.TempDir(), inputs: t.TempDir(), folder: "catalog"}
	for n := 1; n <= 9; n++ {
		must(t, fixture.Table{Rows: 3 + n, FirstID: 100 * n}.Write(w.input(n, "rows.parquet")))
		must(t, os.WriteFile(w.input(n, "notes.txt"), []byte(notesOf(n)), 0o666))
	}
	return w
}

func notesOf(edition int) string { return fmt.Sprintf("the notes of edition %d", edition) }

func (w world) input(edition int, name string) string {
	return filepath.Join(w.inputs, fmt.Sprint(edition), name)
}

func (w world) dir() string    { return filepath.Join(w.root, w.folder) }
func (w world) remote() string { return filepath.Join(w.root, "remote") }

func (w world) on(ref string) world    { w.ref = ref; return w }
func (w world) in(folder string) world { w.folder = folder; return w }
func (w world) withoutRemote() world   { w.offline = true; return w }

// command is what one run of the program does with a catalog.
type command func(context.Context, world, catalog) error

func (w world) run(ctx context.Context, do command) error {
	settings := map[string]string{}
	if !w.offline {
		settings["remote"] = w.remote()
	}
	if w.ref != "" {
		settings["ref"] = w.ref
	}
	b, err := backend.Open(ctx, w.backend, backend.Options{Dir: w.dir(), Settings: settings})
	if err != nil {
		return err
	}
	return errors.Join(do(ctx, w, b.(catalog)), backend.Close(b))
}

func (w world) do(t *testing.T, commands ...command) {
	t.Helper()
	for _, c := range commands {
		must(t, w.run(t.Context(), c))
	}
}

func errorOf[T any](_ T, err error) error { return err }

func publish(id backend.CollectionID, edition int) command {
	return func(ctx context.Context, w world, c catalog) error {
		return errorOf(c.Publish(ctx, id, backend.PublishOptions{Assets: map[string]string{
			"rows.parquet": w.input(edition, "rows.parquet"), "notes.txt": w.input(edition, "notes.txt"),
		}}))
	}
}

func rollback(version string) command {
	return func(ctx context.Context, _ world, c catalog) error {
		return errorOf(c.Rollback(ctx, parks, version, backend.RollbackOptions{}))
	}
}

func purge(version string) command {
	return func(ctx context.Context, _ world, c catalog) error {
		return errorOf(c.Purge(ctx, parks, backend.PurgeOptions{Versions: []string{version}, Reason: "personal data"}))
	}
}

func branch(name string) command {
	return func(ctx context.Context, _ world, c catalog) error {
		return errorOf(c.(backend.Brancher).CreateReference(ctx, backend.Branch, name, ""))
	}
}

func merge(source string) command {
	return func(ctx context.Context, _ world, c catalog) error {
		return errorOf(c.(backend.Merger).Merge(ctx, source, backend.MergeOptions{}))
	}
}

func syncWith(opts backend.SyncOptions) command {
	return func(ctx context.Context, _ world, c catalog) error { return errorOf(c.Sync(ctx, parks, opts)) }
}

func prune(ctx context.Context, _ world, c catalog) error {
	return errorOf(c.Prune(ctx, parks, backend.PruneOptions{Keep: 1}))
}

func collect(ctx context.Context, _ world, c catalog) error {
	return errorOf(c.CollectGarbage(ctx, backend.CollectOptions{OlderThan: new(time.Duration)}))
}
