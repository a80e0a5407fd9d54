package store

import (
	"context"
	"errors"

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
