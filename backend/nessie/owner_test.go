package nessie_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/test/services"
)

// tenant is a catalog, of either backend, whose warehouse is outside its folder.
type tenant struct {
	t         *testing.T
	name, dir string
	settings  settings
}

func (c tenant) with(do func(backend.VersioningBackend) error) error {
	b, err := backend.Open(c.t.Context(), c.name, backend.Options{Dir: c.dir, Settings: c.settings})
	must(c.t, err)
	defer backend.Close(b)
	return do(b)
}

func (c tenant) publish(id backend.CollectionID, text string) error {
	return c.with(func(b backend.VersioningBackend) error {
		_, err := b.Publish(c.t.Context(), id, options(c.t, files{"notes.txt": text}))
		return err
	})
}

func (c tenant) collect() error {
	return c.with(func(b backend.VersioningBackend) error {
		_, err := b.(backend.Collector).CollectGarbage(c.t.Context(), backend.CollectOptions{OlderThan: new(time.Duration)})
		return err
	})
}

func (c tenant) expectSound(id backend.CollectionID) {
	c.t.Helper()
	must(c.t, c.with(func(b backend.VersioningBackend) error {
		found, err := b.(backend.Verifier).Verify(c.t.Context(), id, backend.VerifyOptions{})
		if len(found.Problems) > 0 {
			c.t.Errorf("%s has the problems %+v", id, found.Problems)
		}
		return err
	}))
}

func (c tenant) elsewhere() tenant {
	c.dir = filepath.Join(c.t.TempDir(), "catalog")
	return c
}

func onBothBackends(t *testing.T, kind string, test func(*testing.T, tenant)) {
	for _, name := range []string{"iceberg", "nessie"} {
		t.Run(name+" "+kind, func(t *testing.T) {
			s := settings{"iceberg.warehouse": services.NewStore(t, kind)}
			if kind == "s3" {
				s["iceberg.s3.endpoint"] = services.Address(t, "TEST_S3_ENDPOINT")
			}
			test(t, tenant{t: t, name: name, settings: s}.elsewhere())
		})
	}
}

func TestFolderBelongsToOneDatabase(t *testing.T) {
	for _, kind := range []string{"folder", "s3"} {
		onBothBackends(t, kind, func(t *testing.T, first tenant) {
			second := first.elsewhere()
			must(t, first.publish("parks", "ours"))
			fails(t, second.publish("parks", "theirs"), backend.ErrConflict, "its own iceberg.warehouse")
			must(t, second.publish("roads", "theirs"))
			must(t, first.collect())
			must(t, second.collect())
			first.expectSound("parks")
			second.expectSound("roads")
		})
	}
}

func TestMovedCatalogKeepsItsFolders(t *testing.T) {
	onBothBackends(t, "folder", func(t *testing.T, c tenant) {
		must(t, c.publish("parks", "one"))
		moved := c.elsewhere()
		must(t, os.Rename(c.dir, moved.dir))
		must(t, moved.publish("parks", "two"))
		if c.name != "nessie" {
			_, err := migrate(t, backend.Options{Dir: moved.dir, Settings: moved.settings})
			must(t, err)
			moved.name = "nessie"
		}
		must(t, moved.collect())
		moved.expectSound("parks")
	})
}

func TestCopiedCatalogDeletesNothingOfTheOriginal(t *testing.T) {
	onBothBackends(t, "folder", func(t *testing.T, c tenant) {
		must(t, c.publish("parks", "one"))
		copied := c.elsewhere()
		must(t, os.CopyFS(copied.dir, os.DirFS(c.dir)))
		must(t, c.publish("parks", "ours"))
		must(t, copied.publish("parks", "theirs"))
		for _, side := range []tenant{c, copied} {
			fails(t, side.collect(), backend.ErrConflict, "two databases")
			fails(t, side.with(func(b backend.VersioningBackend) error {
				_, err := b.Prune(t.Context(), "parks", backend.PruneOptions{Keep: 1})
				return err
			}), backend.ErrConflict, "two databases")
		}
		c.expectSound("parks")
		copied.expectSound("parks")
	})
}

func TestTeamOnPostgresIsOneDatabase(t *testing.T) {
	onBothBackends(t, "folder", func(t *testing.T, first tenant) {
		uri, warehouse := services.NewPostgres(t), first.settings["iceberg.warehouse"]
		first.settings["iceberg.uri"] = uri
		member, stranger := first.elsewhere(), first.elsewhere()
		member.settings = settings{
			"iceberg.uri": strings.Replace(uri, "127.0.0.1", "localhost", 1), "iceberg.warehouse": warehouse,
		}
		stranger.settings = settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": warehouse}
		must(t, first.publish("parks", "one"))
		must(t, member.publish("parks", "two"))
		must(t, member.collect())
		fails(t, stranger.publish("parks", "three"), backend.ErrConflict, "two databases")
	})
}
