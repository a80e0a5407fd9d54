// Package address reads the address of a store: a folder, a bucket or a web site.
package address

import (
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/location"
	"portolan/internal/base/secret"
)

// Address is where a store is. It has either a local folder or a URL.
type Address struct {
	folder string
	url    *url.URL
}

var bucketSchemes = []string{"s3", "gs", "azblob"}

// Parse reads a folder's path, or a URL. A relative path starts at base.
func Parse(text, base string) (Address, error) {
	if path, local := location.Path(text); local {
		if !filepath.IsAbs(path) {
			path = filepath.Join(base, path)
		}
		abs, err := filepath.Abs(path)
		return Address{folder: abs}, err
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return Address{}, fault.Errorf(backend.ErrInvalid, "%q is not a URL such as s3://bucket/prefix", secret.Mask(text))
	}
	if u.Scheme == "s3a" { // This is how Spark spells it.
		u.Scheme = "s3"
	}
	a := OfURL(u)
	switch {
	case !a.IsWeb() && !slices.Contains(bucketSchemes, u.Scheme):
		return a, fault.Errorf(backend.ErrUnsupported,
			"%s:// addresses are not supported; use a folder, s3://, gs://, azblob:// or, for reading, https://", u.Scheme)
	case !a.IsWeb() && u.User != nil:
		return a, fault.Errorf(backend.ErrInvalid,
			"%s has credentials in it; give them as the cloud's own tools take them, such as AWS_ACCESS_KEY_ID", a)
	}
	// People paste the address that a STAC browser shows.
	u.Path = strings.TrimRight(strings.TrimSuffix(u.Path, "/catalog.json"), "/")
	u.RawPath = ""
	return a, nil
}

// OfURL returns the address of a URL that needs no checking.
func OfURL(u *url.URL) Address { return Address{url: u} }

// IsWeb reports whether the address is an HTTP one, which can only be read.
func (a Address) IsWeb() bool {
	return a.url != nil && (a.url.Scheme == "http" || a.url.Scheme == "https")
}

// Folder returns the path of a local address, or "".
func (a Address) Folder() string { return a.folder }

// URL returns the address with its credentials, or nil for a folder. Callers must not change it.
func (a Address) URL() *url.URL { return a.url }

// Join returns the address of a folder inside a store.
func (a Address) Join(name string) Address {
	if a.url == nil {
		return Address{folder: filepath.Join(a.folder, name)}
	}
	u := *a.url
	u.Path += "/" + name
	return OfURL(&u)
}

// Parent returns the address of the folder above, or false if there is none.
func (a Address) Parent() (Address, bool) {
	if a.url == nil {
		return Address{folder: filepath.Dir(a.folder)}, filepath.Dir(a.folder) != a.folder
	}
	u := *a.url
	u.Path = u.Path[:max(0, strings.LastIndex(u.Path, "/"))]
	return OfURL(&u), a.url.Path != ""
}

// String returns the address without credentials, fit to be written down. A
// bucket's options, such as its endpoint, are kept.
func (a Address) String() string {
	if a.url == nil {
		return a.folder
	}
	u := *a.url
	u.User = nil
	if a.IsWeb() || secret.Mask(u.RawQuery) != u.RawQuery {
		u.RawQuery = ""
	}
	return u.String()
}
