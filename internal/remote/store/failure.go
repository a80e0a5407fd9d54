package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"portolan/internal/base/secret"
)

// failure is a request that a server refused, or that did not reach one.
type failure struct {
	location string
	status   int // The status is zero if there was no answer.
	cause    string
	wait     time.Duration // The server has asked for this pause.
	final    bool          // It is set if trying again is of no use, or has been done.
}

func (f *failure) Error() string {
	cause := secret.Mask(strings.Join(strings.Fields(f.cause), " "))
	if f.status == 0 {
		return fmt.Sprintf("%s cannot be reached: %.300s", f.location, cause)
	}
	message := fmt.Sprintf("%s: %d %s", f.location, f.status, http.StatusText(f.status))
	if cause != "" {
		message += fmt.Sprintf(", %.200s", cause)
	}
	switch {
	case errors.Is(f, fs.ErrPermission):
		return message + "; check the address, and that your credentials allow it"
	case f.status == http.StatusMovedPermanently:
		return message + "; set the bucket's region"
	case f.lacksBucket():
		return message + "; create the bucket, or correct its name"
	}
	return message
}

func (f *failure) lacksBucket() bool {
	return f.cause == "NoSuchBucket" || f.cause == "ContainerNotFound"
}

// lostRace reports whether a conditional write failed for its condition. Azure gives
// the same statuses for leases, retention policies and much else, which no retry cures.
func (f *failure) lostRace(replacing bool) bool {
	switch f.status {
	case http.StatusPreconditionFailed, http.StatusConflict:
		return !slices.ContainsFunc(lastingRefusals, func(code string) bool { return strings.HasPrefix(f.cause, code) })
	case http.StatusNotFound:
		return replacing && !f.lacksBucket()
	}
	return false
}

// lastingRefusals are the starts of error codes. They are listed, and not the codes of a
// race, because servers that imitate S3 have their own names for one.
var lastingRefusals = []string{
	"Lease", "BlobImmutable", "BlobArchived", "BlobBeingRehydrated", "InvalidBlobType", "Container", "InvalidBucketState",
}

func (f *failure) Is(target error) bool {
	switch f.status {
	case http.StatusNotFound, http.StatusGone:
		return target == fs.ErrNotExist && !f.lacksBucket()
	case http.StatusUnauthorized, http.StatusForbidden:
		return target == fs.ErrPermission
	case http.StatusNotImplemented:
		return target == errors.ErrUnsupported
	}
	return false
}

// RetryAfter implements retry.Delayed.
func (f *failure) RetryAfter() time.Duration { return f.wait }

func (f *failure) passing() bool {
	return !f.final && (f.status == 0 || f.status == http.StatusRequestTimeout || f.status == http.StatusTooManyRequests ||
		(f.status >= 500 && f.status != http.StatusNotImplemented))
}

// networkCause returns why a request got no answer, without its URL, which may hold a secret.
func networkCause(err error) string {
	if network, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Sprint(network.Err)
	}
	return err.Error()
}

// patience is how long a server may be silent before it counts as gone.
const patience = time.Minute

var errSilent = errors.New("the server stopped answering")

// watch returns a context that ends if alive is not called for that long.
func watch(parent context.Context, limit time.Duration) (ctx context.Context, alive, cancel func()) {
	ctx, stop := context.WithCancelCause(parent)
	timer := time.AfterFunc(limit, func() { stop(errSilent) })
	return ctx, func() { timer.Reset(limit) }, func() {
		timer.Stop()
		stop(nil)
	}
}

// stopped replaces the error of a request whose context has ended with the reason.
func stopped(ctx context.Context, location string, err error) error {
	switch {
	case err == nil || ctx.Err() == nil:
		return err
	case errors.Is(context.Cause(ctx), errSilent):
		return &failure{location: location, cause: errSilent.Error()}
	}
	return ctx.Err()
}
