// Package nessieapi is Nessie's REST API: a server of versions 1 and 2, and a client of version 2.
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
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/repo"
	"portolan/internal/server/httpjson"
)

// Path is where version 2 of the API is.
const Path = wire.Path

// API serves a catalog. Repo is nil on the iceberg backend, which has no commits to serve.
type API struct{ Repo *repo.Repo }

// request is one call.
type request struct {
	*repo.Repo
	http  *http.Request
	ctx   context.Context
	query url.Values
	// These name the query's parameters for paging, which the versions spell differently.
	pageSize, pageToken string
}

type handler = func(*request) (any, error)

var routes = []httpjson.Route[*request]{
	{Pattern: "GET config", Handle: (*request).config},
	{Pattern: "GET config/repository", Handle: (*request).repositoryConfig},
	{Pattern: "GET trees", Handle: (*request).listRefs},
	{Pattern: "POST trees", Handle: (*request).createRef},
	{Pattern: "GET trees/{ref}", Handle: (*request).getRef},
	{Pattern: "PUT trees/{ref}", Handle: (*request).assignRef},
	{Pattern: "DELETE trees/{ref}", Handle: (*request).deleteRef},
	{Pattern: "GET trees/{ref}/entries", Handle: atRef((*request).entries)},
	{Pattern: "GET trees/{ref}/history", Handle: atRef((*request).history)},
	{Pattern: "GET trees/{ref}/diff/{to}", Handle: atRef((*request).diff)},
	{Pattern: "GET trees/{ref}/contents/{key}", Handle: atRef((*request).content)},
	{Pattern: "GET trees/{ref}/contents", Handle: atRef((*request).contents)},
	{Pattern: "POST trees/{ref}/contents", Handle: atRef((*request).contents), Reads: true},
	{Pattern: "POST trees/{ref}/history/commit", Handle: (*request).commit},
	{Pattern: "POST trees/{ref}/history/merge", Handle: replayer(graph.Merge)},
	{Pattern: "POST trees/{ref}/history/transplant", Handle: replayer(graph.Transplant)},
}

// Patterns lists the routes of both versions.
func (API) Patterns() []string {
	return slices.Concat(httpjson.Patterns(Path, routes), httpjson.Patterns(PathV1, routesV1))
}

// Match implements httpjson.API.
func (a API) Match(r *http.Request) (httpjson.Call, error) {
	if a.Repo == nil {
		return httpjson.Call{}, httpjson.Errorf(http.StatusNotFound,
			"this catalog has the iceberg backend, and so no Nessie API; use /iceberg, or run 'portolan migrate'")
	}
	call := &request{Repo: a.Repo, http: r, ctx: r.Context(), pageSize: "max-records", pageToken: "page-token"}
	offered, segments := routes, joinRefs(httpjson.Segments(r, Path))
	if strings.HasPrefix(r.URL.Path, PathV1+"/") {
		offered, segments = routesV1, httpjson.Segments(r, PathV1)
		call.pageSize, call.pageToken = "maxRecords", "pageToken"
	}
	route, known := httpjson.Match(offered, r, segments)
	if route == nil {
		return httpjson.Call{}, httpjson.NoRoute(r, known)
	}
	query, err := url.ParseQuery(strings.ReplaceAll(r.URL.RawQuery, ";", "%3B"))
	if err != nil {
		// Otherwise a filter might be left out unnoticed.
		return httpjson.Call{}, graph.Invalidf("the query cannot be read: %v", err)
	}
	call.query = query
	return route.Bind(r, call), nil
}

// joinRefs makes one segment of a ref with a slash, which may be written bare if an @ then marks its end.
func joinRefs(segments []string) []string {
	for start := 1; start < len(segments); start += 2 {
		end := slices.IndexFunc(segments[start:], func(s string) bool { return strings.Contains(s, "@") })
		holdsRef := start == 1 || segments[start-1] == "diff"
		if holdsRef && end > 0 && !slices.Contains([]string{"diff", "contents"}, segments[start+1]) {
			segments = slices.Replace(segments, start, start+end+1, strings.Join(segments[start:start+end+1], "/"))
		}
	}
	return segments
}

var codes = map[int]graph.Code{
	http.StatusBadRequest:            graph.BadRequest,
	http.StatusForbidden:             "FORBIDDEN",
	http.StatusConflict:              graph.RefConflict,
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
	if own, ok := errors.AsType[*httpjson.Error](err); ok {
		f.Code = cmp.Or(graph.Code(own.Type), f.Code)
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
		"defaultBranch":                 backend.DefaultBranch,
		"minSupportedApiVersion":        1,
		"maxSupportedApiVersion":        2,
		"actualApiVersion":              2,
		"specVersion":                   "2.2.0",
		"noAncestorHash":                graph.Origin,
		"repositoryCreationTimestamp":   created,
		"oldestPossibleCommitTimestamp": created,
	}, err
}

// repositoryConfig lists the settings that Nessie's own tools store, of which there are none.
func (*request) repositoryConfig() (any, error) { return struct{}{}, nil }

// shown returns a content as the API has it. c may be nil.
func (r *request) shown(key graph.Key, c *graph.Content) *wire.Content {
	return wire.ContentOf(key, c, r.Absolute)
}

// atRef returns a route that is given the commit that its path names.
func atRef(handle func(*request, graph.Ref) (any, error)) handler {
	return func(r *request) (any, error) {
		at, err := r.at("ref")
		if err != nil {
			return nil, err
		}
		return handle(r, at)
	}
}

// at resolves the ref that a part of the path names.
func (r *request) at(parameter string) (graph.Ref, error) {
	return r.Graph.Resolve(r.ctx, r.http.PathValue(parameter))
}

// expected returns the ref in the path, with the hash that the client must have given. Steps may
// lead back from that hash, but not from the ref's head, which may have moved since the client saw it.
func (r *request) expected() (graph.Ref, error) {
	spec, err := graph.ParseSpec(r.http.PathValue("ref"))
	if err != nil {
		return graph.Ref{}, err
	}
	if spec.Hash == "" || spec.Name == "" {
		return graph.Ref{}, graph.Invalidf("a change needs the ref and the hash at which you saw it, as in main@HASH")
	}
	ref := graph.Ref{Name: spec.Name, Hash: spec.Hash}
	if spec.Steps != "" || len(spec.Hash) < len(graph.Origin) {
		ref, err = r.at("ref")
	}
	ref.Type = r.refType()
	return ref, err
}

// commitAt resolves the source of a change, which a body gives by a hash and perhaps a name.
func (r *request) commitAt(name, hash string) (graph.Ref, error) {
	if hash == "" || strings.ContainsAny(hash[:1], "~^*") {
		return graph.Ref{}, graph.Invalidf("the source needs a hash, as in HASH or HASH~1")
	}
	return graph.ResolveTarget(r.ctx, r.Graph.Resolve, name+"@"+hash)
}
