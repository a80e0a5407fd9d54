package store_test

import (
	"bytes"
	"context"
	"testing"
	"time"

	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

func TestALargeDocumentIsNotReadForEachRevision(t *testing.T) {
	ctx, folder := t.Context(), store.Folder(t.TempDir())
	write := func(fill string) string {
		testenv.Must(t, store.Write(ctx, folder, "a.json", bytes.Repeat([]byte(fill), 1<<16), store.PutOptions{}))
		info, err := folder.Stat(ctx, "a.json")
		testenv.Must(t, err)
		return info.Revision
	}
	first := write("a")
	stopped, cancel := context.WithCancel(ctx) // No file can be read with this.
	cancel()
	deadline := time.Now().Add(10 * time.Second)
	for {
		_, _ = folder.Stat(ctx, "a.json")
		info, err := folder.Stat(stopped, "a.json")
		if err == nil {
			testenv.Equal(t, "revision", info.Revision, first)
			break
		}
		if time.Now().After(deadline) {
			t.Fatal("the hash is never remembered")
		}
		time.Sleep(10 * time.Millisecond)
	}
	testenv.Equal(t, "another document has its revision", write("b") == first, false)
}
