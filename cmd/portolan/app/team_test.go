package app_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"portolan/internal/test/services"
	"portolan/internal/test/testenv"
)

// nowhere DIR PATTERN checks that no file below a folder has a match, in its name or its content.
func nowhere(ts *testscript.TestScript, _ bool, args []string) {
	pattern, files := regexp.MustCompile(args[1]), os.DirFS(ts.MkAbs(args[0]))
	ts.Check(fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if pattern.Match(data) || pattern.MatchString(name) {
			return fmt.Errorf("%s has %q", name, pattern.Find(append(data, name...)))
		}
		return err
	}))
}

// crowd is a team whose members run the program as processes, each in a folder of its own.
type crowd struct {
	*testing.T
	dir string

	mu      sync.Mutex
	numbers map[string]string // For each collection and number, it has the command that was given it.
	public  []string          // These files were acknowledged on main.
	drafts  map[string]string // These files were acknowledged on a branch that is not known to be merged.
	counts  map[string]int
}

// run runs a command, and kills it after a while unless that is zero. ok says that it was acknowledged.
func (c *crowd) run(member string, life time.Duration, args ...string) (reply json.RawMessage, ok bool) {
	ctx, cancel := context.WithTimeout(c.Context(), 5*time.Minute)
	defer cancel()
	if life > 0 {
		defer time.AfterFunc(life, cancel).Stop()
	}
	var out, notes bytes.Buffer
	command := exec.CommandContext(ctx, "portolan", append(args, "--json", "--catalog", filepath.Join(c.dir, member))...)
	command.Stdout, command.Stderr = &out, &notes
	err := command.Run()
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil:
		c.counts[args[0]]++
	case life > 0 && ctx.Err() != nil:
		c.counts["killed"]++
	case strings.Contains(out.String(), "gc on another machine interrupted"):
		c.counts["gave up"]++
	default:
		c.Errorf("%s: portolan %s: %v\n%s%s", member, strings.Join(args, " "), err, &out, &notes)
	}
	var envelope struct{ Data json.RawMessage }
	_ = json.Unmarshal(out.Bytes(), &envelope)
	return envelope.Data, err == nil
}

// issued notes a number that a command was given.
func (c *crowd) issued(collection, number, to string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if first := c.numbers[collection+"@"+number]; first != "" || number == "" {
		c.Errorf("%s %q was issued for %q and for %q", collection, number, first, to)
	}
	c.numbers[collection+"@"+number] = to
}

// sometimes returns how long a process is to live, which is mostly for as long as it needs.
func sometimes() time.Duration {
	if rand.N(4) > 0 {
		return 0
	}
	return 50*time.Millisecond + rand.N(time.Second)*time.Duration(1+rand.N(3))
}

// round publishes one new file, which holds its own name, on main or through a branch.
func (c *crowd) round(member string, n int) {
	name, collection, ref := fmt.Sprintf("%s-%d.txt", member, n), []string{"parks", "roads"}[rand.N(2)], "main"
	file, href := filepath.Join(c.dir, name), collection+"/"+name
	if err := os.WriteFile(file, []byte(name), 0o666); err != nil {
		c.Error(err)
	}
	if rand.N(2) == 0 {
		ref = strings.TrimSuffix(name, ".txt")
		if _, ok := c.run(member, sometimes(), "branch", ref); !ok {
			return
		}
	}
	reply, ok := c.run(member, sometimes(), "publish", collection, file, "--ref", ref)
	if !ok {
		return
	}
	var published struct{ Version string }
	_ = json.Unmarshal(reply, &published)
	c.issued(collection, published.Version, name)
	if ref != "main" {
		reply, ok = c.run(member, sometimes(), "merge", ref)
		for _, found := range regexp.MustCompile(`"version": ?"([^"]+)"`).FindAllSubmatch(reply, 1) {
			c.issued(collection, string(found[1]), name)
		}
	}
	if ok && ref != "main" {
		c.run(member, sometimes(), "branch", ref, "--delete")
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if ok {
		c.public = append(c.public, href)
	} else {
		c.drafts[href] = ref
	}
}

// has checks that a version, or with no number the current one, has a file.
func (c *crowd) has(ref, version, href string) {
	out := filepath.Join(c.dir, "restored", ref, version)
	if _, err := os.Stat(filepath.Join(out, filepath.Dir(href))); err != nil {
		c.run("auditor", 0, "restore", strings.TrimSuffix(filepath.Dir(href)+"@"+version, "@"), "--ref", ref, "--output", out)
	}
	data, _ := os.ReadFile(filepath.Join(out, href))
	testenv.Equal(c.T, href+" at "+ref+" "+version, string(data), filepath.Base(href))
}

// TEST_TEAM_ROUNDS=20 makes this long.
func TestEightMembersOnOneBucketLoseNothing(t *testing.T) {
	rounds, err := strconv.Atoi(os.Getenv("TEST_TEAM_ROUNDS"))
	if err != nil {
		rounds = 1
	}
	address := services.NewStore(t, "s3")
	c := &crowd{T: t, dir: t.TempDir(), numbers: map[string]string{}, drafts: map[string]string{}, counts: map[string]int{}}
	var members, collector sync.WaitGroup
	for i := range 8 {
		members.Go(func() { c.run(fmt.Sprint("m", i), 0, "init", "--team", address, "--remote", "../site") })
	}
	members.Wait()
	c.run("auditor", 0, "init", "--team", address)

	working, stop := context.WithCancel(t.Context())
	collector.Go(func() {
		for working.Err() == nil {
			c.run("auditor", sometimes(), "gc", "--older-than", "0s")
			time.Sleep(time.Second)
		}
	})
	for i := range 8 {
		members.Go(func() {
			for n := range rounds {
				c.round(fmt.Sprint("m", i), n)
			}
		})
	}
	members.Wait()
	stop()
	collector.Wait()

	c.run("auditor", 0, "gc", "--older-than", "0s")
	c.run("auditor", 0, "sync")
	c.run("auditor", 0, "verify")
	for _, href := range c.public {
		c.has("main", "", href)
		data, _ := os.ReadFile(filepath.Join(c.dir, "site", href))
		testenv.Equal(t, href+" on the remote", string(data), filepath.Base(href))
	}
	for href, ref := range c.drafts {
		c.has(ref, "", href)
	}
	for _, collection := range []string{"parks", "roads"} {
		c.checkNumbers(collection)
	}
	t.Logf("commands: %v; %d numbers issued", c.counts, len(c.numbers))
	if len(c.numbers) == 0 {
		t.Error("no publish was acknowledged")
	}
}

// checkNumbers checks that the remote lists each release once, with the file that it was issued for.
func (c *crowd) checkNumbers(collection string) {
	var index struct {
		Versions []struct {
			Version string
			Changes []string
		}
	}
	data, _ := os.ReadFile(filepath.Join(c.dir, "site", collection, "versions.json"))
	_ = json.Unmarshal(data, &index) // No publish to it may have lived.
	listed := map[string]string{}
	for _, v := range index.Versions {
		testenv.Equal(c.T, "an earlier "+v.Version, listed[v.Version], "")
		listed[v.Version] = strings.Join(v.Changes, " ")
	}
	for key, name := range c.numbers {
		if number, ours := strings.CutPrefix(key, collection+"@"); ours && !strings.Contains(number, "-") {
			testenv.Equal(c.T, "the change in "+key, listed[number], name)
		}
	}
}

func TestATeamNeedsConditionalWrites(t *testing.T) {
	var objects sync.Map
	careless := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("ETag", `"any"`)
		stored, found := objects.Load(r.URL.Path)
		switch {
		case r.Method == http.MethodPut:
			objects.Store(r.URL.Path, body)
		case r.URL.Query().Has("list-type"):
			fmt.Fprint(w, "<ListBucketResult></ListBucketResult>")
		case !found:
			w.WriteHeader(http.StatusNotFound)
		case r.Method != http.MethodDelete:
			_, _ = w.Write(stored.([]byte))
		}
	}))
	defer careless.Close()
	t.Setenv("PORTOLAN_SINGLE_PUBLISHER", "true")
	dir := filepath.Join(t.TempDir(), "office")
	code, _, stderr := run("init", dir, "--team", "s3://city/team?endpoint="+careless.URL)
	if _, err := os.Stat(dir); code != 1 || !strings.Contains(stderr, "does not honour conditional writes") || err == nil {
		t.Errorf("exit %d, folder %v, and %s", code, err, stderr)
	}
}

func TestACatalogMovesToEachKindOfBucket(t *testing.T) {
	for _, kind := range services.Stores[1:] {
		t.Run(kind, func(t *testing.T) {
			address, dir := services.NewStore(t, kind), t.TempDir()
			testenv.WriteTree(t, dir, map[string]string{"a.txt": "a", "b.txt": "b"})
			runLines(t, dir, "office init --remote ../site", "office publish trees DIR/a.txt", "office init --team "+address,
				"field init --team "+address, "field branch dev", "field publish trees DIR/b.txt --ref dev",
				"office gc --older-than 0s", "office merge dev", "field verify")
			site := testenv.Tree(t, filepath.Join(dir, "site"))
			testenv.Equal(t, "merged file", site["trees/b.txt"], "b")
			for name, content := range site {
				testenv.Equal(t, name+" has the team's address", strings.Contains(content, address), false)
			}
		})
	}
}

func TestGCAndPurgeReachAcrossAGraphInPostgreSQL(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PORTOLAN_ICEBERG_URI", services.NewPostgres(t))
	t.Setenv("PORTOLAN_ICEBERG_WAREHOUSE", filepath.Join(dir, "warehouse"))
	t.Setenv("PORTOLAN_HOOKS_PRE_PUBLISH", "test -e swept || portolan gc --older-than 0s --catalog ../field > swept")
	testenv.WriteTree(t, dir, map[string]string{"a.txt": "a", "b.txt": "b", "office/swept": ""})
	runLines(t, dir, "office init --backend nessie", "field init --backend nessie", "office publish trees DIR/a.txt")
	testenv.Must(t, os.Remove(filepath.Join(dir, "office/swept")))
	runLines(t, dir, "office publish trees DIR/b.txt", "field verify", "field restore trees")
	testenv.Equal(t, "gc", testenv.Tree(t, dir)["office/swept"], "Deleted 1 file, freeing 1 B.\n")
	testenv.Equal(t, "restored", testenv.Tree(t, dir)["field/trees/b.txt"], "b")
	runLines(t, dir, "office purge trees 1.1.0 --asset b.txt -m Private --yes", "field log")
	testenv.Equal(t, "after the purge", testenv.Tree(t, dir)["field/trees/b.txt"], "")
}

// runLines runs commands that must succeed. Each starts with its catalog, and DIR is the folder of those.
func runLines(t *testing.T, dir string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		words := strings.Fields(strings.ReplaceAll(line, "DIR", dir))
		if code, _, stderr := run(append(words[1:], "--catalog", filepath.Join(dir, words[0]))...); code != 0 {
			t.Fatalf("%s: %s", line, stderr)
		}
	}
}
