// Package nessieapi is version 2 of Nessie's REST API: a server of it, and a client.
package nessieapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo"
	"portolan/internal/server/httpjson"
)

// Path is where the API is.
const Path = wire.Path

// API serves a catalog. Repo is nil on the iceberg backend, which has no commits to serve.
type API struct{ Repo *repo.Repo }

// request is one call.
type request struct {
	*repo.Repo
	http  *http.Request
	ctx   context.Context
	query url.Values
}

var routes = []httpjson.Route[*request]{
	{Pattern: "GET config", Handle: (*request).config},
	{Pattern: "GET trees", Handle: (*request).listRefs},
	{Pattern: "POST trees", Handle: (*request).createRef},
	{Pattern: "GET trees/{ref}", Handle: (*request).getRef},
	{Pattern: "PUT trees/{ref}", Handle: (*request).assignRef},
	{Pattern: "DELETE trees/{ref}", Handle: (*request).deleteRef},
	{Pattern: "GET trees/{ref}/entries", Handle: (*request).entries},
	{Pattern: "GET trees/{ref}/history", Handle: (*request).history},
	{Pattern: "GET trees/{ref}/diff/{to}", Handle: (*request).diff},
	{Pattern: "GET trees/{ref}/contents/{key}", Handle: (*request).content},
	{Pattern: "GET trees/{ref}/contents", Handle: (*request).contents},
	{Pattern: "POST trees/{ref}/contents", Handle: (*request).contents, Reads: true},
	{Pattern: "POST trees/{ref}/history/commit", Handle: (*request).commit},
	{Pattern: "POST trees/{ref}/history/merge", Handle: replay(graph.Merge)},
	{Pattern: "POST trees/{ref}/history/transplant", Handle: replay(graph.Transplant)},
}

// Match implements httpjson.API.
func (a API) Match(r *http.Request) (httpjson.Call, error) {
	if a.Repo == nil {
		return httpjson.Call{}, httpjson.Errorf(http.StatusNotFound,
			"this catalog has the iceberg backend, and so no Nessie API; use /iceberg, or run 'portolan migrate'")
	}
	segments := httpjson.Segments(r, Path)
	// A ref with a slash may be written bare, if an @ then marks its end.
	for start := 1; start < len(segments); start += 2 {
		if end := slices.IndexFunc(segments[start:], func(s string) bool { return strings.Contains(s, "@") }); end > 0 &&
			!slices.Contains([]string{"diff", "contents"}, segments[start+1]) && (start == 1 || segments[start-1] == "diff") {
			segments = slices.Replace(segments, start, start+end+1, strings.Join(segments[start:start+end+1], "/"))
		}
	}
	route, known := httpjson.Match(routes, r, segments)
	if route == nil {
		return httpjson.Call{}, httpjson.NoRoute(r, known)
	}
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		// Otherwise a filter might be left out unnoticed.
		return httpjson.Call{}, badRequest("the query cannot be read: %v", err)
	}
	return route.Bind(r, &request{a.Repo, r, r.Context(), query}), nil
}

func badRequest(format string, args ...any) error {
	return graph.Errorf(graph.BadRequest, format, args...)
}

var codes = map[int]graph.Code{
	http.StatusBadRequest: graph.BadRequest, http.StatusForbidden: "FORBIDDEN", http.StatusConflict: graph.RefConflict,
	http.StatusRequestEntityTooLarge: graph.BadRequest,
	http.StatusUnsupportedMediaType:  "UNSUPPORTED_MEDIA_TYPE",
	http.StatusServiceUnavailable:    "SERVICE_UNAVAILABLE",
}

// Failure implements httpjson.API.
func (API) Failure(r *http.Request, status int, err error) any {
	f := wire.Failure{
		Status:  status,
		Reason:  http.StatusText(status),
		Message: err.Error(),
		Code:    cmp.Or(codes[status], "UNKNOWN"),
	}
	refusal, refused := errors.AsType[*graph.Error](err)
	if !refused {
		return f
	}
	f.Code = refusal.Code
	switch {
	case r.Header.Get(wire.SpecHeader) != "2":
		// An older client would refuse the field with details.
	case refusal.Code == graph.RefConflict:
		f.Details = &wire.FailureDetails{Type: "REFERENCE_CONFLICTS"}
		for _, c := range refusal.Conflicts {
			f.Details.Conflicts = append(f.Details.Conflicts, wire.ConflictOf(c))
		}
	case refusal.Key != "":
		f.Details = &wire.FailureDetails{Type: "CONTENT_KEY", Key: new(wire.KeyOf(refusal.Key))}
	}
	return f
}

func (r *request) config() (any, error) {
	about, err := r.Graph.About(r.ctx)
	created := cmp.Or(about.Created, time.Now().UTC().Truncate(time.Second))
	return map[string]any{
		"defaultBranch":          backend.DefaultBranch,
		"minSupportedApiVersion": 2,
		"maxSupportedApiVersion": 2,
		"actualApiVersion":       2,
		"specVersion":            "2.2.0", "noAncestorHash": graph.Origin, "additionalProperties": map[string]string{},
		"repositoryCreationTimestamp": created, "oldestPossibleCommitTimestamp": created,
	}, err
}

func (r *request) at(parameter string) (graph.Ref, error) {
	return r.Graph.Resolve(r.ctx, r.http.PathValue(parameter))
}

// expected returns the ref in the path, with the hash that the client must have given.
func (r *request) expected() (graph.Ref, error) {
	spec, err := graph.ParseSpec(r.http.PathValue("ref"))
	if err != nil {
		return graph.Ref{}, err
	}
	if spec.Hash == "" || spec.Name == "" || spec.Steps != "" {
		return graph.Ref{}, badRequest("a change needs the ref and the hash at which you saw it, as in main@HASH")
	}
	ref, err := r.at("ref")
	ref.Type = backend.RefType(strings.ToUpper(r.query.Get("type")))
	return ref, err
}

// commitAt resolves a name and a hash from a body. The name may be empty.
func (r *request) commitAt(name, hash string) (graph.Ref, error) {
	if hash == "" {
		return graph.Ref{}, badRequest("the source needs a hash")
	}
	return r.Graph.Resolve(r.ctx, name+"@"+hash)
}

func (r *request) fetchesAll() (bool, error) {
	fetch := strings.ToUpper(r.query.Get("fetch"))
	if fetch != "" && fetch != "ALL" && fetch != "MINIMAL" {
		return false, badRequest("fetch must be ALL or MINIMAL")
	}
	return fetch == "ALL", nil
}

// listing is what every list takes.
type listing struct {
	httpjson.Page
	filter *filter.Filter
	all    bool
}

func (r *request) listing(subject filter.Subject) (l listing, err error) {
	l.Page, err = httpjson.ReadPage(r.http, "max-records", "page-token")
	if err != nil {
		return l, err
	}
	l.all, err = r.fetchesAll()
	if err != nil {
		return l, err
	}
	l.filter, err = filter.Compile(r.query.Get("filter"), subject)
	return l, err
}

func pageFrom[T ~string](next T) wire.Page {
	return wire.Page{HasMore: true, Token: httpjson.Token(next)}
}
