package iceberg_test

import (
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

// eachTeam runs a test on every kind of catalog that members can share.
func eachTeam(t *testing.T, test func(*testing.T, catalogtest.Settings)) {
	testenv.Slow(t)
	kinds := maps.Clone(catalogKinds)
	delete(kinds, "embedded")
	kinds["sqlite"] = func(t *testing.T) catalogtest.Settings {
		return catalogtest.Settings{"iceberg.uri": "sqlite:///" + filepath.Join(t.TempDir(), "team.db"), "iceberg.warehouse": t.TempDir()}
	}
	for kind, newSettings := range kinds {
		t.Run(kind, func(t *testing.T) { test(t, newSettings(t)) })
	}
}

func with(s catalogtest.Settings, key, value string) catalogtest.Settings {
	s = maps.Clone(s)
	s[key] = value
	return s
}

// widened returns a file with one column more than usual.
func widened(t *testing.T, column string) []byte {
	columns := []arrow.Field{fixture.ID, fixture.Name, fixture.Geometry, fixture.Column(column, arrow.BinaryTypes.String)}
	data, err := fixture.Table{Rows: 2, FirstID: 100 * len(column), Columns: columns}.Bytes()
	testenv.Must(t, err)
	return data
}

// expectSame checks that catalogs have the same versions, with the same times and files.
func expectSame(want *catalogtest.Catalog, others ...*catalogtest.Catalog) {
	t := want.T
	t.Helper()
	describe := func(c *catalogtest.Catalog) (lines []string) {
		versions, err := c.ListVersions(t.Context(), "parks")
		testenv.Must(t, err)
		for _, v := range versions {
			lines = append(lines, fmt.Sprint(v.Number, v.SnapshotID, v.Created, v.Current, v.Withdrawn, v.Rows, c.Contents(v.Number)))
		}
		return lines
	}
	for _, c := range others {
		testenv.Equal(t, "the same versions", slices.Equal(describe(c), describe(want)), true)
		c.ExpectSound("parks")
		c.ExpectDrift(backend.DriftNone)
	}
}

func TestTeamClonesCatchesUpAndRebases(t *testing.T) {
	eachTeam(t, func(t *testing.T, s catalogtest.Settings) {
		laptop := catalogtest.NewRemote(t)
		laptop.Put("a.parquet", catalogtest.Parquet(t, 2))
		laptop.Put("b.parquet", widened(t, "owner"))
		laptop.Put("notes.txt", []byte("withdrawn"))
		laptop.RollBackTo("1.1.0")

		// The first member fills the team's catalog, though it asks for no data, and the second joins it.
		first := catalogtest.New(t, with(with(s, "remote", laptop.Address), "fetch_from", laptop.Address))
		second := catalogtest.New(t, with(s, "remote", laptop.Address))
		for _, member := range []*catalogtest.Catalog{first, second} {
			_, err := member.Clone(t.Context(), laptop.Address)
			testenv.Must(t, err)
		}
		expectSame(laptop.Catalog, second, first)

		laptop.Put("notes.txt", []byte("personal data"))
		var group sync.WaitGroup
		var errs [2]error
		for i, member := range []*catalogtest.Catalog{first, second} {
			group.Go(func() { _, errs[i] = member.TrySync(backend.SyncOptions{}) })
		}
		group.Wait()
		testenv.Equal(t, "errors of catching up at once", errs, [2]error{})
		first.Mend() // Its own STAC files are out of date if the other has done the work.
		second.Mend()
		expectSame(laptop.Catalog, first, second)

		// Each side adds a column, under one number and one field ID.
		offline := catalogtest.New(t, s)
		own := offline.Put("c.parquet", widened(t, "surface")).Number
		testenv.Equal(t, "the remote's number", laptop.Put("d.parquet", widened(t, "district")).Number, own)
		var renumbered []backend.Renumbering
		_, err := second.TrySync(backend.SyncOptions{Rebase: true, Renumbered: &renumbered})
		testenv.Must(t, err)
		testenv.Equal(t, "renumbered", renumbered, []backend.Renumbering{{From: "1.4.0", To: "1.5.0"}})
		laptop.Mend()
		first.Mend()
		testenv.Equal(t, "assets", len(laptop.Contents("1.5.0")), 5)
		expectSame(laptop.Catalog, first, second)

		// A publish catches up by itself, also with a prune.
		laptop.Put("notes.txt", []byte("mended"))
		laptop.MustPrune(backend.PruneOptions{Keep: 1})
		testenv.Equal(t, "version", first.Put("e.parquet", catalogtest.Parquet(t, 3)).Number, "1.7.0")
		laptop.Mend()
		second.Mend()
		expectSame(laptop.Catalog, first, second)
		_, err = second.CollectGarbage(t.Context(), backend.CollectOptions{})
		testenv.Must(t, err)
		first.CleanUp("parks")
		second.ExpectSound("parks")
	})
}

func TestTeamTakesInANewCollection(t *testing.T) {
	eachTeam(t, func(t *testing.T, s catalogtest.Settings) {
		laptop := catalogtest.NewRemote(t)
		const id = "transport/bike-lanes"
		_, err := laptop.Publish(t.Context(), id, catalogtest.File(t, "a.parquet", catalogtest.Parquet(t, 2)))
		testenv.Must(t, err)
		member := catalogtest.New(t, with(s, "remote", laptop.Address))
		for _, step := range []struct {
			dryRun bool
			want   []backend.CollectionID
		}{{true, nil}, {false, []backend.CollectionID{id}}} {
			_, err = member.Sync(t.Context(), id, backend.SyncOptions{DryRun: step.dryRun})
			testenv.Must(t, err)
			ids, err := catalogtest.New(t, s).Workspace.Collections(t.Context())
			testenv.Must(t, err)
			testenv.Equal(t, "tables", ids, step.want)
		}
		member.ExpectSound(id)

		stranger := catalogtest.NewRemote(t)
		stranger.Put("a.txt", []byte("one"))
		_, err = catalogtest.New(t, s).Clone(t.Context(), stranger.Address)
		testenv.Fails(t, err, backend.ErrConflict, "the team's own remote")
	})
}

func TestTeamMembersRace(t *testing.T) {
	eachTeam(t, func(t *testing.T, s catalogtest.Settings) {
		if s["iceberg.type"] == "glue" {
			t.Skip("moto does not enforce VersionId")
		}
		const members, rounds = 4, 3
		numbers, errs := make([]string, members*rounds), make([]error, members*rounds)
		var group sync.WaitGroup
		for i := range members {
			member := catalogtest.New(t, s)
			group.Go(func() {
				for n := i * rounds; n < (i+1)*rounds; n++ {
					result, err := member.Try(fmt.Sprint(n, ".txt"), []byte(fmt.Sprint(n)))
					numbers[n], errs[n] = result.Number, err
				}
			})
		}
		group.Wait()
		testenv.Equal(t, "errors", errs, make([]error, len(errs)))
		slices.Sort(numbers)
		testenv.Equal(t, "distinct numbers", len(slices.Compact(numbers)), len(errs))
		testenv.Equal(t, "assets", len(catalogtest.New(t, s).Contents("")), len(errs))
	})
}

func TestTeamOverrulesAndRepairsFromItsRemote(t *testing.T) {
	eachTeam(t, func(t *testing.T, s catalogtest.Settings) {
		laptop := catalogtest.NewRemote(t)
		member := catalogtest.New(t, with(s, "remote", laptop.Address))
		member.Put("a.parquet", catalogtest.Parquet(t, 2))
		laptop.Mend()
		laptop.Put("b.txt", []byte("theirs"))
		catalogtest.New(t, s).Put("b.txt", []byte("ours"))
		_, err := member.TrySync(backend.SyncOptions{Force: true})
		testenv.Must(t, err)
		testenv.Equal(t, "on the remote", member.Pulled(laptop.Address, "1.2.0")["b.txt"], "ours")

		h, err := member.Workspace.Load(t.Context(), "parks")
		testenv.Must(t, err)
		testenv.Must(t, h.Table.Files.Delete(t.Context(), "metadata/"+path.Base(h.Current.ManifestList)))
		_, err = member.Verify(t.Context(), "parks", backend.VerifyOptions{Repair: true})
		testenv.Must(t, err)
		member.ExpectSound("parks")
	})
}
