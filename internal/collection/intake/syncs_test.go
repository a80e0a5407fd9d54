package intake_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// syncs counts how often each of a table's data files is synced, and their folder.
type syncs struct {
	mu     sync.Mutex
	counts map[string]int
}

func (s *syncs) Apply(op durable.Op, path string, change func() error) error {
	s.mu.Lock()
	if op == durable.OpSync && strings.Contains(filepath.ToSlash(path), "/parks/data") {
		s.counts[filepath.Base(path)]++
	}
	s.mu.Unlock()
	return change()
}

func TestEachSmallAssetIsSyncedOnceAndSoIsTheirFolder(t *testing.T) {
	c, dir, assets := catalogtest.New(t, nil), t.TempDir(), map[string]string{}
	for i := range 10 {
		name := fmt.Sprint(i, ".parquet")
		assets[name] = filepath.Join(dir, name)
		testenv.Must(t, fixture.Table{Rows: 5, FirstID: 5 * i}.Write(assets[name]))
	}
	seen := &syncs{counts: map[string]int{}}
	defer func(usual durable.Disk) { durable.System = usual }(durable.System)
	durable.System = seen
	_, err := c.Publish(t.Context(), "parks", backend.PublishOptions{Assets: assets})
	testenv.Must(t, err)
	testenv.Equal(t, "what is synced", len(seen.counts), len(assets)+1)
	for name, count := range seen.counts {
		testenv.Equal(t, "syncs of "+name, count, 1)
	}
}
