package store_test

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

func TestTidyingUpOutlivesAnInterruptionButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		tidying, done := store.Linger(ctx)
		defer done()
		time.Sleep(time.Hour)
		interrupt()
		start := time.Now()
		<-tidying.Done()
		if waited := time.Since(start); waited <= 0 || waited >= time.Second { // the clock here is simulated
			t.Errorf("it ended %v after the interruption", waited)
		}
	})
}

func TestMain(m *testing.M) {
	testenv.Isolate()
	os.Exit(m.Run())
}

func open(t *testing.T, text string, opener *store.Opener) store.Store {
	address, err := store.ParseAddress(text, "")
	testenv.Must(t, err)
	s, err := opener.Open(t.Context(), address)
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, opener.Close()) })
	return s
}
