// Package httpjson holds what the server's APIs share: routes, bodies with
// limits, paging tokens, and the status of an error.
package httpjson

import (
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/base/rights"
	"portolan/internal/graph"
	"portolan/internal/graph/graphstore"
)

// Error is a refusal with an HTTP status of its own.
type Error struct {
	Status  int
	Type    string // Type is the error's name in its API, and may be empty.
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an *Error that has no name of its own.
func Errorf(status int, format string, args ...any) error { return Named(status, "", format, args...) }

// Named returns an *Error.
func Named(status int, name, format string, args ...any) error {
	return &Error{Status: status, Type: name, Message: fmt.Sprintf(format, args...)}
}

// Status returns the status that reports an error.
func Status(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Status
	}
	switch {
	case errors.Is(err, graphstore.ErrUnsettled) || errors.Is(err, backend.ErrDamaged):
		return http.StatusInternalServerError
	case errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled):
		return http.StatusServiceUnavailable
	case errors.Is(err, rights.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, backend.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, backend.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrUnsupported):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// Read decodes a request's body, which may be gzipped.
func Read(r *http.Request, into any) error {
	kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if kind != "" && kind != "application/json" && !strings.HasSuffix(kind, "+json") {
		return Errorf(http.StatusUnsupportedMediaType, "the body must be application/json, and not %.80s", kind)
	}
	tooLarge := Errorf(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d MiB; split the change",
		limits.RequestBytes>>20)
	if r.ContentLength > limits.RequestBytes {
		return tooLarge
	}
	body := io.LimitReader(r.Body, limits.RequestBytes+1)
	encoding := strings.ToLower(r.Header.Get("Content-Encoding"))
	switch encoding {
	case "", "identity":
	case "gzip":
		unzipped, err := gzip.NewReader(body)
		if err != nil {
			return Errorf(http.StatusBadRequest, "the body is not gzip: %v", err)
		}
		body = io.LimitReader(unzipped, limits.RequestBytes+1)
	default:
		return Errorf(http.StatusUnsupportedMediaType, "the body may be gzipped, but cannot be in the encoding %.80q",
			encoding)
	}
	data, err := io.ReadAll(body)
	switch {
	case len(data) > limits.RequestBytes:
		return tooLarge
	case err != nil:
		return Errorf(http.StatusBadRequest, "the body cannot be read: %v", err)
	case limits.MeasureJSON(data).Depth > limits.RequestDepth:
		return Errorf(http.StatusBadRequest, "the body nests more deeply than the limit of %d", limits.RequestDepth)
	case !utf8.Valid(data):
		return Errorf(http.StatusBadRequest, "the body is not UTF-8")
	}
	if err := json.Unmarshal(data, into); err != nil {
		return Errorf(http.StatusBadRequest, "the body is not the JSON that this route takes: %.300v", err)
	}
	return nil
}

// Write sends a value as JSON, or no content if it is nil.
func Write(w http.ResponseWriter, status int, value any) {
	if value == nil {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	data, err := json.Marshal(value)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	w.WriteHeader(status)
	_, _ = w.Write(data) // If this fails, the client has gone.
}

// Page is a request for a part of a list.
type Page struct {
	Size int    // A size of zero asks for everything.
	From string // From is where the page starts, and is empty for the first one.
}

// ReadPage reads the query parameters with those names.
func ReadPage(r *http.Request, size, token string) (p Page, err error) {
	query := r.URL.Query()
	if text := query.Get(size); text != "" {
		p.Size, err = strconv.Atoi(text)
		if err != nil || p.Size < 0 {
			return p, Errorf(http.StatusBadRequest, "%s must be a whole number from 1 up", size)
		}
	}
	from, err := base64.RawURLEncoding.DecodeString(query.Get(token))
	marked, ours := strings.CutPrefix(string(from), tokenMark)
	if err != nil || (len(from) > 0 && !ours) {
		return p, Errorf(http.StatusBadRequest, "the %s is not one that this server gave out", token)
	}
	p.From = marked
	return p, nil
}

const tokenMark = "from:"

// Token returns the token of the page that starts there.
func Token[T ~string](from T) string {
	return base64.RawURLEncoding.EncodeToString([]byte(tokenMark + from))
}

// Full reports whether a page of that many items has room for no more.
func (p Page) Full(items int) bool { return p.Size > 0 && items >= p.Size }

// HeaderMeta adds what the headers Nessie-Commit-* say of a commit.
func HeaderMeta(r *http.Request, meta graph.Meta) graph.Meta {
	for name, values := range r.Header {
		part, ours := strings.CutPrefix(strings.ToLower(name), "nessie-commit-")
		property, isProperty := strings.CutPrefix(part, "property-")
		switch {
		case !ours:
		case part == "message":
			meta.Message = values[0]
		case part == "authors":
			meta.Authors = append(meta.Authors, listed(values)...)
		case part == "signedoffby":
			meta.SignedOffBy = append(meta.SignedOffBy, listed(values)...)
		case isProperty:
			if meta.Properties == nil {
				meta.Properties = map[string][]string{}
			}
			meta.Properties[property] = values
		}
	}
	return meta
}

// listed returns the items of a header that lists them with commas.
func listed(values []string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

// Base returns the address at which the client reached the server.
func Base(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}
