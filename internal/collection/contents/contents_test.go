package contents_test

import (
	"os"
	"testing"

	"portolan/backend"
	"portolan/internal/base/layout"
	"portolan/internal/collection/contents"
	"portolan/internal/config"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func rulesOf(t *testing.T, text string) contents.Rules {
	dir := t.TempDir()
	testenv.WriteTree(t, dir, map[string]string{layout.Config: text})
	settings, err := config.Load(dir, nil)
	testenv.Must(t, err)
	rules, err := contents.RulesOf(settings, "parks")
	testenv.Must(t, err)
	return rules
}

func failures(c *catalogtest.Catalog, number, settings string) int {
	c.T.Helper()
	v, err := contents.Read(c.T.Context(), c.Workspace, "parks", number)
	testenv.Must(c.T, err)
	defer v.Close()
	failed, err := v.Failures(c.T.Context(), rulesOf(c.T, settings))
	testenv.Must(c.T, err)
	return len(failed)
}

func TestGatesSeeAVersionsOwnRowsAndThoseBeforeIt(t *testing.T) {
	c := catalogtest.New(t, nil)
	c.Put("a.parquet", catalogtest.Parquet(t, 10))
	c.Put("a.parquet", catalogtest.Parquet(t, 4))
	const fewest, steady = "gates: {min_rows: 5}", "gates: {max_row_change: 10%}"
	testenv.Equal(t, "too few rows", []int{failures(c, "1.0.0", fewest), failures(c, "", fewest)}, []int{0, 1})
	testenv.Equal(t, "too big a change", []int{failures(c, "1.0.0", steady), failures(c, "", steady)}, []int{0, 1})
	c.MustPrune(backend.PruneOptions{Keep: 1})
	testenv.Equal(t, "too big a change from a pruned version", failures(c, "", steady), 1)
}

func TestOnlyItsOwnGatesHoldForACollectionOfDocuments(t *testing.T) {
	c := catalogtest.New(t, nil)
	c.Put("report.pdf", []byte("text"))
	testenv.Equal(t, "the catalog's", failures(c, "", "gates: {min_rows: 5}"), 0)
	testenv.Equal(t, "its own", failures(c, "", "collections: {parks: {gates: {min_rows: 5}}}"), 1)
}

func TestTheFingerprintFollowsTheGates(t *testing.T) {
	five := rulesOf(t, "gates: {min_rows: 5}").Fingerprint
	testenv.Equal(t, "without gates", rulesOf(t, "").Fingerprint, "")
	testenv.Equal(t, "spelt otherwise", rulesOf(t, "gates:\n  min_rows: 5\n").Fingerprint, five)
	testenv.Equal(t, "another value", rulesOf(t, "gates: {min_rows: 6}").Fingerprint == five, false)
}
