package sourcetest

import (
	"io"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"portolan/internal/test/testenv"
)

// Fault makes a server misbehave.
type Fault = func(*Server)

// Second chooses the second page.
func Second(page int) bool { return page == 2 }

// Later chooses all pages but the first.
func Later(page int) bool { return page >= 2 }

// Every chooses all pages.
func Every(int) bool { return true }

// Answer has a server give one reply in place of some pages.
func Answer(when func(page int) bool, status int, body string) Fault {
	return func(s *Server) {
		s.Hook = func(w http.ResponseWriter, _ *http.Request, page int) bool {
			if page == 0 || !when(page) {
				return false
			}
			w.WriteHeader(status)
			_, _ = io.WriteString(w, body) // The client reports a reply that is cut.
			return true
		}
	}
}

// Before changes a server before it sends each page.
func Before(change func(s *Server, page int)) Fault {
	return func(s *Server) {
		s.Hook = func(_ http.ResponseWriter, _ *http.Request, page int) bool {
			if page > 0 {
				change(s, page)
			}
			return false
		}
	}
}

// Replace has a server delete its first tree and add another before some pages, which keeps the count.
func Replace(when func(page int) bool) Fault {
	return Before(func(s *Server, page int) {
		if when(page) {
			s.IDs = append(s.IDs[1:], slices.Max(s.IDs)+1)
		}
	})
}

// These are faults that any kind of service can have.
var (
	Shuffles       = Before(func(s *Server, _ int) { s.IDs = append(s.IDs[3:], s.IDs[:3]...) })
	LowersItsCap   = Before(func(s *Server, page int) { s.Cap = max(10-page, 4) })
	IgnoresOffsets = func(s *Server) { s.IgnoresOffset = true }
)

// Case is a server's behaviour, and what a reading of it must come to.
type Case struct {
	Name    string
	faults  []Fault
	refusal string
	slow    bool
}

// Whole returns a case in which a reading must have every tree.
func Whole(name string, faults ...Fault) Case { return Case{Name: name, faults: faults} }

// Refused returns a case in which a reading must fail with an error that has some text.
func Refused(name, refusal string, faults ...Fault) Case {
	return Case{Name: name, faults: faults, refusal: refusal}
}

// GivenUp is Refused for a fault that is tried again after pauses, which take too long for -short.
func GivenUp(name, refusal string, faults ...Fault) Case {
	return Case{Name: name, faults: faults, refusal: refusal, slow: true}
}

// Common has the cases that every kind of service passes.
var Common = []Case{
	Whole("caps its pages"),
	Whole("is empty", func(s *Server) { s.IDs = nil }),
	Whole("fails once", Answer(Second, http.StatusServiceUnavailable, "")),
	Whole("cuts one reply short", Answer(Second, http.StatusOK, `{"features": [{"a`)),
	GivenUp("sends no bytes", "empty", Answer(Later, http.StatusOK, "")),
}

// Run runs a case as a parallel subtest. read returns the path of a file of package spool.
func (c Case) Run(t *testing.T, read func(*testing.T, *Server) (string, error)) {
	t.Run(c.Name, func(t *testing.T) {
		if c.slow {
			testenv.Slow(t)
		}
		t.Parallel()
		s := New(t, 35)
		for _, fault := range c.faults {
			s.Edit(func() { fault(s) })
		}
		path, err := read(t, s)
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("got the error %v, want one that says %q", err, c.refusal)
			}
			return
		}
		testenv.Must(t, err)
		testenv.Equal(t, "trees", slices.Sorted(slices.Values(Trees(t, path))), slices.Sorted(slices.Values(s.IDs)))
	})
}

// NeedsGDAL skips a test of the path WFS where that cannot be read.
func NeedsGDAL(t testing.TB, path string) {
	_, err := exec.LookPath("ogr2ogr")
	if err != nil && path == WFS {
		t.Skip("ogr2ogr is not on the PATH")
	}
}
