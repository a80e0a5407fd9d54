package store

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"gocloud.dev/blob/memblob"

	"portolan/internal/test/testenv"
)

func TestASlowUplinkIsNoSilence(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := &bucket{blob: memblob.OpenBucket(nil), root: "s3://data"}
		defer b.blob.Close()
		// The client reads none of the body while it sends the parts that it holds.
		send := func(size int64, taking time.Duration) error {
			options := writerOptions(PutOptions{Size: size})
			options.BeforeWrite = func(func(any) bool) error {
				time.Sleep(taking)
				return nil
			}
			return b.write(t.Context(), "a", bytes.NewReader(make([]byte, size)), size, options)
		}
		testenv.Must(t, send(24<<20, 20*time.Minute))
		err := send(1<<10, 6*time.Minute)
		if err == nil {
			t.Fatal("a small file waited for six minutes")
		}
		testenv.Equal(t, "error", err.Error(), "s3://data/a cannot be reached: the server stopped answering")
	})
}
