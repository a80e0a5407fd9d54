package pull

import (
	"context"
	"io"
	"sync/atomic"

	"portolan/internal/remote/store"
)

// counted is a remote that counts the bytes which are read from it.
type counted struct {
	store.Store
	bytes atomic.Int64
}

func (c *counted) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	body, err := c.Store.Open(ctx, key, offset, length)
	if err != nil {
		return nil, err
	}
	return countedBody{body, &c.bytes}, nil
}

type countedBody struct {
	io.ReadCloser
	bytes *atomic.Int64
}

func (b countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.bytes.Add(int64(n))
	return n, err
}
