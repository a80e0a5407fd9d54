package iceberg_test

import (
	"io"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/backends/flat"
	"portolan/internal/config"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

// cleanUp deletes everything in the places that an engine's clean-up of orphan files lists,
// but for the metadata files. No engine has written, so it is harsher than any real one.
func (c *catalog) cleanUp(s settings, id backend.CollectionID) {
	c.t.Helper()
	loaded, err := config.Load(c.dir, s)
	must(c.t, err)
	ws, err := flat.Open(c.t.Context(), loaded, backend.Options{})
	must(c.t, err)
	defer ws.Close()
	t, err := ws.Tables.Load(c.t.Context(), id)
	must(c.t, err)
	properties := t.Metadata.Properties()
	at := t.Metadata.Location()
	for _, folder := range []string{at, properties.Get("write.data.path", at), properties.Get("write.metadata.path", at)} {
		files, err := ws.OpenStore(c.t.Context(), folder)
		must(c.t, err)
		sizes, err := files.List(c.t.Context(), "")
		must(c.t, err)
		for key := range sizes {
			if !strings.HasSuffix(key, ".metadata.json") {
				store.DeleteAll(c.t.Context(), files, []string{key})
			}
		}
	}
}

func (c *catalog) expectSound(id backend.CollectionID) {
	c.t.Helper()
	found, err := c.VersioningBackend.(backend.Verifier).Verify(c.t.Context(), id, backend.VerifyOptions{})
	must(c.t, err)
	if len(found.Problems) > 0 {
		c.t.Errorf("%s has the problems %+v", id, found.Problems)
	}
}

func TestCleanUpReachesNoVersion(t *testing.T) {
	for kind, newSettings := range catalogKinds {
		t.Run(kind, func(t *testing.T) {
			s := newSettings(t)
			c := newCatalog(t, s)
			c.publish("a.parquet", parquet(t, 2))
			c.publish("notes.txt", []byte("one"))
			c.publish("notes.txt", []byte("two"))
			_, err := c.VersioningBackend.(backend.Collector).CollectGarbage(t.Context(), backend.CollectOptions{})
			must(t, err)
			c.cleanUp(s, "parks")
			c.expectSound("parks")
			equal(t, "old notes", c.contents("1.1.0")["notes.txt"], "one")
		})
	}
}

func TestOneChangeMovesOverEveryTableOfAnEarlierRelease(t *testing.T) {
	testenv.Slow(t)
	for _, archive := range []string{"format-1", "format-2"} {
		dir := testenv.Unpack(t, "../../testdata/"+archive+".tar.gz")
		s := settings{"remote": dir + "/remote"}
		b, err := backend.Open(t.Context(), flat.Name, backend.Options{Dir: dir + "/catalog", Settings: s})
		must(t, err)
		_, err = b.Publish(t.Context(), "unrelated", file(t, "notes.txt", []byte("new")))
		must(t, err)
		must(t, b.(io.Closer).Close())

		c := openCatalog(t, dir+"/catalog", s)
		c.cleanUp(s, "parks")
		c.expectSound("parks")

		clone := newCatalog(t, nil)
		_, err = clone.VersioningBackend.(backend.Cloner).Clone(t.Context(), dir+"/remote")
		must(t, err)
		clone.cleanUp(nil, "parks")
		clone.expectSound("parks")
	}
}

func TestCatalogThatFixesLocationsStillTakesVersions(t *testing.T) {
	var warnings strings.Builder
	b, err := backend.Open(t.Context(), flat.Name, backend.Options{
		Dir: t.TempDir(), Settings: settings{"iceberg.uri": startREST(t, fixesLocations)},
		Warn: func(message string) { warnings.WriteString(message) },
	})
	must(t, err)
	defer backend.Close(b)
	c := &catalog{t: t, VersioningBackend: b}
	c.publish("notes.txt", []byte("one"))
	c.publish("notes.txt", []byte("two"))
	c.rollback("1.0.0")
	equal(t, "notes", c.contents("")["notes.txt"], "one")
	equal(t, "warned", strings.Contains(warnings.String(), "does not let the location of parks change"), true)
}
