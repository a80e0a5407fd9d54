// Package retry repeats an attempt that has failed for a passing reason.
package retry

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Policy says which failures are tried again, how often and how soon.
type Policy struct {
	// Tries is the most attempts that are made, the first one included.
	Tries int
	// The pauses double from FirstPause up to LongestPause. Each is a random time
	// between half and one and a half of that, so that rivals fall out of step.
	FirstPause, LongestPause time.Duration
	// Retryable reports whether another attempt could succeed after this error.
	Retryable func(error) bool
}

// Delayed is an error that says how long the next attempt must wait at the least,
// as a server's Retry-After header does.
type Delayed interface {
	error
	RetryAfter() time.Duration
}

// Do calls attempt until it succeeds, fails for good or has had all its tries, and
// returns the last attempt's error. If ctx ends between two attempts, it returns ctx.Err().
func Do(ctx context.Context, policy Policy, attempt func() error) error {
	var last error
	operation := func() (struct{}, error) {
		last = attempt()
		if last == nil {
			return struct{}{}, nil
		}
		if !policy.Retryable(last) {
			return struct{}{}, backoff.Permanent(last)
		}
		delayed, ok := errors.AsType[Delayed](last)
		if ok && delayed.RetryAfter() > 0 {
			return struct{}{}, &backoff.RetryAfterError{Duration: delayed.RetryAfter()}
		}
		return struct{}{}, last
	}
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     policy.FirstPause,
		MaxInterval:         policy.LongestPause,
		Multiplier:          2,
		RandomizationFactor: 0.5,
	}
	tries := backoff.WithMaxTries(uint(max(policy.Tries, 1)))
	_, err := backoff.Retry(ctx, operation, backoff.WithBackOff(pauses), tries, backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil && policy.Retryable(last) {
		return ctx.Err()
	}
	return last
}

// Pause waits for some time. If ctx ends first, it returns ctx.Err().
func Pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
