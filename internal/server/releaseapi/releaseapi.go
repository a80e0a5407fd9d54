// Package releaseapi is the route through which an engine's user releases a collection: a server of
// it, and a client.
package releaseapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"

	"portolan/internal/repo/clients"
	"portolan/internal/review/gates"
	"portolan/internal/server/httpjson"
)

// Path is where the API is.
const Path = "/api/release"

// API serves a catalog of either backend.
type API struct{ clients.Releaser }

type request struct {
	API
	http *http.Request
}

var routes = []httpjson.Route[request]{
	{Pattern: "GET release", Handle: request.about},
	{Pattern: "POST release", Handle: request.release},
}

// Patterns implements httpjson.API.
func (API) Patterns() []string { return httpjson.Patterns("/api", routes) }

// Match implements httpjson.API.
func (a API) Match(r *http.Request) (httpjson.Call, error) {
	route, known := httpjson.Match(routes, r, httpjson.Segments(r, "/api"))
	if route == nil {
		return httpjson.Call{}, httpjson.NoRoute(r, known)
	}
	return route.Bind(r, request{a, r}), nil
}

type about struct {
	Branches bool `json:"branches"`
}

func (r request) about() (any, error) { return about{r.Repo != nil}, nil }

func (r request) release() (any, error) {
	var body json.RawMessage
	if err := httpjson.Read(r.http, &body); err != nil {
		return nil, err
	}
	var asked clients.Release
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields() // A misspelt "dry_run" or "ref" must not make a public version.
	if err := decoder.Decode(&asked); err != nil {
		return nil, httpjson.Errorf(http.StatusBadRequest, "a release takes collection, and perhaps ref, message, "+
			"version, bump, breaking, allow and dry_run: %.200v", err)
	}
	if r.http.URL.RawQuery != "" {
		return nil, httpjson.Errorf(http.StatusBadRequest, "a release takes nothing in its address; put it all in the body")
	}
	return r.Release(r.http.Context(), asked)
}

type failure struct {
	Status  int    `json:"status"`
	Message string `json:"message"`
	Gates   bool   `json:"failed_gates,omitempty"`
}

// Failure implements httpjson.API.
func (API) Failure(_ *http.Request, status int, err error) any {
	return failure{status, err.Error(), errors.Is(err, gates.ErrFailed)}
}
