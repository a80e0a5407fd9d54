// Package restapi is the Iceberg REST catalog API.
package restapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/catalog/hosted"
	"portolan/internal/catalog/tables"
	"portolan/internal/collection/admit"
	"portolan/internal/graph"
	"portolan/internal/review/gates"
	"portolan/internal/server/facade"
	"portolan/internal/server/httpjson"
)

// Path is where the API is.
const Path = "/iceberg"

// API serves a catalog.
type API struct{ *facade.Catalog }

// request is one call.
type request struct {
	*facade.Catalog
	http *http.Request
	ctx  context.Context
	ref  string // It is a spec, and is empty for the default branch.
	path target // It is what the path names, if that has a namespace.
}

type route = httpjson.Route[*request]

const (
	aNamespace = "namespaces/{namespace}"
	aTable     = aNamespace + "/tables/{table}"
	aView      = aNamespace + "/views/{view}"
)

// routes follow "v1/{prefix}/". The config lists them as its endpoints.
var routes = []route{
	{Pattern: "GET namespaces", Handle: (*request).listNamespaces},
	{Pattern: "POST namespaces", Handle: (*request).createNamespace},
	{Pattern: "GET " + aNamespace, Handle: (*request).loadNamespace},
	{Pattern: "HEAD " + aNamespace, Handle: exists(graph.Namespace)},
	{Pattern: "DELETE " + aNamespace, Handle: drop(graph.Namespace)},
	{Pattern: "POST " + aNamespace + "/properties", Handle: (*request).updateNamespace},

	{Pattern: "GET " + aNamespace + "/tables", Handle: list(graph.Table)},
	{Pattern: "POST " + aNamespace + "/tables", Handle: (*request).createTable},
	{Pattern: "POST " + aNamespace + "/register", Handle: (*request).registerTable},
	{Pattern: "GET " + aTable, Handle: (*request).loadTable},
	{Pattern: "HEAD " + aTable, Handle: exists(graph.Table)},
	{Pattern: "POST " + aTable, Handle: (*request).updateTable},
	{Pattern: "DELETE " + aTable, Handle: drop(graph.Table)},
	{Pattern: "GET " + aTable + "/credentials", Handle: (*request).credentials},
	{Pattern: "POST " + aTable + "/metrics", Handle: exists(graph.Table), Reads: true},
	{Pattern: "POST tables/rename", Handle: rename(graph.Table)},
	{Pattern: "POST transactions/commit", Handle: (*request).transaction},

	{Pattern: "GET " + aNamespace + "/views", Handle: list(graph.SQLView)},
	{Pattern: "POST " + aNamespace + "/views", Handle: (*request).createView},
	{Pattern: "GET " + aView, Handle: (*request).loadView},
	{Pattern: "HEAD " + aView, Handle: exists(graph.SQLView)},
	{Pattern: "POST " + aView, Handle: (*request).updateView},
	{Pattern: "DELETE " + aView, Handle: drop(graph.SQLView)},
	{Pattern: "POST views/rename", Handle: rename(graph.SQLView)},
}

// unprefixed routes follow "v1/".
var unprefixed = []route{
	{Pattern: "GET config", Handle: (*request).config},
	{Pattern: "POST oauth/tokens", Reads: true, Handle: func(*request) (any, error) {
		return nil, httpjson.Errorf(http.StatusNotImplemented,
			"this server issues no tokens; give the client one as its token, or your OIDC issuer's as oauth2-server-uri")
	}},
}

// Patterns implements httpjson.API.
func (API) Patterns() []string {
	return append(httpjson.Patterns(Path+"/v1", unprefixed), httpjson.Patterns(Path+"/v1/{prefix}", routes)...)
}

// Match reads /iceberg[/REF]/v1[/PREFIX]/ROUTE. A ref may have slashes, and even a
// part "v1", so each way to split the path is tried.
func (a API) Match(r *http.Request) (httpjson.Call, error) {
	segments := httpjson.Segments(r, Path)
	known := false
	for at, segment := range segments {
		if segment != "v1" {
			continue
		}
		ref, rest := strings.Join(segments[:at], "/"), segments[at+1:]
		found, hasPath := httpjson.Match(slices.Concat(unprefixed, routes), r, rest)
		known = known || hasPath
		if found == nil && len(rest) > 1 {
			ref = rest[0]
			found, hasPath = httpjson.Match(routes, r, rest[1:])
			known = known || hasPath
		}
		if found != nil {
			return a.bind(found, r, refOf(ref)), nil
		}
	}
	return httpjson.Call{}, httpjson.NoRoute(r, known)
}

// bind returns the call of a route, which first reads the names in the path.
func (a API) bind(found *route, r *http.Request, ref string) httpjson.Call {
	request := &request{Catalog: a.Catalog, http: r, ctx: r.Context(), ref: ref}
	call := found.Bind(r, request)
	call.Run = func() (any, error) {
		if err := request.readPath(); err != nil {
			return nil, err
		}
		return found.Handle(request)
	}
	return call
}

func (r *request) readPath() (err error) {
	if r.http.PathValue("namespace") == "" {
		return nil
	}
	if err := r.readPluses(); err != nil {
		return err
	}
	r.path, err = r.inPath()
	return err
}

// refOf reads "ref" or "ref|warehouse", which some clients escape a second time.
func refOf(prefix string) string {
	once, err := url.PathUnescape(prefix)
	if err == nil {
		prefix = once
	}
	ref, _, _ := strings.Cut(prefix, "|")
	return strings.ReplaceAll(ref, "\x1f", "/")
}

func (r *request) config() (any, error) {
	// DuckDB's ATTACH has only a warehouse to name, so that may be the ref.
	warehouse := r.http.URL.Query().Get("warehouse")
	if r.ref == "" && warehouse != "" {
		_, err := r.At(r.ctx, warehouse)
		if err == nil {
			r.ref = warehouse
		} else if isMeantAsRef(warehouse) {
			// A misspelt ref must not lead a client to main.
			return nil, err
		}
	}
	if _, err := r.At(r.ctx, r.ref); err != nil {
		return nil, err
	}
	base := httpjson.Base(r.http)
	overrides := map[string]string{"uri": base + Path + "/"}
	if r.Repo != nil {
		maps.Copy(overrides, map[string]string{
			"nessie.iceberg-base-uri":    base + Path + "/",
			"nessie.core-base-uri":       base + "/api/",
			"nessie.catalog-base-uri":    base + "/catalog/v1/",
			"nessie.is-nessie-catalog":   "true",
			"nessie.prefix-pattern":      "{ref}|{warehouse}",
			"nessie.default-branch.name": backend.DefaultBranch,
		})
	}
	defaults := map[string]string{
		"prefix":    url.PathEscape(strings.ReplaceAll(cmp.Or(r.ref, backend.DefaultBranch), "/", "\x1f")),
		"warehouse": r.Warehouse, "rest-page-size": "200", "rest-metrics-reporting-enabled": "false",
	}
	endpoints := httpjson.Patterns("/v1/{prefix}", routes)
	return map[string]any{"overrides": overrides, "endpoints": endpoints, "defaults": defaults}, nil
}

// isMeantAsRef tells a ref, with or without a hash and steps, from a location and from the usual names of a warehouse.
func isMeantAsRef(warehouse string) bool {
	name := warehouse[:strings.IndexAny(warehouse+"@", "@~^*")]
	isUsual := warehouse == "warehouse" || warehouse == tables.Name || strings.HasPrefix(warehouse, "~/")
	return !isUsual && (name == "" || graph.IsHash(name) || graph.CheckName(name) == nil)
}

func (r *request) writer() admit.Writer {
	if r.http.Header.Get(hosted.ColleagueHeader) != "" {
		return admit.Colleague
	}
	return admit.Foreign
}

var exceptions = map[int]string{
	http.StatusUnauthorized:        "NotAuthorizedException",
	http.StatusForbidden:           "ForbiddenException",
	http.StatusNotFound:            "NotFoundException",
	http.StatusConflict:            "CommitFailedException",
	http.StatusInternalServerError: "InternalServerError",
	http.StatusNotImplemented:      "UnsupportedOperationException",
	http.StatusServiceUnavailable:  "ServiceUnavailableException",
}

var exceptionsByCode = map[graph.Code]string{
	graph.RefNotFound:     "NoSuchReferenceException",
	graph.ContentNotFound: "NoSuchTableException",
}

// Failure implements httpjson.API.
func (API) Failure(_ *http.Request, status int, err error) any {
	exception := cmp.Or(exceptions[status], "BadRequestException")
	if own, ok := errors.AsType[*httpjson.Error](err); ok {
		exception = cmp.Or(own.Type, exception)
	} else if refused, ok := errors.AsType[*graph.Error](err); ok {
		exception = cmp.Or(exceptionsByCode[refused.Code], exception)
	} else if errors.Is(err, gates.ErrFailed) {
		exception = hosted.GateException
	}
	return map[string]any{"error": map[string]any{"message": err.Error(), "type": exception, "code": status}}
}
