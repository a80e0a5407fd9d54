package store

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/address"
	"portolan/internal/base/fault"
)

// web is a store behind any static HTTP server. It can only be read.
type web struct {
	base   *url.URL // Its credentials and query go with every request.
	client *http.Client
}

func newWeb(base *url.URL) *web {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		ForceAttemptHTTP2:   true,
		MaxIdleConnsPerHost: 8,
		IdleConnTimeout:     10 * time.Second,
	}
	return &web{base: base, client: &http.Client{Transport: transport}}
}

func (w *web) url(key string) *url.URL {
	u := *w.base
	u.Path = strings.TrimSuffix(u.Path+"/"+key, "/")
	return &u
}

func (w *web) Location(key string) string { return address.OfURL(w.url(key)).String() }

func (w *web) do(ctx context.Context, method, key string, header http.Header) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, w.url(key).String(), nil)
	if err != nil {
		return nil, errKey(key)
	}
	request.Header = header
	request.Header.Set("User-Agent", "portolan")
	response, err := w.client.Do(request)
	if err != nil {
		cause := networkCause(err)
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		return nil, stopped(ctx, w.Location(key), &failure{location: w.Location(key), cause: cause, final: untrusted})
	}
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent {
		return response, nil
	}
	_ = response.Body.Close()
	seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
	wait := time.Duration(min(seconds, 30)) * time.Second
	return nil, &failure{location: w.Location(key), status: response.StatusCode, wait: wait}
}

func (w *web) Open(ctx context.Context, key string, offset, length int64) (io.ReadCloser, error) {
	header := http.Header{}
	if length < 0 {
		// What is read whole is a document, which may have changed.
		header.Set("Cache-Control", "no-cache")
	} else {
		header.Set("Range", fmt.Sprintf("bytes=%d-%d", offset, offset+length-1))
	}
	response, err := w.do(ctx, http.MethodGet, key, header)
	if err != nil {
		return nil, err
	}
	var start int64 // Simple servers ignore the range, and send the object from its start.
	if response.StatusCode == http.StatusPartialContent {
		_, _ = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes %d-", &start)
	} else {
		noteWhole(ctx)
	}
	_, err = io.CopyN(io.Discard, response.Body, offset-start)
	if err != nil || start > offset {
		_ = response.Body.Close()
		wrong := &failure{location: w.Location(key), cause: "it did not send the bytes that were asked for"}
		return nil, stopped(ctx, w.Location(key), wrong)
	}
	if length < 0 {
		return response.Body, nil
	}
	return readCloser{io.LimitReader(response.Body, length), response.Body}, nil
}

func (w *web) Stat(ctx context.Context, key string) (Info, error) {
	response, err := w.do(ctx, http.MethodHead, key, http.Header{})
	if err != nil {
		return Info{}, err
	}
	_ = response.Body.Close() // It has no content.
	info := Info{Size: response.ContentLength, Revision: response.Header.Get("ETag")}
	if info.Size < 0 {
		info.Size, err = w.measure(ctx, key)
	}
	return info, err
}

// measure finds the size of an object whose server does not state it, as some do not for what they compress.
func (w *web) measure(ctx context.Context, key string) (int64, error) {
	response, err := w.do(ctx, http.MethodGet, key, http.Header{"Range": {"bytes=0-0"}})
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var size int64
	if response.StatusCode == http.StatusPartialContent {
		_, err = fmt.Sscanf(response.Header.Get("Content-Range"), "bytes 0-0/%d", &size)
	} else {
		size, err = io.Copy(io.Discard, response.Body)
	}
	if err != nil {
		return 0, stopped(ctx, w.Location(key), &failure{location: w.Location(key), cause: "it did not say how long it is"})
	}
	return size, nil
}

func (w *web) readOnly() error {
	return fault.Errorf(backend.ErrUnsupported,
		"%s is a web address, which can only be read; use the folder or bucket behind it", w.Location(""))
}

func (w *web) Put(context.Context, string, io.Reader, PutOptions) error { return w.readOnly() }
func (w *web) Delete(context.Context, string) error                     { return w.readOnly() }
func (w *web) List(context.Context, string) (map[string]int64, error)   { return nil, w.readOnly() }

// wholeKey marks the context value in which a web server's answer to a range is noted.
type wholeKey struct{}

// ServesRanges reports whether a part of an object can be read without all that comes before it.
// Simple web servers answer every request with the whole object.
func ServesRanges(ctx context.Context, s Store, key string) (bool, error) {
	var whole bool
	body, err := s.Open(context.WithValue(ctx, wholeKey{}, &whole), key, 0, 1)
	if err != nil {
		return false, err
	}
	return !whole, body.Close()
}

// noteWhole tells ServesRanges that a server has ignored a range.
func noteWhole(ctx context.Context) {
	whole, asked := ctx.Value(wholeKey{}).(*bool)
	if asked {
		*whole = true
	}
}
