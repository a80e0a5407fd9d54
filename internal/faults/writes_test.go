package faults

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/durable"
	"portolan/internal/layout"
	"portolan/internal/pull"
	"portolan/internal/testenv"
)

// scenario is a command, and the states before and after it.
type scenario struct {
	name     string
	branches bool // only a backend with branches has it
	prepare  func(*testing.T, world)
	command  command
	old, new string
	halfway  []string // further states of the remote, which takes one collection at a time
	stride   int      // of the sample, if not the usual one
	erases   int      // the edition of which nothing may be left
}

const two, three = "parks@1.0.0=1 parks@1.1.0=2*", "parks@1.0.0=1 parks@1.1.0=2 parks@1.2.0=3*"

func one(t *testing.T, w world)  { w.do(t, publish(parks, 1)) }
func both(t *testing.T, w world) { w.do(t, publish(parks, 1), publish(parks, 2)) }

func byColleague(t *testing.T, w world) {
	one(t, w)
	w.in("colleague").do(t, syncWith(backend.SyncOptions{}), publish(parks, 2))
	must(t, os.RemoveAll(w.in("colleague").dir()))
}

var scenarios = []scenario{
	{name: "first publish", prepare: func(*testing.T, world) {}, command: publish(parks, 1), new: "parks@1.0.0=1*"},
	{name: "publish", prepare: one, command: publish(parks, 2), old: "parks@1.0.0=1*", new: two},
	{name: "rollback", prepare: both, command: rollback("1.0.0"), old: two, new: "parks@1.0.0=1* parks@1.1.0=2-"},
	{name: "prune", prepare: both, command: prune, old: two, new: "parks@1.1.0=2*"},
	{name: "purge", prepare: both, command: purge("1.1.0"), old: two, new: "parks@1.0.0=1*", erases: 2},
	{
		name: "merge", branches: true, command: merge("work"), old: "parks@1.0.0=1*", new: two + " roads@1.0.0=3*",
		halfway: []string{two, "parks@1.0.0=1* roads@1.0.0=3*"},
		prepare: func(t *testing.T, w world) {
			w.do(t, publish(parks, 1), branch("work"))
			w.on("work").do(t, publish(parks, 2), publish(roads, 3))
		},
	},
	{
		name: "gc", stride: 3, command: collect, old: two, new: two,
		prepare: func(t *testing.T, w world) {
			both(t, w)
			w.crashAt(t, publish(parks, 3), durable.OpCommit, "")
		},
	},
	{
		name: "sync up", command: syncWith(backend.SyncOptions{}), old: two, new: two,
		prepare: func(t *testing.T, w world) {
			one(t, w)
			w.withoutRemote().do(t, publish(parks, 2))
		},
	},
	{name: "sync down", prepare: byColleague, command: syncWith(backend.SyncOptions{}), old: "parks@1.0.0=1*", new: two},
	{
		name: "sync rebase", command: syncWith(backend.SyncOptions{Rebase: true}), old: "parks@1.0.0=1 parks@1.1.0=3*", new: three,
		prepare: func(t *testing.T, w world) {
			byColleague(t, w)
			w.withoutRemote().do(t, publish(parks, 3))
		},
	},
}

// outcome is what became of a command on a faulty disk.
type outcome struct {
	writes []write
	err    error
}

func (w world) fail(t *testing.T, c command, m mode, at int) outcome {
	disk := &faulty{root: w.root, mode: m, at: at}
	system.byRoot.Store(w.root, disk)
	err := w.run(t.Context(), c)
	system.byRoot.Delete(w.root)
	if disk.frozen != nil { // undo any clean-up that went round the disk
		must(t, disk.frozen.restore(w.root))
		err = errCrashed
	}
	return outcome{disk.writes, err}
}

const strideVariable = "TEST_FAULT_STRIDE"

// strideOr returns the stride that is asked for, if that is less than the usual one.
func strideOr(usual int) int {
	if n, _ := strconv.Atoi(os.Getenv(strideVariable)); n > 0 {
		return min(usual, n)
	}
	return usual
}

// atEachWrite fails a command at its writes in turn, and calls check after each. The
// sample has the writes around each commit, and a different share of the rest for each mode.
func (w world) atEachWrite(t *testing.T, c command, stride int, check func(outcome) error) {
	stride = strideOr(stride)
	template := imageOf(w.root)
	clean := w.fail(t, c, crash, 0)
	must(t, errors.Join(clean.err, check(clean)))
	tried := 0
	for i := range clean.writes {
		nearCommit := clean.writes[i].op == durable.OpCommit || (i > 0 && clean.writes[i-1].op == durable.OpCommit)
		for j, m := range modes {
			if (i+j*stride/len(modes))%stride != 0 && !nearCommit {
				continue
			}
			must(t, template.restore(w.root))
			got := w.fail(t, c, m, i+1)
			if tried++; len(got.writes) <= i {
				continue // writes in parallel have made one fewer
			}
			if err := check(got); err != nil {
				t.Errorf("%s at write %d, %s, which gave %v:\n%v", m, i+1, got.writes[i], got.err, err)
			}
		}
	}
	t.Logf("%d writes, %d faults", len(clean.writes), tried)
}

func TestEveryWriteCanFail(t *testing.T) {
	for _, name := range backends {
		for _, s := range scenarios {
			if s.branches && name != "nessie" {
				continue
			}
			t.Run(name+"/"+s.name, func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, name)
				s.prepare(t, w)
				w.do(t, expect(s.old))
				remote, err := w.remoteState(t.Context())
				must(t, err)
				w.atEachWrite(t, s.command, cmp.Or(s.stride, 53), func(got outcome) error { return s.check(t.Context(), w, remote, got) })
			})
		}
	}
}

func (s scenario) check(ctx context.Context, w world, oldRemote string, got outcome) error {
	states := []string{s.new}
	if got.err != nil {
		states = append(states, s.old)
	}
	if err := errors.Join(w.run(ctx, expect(states...)), w.expectRemote(ctx, append([]string{oldRemote, s.new}, s.halfway...)...)); err != nil {
		return err
	}
	if err := w.run(ctx, s.command); err != nil {
		return fmt.Errorf("run again: %w", err)
	}
	if err := errors.Join(w.run(ctx, settled), w.checkErased(s.erases)); err != nil {
		return fmt.Errorf("after running again: %w", err)
	}
	if err := errors.Join(w.run(ctx, collect), w.run(ctx, expect(s.new)), w.checkNoOrphans(s.new)); err != nil {
		return fmt.Errorf("after gc: %w", err)
	}
	return nil
}

func (w world) checkErased(edition int) (err error) {
	if edition == 0 {
		return nil
	}
	rows, err := os.ReadFile(w.input(edition, "rows.parquet"))
	for path, data := range imageOf(w.root) {
		if bytes.Contains(data, []byte(notesOf(edition))) || bytes.HasPrefix(data, rows[:len(rows)/2]) {
			err = errors.Join(err, fmt.Errorf("%s still has what was purged", path))
		}
	}
	return err
}

// checkNoOrphans counts the data files in the catalog and on the remote. Each version has two of its own.
func (w world) checkNoOrphans(state string) (err error) {
	for _, dir := range []string{filepath.Join(w.dir(), layout.Warehouse), w.remote()} {
		files := imageOf(dir)
		maps.DeleteFunc(files, func(path string, data []byte) bool {
			// An upload's temporary file is spared for some minutes.
			return data == nil || filepath.Base(filepath.Dir(path)) != "data" || (dir == w.remote() && durable.IsTemporary(path))
		})
		if want := 2 * len(strings.Fields(state)); len(files) != want {
			err = errors.Join(err, fmt.Errorf("want %d data files, got %q", want, slices.Sorted(maps.Keys(files))))
		}
	}
	return err
}

func TestEveryWriteOfAPullCanFail(t *testing.T) {
	for _, name := range backends {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, name)
			both(t, w)
			must(t, w.pull(t.Context(), "1.0.0"))
			again := func(ctx context.Context, w world, _ catalog) error { return w.pull(ctx, "1.1.0") }
			w.atEachWrite(t, again, 1, func(got outcome) error {
				if err := w.checkPulled(t, got.err == nil); err != nil {
					return err
				}
				return errors.Join(w.pull(t.Context(), "1.1.0"), w.checkPulled(t, true))
			})
		})
	}
}

// checkPulled wants each file whole, of either edition, until the lockfile names the second.
func (w world) checkPulled(t *testing.T, finished bool) error {
	dir := filepath.Join(w.root, "pulled")
	lock, err := pull.ReadLock(dir)
	if err != nil {
		return err
	}
	files, version := testenv.Tree(t, filepath.Join(dir, string(parks))), lock.Collections[parks].Version
	if finished || version != "1.0.0" {
		if edition, err := w.editionIn(files); edition != "2" || version != "1.1.0" {
			return errors.Join(err, fmt.Errorf("the lockfile has %s, and the folder edition %q", version, edition))
		}
		return nil
	}
	first, second := testenv.Tree(t, w.input(1, "")), testenv.Tree(t, w.input(2, ""))
	for name := range first {
		if files[name] != first[name] && files[name] != second[name] {
			return fmt.Errorf("%s is of neither version", name)
		}
	}
	return nil
}
