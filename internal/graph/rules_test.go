package graph_test

import (
	"fmt"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/test/testenv"
)

type ops = []graph.Operation

func TestOperations(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		seen := h.commit("main", namespace("ns"), h.put("main", "ns.a", "1"), h.put("main", "b", "1"), h.put("main", "stale", "1"), h.put("main", "restored", "1"))
		stale, a, b := h.put("main", "stale", "3"), h.get("main", "ns.a"), h.get("main", "b")
		h.commit("main", h.put("main", "stale", "2"), h.put("main", "restored", "2"), h.put("main", "new", "1"))
		h.set("main", "restored", "1")
		with := func(name string, c graph.Content) graph.Operation {
			return graph.Operation{Action: graph.Put, Key: key(name), Content: &c}
		}
		fresh := graph.Content{Type: graph.Table, Metadata: "x"}
		for i, c := range []struct {
			ops  ops
			want string
		}{
			{ops{h.put("main", "b", "2")}, "ok"},
			{ops{h.put("main", "restored", "3")}, "ok"},
			{ops{drop("b"), with("ns.b", *b)}, "ok"},
			{ops{drop("b"), with("b", fresh)}, "ok"},
			{ops{drop("ns"), drop("ns.a")}, "ok"},
			{ops{with("x.y", fresh), namespace("x")}, "ok"},
			{ops{stale}, "VALUE_DIFFERS"},
			{ops{h.put("main", "b", "2"), {Action: graph.Unchanged, Key: key("stale")}}, "VALUE_DIFFERS"},
			{ops{with("new", fresh)}, "KEY_EXISTS"},
			{ops{drop("nothing")}, "KEY_DOES_NOT_EXIST"},
			{ops{with("b", graph.Content{Type: graph.SQLView, ID: b.ID})}, "PAYLOAD_DIFFERS"},
			{ops{with("x.y.z", fresh)}, "NAMESPACE_ABSENT NAMESPACE_ABSENT"},
			{ops{with("b.c", fresh)}, "NOT_A_NAMESPACE"},
			{ops{drop("ns")}, "NAMESPACE_NOT_EMPTY"},
			{ops{with("b", fresh)}, "BAD_REQUEST"},
			{ops{with("copy", *a)}, "BAD_REQUEST"},
			{ops{drop("b"), with("b1", *b), with("b2", *b)}, "BAD_REQUEST"},
			{ops{drop("b"), drop("b")}, "BAD_REQUEST"},
			{nil, "BAD_REQUEST"},
		} {
			branch := fmt.Sprint("case", i)
			h.branch(branch, "main")
			testenv.Equal(t, branch, outcome(commitOn(h.ctx, h.Graph, branch, seen, c.ops...)), c.want)
			testenv.Equal(t, branch+" moved", h.head(branch) != h.head("main"), c.want == "ok")
		}
		testenv.Equal(t, "ID after a rename", h.get("case2", "ns.b").ID, b.ID)
		testenv.Equal(t, "same ID after making it again", h.get("case3", "b").ID == b.ID, false)
		testenv.Equal(t, "a hash of another branch", outcome(commitOn(h.ctx, h.Graph, "main", h.head("case0"), drop("b"))), "REFERENCE_NOT_FOUND")
	})
}

func TestMergeRules(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		h.set("main", "t", "base")
		do := func(branch, what string) {
			switch what {
			case "delete":
				h.commit(branch, drop("t"))
			case "recreate":
				h.commit(branch, drop("t"), graph.Operation{Action: graph.Put, Key: key("t"), Content: &graph.Content{Type: graph.Table, Metadata: branch}})
			case "rename":
				h.commit(branch, drop("t"), graph.Operation{Action: graph.Put, Key: key("u"), Content: h.get(branch, "t")})
			case "create":
				h.set(branch, "n", branch[:1])
			case "namespace":
				h.commit(branch, namespace("ns"))
			case "nothing":
			default:
				h.set(branch, "t", what)
			}
		}
		for i, line := range []string{
			"a nothing NORMAL: ok map[t:a]", "rename nothing NORMAL: ok map[u:base]", "a nothing DROP: ok map[t:base]",
			"a a NORMAL: VALUE_DIFFERS map[t:a]", "delete b NORMAL: VALUE_DIFFERS map[t:b]", "a delete NORMAL: KEY_DOES_NOT_EXIST map[]",
			"delete delete NORMAL: KEY_DOES_NOT_EXIST map[]", "a recreate FORCE: ok map[t:a]", "a b DROP: ok map[t:b]",
			"create create NORMAL: KEY_EXISTS map[n:t t:base]", "namespace namespace NORMAL: ok map[ns: t:base]",
			"rename b NORMAL: VALUE_DIFFERS map[t:b]",
		} {
			given, want, _ := strings.Cut(line, ": ")
			words, source, target := strings.Fields(given), fmt.Sprint("source", i), fmt.Sprint("target", i)
			h.branch(source, "main")
			h.branch(target, "main")
			do(source, words[0])
			do(target, words[1])
			err := h.merge(source, target, graph.Rules{Behavior: backend.Behavior(words[2])})
			testenv.Equal(t, given, fmt.Sprint(outcome(err), " ", h.tables(target)), want)
		}
	})
}

func TestMergeByKeyAndTransplant(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		h.branch("dev", "main") // from no commits
		first, second := h.set("dev", "a", "dev"), h.commit("dev", h.put("dev", "b", "dev"), h.put("dev", "c", "dev"))
		h.commit("main", h.put("main", "b", "main"))
		h.branch("picked", "main")
		h.branch("resolved", "main")

		modes := map[graph.Key]graph.KeyMode{key("a"): {Behavior: backend.Normal}, key("b"): {Behavior: backend.Force}}
		must(t, h.merge("dev", "main", graph.Rules{Behavior: backend.Drop, Keys: modes}))
		testenv.Equal(t, "main", h.tables("main"), map[string]string{"a": "dev", "b": "dev"})
		testenv.Equal(t, "second parent", h.head("main^2"), second)
		merged := h.head("main")
		must(t, h.merge("dev", "main", graph.Rules{}))
		testenv.Equal(t, "head after merging again", h.head("main"), merged)

		theirs := h.get("resolved", "b")
		resolve := func(name string, expected *graph.Content) string {
			mode := graph.KeyMode{Expected: expected, Resolved: &graph.Content{Type: graph.Table, ID: theirs.ID, Metadata: "both"}}
			return outcome(h.merge("dev", "resolved", graph.Rules{Keys: map[graph.Key]graph.KeyMode{key("b"): mode, key(name): mode}}))
		}
		testenv.Equal(t, "no expected content", resolve("b", nil), "BAD_REQUEST")
		testenv.Equal(t, "wrong expected content", resolve("b", h.get("dev", "b")), "CONTENT_ID_DIFFERS")
		testenv.Equal(t, "untouched key", resolve("other", theirs), "BAD_REQUEST")
		testenv.Equal(t, "resolved", resolve("b", theirs)+h.tables("resolved")["b"], "okboth")

		var replays []graph.Replay
		for _, hash := range []graph.Hash{first, second} {
			replay, err := h.ReplayOf(h.ctx, hash, graph.Transplant)
			must(t, err)
			replays = append(replays, replay)
		}
		testenv.Equal(t, "transplant", outcome(h.replay("picked", graph.Rules{}, replays...)), "KEY_EXISTS")
		testenv.Equal(t, "after a conflict", h.tables("picked"), map[string]string{"b": "main"})
		must(t, h.replay("picked", graph.Rules{Behavior: backend.Drop}, replays...))
		testenv.Equal(t, "first of two commits", h.tables("picked~1"), map[string]string{"a": "dev", "b": "main"})
		testenv.Equal(t, "second", h.tables("picked"), map[string]string{"a": "dev", "b": "main", "c": "dev"})
	})
}

func TestRefs(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		testenv.Equal(t, "the origin", string(h.head("-")[:8]), "2e1cfa82")
		first, second := h.set("main", "a", "1"), h.set("main", "a", "2")
		try := func(do func(*graph.Tx) error) string { return outcome(h.Update(h.ctx, do)) }
		for name, want := range map[string]string{
			"roads/v1.2.0": "ok", "main": "REFERENCE_ALREADY_EXISTS", "1.2.0": "BAD_REQUEST", "v1+x": "BAD_REQUEST", "a..b": "BAD_REQUEST",
			"a/": "BAD_REQUEST", "head": "BAD_REQUEST", "deadbeef": "BAD_REQUEST", "a\n": "BAD_REQUEST", "": "BAD_REQUEST",
		} {
			testenv.Equal(t, name, try(func(tx *graph.Tx) error {
				return tx.Create(h.ctx, graph.Ref{Type: backend.Tag, Name: name, Hash: first})
			}), want)
		}
		testenv.Equal(t, "commit to a tag", outcome(commitOn(h.ctx, h.Graph, "roads/v1.2.0", first, drop("a"))), "BAD_REQUEST")
		assign := func(expected graph.Ref) string {
			return try(func(tx *graph.Tx) error { _, err := tx.Assign(h.ctx, expected, second); return err })
		}
		testenv.Equal(t, "stale assign", assign(graph.Ref{Name: "roads/v1.2.0", Hash: second}), "UNEXPECTED_HASH")
		testenv.Equal(t, "wrong type", assign(graph.Ref{Type: backend.Branch, Name: "roads/v1.2.0"}), "BAD_REQUEST")
		testenv.Equal(t, "assign", assign(graph.Ref{Name: "roads/v1.2.0", Hash: first}), "ok")
		testenv.Equal(t, "delete main", try(func(tx *graph.Tx) error { _, err := tx.Delete(h.ctx, graph.Ref{Name: "main"}); return err }), "BAD_REQUEST")

		c, err := h.Commit(h.ctx, first)
		must(t, err)
		for spec, want := range map[string]graph.Hash{
			"roads/v1.2.0@": second, "main~1": first, "-^1": first, "~0": second, "main~9": graph.Origin, "@" + string(second) + "~1": first,
			strings.ToUpper(first.Short()): first, "main@" + string(first): first, "main*2001-01-01": graph.Origin,
			"main*" + c.Time.Format("2006-01-02T15:04:05.999999Z07:00"): first, "main*99999999999999": second,
		} {
			testenv.Equal(t, spec, h.head(spec), want)
		}
		for spec, want := range map[string]string{
			"mian": "REFERENCE_NOT_FOUND", "main@0123456789": "REFERENCE_NOT_FOUND", "main^2": "REFERENCE_NOT_FOUND",
			"main@xyz": "BAD_REQUEST", "main~-1": "BAD_REQUEST", "main^3": "BAD_REQUEST", "main*noon": "BAD_REQUEST", "main*2026": "BAD_REQUEST",
		} {
			_, err := h.Resolve(h.ctx, spec)
			testenv.Equal(t, spec, outcome(err), want)
		}
	})
}

func TestDamageAndNewerFormatsAreNamed(t *testing.T) {
	onEachStore(t, func(t *testing.T, h history) {
		c, err := h.Commit(h.ctx, h.set("main", "a", "1"))
		must(t, err)
		overwrite := func(name, value string) {
			must(t, h.store.Write(h.ctx, func() (map[string][]byte, error) { return map[string][]byte{name: []byte(value)}, nil }))
		}
		overwrite("node/"+string(c.Root), "\x00\xff")
		_, err = openHistory(t, h.address).Get(h.ctx, c.Hash, key("a"))
		testenv.Fails(t, err, backend.ErrDamaged, "restore it from a backup")
		overwrite("about", `{"format": 3}`)
		_, err = graph.Open(h.ctx, h.store)
		testenv.Fails(t, err, backend.ErrNewerFormat, "upgrade portolan")
	})
}

func TestKeysInURLs(t *testing.T) {
	for text, want := range map[string][]string{"a.b\x1dc": {"a", "b.c"}, ".a.b*.c": {"a", "b.c"}, ".a**.*{*}*[": {"a*", `/\%`}, "a*.b": {"a*", "b"}} {
		k, err := graph.ParseKey(text)
		must(t, err)
		testenv.Equal(t, text, k.Elements(), want)
	}
	for _, text := range []string{"", "a..b", "a\x00b", strings.Repeat("a.", 20) + "a", strings.Repeat("é", 501)} {
		_, err := graph.ParseKey(text)
		testenv.Equal(t, text, outcome(err), "BAD_REQUEST")
	}
}
