package store

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"sync"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
	"portolan/internal/base/secret"
)

// Address is where a store is.
type Address = address.Address

// ParseAddress reads a folder's path, or a URL. A relative path starts at base.
func ParseAddress(text, base string) (Address, error) { return address.Parse(text, base) }

// Opener opens stores, and keeps one connection to each bucket. It is safe for
// concurrent use.
type Opener struct {
	// Properties configure S3, under Iceberg's names such as "s3.endpoint", and
	// "s3.profile-name". An address's own options win. If "single-publisher" is
	// "true", buckets are sent no conditions, which are checked just before each write.
	Properties map[string]string
	// Anonymous reads a bucket without credentials if none can be found.
	Anonymous bool

	mu      sync.Mutex
	buckets map[string]*bucket
}

// Open opens the store at an address. It does not check that it exists.
func (o *Opener) Open(ctx context.Context, a Address) (Store, error) {
	u := a.URL()
	switch {
	case u == nil:
		return Folder(a.Folder()), nil
	case a.IsWeb():
		return retrying{newWeb(u)}, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	name := u.Scheme + "://" + u.Host + "?" + u.RawQuery
	if o.buckets[name] == nil {
		// The connection outlives this call, and refreshes its credentials.
		b, err := o.openBucket(context.WithoutCancel(ctx), u)
		if err != nil {
			return nil, fault.Errorf(backend.ErrInvalid, "%s cannot be opened: %s", a, secret.Mask(err.Error()))
		}
		if o.buckets == nil {
			o.buckets = map[string]*bucket{}
		}
		o.buckets[name] = b
	}
	return Sub(retrying{o.buckets[name]}, strings.TrimPrefix(u.Path, "/")), nil
}

// OpenLocation opens the store at a location in Iceberg metadata, which unlike a
// URL is not percent-encoded.
func (o *Opener) OpenLocation(ctx context.Context, at string) (Store, error) {
	scheme, rest, isURL := strings.Cut(at, "://")
	if isURL && scheme != "file" {
		host, path, _ := strings.Cut(rest, "/")
		at = (&url.URL{Scheme: scheme, Host: host, Path: "/" + path}).String()
	}
	a, err := ParseAddress(at, "")
	if err != nil {
		return nil, err
	}
	return o.Open(ctx, a)
}

// Close closes the connections.
func (o *Opener) Close() (err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, b := range o.buckets {
		err = errors.Join(err, b.blob.Close())
	}
	o.buckets = nil
	return err
}
