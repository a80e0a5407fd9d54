package store

import (
	"context"
	"errors"
	"io"
	"io/fs"
)

// Backed returns a store that reads from another what s lacks. It calls other only then.
func Backed(s Store, other func(context.Context) (Store, error)) Store { return &backed{s, other} }

type backed struct {
	Store
	other func(context.Context) (Store, error)
}

func (b *backed) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	return fromEither(ctx, b, func(s Store) (io.ReadCloser, error) { return s.Open(ctx, key, offset, length) })
}

func (b *backed) Stat(ctx context.Context, key string) (Info, error) {
	return fromEither(ctx, b, func(s Store) (Info, error) { return s.Stat(ctx, key) })
}

func fromEither[T any](ctx context.Context, b *backed, read func(Store) (T, error)) (T, error) {
	found, err := read(b.Store)
	if !errors.Is(err, fs.ErrNotExist) {
		return found, err
	}
	other, err := b.other(ctx)
	if err != nil {
		return found, err
	}
	return read(other)
}
