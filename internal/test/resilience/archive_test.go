package resilience

import (
	"context"
	"path/filepath"
	"testing"

	"portolan/backend"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

// Format 4 adds incremental assets, redactions and declared renames. Each archive holds a catalog,
// its remote, and a pull of the version before the current one.
func TestFormatFourOpensWhole(t *testing.T) {
	for name, archive := range map[string]string{"iceberg": "format-4.tar.gz", "nessie": "graph-1-format-4.tar.gz"} {
		t.Run(name, func(t *testing.T) {
			w := world{backend: name, root: testenv.Unpack(t, testenv.Sample(archive)), folder: "catalog"}
			w.remote = filepath.Join(w.root, "remote")
			w.mirror = store.Folder(w.remote)

			want := history{"1.0.0": newFeatures(200).with(features{7: ""})}
			want["1.1.0"] = want["1.0.0"].with(features{1: "two", 2: "", 200: "two"})
			want["1.2.0"] = want["1.1.0"].with(features{3: "bad"})
			want["1.3.0"] = want["1.1.0"].with(features{1: "four"})
			want["1.4.0"] = want["1.3.0"].with(features{4: "five"})
			w.do(t, has(want), catchUp(t, want["1.4.0"]), keepsItsRename(t))

			purged := w.run(t.Context(), publishFeatures(want["1.4.0"].with(features{7: "back"})))
			testenv.Fails(t, purged, backend.ErrConflict, "purged")
			want["1.5.0"] = want["1.4.0"].with(features{6: "six"})
			w.do(t, publishFeatures(want["1.5.0"]), has(want))
			w.in("clone").do(t, func(ctx context.Context, w world, c catalog) error {
				return errorOf(c.(backend.Cloner).Clone(ctx, w.remote))
			}, has(want))
		})
	}
}

// catchUp brings the archive's pull to the current version.
func catchUp(t *testing.T, want features) command {
	return func(ctx context.Context, w world, c catalog) error {
		dir := filepath.Join(w.root, "pulled")
		locked, err := c.Pull(ctx, w.remote, dir, parks, backend.PullOptions{Locked: true})
		must(t, err)
		testenv.Equal(t, "up to date", locked.UpToDate, true)
		must(t, errorOf(c.Pull(ctx, w.remote, dir, parks, backend.PullOptions{Range: "1.4.0"})))
		got, err := readFeatures(ctx, filepath.Join(dir, "parks/parks.parquet"))
		testenv.Equal(t, "features", got, want)
		return err
	}
}

func keepsItsRename(t *testing.T) command {
	return func(ctx context.Context, _ world, c catalog) error {
		stops, err := c.Release(ctx, "stops", "2.0.0")
		testenv.Equal(t, "breaks", stops.Reasons, []string{`column "straat" was renamed to "street"`})
		return err
	}
}
