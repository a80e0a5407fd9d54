//go:build unix

package faults

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"portolan/cmd/portolan/app"
	"portolan/internal/durable"
	"portolan/internal/layout"
)

const pauseVariable = "TEST_PAUSE_AT"

// With pauseVariable set, the test binary is the program. At that write it says so
// on file 3, and waits for a signal.
func init() {
	at, err := strconv.ParseInt(os.Getenv(pauseVariable), 10, 64)
	if err != nil {
		return
	}
	program = func() int {
		ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
		defer stop()
		report := os.NewFile(3, "report")
		disk := &pausing{at: at, pause: func() {
			fmt.Fprintln(report, "paused")
			select {
			case <-ctx.Done():
			case <-time.After(time.Minute): // the test has died
			}
		}}
		system.byRoot.Store(os.Args[1], disk)
		code := app.Run(ctx, os.Args[1:], nil, os.Stdout, os.Stderr)
		fmt.Fprintln(report, disk.commit.Load(), disk.writes.Load())
		return code
	}
}

// signalled publishes the second edition in a process, which gets a signal at one of its
// writes. It returns the first line that the process reports, and how it ended.
func (w world) signalled(t *testing.T, sig os.Signal, at int) (string, error) {
	self, err := os.Executable()
	must(t, err)
	reports, theirs, err := os.Pipe()
	must(t, err)
	defer reports.Close()
	var output strings.Builder
	cmd := exec.CommandContext(t.Context(), self, w.root, "publish", "--catalog", w.dir(), string(parks), w.input(2, "rows.parquet"), w.input(2, "notes.txt"))
	cmd.Env = append(os.Environ(), fmt.Sprint(pauseVariable, "=", at), "PORTOLAN_REMOTE="+w.remote())
	cmd.ExtraFiles, cmd.Stderr = []*os.File{theirs}, &output
	must(t, errors.Join(cmd.Start(), theirs.Close()))
	line, _ := bufio.NewReader(reports).ReadString('\n')
	if line == "paused\n" {
		must(t, cmd.Process.Signal(sig))
	}
	if err := cmd.Wait(); err != nil {
		return line, fmt.Errorf("%w: %s", err, output.String())
	}
	return line, nil
}

func TestAPublishSurvivesSignals(t *testing.T) {
	s := scenario{command: publish(parks, 2), old: "parks@1.0.0=1*", new: two}
	for _, name := range backends {
		for _, sig := range []os.Signal{os.Interrupt, syscall.SIGKILL} {
			t.Run(fmt.Sprint(name, "/", sig), func(t *testing.T) {
				t.Parallel()
				w := newWorld(t, name)
				one(t, w)
				template := imageOf(w.root)
				counts, err := w.signalled(t, sig, 0)
				var commit, writes int64
				must(t, errors.Join(err, errorOf(fmt.Sscan(counts, &commit, &writes)), w.run(t.Context(), settled)))
				alone := new(pausing)
				alone.commit.Store(commit)
				alone.writes.Store(writes)
				moments := append(momentsOf(alone), int(commit), int(writes*3/4))
				for _, at := range moments {
					must(t, template.restore(w.root))
					line, ended := w.signalled(t, sig, at)
					var err error
					if line != "paused\n" {
						err = errors.New("the process did not get that far")
					} else if sig == os.Interrupt {
						err = w.checkTidy(t.Context())
					}
					if err := errors.Join(err, s.check(t.Context(), w, s.old, outcome{err: ended})); err != nil {
						t.Errorf("at write %d, which gave %v:\n%v", at, ended, err)
					}
				}
				t.Logf("%d signals", len(moments))
			})
		}
	}
}

// checkTidy wants no temporary file anywhere, and nothing for gc to do.
func (w world) checkTidy(ctx context.Context) (err error) {
	for path, data := range imageOf(w.root) {
		if data != nil && (durable.IsTemporary(path) || strings.Contains(path, layout.Scratch) || strings.HasSuffix(filepath.Dir(path), layout.Writers)) {
			err = errors.Join(err, fmt.Errorf("%s was left", path))
		}
	}
	return errors.Join(err, w.run(ctx, noGarbage))
}
