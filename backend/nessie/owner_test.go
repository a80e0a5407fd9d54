package nessie_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"portolan/backend"
	"portolan/internal/test/branchtest"
	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// tenant is a catalog, of either backend, whose warehouse is outside its folder.
type tenant struct {
	t         *testing.T
	name, dir string
	settings  branchtest.Settings
}

func (c tenant) with(do func(backend.VersioningBackend) error) error {
	b, err := backend.Open(c.t.Context(), c.name, backend.Options{Dir: c.dir, Settings: c.settings})
	testenv.Must(c.t, err)
	defer backend.Close(b)
	return do(b)
}

func (c tenant) publish(id backend.CollectionID, text string) error {
	return c.with(func(b backend.VersioningBackend) error {
		_, err := b.Publish(c.t.Context(), id, branchtest.Options(c.t, branchtest.Files{"notes.txt": text}))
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
	testenv.Must(c.t, c.with(func(b backend.VersioningBackend) error {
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
			s := branchtest.Settings{"iceberg.warehouse": services.NewStore(t, kind)}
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
			testenv.Must(t, first.publish("parks", "ours"))
			testenv.Fails(t, second.publish("parks", "theirs"), backend.ErrConflict, "its own iceberg.warehouse")
			testenv.Must(t, second.publish("roads", "theirs"))
			testenv.Must(t, first.collect())
			testenv.Must(t, second.collect())
			first.expectSound("parks")
			second.expectSound("roads")
		})
	}
}

func TestMovedCatalogKeepsItsFolders(t *testing.T) {
	onBothBackends(t, "folder", func(t *testing.T, c tenant) {
		testenv.Must(t, c.publish("parks", "one"))
		moved := c.elsewhere()
		testenv.Must(t, os.Rename(c.dir, moved.dir))
		testenv.Must(t, moved.publish("parks", "two"))
		if c.name != "nessie" {
			_, err := toNessie(t, backend.Options{Dir: moved.dir, Settings: moved.settings})
			testenv.Must(t, err)
			moved.name = "nessie"
		}
		testenv.Must(t, moved.collect())
		moved.expectSound("parks")
	})
}

func TestCopiedCatalogDeletesNothingOfTheOriginal(t *testing.T) {
	onBothBackends(t, "folder", func(t *testing.T, c tenant) {
		testenv.Must(t, c.publish("parks", "one"))
		copied := c.elsewhere()
		testenv.Must(t, os.CopyFS(copied.dir, os.DirFS(c.dir)))
		testenv.Must(t, c.publish("parks", "ours"))
		testenv.Must(t, copied.publish("parks", "theirs"))
		for _, side := range []tenant{c, copied} {
			testenv.Fails(t, side.collect(), backend.ErrConflict, "two databases")
			testenv.Fails(t, side.with(func(b backend.VersioningBackend) error {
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
		member.settings = branchtest.Settings{
			"iceberg.uri": strings.Replace(uri, "127.0.0.1", "localhost", 1), "iceberg.warehouse": warehouse,
		}
		stranger.settings = branchtest.Settings{"iceberg.uri": services.NewPostgres(t), "iceberg.warehouse": warehouse}
		testenv.Must(t, first.publish("parks", "one"))
		testenv.Must(t, member.publish("parks", "two"))
		testenv.Must(t, member.collect())
		testenv.Fails(t, stranger.publish("parks", "three"), backend.ErrConflict, "two databases")
	})
}
