package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"portolan/backend"
	"portolan/internal/base/limits"
)

// Failure is a request that gave nothing of use. It never has the address.
type Failure struct {
	Status  int // It is HTTP's status, or the one that a service put in its reply. It is zero if there is none.
	Message string

	passing bool // Another attempt may succeed.
	wait    time.Duration
}

// Refused returns the failure for an error that a server has stated. said is the server's own text.
func Refused(status int, said string) *Failure {
	said = Clip(said)
	f := &Failure{Status: status}
	f.Message = strings.TrimSpace(fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
	f.passing = status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
	if said != "" {
		f.Message += " (" + said + ")"
	}
	switch {
	case errors.Is(f, fs.ErrPermission):
		f.Message += "; put a valid token in PORTOLAN_TOKEN_<HOST>, or user:password in PORTOLAN_LOGIN_<HOST>"
	case f.passing:
		f.Message += "; try again later"
	default:
		f.Message += "; check the address, --layer and --where"
	}
	return f
}

// Clip returns the start of a server's text, without any markup. It ends between words, because a secret
// that was cut in two could no longer be found and hidden.
func Clip(said string) string {
	const most = 300
	said = strings.Join(strings.Fields(markup.ReplaceAllString(said, " ")), " ")
	if len(said) <= most {
		return said
	}
	return said[:strings.LastIndexByte(said[:most], ' ')+1] + "..."
}

var markup = regexp.MustCompile(`(?is)<(style|script).*?</(style|script)>|<[^>]*>`)

// Garbled returns the failure for a reply that is not what was asked for.
func Garbled(format string, args ...any) *Failure {
	return &Failure{Message: fmt.Sprintf(format, args...) + "; check the address, or try again later", passing: true}
}

// errTooLarge is the failure for a reply past the limit.
var errTooLarge = &Failure{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf(
	"a reply is larger than the limit of %d MiB; publish the layer in parts with --where", limits.SourceReplyBytes>>20)}

func (f *Failure) Error() string { return f.Message }

// RetryAfter implements retry.Delayed.
func (f *Failure) RetryAfter() time.Duration { return f.wait }

// Is puts a failure in its family.
func (f *Failure) Is(family error) bool {
	const invalidToken, tokenRequired = 498, 499 // These are ArcGIS's.
	switch f.Status {
	case http.StatusUnauthorized, http.StatusForbidden, invalidToken, tokenRequired:
		return family == fs.ErrPermission
	case http.StatusNotFound, http.StatusGone:
		return family == backend.ErrNotFound
	}
	return false
}

// HasStatus reports whether an error is a failure with one of some statuses.
func HasStatus(err error, statuses ...int) bool {
	f, ours := errors.AsType[*Failure](err)
	return ours && slices.Contains(statuses, f.Status)
}

// MayBeTooMuch reports whether a request for fewer features could succeed where one has failed.
func MayBeTooMuch(err error) bool {
	f, ours := errors.AsType[*Failure](err)
	return ours && f.wait == 0 && HasStatus(f, 400, 413, 414, 422, 500, 502, 504)
}

func refusal(response *http.Response) *Failure {
	said, _ := io.ReadAll(io.LimitReader(response.Body, 16<<10)) // The status says enough without it.
	f := Refused(response.StatusCode, strings.ToValidUTF8(string(said), ""))
	f.wait = pauseOf(response.Header.Get("Retry-After"))
	if f.passing && f.wait > limits.SourceWaitSeconds*time.Second {
		f.passing = false
		f.Message += fmt.Sprintf(", as it asks for a pause of %v", f.wait.Round(time.Second))
	}
	return f
}

// pauseOf reads the header Retry-After, which is a number of seconds or a time. Anything else is no pause.
func pauseOf(header string) time.Duration {
	seconds, err := strconv.ParseUint(header, 10, 32)
	if err == nil {
		return time.Duration(seconds) * time.Second
	}
	at, _ := http.ParseTime(header)
	return max(0, time.Until(at))
}

// Unreached returns the failure for an error of the network, whose own text would give the address away.
func Unreached(err error) *Failure {
	f := &Failure{Message: "the connection failed or was cut", passing: true}
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	timed, isTimed := errors.AsType[net.Error](err)
	switch {
	case isLookup:
		f.Message, f.passing = "its host's name cannot be found", !lookup.IsNotFound
	case isUntrusted:
		f.Message, f.passing = "its certificate is not trusted, has expired, or is for another host", false
	case errors.Is(err, syscall.ECONNREFUSED):
		f.Message = "its host refuses connections"
	case errors.Is(err, context.DeadlineExceeded), isTimed && timed.Timeout():
		f.Message = "the server did not answer in time"
	}
	f.Message += "; check the address and the network, or try again later"
	return f
}
