package retain_test

import (
	"path/filepath"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestGCKeepsOnlyTheMetadataSinceTheLastPrune(t *testing.T) {
	c := catalogtest.New(t, nil)
	left := func() int {
		_, err := c.CollectGarbage(t.Context(), backend.CollectOptions{})
		testenv.Must(t, err)
		files, err := filepath.Glob(filepath.Join(c.Dir, ".portolan/warehouse/portolake/parks/metadata/*.metadata.json"))
		testenv.Must(t, err)
		return len(files)
	}
	for _, text := range []string{"1", "2", "3"} {
		c.Put("a", []byte(text))
	}
	testenv.Equal(t, "before a prune", left(), 3)
	_, err := c.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
	testenv.Must(t, err)
	c.Put("a", []byte("4"))
	testenv.Equal(t, "after it, and a publish", left(), 2)
}
