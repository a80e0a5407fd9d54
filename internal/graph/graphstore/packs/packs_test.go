package packs_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/graph/graphstore"
	"portolan/internal/graph/graphstore/packs"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

func TestRandomChangesMatchAMap(t *testing.T) {
	s, want := newShelf(), values{}
	members := []*member{s.join(t), s.join(t)}
	random := rand.New(rand.NewPCG(1, 2))
	for step := range 600 {
		m, name := members[random.IntN(2)], fmt.Sprint("name/", random.IntN(150))
		switch roll := random.IntN(100); {
		case roll < 2:
			must(t, m.Tidy(t.Context()))
		case roll < 5:
			m.restart()
		case roll < 25:
			m.put(values{name: nil})
			delete(want, name)
		default:
			want[name] = bytes.Repeat(fmt.Append(nil, step, " "), []int{0, 10, 3000, 9000}[random.IntN(4)])
			m.put(values{name: want[name]})
		}
		got, err := members[step%2].Get(t.Context(), name)
		if err != nil || !bytes.Equal(got, want[name]) || (got == nil) != (want[name] == nil) {
			t.Fatalf("step %d: %s is %.20q, %v; want %.20q", step, name, got, err, want[name])
		}
	}
	all, err := s.join(t).Scan(t.Context(), "name/")
	must(t, err)
	testenv.Equal(t, "all values match", maps.EqualFunc(all, want, bytes.Equal), true)
}

func TestAReaderOutlivesAPackThatIsMergedAway(t *testing.T) {
	s := newShelf()
	writer, reader := s.join(t), s.join(t)
	writer.put(values{"kept": []byte("1"), "large": noise(packed)})
	reader.around = func(request string, send func() error) error {
		if strings.HasPrefix(request, "read packs/") {
			reader.around = nil
			writer.put(values{"large": noise(packed)})
			must(t, writer.Tidy(t.Context()))
		}
		return send()
	}
	testenv.Equal(t, "value", reader.get("kept"), "1")
	testenv.Equal(t, "the pack was merged under the reader", reader.around == nil, true)
}

func TestTidyTakesDeadValuesOutOfPacksAndCaches(t *testing.T) {
	s := newShelf()
	writer, colleague := s.join(t), s.join(t)
	writer.put(values{"deleted": []byte("secret 1"), "replaced": []byte("secret 2"), "kept": noise(3 * packed)})
	writer.put(values{"clean": noise(packed)})
	clean := s.names("packs/2-")
	holders := func() (found []string) {
		for who, text := range map[string]string{
			"shelf": s.expanded(t), "writer": fmt.Sprint(testenv.Tree(t, writer.cache)), "colleague": fmt.Sprint(testenv.Tree(t, colleague.cache)),
		} {
			if strings.Contains(text, "secret") {
				found = append(found, who)
			}
		}
		return found
	}
	colleague.get("kept")
	writer.put(values{"deleted": nil, "replaced": []byte("harmless")})
	testenv.Equal(t, "holders before", len(holders()), 3)
	must(t, writer.Tidy(t.Context()))
	colleague.restart()
	testenv.Equal(t, "replaced", colleague.get("replaced"), "harmless")
	testenv.Equal(t, "deleted", colleague.get("deleted"), "")
	testenv.Equal(t, "holders after", holders(), nil)
	testenv.Equal(t, "a pack with no dead value stays", s.names(clean[0]), clean)
}

func TestTidySweepsOrphansAndSparesAWriteUnderWay(t *testing.T) {
	s := newShelf()
	killed, slow, tidier := s.join(t), s.join(t), s.join(t)
	must(t, tidier.count())
	killed.around = func(request string, send func() error) error {
		if request == "write root.json" || strings.HasPrefix(request, "delete") {
			return os.ErrPermission
		}
		return send()
	}
	testenv.Fails(t, killed.try(values{"orphan": noise(packed)}), os.ErrPermission, "")
	testenv.Equal(t, "orphans", len(s.names("packs/")), 1)
	// This write has its pack stored, and its root not yet, when the sweep lists the packs.
	uploaded, resume, done := make(chan bool), make(chan bool), make(chan error)
	slow.around = func(request string, send func() error) error {
		if request == "write root.json" {
			uploaded <- true
			<-resume
		}
		return send()
	}
	value := noise(packed)
	tidier.around = func(request string, send func() error) error {
		if request == "list " {
			go func() { done <- slow.try(values{"late": value}) }()
			<-uploaded
		}
		return send()
	}
	must(t, tidier.Tidy(t.Context()))
	resume <- true
	must(t, <-done)
	testenv.Equal(t, "packs", len(s.names("packs/")), 1)
	testenv.Equal(t, "the late value", s.join(t).get("late") == string(value), true)
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	m, value := newShelf().join(t), noise(packed)
	m.put(values{"a": value})
	path := m.cached()[0]
	whole, err := os.ReadFile(path)
	must(t, err)
	flipped := func(at int) []byte { data := bytes.Clone(whole); data[at] ^= 1; return data }
	for _, content := range [][]byte{nil, whole[:len(whole)/2], flipped(1), flipped(9), flipped(5000)} {
		for _, before := range []func(){func() {}, m.restart} {
			must(t, os.WriteFile(path, content, 0o666))
			before()
			testenv.Equal(t, "the value is whole", m.get("a") == string(value), true)
		}
	}
	m.cache = filepath.Join(path, "a folder that cannot be made")
	m.restart()
	testenv.Equal(t, "the value without a cache", m.get("a") == string(value), true)
}

func TestDamageAndNewerFormatsAreRefused(t *testing.T) {
	replace := func(old, with string) func(*shelf) {
		return func(s *shelf) {
			s.objects["root.json"] = bytes.Replace(s.objects["root.json"], []byte(old), []byte(with), 1)
		}
	}
	for name, c := range map[string]struct {
		harm   func(*shelf)
		family error
		says   string
	}{
		"newer format": {replace(`"format":1`, `"format":2`), backend.ErrNewerFormat, "upgrade portolan"},
		"edited root":  {replace(`"sequence":2`, `"sequence":3`), backend.ErrDamaged, "root.json"},
		"empty root":   {func(s *shelf) { s.objects["root.json"] = []byte{} }, backend.ErrDamaged, "root.json"},
		"lost root":    {func(s *shelf) { delete(s.objects, "root.json") }, backend.ErrDamaged, "root.json"},
		"lost pack":    {func(s *shelf) { delete(s.objects, s.names("packs/")[0]) }, backend.ErrDamaged, "packs/2-"},
		"edited pack":  {func(s *shelf) { s.objects[s.names("packs/")[0]][99] ^= 1 }, backend.ErrDamaged, "packs/2-"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShelf()
			must(t, s.join(t).count())
			s.join(t).put(values{"a": noise(packed)})
			c.harm(s)
			before := maps.Clone(s.objects)
			_, err := s.join(t).Get(t.Context(), "a")
			testenv.Fails(t, err, c.family, c.says)
			testenv.Fails(t, s.join(t).count(), c.family, c.says)
			testenv.Fails(t, s.join(t).Tidy(t.Context()), c.family, c.says)
			testenv.Equal(t, "objects are as they were", maps.EqualFunc(s.objects, before, bytes.Equal), true)
		})
	}
}

func openFolder(t *testing.T, folder string) *packs.Store {
	at, err := store.ParseAddress(folder, "")
	must(t, err)
	medium, err := packs.Bucket(t.Context(), at, nil)
	must(t, err)
	return packs.Open(medium, "")
}

func TestCopyAndTidyInAFolder(t *testing.T) {
	from, folder := newShelf().join(t), t.TempDir()
	from.put(values{"a": []byte("1"), "b": noise(packed)})
	to := openFolder(t, folder)
	must(t, graphstore.Copy(t.Context(), from, to))
	must(t, graphstore.Copy(t.Context(), from, to))
	testenv.WriteTree(t, folder, map[string]string{".portolan-a.tmp": "", "packs/.portolan-b.tmp": "", "packs/notes.txt": "mine"})
	must(t, to.Tidy(t.Context()))
	testenv.Equal(t, "a stranger's file", testenv.Tree(t, folder)["packs/notes.txt"], "mine")
	testenv.Equal(t, "files, with the root, its lock and the pack", len(testenv.Tree(t, folder)), 4)
	got, err := openFolder(t, folder).Scan(t.Context(), "")
	must(t, err)
	testenv.Equal(t, "copied", string(got["a"])+string(got["b"]) == "1"+from.get("b"), true)
	from.put(values{"a": []byte("2")})
	testenv.Equal(t, "a copy over another graph is refused", errors.Is(graphstore.Copy(t.Context(), from, to), graphstore.ErrNotEmpty), true)
}

// The archive has two packs, one more that was merged, and changes in its root. It is never written again.
func TestFormatOneOpensWhole(t *testing.T) {
	s := openFolder(t, testenv.Unpack(t, "../../../../testdata/packs-1.tar.gz")+"/graph")
	want := values{
		"large": bytes.Repeat([]byte("oldest "), 90_000), "replaced": []byte("new"), "empty": {},
		"merged/0": bytes.Repeat([]byte("0"), 100_000), "merged/1": bytes.Repeat([]byte("1"), 100_000),
	}
	for range 2 {
		got, err := s.Scan(t.Context(), "")
		must(t, err)
		testenv.Equal(t, "all values match", maps.EqualFunc(got, want, bytes.Equal), true)
		must(t, s.Tidy(t.Context()))
	}
}
