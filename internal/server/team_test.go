package server_test

import (
	"testing"

	"portolan/backend"
	"portolan/internal/server"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

func TestColleaguesCloneAndRebaseThroughTheServer(t *testing.T) {
	onEachBackend(t, func(t *testing.T, name string) {
		laptop := catalogtest.NewRemote(t)
		laptop.Put("a.txt", []byte("pruned"))
		first := laptop.Put("a.txt", []byte("first"))
		laptop.MustPrune(backend.PruneOptions{Keep: 1})

		s := serve(t, name, nil, server.Options{})
		member := catalogtest.New(t, settings{"iceberg.uri": s.url + "/iceberg", "remote": laptop.Address})
		_, err := member.Clone(t.Context(), laptop.Address)
		must(t, err)
		served, err := s.Main.Load(t.Context(), "parks")
		must(t, err)
		testenv.Equal(t, "the time in the server's folder", served.Current.TimestampMs, first.Created.UnixMilli())

		catalogtest.New(t, settings{"iceberg.uri": s.url + "/iceberg"}).Put("b.parquet", catalogtest.Parquet(t, 2))
		laptop.Put("c.txt", []byte("theirs"))
		var renumbered []backend.Renumbering
		_, err = member.TrySync(backend.SyncOptions{Rebase: true, Renumbered: &renumbered})
		must(t, err)
		testenv.Equal(t, "renumbered", renumbered, []backend.Renumbering{{From: "1.2.0", To: "1.3.0"}})
		laptop.Mend()
		testenv.Equal(t, "contents", member.Contents("1.3.0"), laptop.Contents("1.3.0"))
		testenv.Equal(t, "assets", len(member.Contents("1.3.0")), 3)
		member.ExpectSound("parks")
		s.expect("the server's STAC", s.ok("GET /parks/collection.json", "").at("version"), "1.3.0")
	})
}
