package httpjson

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Route is one operation of an API whose requests are of type R.
type Route[R any] struct {
	Pattern string // Pattern is a method and a path, such as "GET trees/{ref}/entries".
	Handle  func(R) (any, error)
	// Reads marks a route that changes nothing, though its method is not GET or HEAD.
	Reads bool
}

// Segments splits a request's path after a prefix of it. An escaped slash stays in its segment.
func Segments(r *http.Request, prefix string) (segments []string) {
	// URL.EscapedPath would forget an escaped slash if the client left another character bare.
	for segment := range strings.SplitSeq(cmp.Or(r.URL.RawPath, r.URL.EscapedPath()), "/") {
		text, _ := url.PathUnescape(segment)
		if text != "" {
			segments = append(segments, text)
		}
	}
	return segments[min(len(segments), strings.Count(prefix, "/")):]
}

// Match finds the route for a request, and sets its path values. The route is nil if
// there is none, and known then says whether another method has the path.
func Match[R any](routes []Route[R], r *http.Request, segments []string) (_ *Route[R], known bool) {
	fits := func(part, segment string) bool { return part[0] == '{' || part == segment }
	for i, route := range routes {
		method, path, _ := strings.Cut(route.Pattern, " ")
		parts := strings.Split(path, "/")
		if !slices.EqualFunc(parts, segments, fits) {
			continue
		}
		known = true
		if method != r.Method {
			continue
		}
		for at, part := range parts {
			if part[0] == '{' {
				r.SetPathValue(strings.Trim(part, "{}"), segments[at])
			}
		}
		return &routes[i], true
	}
	return nil, known
}

// NoRoute returns the error for a request that Match found nothing for.
func NoRoute(r *http.Request, known bool) error {
	if known {
		return Errorf(http.StatusMethodNotAllowed, "%.200s does not take %s", r.URL.Path, r.Method)
	}
	return Errorf(http.StatusNotFound, "this server has nothing at %.200s", r.URL.Path)
}

// Call is a request that has been matched.
type Call struct {
	Route  string // Route is the pattern that the request has matched.
	Writes bool
	// Run returns the reply, or nil for none. Together with an error that matches
	// backend.ErrPostAdd, the reply stands.
	Run func() (any, error)
}

// Bind returns the call of a route.
func (route *Route[R]) Bind(r *http.Request, request R) Call {
	writes := !route.Reads && r.Method != http.MethodGet && r.Method != http.MethodHead
	return Call{route.Pattern, writes, func() (any, error) { return route.Handle(request) }}
}

// API is one of the server's APIs.
type API interface {
	// Match returns the call that a request makes.
	Match(r *http.Request) (Call, error)
	// Patterns returns the pattern of every route, with its whole path.
	Patterns() []string
	// Failure returns the body that reports an error with that status.
	Failure(r *http.Request, status int, err error) any
}

// Patterns returns the patterns of routes that lie below a path, such as "GET /api/v2/config".
func Patterns[R any](path string, routes []Route[R]) []string {
	patterns := make([]string, len(routes))
	for i, route := range routes {
		patterns[i] = strings.Replace(route.Pattern, " ", " "+path+"/", 1)
	}
	return patterns
}
