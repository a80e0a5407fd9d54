package packs_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"portolan/internal/graph/graphstore"
	"portolan/internal/test/testenv"
)

func TestAFailedSwapIsSettledByReadingBack(t *testing.T) {
	cut := io.ErrUnexpectedEOF
	others := func(s *shelf, count int) {
		for range count {
			must(t, s.join(t).count())
		}
	}
	for name, c := range map[string]struct {
		swap      func(s *shelf, send func() error) error
		count     string
		unsettled bool
	}{
		"the reply is lost":       {func(_ *shelf, send func() error) error { _ = send(); return cut }, "2", false},
		"the request is lost":     {func(*shelf, func() error) error { return cut }, "2", false},
		"the client sends twice":  {func(_ *shelf, send func() error) error { _ = send(); return send() }, "2", false},
		"others write after it":   {func(s *shelf, send func() error) error { _ = send(); others(s, 5); return cut }, "7", false},
		"others write before it":  {func(s *shelf, send func() error) error { others(s, 5); _ = send(); return cut }, "7", false},
		"too many write after it": {func(s *shelf, send func() error) error { _ = send(); others(s, 70); return cut }, "72", true},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShelf()
			m := s.join(t)
			must(t, m.count())
			m.around = func(request string, send func() error) error {
				if request != "write root.json" {
					return send()
				}
				m.around = nil
				return c.swap(s, send)
			}
			err := m.count()
			if (err != nil) != c.unsettled || errors.Is(err, graphstore.ErrUnsettled) != c.unsettled {
				t.Errorf("got %v", err)
			}
			testenv.Equal(t, "count", m.get("count"), c.count)
		})
	}
}

func TestAnUnsettledWriteKeepsItsPackAndMayArriveLate(t *testing.T) {
	s := newShelf()
	m, value := s.join(t), noise(packed)
	var late func() error
	m.around = func(request string, send func() error) error {
		if request == "write root.json" {
			late = send
			return io.ErrUnexpectedEOF
		}
		return send()
	}
	testenv.Fails(t, m.try(values{"a": value}), graphstore.ErrUnsettled, "")
	m.around = func(request string, send func() error) error {
		if request == "write root.json" {
			m.around = nil
			must(t, late())
		}
		return send()
	}
	must(t, m.count())
	fresh := s.join(t)
	testenv.Equal(t, "both writes", fresh.get("count") == "1" && fresh.get("a") == string(value), true)
}

func TestARefusalOnAnOldStateDoesNotStand(t *testing.T) {
	s := newShelf()
	m := s.join(t)
	m.get("count")
	must(t, s.join(t).count())
	must(t, m.Write(t.Context(), func() (values, error) {
		value, err := m.Get(graphstore.Recent(t.Context()), "count")
		if value == nil {
			err = os.ErrNotExist
		}
		return nil, err
	}))
}

func TestASlowWriterIsNotStarved(t *testing.T) {
	s := newShelf()
	var stop atomic.Bool
	var made atomic.Int64
	var quick sync.WaitGroup
	after := func(pause time.Duration) func(string, func() error) error {
		return func(_ string, send func() error) error { time.Sleep(pause); return send() }
	}
	for range 2 {
		m := s.join(t)
		m.around = after(time.Millisecond)
		quick.Go(func() {
			for !stop.Load() && m.count() == nil {
				made.Add(1)
			}
		})
	}
	slow, swaps := s.join(t), 0
	slow.around = func(request string, send func() error) error {
		if request == "write root.json" {
			swaps++
		}
		return after(30*time.Millisecond)(request, send)
	}
	err := slow.count()
	stop.Store(true)
	quick.Wait()
	must(t, err)
	testenv.Equal(t, "count", slow.get("count"), fmt.Sprint(made.Load()+1))
	testenv.Equal(t, fmt.Sprintf("%d tries are few", swaps), swaps <= 8, true)
	testenv.Equal(t, "tickets", s.names("waiting/"), []string{})
}

func TestTheTicketOfADeadWriterIsThrownAway(t *testing.T) {
	s := newShelf()
	s.objects["waiting/"+strings.Repeat("0", 18)+"-"+strings.Repeat("a", 16)+"-00"] = []byte("\n")
	m := s.join(t)
	for range 5 {
		must(t, m.count())
	}
	testenv.Equal(t, "tickets", s.names("waiting/"), []string{})
}
