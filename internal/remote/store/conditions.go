package store

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"portolan/internal/base/bounded"
	"portolan/internal/base/durable"
)

// ErrUnconditional means that a store cannot be trusted with conditional writes.
var ErrUnconditional = errors.New("it does not honour conditional writes")

// ProbeKey returns a scratch key for TryConditions.
func ProbeKey() string { return ".portolan-probe-" + durable.Token() }

// TryConditions makes two writes whose conditions are true, and two whose conditions are
// false. The caller deletes the key.
func TryConditions(ctx context.Context, s Store, key string) error {
	err := tryConditions(ctx, s, key)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, ErrChanged) {
		return ErrUnconditional
	}
	return err
}

func tryConditions(ctx context.Context, s Store, key string) error {
	if err := writeProbe(ctx, s, key, "first", ""); err != nil {
		return err
	}
	_, first, err := ReadRevision(ctx, s, key)
	if err != nil {
		return err
	}
	if err := writeProbe(ctx, s, key, "the second", first); err != nil {
		return err
	}
	for _, stale := range []string{"", first} {
		err := writeProbe(ctx, s, key, "a write to refuse", stale)
		if err == nil {
			return ErrUnconditional
		}
		if !errors.Is(err, ErrChanged) {
			return err
		}
	}
	return nil
}

// writeProbe looks at the object after a refusal. A write whose reply was lost is sent
// again, and is then refused although it was made.
func writeProbe(ctx context.Context, s Store, key, text, expect string) error {
	refusal := Write(ctx, s, key, []byte(text), PutOptions{ContentType: "text/plain", Expect: &expect})
	if !errors.Is(refusal, ErrChanged) {
		return refusal
	}
	stored, err := ReadOptional(ctx, s, key)
	if err != nil || string(stored) == text {
		return err
	}
	return refusal
}

// revised is the content of an object, with the revision that the server sent with it.
type revised struct {
	io.ReadCloser
	revision string
}

func revisionOf(r io.Reader) string {
	content, _ := r.(revised)
	return content.revision
}

// ReadAtOnce is ReadRevision in one request, where the store sends the revision with the object.
func ReadAtOnce(ctx context.Context, s Store, key string) (data []byte, revision string, err error) {
	r, err := s.Open(ctx, key, 0, -1)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, "", nil
	}
	if err != nil {
		return nil, "", err
	}
	defer r.Close()
	if revisionOf(r) == "" {
		return ReadRevision(ctx, s, key)
	}
	data, err = bounded.Read(r, s.Location(key))
	return data, revisionOf(r), err
}
