package web

import (
	"context"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
)

// Credentials are what is sent to one host.
type Credentials struct {
	Header http.Header
	Query  []string // Each is name=value, as it is in an address.
}

// transport sends credentials only to the source's own host, and keeps a public source from leading to a
// private one. Every request and every redirect passes through it.
type transport struct {
	*http.Transport
	origin      *url.URL
	credentials Credentials

	publicOnly atomic.Bool // No private host may be reached.
	private    atomic.Bool // One has been.
}

var errPrivate = fault.Errorf(backend.ErrInvalid,
	"it leads to a private host, which is fetched only if you name that yourself; publish from its own address")

// proxied marks the context of a request that goes through a proxy, whose own address says nothing.
type proxied struct{}

func newTransport(origin *url.URL, credentials Credentials, publicOnly bool) *transport {
	t := &transport{origin: origin, credentials: credentials}
	t.publicOnly.Store(publicOnly)
	dialer := &net.Dialer{Timeout: 30 * time.Second, ControlContext: t.inspect}
	dial := func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatient{conn}, nil
	}
	t.Transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dial, ForceAttemptHTTP2: true,
		MaxIdleConnsPerHost: limits.SourceRequests, IdleConnTimeout: 10 * time.Second,
	}
	return t
}

// inspect sees the number that a name has been resolved to, before anything is sent there.
func (t *transport) inspect(ctx context.Context, _, address string, _ syscall.RawConn) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil || ctx.Value(proxied{}) != nil {
		return err
	}
	return t.admit(host)
}

func (t *transport) admit(host string) error {
	if !IsPrivate(host) {
		return nil
	}
	if t.publicOnly.Load() {
		return errPrivate
	}
	t.private.Store(true)
	return nil
}

// isOwn reports whether an address is on the source's host and port, or is that host's secure form.
func (t *transport) isOwn(u *url.URL) bool {
	upgrade := u.Scheme == "https" && u.Port()+t.origin.Port() == ""
	return strings.EqualFold(u.Host, t.origin.Host) && (u.Scheme == t.origin.Scheme || upgrade)
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.admit(request.URL.Hostname()); err != nil {
		return nil, err
	}
	ctx := request.Context()
	proxy, _ := t.Proxy(request) // The transport reports one that cannot be used.
	if proxy != nil {
		ctx = context.WithValue(ctx, proxied{}, true)
	}
	sent := request.Clone(ctx)
	sent.Header.Del("Referer")
	sent.Header.Set("User-Agent", "portolan")
	if t.isOwn(sent.URL) {
		maps.Copy(sent.Header, t.credentials.Header)
		given := sent.URL.Query()
		lacking := slices.DeleteFunc(slices.Clone(t.credentials.Query), func(p string) bool { return given.Has(NameOf(p)) })
		sent.URL.RawQuery = strings.Trim(sent.URL.RawQuery+"&"+strings.Join(lacking, "&"), "&")
	}
	response, err := t.Transport.RoundTrip(sent)
	if err != nil {
		return nil, err
	}
	if !t.private.Load() { // The source has shown that it is public, so no link or redirect may lead inside.
		t.publicOnly.Store(true)
	}
	response.Request = request // A redirect starts from this, so it must not have the credentials.
	return response, nil
}

// impatient is a connection that gives up on a silent server.
type impatient struct{ net.Conn }

func (c impatient) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(limits.SourceSilenceSeconds * time.Second)) // If it fails, so does the read.
	return c.Conn.Read(p)
}
