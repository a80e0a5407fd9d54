package sparse_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"portolan/backend"
	"portolan/internal/base/blocksum"
	"portolan/internal/base/digest"
	"portolan/internal/remote/sparse"
	"portolan/internal/remote/store"
	"portolan/internal/test/testenv"
)

const block = 16 << 10

// remote has one file, and notes the ranges that are asked for.
type remote struct {
	store.Store
	data  []byte
	tail  store.File
	asked [][2]int64
}

// newRemote returns a file of some blocks and a few bytes more, followed by its sums and a footer.
func newRemote(blocks int) *remote {
	body := make([]byte, blocks*block+7)
	_, _ = rand.NewChaCha8([32]byte{}).Read(body)
	sums := blocksum.New(int64(len(body)))
	_, _ = sums.Write(body)
	tail := append(sums.List(), "footer"...)
	return &remote{data: append(body, tail...), tail: store.File{Size: int64(len(tail)), SHA256: digest.Bytes(tail)}}
}

func (r *remote) Location(key string) string { return key }

func (r *remote) Open(_ context.Context, _ string, offset, length int64) (io.ReadCloser, error) {
	r.asked = append(r.asked, [2]int64{offset, offset + length})
	return io.NopCloser(io.NewSectionReader(bytes.NewReader(r.data), offset, length)), nil
}

func (r *remote) open(t *testing.T) (*sparse.File, error) {
	scratch, err := os.Create(filepath.Join(t.TempDir(), "copy"))
	testenv.Must(t, err)
	t.Cleanup(func() { _ = scratch.Close() })
	defer func() { r.asked = nil }()
	return sparse.Open(t.Context(), r, store.File{Key: "a.parquet", Size: int64(len(r.data))}, r.tail, scratch)
}

func TestAnyPartReadsAsInTheFile(t *testing.T) {
	r := newRemote(5)
	f, err := r.open(t)
	testenv.Must(t, err)
	size := int64(len(r.data))
	for _, part := range [][2]int64{{3 * block, 10}, {block - 1, 2}, {5 * block, 20}, {size - 6, 6}, {size - 3, 9}, {0, size}} {
		got, want := make([]byte, part[1]), make([]byte, part[1])
		n, err := f.Reader(t.Context()).ReadAt(got, part[0])
		wantN, wantErr := bytes.NewReader(r.data).ReadAt(want, part[0])
		if n != wantN || !errors.Is(err, wantErr) || !bytes.Equal(got, want) {
			t.Errorf("%d bytes at %d: got %d and %v, or other bytes", part[1], part[0], n, err)
		}
	}
}

func TestOnlyTheMissingBlocksAreFetched(t *testing.T) {
	r := newRemote(8)
	f, err := r.open(t)
	testenv.Must(t, err)
	testenv.Must(t, f.Fetch(t.Context(), 3*block+1, 3*block+2))
	testenv.Must(t, f.Fetch(t.Context(), 0, 6*block))
	testenv.Must(t, f.Fetch(t.Context(), block, 6*block))
	testenv.Must(t, f.Fetch(t.Context(), 8*block+7, int64(len(r.data))))
	testenv.Equal(t, "ranges", r.asked, [][2]int64{{3 * block, 4 * block}, {block, 3 * block}, {4 * block, 6 * block}})
}

func TestALongReadingTakesFewRequests(t *testing.T) {
	r := newRemote(100)
	f, err := r.open(t)
	testenv.Must(t, err)
	_, err = io.Copy(io.Discard, io.NewSectionReader(f.Reader(t.Context()), 0, int64(len(r.data))))
	testenv.Must(t, err)
	var fetched int64
	for _, part := range r.asked {
		fetched += part[1] - part[0]
	}
	testenv.Equal(t, "bytes after the first block", fetched, int64(99*block+7))
	if len(r.asked) > 15 {
		t.Errorf("it took %d requests", len(r.asked))
	}
}

func TestADamagedBlockIsNeverGivenOut(t *testing.T) {
	r := newRemote(5)
	f, err := r.open(t)
	testenv.Must(t, err)
	got := make([]byte, 1)
	r.data[3*block]++
	for range 2 {
		_, err = f.Reader(t.Context()).ReadAt(got, 3*block)
		testenv.Fails(t, err, backend.ErrDamaged, "a.parquet")
	}
	r.data[3*block]--
	_, err = f.Reader(t.Context()).ReadAt(got, 3*block)
	testenv.Must(t, err)
	testenv.Equal(t, "the byte, once it is mended", got[0], r.data[3*block])
}

func TestATailThatWasNotPublishedIsRefused(t *testing.T) {
	for name, damage := range map[string]func(*remote){
		"changed":      func(r *remote) { r.data[len(r.data)-1]++ },
		"empty":        func(r *remote) { r.tail.Size = 0 },
		"too long":     func(r *remote) { r.tail.Size = int64(len(r.data)) + 1 },
		"without sums": func(r *remote) { r.tail = store.File{Size: 6, SHA256: digest.Bytes([]byte("footer"))} },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRemote(2)
			damage(r)
			_, err := r.open(t)
			testenv.Fails(t, err, backend.ErrDamaged, "a.parquet")
		})
	}
}
