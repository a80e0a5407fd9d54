package hosted

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"

	"portolan/internal/base/bounded"
	"portolan/internal/base/retry"
)

// patientTransport carries the requests to a REST catalog. It gives up on a silent
// server, and repeats a request only if that cannot apply a change twice.
type patientTransport struct {
	inner   http.RoundTripper
	timeout time.Duration // It bounds one request, up to the end of its reply.
}

// busyError is a reply that asks for the request to be sent again.
type busyError struct{ response *http.Response }

func (e busyError) Error() string { return e.response.Status }

// RetryAfter implements retry.Delayed.
func (e busyError) RetryAfter() time.Duration {
	seconds, _ := strconv.Atoi(e.response.Header.Get("Retry-After"))
	return time.Duration(min(seconds, 30)) * time.Second
}

var errSilent = errors.New("the server did not answer")

func (t patientTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer request.Body.Close()
	}
	policy := retry.Policy{
		Tries: 4, FirstPause: 100 * time.Millisecond, LongestPause: time.Second,
		Retryable: func(err error) bool { return mayRepeat(request, err) },
	}
	var response *http.Response
	err := retry.Do(request.Context(), policy, func() (err error) {
		response, err = t.send(request) //nolint:bodyclose // The body is in memory by now.
		if err == nil && isBusy(request, response) {
			return busyError{response}
		}
		return err
	})
	if busy, ok := errors.AsType[busyError](err); ok {
		return busy.response, nil
	}
	return response, err
}

// send makes one attempt, and reads the whole reply within the time-out.
func (t patientTransport) send(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), t.timeout)
	defer cancel()
	response, err := t.exchange(request.Clone(ctx))
	if err != nil && ctx.Err() != nil && request.Context().Err() == nil {
		return nil, fmt.Errorf("%w within %v; check it, or raise iceberg.%s", errSilent, t.timeout, timeoutProperty)
	}
	return response, err
}

func (t patientTransport) exchange(request *http.Request) (*http.Response, error) {
	if request.GetBody != nil {
		body, err := request.GetBody()
		if err != nil {
			return nil, err
		}
		request.Body = body
	}
	if revision, ok := request.Context().Value(baseKey{}).(string); ok {
		request.Header.Set(BaseHeader, revision)
	}
	response, err := t.inner.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := bounded.Read(response.Body, "the reply")
	if err != nil {
		return nil, err
	}
	whole := *response
	whole.Body = io.NopCloser(bytes.NewReader(data))
	return &whole, nil
}

func onlyReads(request *http.Request) bool {
	return request.Method == http.MethodGet || request.Method == http.MethodHead
}

// isBusy follows the REST specification: after a server's error a change may have been
// made, unless the status is 503 and the reply says when to try again.
func isBusy(request *http.Request, response *http.Response) bool {
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		return true
	case http.StatusServiceUnavailable:
		return onlyReads(request) || response.Header.Get("Retry-After") != ""
	case http.StatusInternalServerError, http.StatusBadGateway, http.StatusGatewayTimeout:
		return onlyReads(request)
	}
	return false
}

func mayRepeat(request *http.Request, err error) bool {
	if _, busy := errors.AsType[busyError](err); busy {
		return true
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, errSilent) {
		return false
	}
	network, ok := errors.AsType[*net.OpError](err)
	neverSent := ok && network.Op == "dial"
	return neverSent || onlyReads(request)
}
