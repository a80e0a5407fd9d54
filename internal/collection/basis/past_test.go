package basis_test

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"testing"

	"portolan/backend"
	"portolan/internal/collection/basis"
	"portolan/internal/remote/store"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

type countedReads struct {
	store.Store
	reads int
}

func (c *countedReads) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	c.reads++
	return c.Store.Open(ctx, key, offset, length)
}

func TestStatusReadsAVersionNoMoreOftenForMoreAssets(t *testing.T) {
	readsFor := func(count int) int {
		c, elsewhere := catalogtest.New(t, nil), t.TempDir()
		for _, dir := range []string{filepath.Join(c.Dir, "parks"), elsewhere} {
			assets := map[string]string{}
			for i := range count {
				name := fmt.Sprint(i, ".txt")
				testenv.WriteTree(t, dir, map[string]string{name: dir + name})
				assets[name] = filepath.Join(dir, name)
			}
			_, err := c.Publish(t.Context(), "parks", backend.PublishOptions{Assets: assets})
			testenv.Must(t, err)
		}
		h, err := c.Workspace.Load(t.Context(), "parks")
		testenv.Must(t, err)
		files := &countedReads{Store: h.Table.Files}
		h.Table.Files = files
		status, err := basis.StatusOf(t.Context(), c.Workspace, h, h)
		testenv.Must(t, err)
		testenv.Equal(t, "outdated files", len(status.Outdated), count)
		return files.reads
	}
	testenv.Equal(t, "reads", readsFor(40), readsFor(20))
}
