package backendtest

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/test/fixture"
)

func unknownCollection(s suite) {
	_, err := s.b.CurrentVersion(s.Context(), parks)
	s.fails(err, backend.ErrNotFound)
	_, err = s.b.Rollback(s.Context(), parks, "1.0.0", backend.RollbackOptions{})
	s.fails(err, backend.ErrNotFound)
	_, err = s.b.Prune(s.Context(), parks, backend.PruneOptions{})
	s.fails(err, backend.ErrNotFound)
	s.history()
}

func firstPublish(s suite) {
	opts := s.text("notes.txt", "hello")
	opts.Message = "Zürich \"first\"\nrelease"
	opts.Schema = &backend.Fingerprint{Hash: "abc", Columns: []string{"id"}, Types: map[string]string{"id": "int64"}}
	result := s.publish(opts, "1.0.0")
	s.equal("published", result.Published, true)
	s.equal("has a previous version", result.Previous != nil, false)

	r := s.current()
	s.equal("the result and the current version", result.Version, r.Version)
	s.equal("message", r.Message, opts.Message)
	s.equal("schema", r.Schema, opts.Schema)
	s.equal("changes", r.Changes, []string{"notes.txt"})
	s.equal("assets", r.AssetCount, 1)
	s.equal("size", r.Assets[0].Size, int64(5))
	s.equal("hash", r.Assets[0].SHA256, digest.Bytes([]byte("hello")))
	s.equal("has a time", r.Created.IsZero(), false)
}

func numbers(s suite) {
	next := func(want string, change func(*backend.PublishOptions)) backend.PublishResult {
		s.Helper()
		opts := s.text("notes.txt", want)
		change(&opts)
		return s.publish(opts, want)
	}
	next("1.0.0", func(*backend.PublishOptions) {})
	s.equal("previous", next("1.1.0", func(*backend.PublishOptions) {}).Previous.Number, "1.0.0")
	next("1.1.1", func(o *backend.PublishOptions) { o.Bump = backend.BumpPatch })
	s.equal("breaking", next("2.0.0", func(o *backend.PublishOptions) { o.Breaking = true }).Breaking, true)
	s.publish(backend.PublishOptions{Version: "2.5.0"}, "2.5.0")

	_, err := s.b.Publish(s.Context(), parks, backend.PublishOptions{Version: "2.5.0"})
	s.fails(err, backend.ErrConflict)
	_, err = s.b.Publish(s.Context(), parks, backend.PublishOptions{Version: "2.4.0"})
	s.fails(err, backend.ErrInvalid)
	s.history("1.0.0", "1.1.0", "1.1.1", "2.0.0", "2.5.0*")
}

func unchanged(s suite) {
	s.publish(s.text("notes.txt", "same"), "1.0.0")
	s.equal("published", s.publish(s.text("notes.txt", "same"), "1.0.0").Published, false)
	s.publish(s.text("notes.txt", "SAME"), "1.1.0")
	s.history("1.0.0", "1.1.0*")
}

func assets(s suite) {
	s.publish(s.text("b.txt", "b"), "1.0.0")
	added := s.publish(s.text("docs/a.txt", "a"), "1.1.0")
	s.equal("assets", namesOf(added.Assets), []string{"b.txt", "docs/a.txt"})
	s.equal("changes", added.Changes, []string{"docs/a.txt"})

	removed := s.publish(backend.PublishOptions{Removed: []string{"b.txt"}}, "1.2.0")
	s.equal("assets", namesOf(removed.Assets), []string{"docs/a.txt"})
	s.equal("removed", removed.Removed, []string{"b.txt"})

	opts := s.text("c.txt", "c")
	opts.Replace = true
	s.publish(opts, "1.3.0")
	s.equal("assets", namesOf(s.current().Assets), []string{"c.txt"})
}

func dryRun(s suite) {
	opts := s.text("notes.txt", "draft")
	opts.DryRun = true
	s.publish(opts, "1.0.0")
	s.history()
	s.release("1.0.0")
	s.publish(opts, "1.1.0")
	s.history("1.0.0*")
}

func badInput(s suite) {
	s.release("1.0.0")
	for _, id := range []backend.CollectionID{"", "../x", "/x", "a//b"} {
		_, err := s.b.Publish(s.Context(), id, s.text("a.txt", "a"))
		s.fails(err, backend.ErrInvalid)
	}
	for _, name := range []string{"../x", "/x", "collection.json", "versions/1.json", "NOTES.txt", "notes.txt/x"} {
		_, err := s.b.Publish(s.Context(), parks, s.text(name, "a"))
		s.fails(err, backend.ErrInvalid)
	}
	opts := s.text("good.txt", "good")
	opts.Assets["missing.txt"] = filepath.Join(s.TempDir(), "missing.txt")
	_, err := s.b.Publish(s.Context(), parks, opts)
	if err == nil {
		s.Error("a missing file was published")
	}
	_, err = s.b.Publish(s.Context(), parks, backend.PublishOptions{Removed: []string{"other.txt"}})
	s.fails(err, backend.ErrNotFound)
	s.history("1.0.0*")
}

func rollback(s suite) {
	rollBack := func(number string) {
		s.Helper()
		r, err := s.b.Rollback(s.Context(), parks, number, backend.RollbackOptions{Reason: "bad export"})
		s.ok(err)
		s.equal("restored version", r.Number, number)
		s.equal("content", s.current().Assets[0].SHA256, digest.Bytes([]byte(number)))
	}
	s.release("1.0.0", "1.1.0", "2.0.0")
	rollBack("1.0.0")
	s.history("1.0.0*", "1.1.0-", "2.0.0-")
	rollBack("2.0.0")
	s.history("1.0.0", "1.1.0", "2.0.0*")
	rollBack("1.0.0")
	s.publish(s.text("notes.txt", "compatible"), "1.2.0")
	opts := s.text("notes.txt", "breaking")
	opts.Breaking = true
	s.publish(opts, "3.0.0")

	_, err := s.b.Rollback(s.Context(), parks, "9.0.0", backend.RollbackOptions{})
	s.fails(err, backend.ErrNotFound)
	s.history("1.0.0", "1.1.0-", "2.0.0-", "1.2.0", "3.0.0*")
}

func prune(s suite) {
	pruned := func(opts backend.PruneOptions, want ...string) {
		s.Helper()
		result, err := s.b.Prune(s.Context(), parks, opts)
		s.ok(err)
		var got []string
		for _, v := range result.Pruned {
			got = append(got, v.Number)
		}
		s.equal("pruned", got, want)
	}
	s.release("1.0.0", "1.1.0", "1.2.0", "1.3.0")
	_, err := s.b.Rollback(s.Context(), parks, "1.1.0", backend.RollbackOptions{})
	s.ok(err)
	pruned(backend.PruneOptions{})
	pruned(backend.PruneOptions{Keep: 1, OlderThan: 24 * time.Hour})
	pruned(backend.PruneOptions{Keep: 1, DryRun: true}, "1.0.0", "1.2.0")
	s.history("1.0.0", "1.1.0*", "1.2.0-", "1.3.0-")
	pruned(backend.PruneOptions{Keep: 1}, "1.0.0", "1.2.0")
	s.history("1.1.0*", "1.3.0-")

	_, err = s.b.Rollback(s.Context(), parks, "1.0.0", backend.RollbackOptions{})
	s.fails(err, backend.ErrNotFound)
	_, err = s.b.Publish(s.Context(), parks, backend.PublishOptions{Version: "1.2.0"})
	s.fails(err, backend.ErrConflict)
}

func concurrentPublishes(s suite) {
	const writers = 8
	got, errs := make([]string, writers), make([]error, writers)
	var want []string
	var group sync.WaitGroup
	for i := range writers {
		want = append(want, fmt.Sprintf("1.%d.0", i))
		opts := s.table(fmt.Sprintf("%c.parquet", 'a'+i), fixture.Table{Rows: 1, FirstID: i})
		group.Go(func() {
			result, err := s.b.Publish(s.Context(), parks, opts)
			got[i], errs[i] = result.Number, err
		})
	}
	group.Wait()
	s.equal("errors", errs, make([]error, writers))
	slices.Sort(got)
	s.equal("versions", got, want)
	s.equal("assets of the last version", len(s.current().Assets), writers)
}

func noRemote(s suite) {
	s.release("1.0.0")
	drift, err := s.b.CheckDrift(s.Context(), parks)
	s.ok(err)
	s.equal("has drift", drift.HasDrift(), false)
	_, err = s.b.Pull(s.Context(), s.TempDir(), s.TempDir(), parks, backend.PullOptions{})
	if err == nil {
		s.Error("a pull from an empty folder succeeded")
	}
	s.ok(s.b.OnPostAdd(s.Context(), backend.Batch{Collection: parks, Version: "1.0.0", Assets: s.current().Assets}))
	if !s.b.SupportsPush() && s.b.PushBlockedMessage() == "" {
		s.Error("push is blocked without a message")
	}
}

func browse(s suite) {
	browser := needs[backend.Browser](s)
	s.release("1.0.0", "1.1.0")
	_, err := s.b.Publish(s.Context(), "transport/roads", s.text("a.txt", "a"))
	s.ok(err)
	ids, err := browser.Collections(s.Context())
	s.ok(err)
	s.equal("collections", ids, []backend.CollectionID{parks, "transport/roads"})
	for _, id := range []backend.CollectionID{"transport", "parks/small", "Parks", "Transport/rail"} {
		_, err := s.b.Publish(s.Context(), id, s.text("a.txt", "a"))
		s.fails(err, backend.ErrInvalid)
	}
	old, err := browser.Release(s.Context(), parks, "1.0.0")
	s.ok(err)
	s.equal("content", old.Assets[0].SHA256, digest.Bytes([]byte("1.0.0")))
	_, err = browser.Release(s.Context(), parks, "7.0.0")
	s.fails(err, backend.ErrNotFound)
}

func bytesComeBack(s suite) {
	opener := needs[backend.AssetOpener](s)
	shared, old := s.table("shared.parquet", fixture.Table{Rows: 3}), s.text("notes.txt", "old")
	s.publish(shared, "1.0.0")
	kept := s.publish(old, "1.1.0")
	s.publish(s.text("notes.txt", "new"), "1.2.0")
	_, err := s.b.Prune(s.Context(), parks, backend.PruneOptions{Keep: 2})
	s.ok(err)
	for i, source := range []string{old.Assets["notes.txt"], shared.Assets["shared.parquet"]} {
		r, err := opener.OpenAsset(s.Context(), parks, kept.Assets[i])
		s.ok(err)
		got, err := io.ReadAll(r)
		s.ok(err)
		s.ok(r.Close())
		want, err := os.ReadFile(source)
		s.ok(err)
		s.equal(kept.Assets[i].Name, got, want)
	}
}
