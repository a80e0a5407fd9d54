package store

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"portolan/internal/base/bounded"
	"portolan/internal/base/retry"
)

// Attempts is how often a request is made before its failure stands.
const Attempts = 5

var outlast = retry.Policy{
	Tries:        Attempts,
	FirstPause:   150 * time.Millisecond,
	LongestPause: 2 * time.Second,
	Retryable: func(err error) bool {
		f, ours := errors.AsType[*failure](err)
		return ours && f.passing()
	},
}

// retrying makes the reads of a store on a network outlast passing faults, cut
// connections and silence. It also keeps every key inside the store.
type retrying struct{ Store }

func (r retrying) try(ctx context.Context, key string, do func(context.Context) error) error {
	if !ValidKey(key) {
		return errKey(key)
	}
	return retry.Do(ctx, outlast, func() error {
		watched, _, cancel := watch(ctx, patience)
		defer cancel()
		return do(watched)
	})
}

func (r retrying) Stat(ctx context.Context, key string) (info Info, err error) {
	err = r.try(ctx, key, func(ctx context.Context) (err error) {
		info, err = r.Store.Stat(ctx, key)
		return err
	})
	return info, err
}

func (r retrying) Delete(ctx context.Context, key string) error {
	return r.try(ctx, key, func(ctx context.Context) error { return r.Store.Delete(ctx, key) })
}

func (r retrying) Put(ctx context.Context, key string, body io.Reader, opts PutOptions) error {
	if !ValidKey(key) {
		return errKey(key)
	}
	return r.Store.Put(ctx, key, body, opts)
}

// Open carries on where a range was cut. An object of unknown length is read again
// from its start instead, because it is a document that may have changed meanwhile.
func (r retrying) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	if !ValidKey(key) {
		return nil, errKey(key)
	}
	if length >= 0 {
		s := &stream{store: r.Store, ctx: ctx, key: key, offset: offset, left: length}
		return resuming{s}, retry.Do(ctx, outlast, s.connect)
	}
	var data []byte
	var revision string
	err := retry.Do(ctx, outlast, func() (err error) {
		s := &stream{store: r.Store, ctx: ctx, key: key, offset: offset, left: -1}
		defer s.Close()
		data, err = bounded.Read(s, r.Location(key))
		revision = revisionOf(s.body)
		return err
	})
	if err != nil {
		return nil, err
	}
	return revised{io.NopCloser(bytes.NewReader(data)), revision}, nil
}

// resuming reads a stream over one connection after another.
type resuming struct{ *stream }

func (r resuming) Read(p []byte) (int, error) {
	n, err := r.stream.Read(p)
	if err == nil || !outlast.Retryable(err) {
		return n, err
	}
	err = retry.Do(r.ctx, outlast, func() (err error) {
		n, err = r.stream.Read(p)
		return err
	})
	return n, err
}

// stream reads a part of an object. After a failure, the next Read connects again and
// carries on where the last one stopped.
type stream struct {
	store        Store
	ctx          context.Context
	key          string
	offset, left int64
	closed       bool

	// These belong to the connection, and body is nil while there is none.
	body          io.ReadCloser
	watched       context.Context
	alive, cancel func()
}

func (s *stream) connect() error {
	if s.body != nil || s.left == 0 {
		return nil
	}
	watched, alive, cancel := watch(s.ctx, patience)
	body, err := s.store.Open(watched, s.key, s.offset, s.left)
	if err != nil {
		cancel()
		return err
	}
	s.body, s.watched = body, watched
	s.alive, s.cancel = alive, cancel
	return nil
}

func (s *stream) Read(p []byte) (int, error) {
	if s.left == 0 {
		return 0, io.EOF
	}
	if s.closed {
		return 0, io.ErrClosedPipe
	}
	if err := s.connect(); err != nil {
		return 0, err
	}
	s.alive()
	n, err := s.body.Read(p)
	s.offset += int64(n)
	if s.left > 0 {
		s.left -= int64(n)
	}
	if err == nil || err == io.EOF { //nolint:errorlint // A cut connection wraps the same error.
		return n, err
	}
	location := s.store.Location(s.key)
	cut := &failure{location: location, cause: "the connection was cut (" + err.Error() + ")"}
	err = stopped(s.watched, location, cut)
	_ = s.disconnect()
	if n > 0 && s.left >= 0 {
		// The bytes are handed over, and the next Read asks for the rest.
		return n, nil
	}
	return n, err
}

func (s *stream) disconnect() error {
	if s.body == nil {
		return nil
	}
	defer s.cancel()
	body := s.body
	s.body = nil
	return body.Close()
}

func (s *stream) Close() error {
	s.closed = true
	return s.disconnect()
}
