package derive_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestAReleaseWritesNoMoreFilesAsTheHistoryGrows(t *testing.T) {
	r := catalogtest.NewRemote(t)
	var counts []int
	for rows := 1; rows <= 7; rows++ {
		before, changed := r.Tree(), 0
		r.Put("a.parquet", catalogtest.Parquet(t, rows))
		for name, content := range r.Tree() {
			if before[name] != content && name != "catalog.json" { // That changes only when the second does.
				changed++
			}
		}
		counts = append(counts, changed)
	}
	testenv.Equal(t, fmt.Sprint("counts ", counts), len(slices.Compact(counts[2:])), 1)
	r.ExpectDrift(backend.DriftNone)
}

func TestAVersionsOwnPageIsLeftAlone(t *testing.T) {
	const key, own = "parks/versions/1.0.0.html", "<p>Mine"
	r := catalogtest.NewRemote(t)
	r.Put("a.parquet", catalogtest.Parquet(t, 1))
	colleague := r.NewClone()
	testenv.WriteTree(t, r.Dir, map[string]string{key: own})
	r.Mend()
	colleague.Put("a.parquet", catalogtest.Parquet(t, 2))
	testenv.Equal(t, "after a colleague's release", r.Tree()[key], own)
	r.Mend()
	r.MustPrune(backend.PruneOptions{Keep: 1})
	testenv.Equal(t, "after a prune", []string{r.Folder()[key], r.Tree()[key]}, []string{own, own})
	r.ExpectDrift(backend.DriftNone)
}

func TestACloneHasTheSameMaps(t *testing.T) {
	r := catalogtest.NewRemote(t)
	r.Put("a.parquet", catalogtest.Parquet(t, 2))
	r.Put("a.parquet", catalogtest.Parquet(t, 3))
	clone := r.NewClone().Folder()
	for _, name := range []string{"current", "1.0.0", "1.1.0"} {
		key := "parks/versions/maps/" + name + ".js"
		testenv.Equal(t, name, clone[key], r.Tree()[key])
		testenv.Equal(t, name+" has rows", strings.Contains(clone[key], `"name `), true)
	}
}
