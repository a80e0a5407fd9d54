// Package web makes the HTTP requests of one source. It tries again after passing faults, and guards the
// source's credentials and its address.
package web

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"portolan/internal/base/bounded"
	"portolan/internal/base/limits"
	"portolan/internal/base/retry"
)

// Client is safe for concurrent use.
type Client struct {
	transport *transport
	resume    atomic.Pointer[time.Time] // The server has asked for no requests before then.
}

// New returns the client of the source at origin. If publicOnly is set, it reaches no private host.
func New(origin *url.URL, credentials Credentials, publicOnly bool) *Client {
	return &Client{transport: newTransport(origin, credentials, publicOnly)}
}

// Private reports whether any request has gone to a private host.
func (c *Client) Private() bool { return c.transport.private.Load() }

// Close closes the connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Request is a GET, unless it names a method.
type Request struct {
	URL    *url.URL
	Method string
	Header http.Header
	Form   url.Values // It is the body of a POST.
}

var outlast = retry.Policy{
	Tries: 5, FirstPause: 250 * time.Millisecond, LongestPause: 10 * time.Second,
	Retryable: func(err error) bool {
		f, ours := errors.AsType[*Failure](err)
		return ours && f.passing
	},
}

// Do gives the reply to read, if its status is 200 or 304. It starts again after a passing [Failure], be
// that its own or one that read returns.
func (c *Client) Do(ctx context.Context, r Request, read func(*http.Response) error) error {
	return retry.Do(ctx, outlast, func() error {
		err := c.attempt(ctx, r, read)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		return err
	})
}

func (c *Client) attempt(ctx context.Context, r Request, read func(*http.Response) error) error {
	if resume := c.resume.Load(); resume != nil {
		if err := retry.Pause(ctx, time.Until(*resume)); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL.String(), strings.NewReader(r.Form.Encode()))
	if err != nil {
		return &Failure{Message: "its address cannot be requested; check how that is spelt"}
	}
	maps.Copy(request.Header, r.Header)
	if r.Form != nil {
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	response, err := (&http.Client{Transport: c.transport}).Do(request)
	if errors.Is(err, errPrivate) {
		return errPrivate
	}
	if err != nil {
		return Unreached(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotModified {
		f := refusal(response)
		if f.passing && f.wait > 0 {
			c.resume.Store(new(time.Now().Add(f.wait)))
		}
		return f
	}
	response.Body = body{response.Body}
	return read(response)
}

// body is a reply whose errors are failures.
type body struct{ io.ReadCloser }

func (b body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == nil || err == io.EOF { //nolint:errorlint // A cut connection wraps the same error.
		return n, err
	}
	return n, Unreached(err)
}

// Reply is a whole reply.
type Reply struct {
	Body   []byte
	Header http.Header
	URL    *url.URL // It is where the redirects led.
}

// Get is Client.Do for a reply that is held in memory. It returns what parse makes of that.
func Get[T any](ctx context.Context, c *Client, r Request, parse func(Reply) (T, error)) (parsed T, _ error) {
	err := c.Do(ctx, r, func(response *http.Response) error {
		slow := time.AfterFunc(limits.SourceReplySeconds*time.Second, func() { _ = response.Body.Close() })
		defer slow.Stop()
		whole, fits, err := bounded.ReadAll(response.Body, limits.SourceReplyBytes)
		if err != nil {
			return err
		}
		if !fits {
			return errTooLarge
		}
		text := bytes.TrimPrefix(whole, []byte("\ufeff"))
		parsed, err = parse(Reply{Body: text, Header: response.Header, URL: response.Request.URL})
		return err
	})
	return parsed, err
}

// JSON decodes a reply.
func JSON[T any](r Reply) (decoded T, _ error) {
	if len(bytes.TrimSpace(r.Body)) == 0 {
		return decoded, Garbled("the reply is empty")
	}
	if !utf8.Valid(r.Body) {
		return decoded, Garbled("the reply is not UTF-8 text")
	}
	if err := json.Unmarshal(r.Body, &decoded); err != nil {
		return decoded, Garbled("the reply is cut short, or is not the JSON that was asked for")
	}
	return decoded, nil
}
