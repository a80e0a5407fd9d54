package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/base/rights"
	"portolan/internal/base/secret"
	wire "portolan/internal/graph/nessiewire"
	"portolan/internal/server/facade"
	"portolan/internal/server/httpjson"
	"portolan/internal/server/nessieapi"
	"portolan/internal/server/releaseapi"
	"portolan/internal/server/restapi"
)

const metricsPath = "/metrics"

type handler struct {
	Options
	catalog *facade.Catalog
	apis    []mount
	metrics *metrics
	origins http.CrossOriginProtection
	working chan struct{} // It holds a token for each API request that is being worked on.
}

func newHandler(catalog *facade.Catalog, opts Options, certificate *certificate) *handler {
	return &handler{
		Options: opts, catalog: catalog, apis: mounts(catalog), metrics: newMetrics(opts, certificate),
		working: make(chan struct{}, limits.Requests),
	}
}

// mount is an API, and the paths that lead to it. All other paths are those of the static tree.
type mount struct {
	httpjson.API
	name string
	has  func(path string) bool
}

func mounts(catalog *facade.Catalog) []mount {
	below := func(prefix string) func(string) bool {
		return func(path string) bool { return strings.HasPrefix(path, prefix+"/") }
	}
	// A collection that is called "iceberg" is still served.
	isREST := func(path string) bool { return below(restapi.Path)(path) && strings.Contains(path, "/v1/") }
	nessie := nessieapi.API{Repo: catalog.Repo}
	return []mount{
		{nessie, "nessie_v2", below(nessieapi.Path)},
		{nessie, "nessie_v1", below(nessieapi.PathV1)},
		{restapi.API{Catalog: catalog}, "iceberg", isREST},
		{releaseapi.API{Releaser: catalog.Releaser()}, "release", func(path string) bool { return path == releaseapi.Path }},
	}
}

// exchange is the reply to one request, and what the log and the metrics say of it.
type exchange struct {
	http.ResponseWriter
	status     int
	api, route string
	caller     string
}

func (w *exchange) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Write gives up on a client that has stopped reading.
func (w *exchange) Write(data []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(stallTime))
	return w.ResponseWriter.Write(data)
}

func (h *handler) ServeHTTP(writer http.ResponseWriter, r *http.Request) {
	start := time.Now()
	h.metrics.underWay.Inc()
	defer h.metrics.underWay.Dec()
	w := &exchange{ResponseWriter: writer, status: http.StatusOK, api: "static", route: "none"}
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Server", "portolan")
	controller := http.NewResponseController(writer)
	// The deadline of the connection's last reply must not cut this one short.
	_ = controller.SetWriteDeadline(time.Time{})
	if r.ContentLength != 0 {
		// The server lifts this deadline once the body has been read.
		_ = controller.SetReadDeadline(start.Add(bodyTime))
	}
	var err error
	at := slices.IndexFunc(h.apis, func(m mount) bool { return m.has(r.URL.Path) })
	if at >= 0 {
		err = h.answerAPI(w, r, h.apis[at])
	} else {
		err = h.answerOther(w, r)
	}
	if errors.Is(err, backend.ErrPostAdd) {
		h.metrics.warnings.Inc()
	} else if err != nil {
		status := httpjson.Status(err)
		httpjson.Write(w, status, h.apis[max(at, 0)].Failure(r, status, err))
	}
	took := time.Since(start)
	h.metrics.count(w, took)
	h.log(w, r, took, err)
}

func (h *handler) log(w *exchange, r *http.Request, took time.Duration, err error) {
	level := slog.LevelInfo
	details := []any{"method", r.Method, "path", fmt.Sprintf("%.500s", r.URL.Path), "client", r.RemoteAddr}
	if w.caller != "" {
		details = append(details, "caller", w.caller)
	}
	if err != nil {
		details = append(details, "error", secret.Mask(fmt.Sprintf("%.1000v", err)))
	}
	if errors.Is(err, backend.ErrPostAdd) {
		level = slog.LevelWarn
	} else if w.status >= http.StatusInternalServerError {
		level = slog.LevelError
	}
	details = append(details, "status", w.status, "ms", float64(took.Microseconds())/1000)
	h.Log.Log(r.Context(), level, "request", details...)
}

// answerOther answers a request that is for no API, unless it returns an error.
func (h *handler) answerOther(w *exchange, r *http.Request) error {
	checks, isOpen := openRoutes[r.URL.Path]
	if isOpen || r.URL.Path == metricsPath {
		w.api, w.route = "server", r.URL.Path
	}
	if isOpen {
		return h.pass(w, r, checks)
	}
	if _, err := h.admit(w, r); err != nil {
		return err
	}
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		return httpjson.NoRoute(r, false)
	}
	if r.URL.Path == metricsPath {
		h.metrics.ServeHTTP(w, r)
		return nil
	}
	w.route = "file"
	// Reading changes no ref, whoever reads.
	return h.static(w, r.WithContext(rights.As(r.Context(), rights.Caller{})))
}

// answerAPI writes the reply, unless it returns an error that does not match ErrPostAdd.
func (h *handler) answerAPI(w *exchange, r *http.Request, api mount) error {
	w.api = api.name
	caller, err := h.admit(w, r)
	if err != nil {
		return err
	}
	// Which refs the caller may change is checked where a ref is changed, from this context.
	ctx, cancel := context.WithCancel(rights.As(r.Context(), caller))
	defer cancel()
	call, err := api.Match(r.WithContext(ctx))
	if err != nil {
		return err
	}
	w.route = call.Route
	switch {
	case call.Writes && h.ReadOnly:
		return httpjson.Errorf(http.StatusForbidden, "this server is read-only")
	case call.Writes && len(caller.Refs) == 0:
		return rights.Check(ctx, backend.DefaultBranch)
	case call.Writes:
		defer time.AfterFunc(writingTime, cancel).Stop()
	default:
		defer time.AfterFunc(readingTime, cancel).Stop()
	}
	value, err := h.run(ctx, call)
	if errors.Is(err, backend.ErrPostAdd) {
		// The change stands, and the client must not make it again.
		w.Header().Set(wire.WarningHeader, "STAC or the remote could not be brought up to date; run 'portolan sync'")
	} else if err != nil {
		return err
	}
	httpjson.Write(w, http.StatusOK, value)
	return err
}

// run makes a call once few enough others are being worked on.
func (h *handler) run(ctx context.Context, call httpjson.Call) (any, error) {
	select {
	case h.working <- struct{}{}:
		defer func() { <-h.working }()
		return call.Run()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// admit returns who has sent a request, if they are let in.
func (h *handler) admit(w *exchange, r *http.Request) (caller rights.Caller, err error) {
	host := (&url.URL{Host: r.Host}).Hostname()
	switch {
	case h.Access != nil:
		caller, err = h.Access.Identify(r)
		w.caller = caller.Name
	case h.Open || strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback():
		caller.Refs = []string{rights.Everything}
	default:
		// With no tokens, any web page that the user opens could send requests to loopback.
		err = httpjson.Errorf(http.StatusForbidden, "with no tokens this server answers only to localhost, and not to "+
			"%.100q; behind a proxy, use --token-file or --no-auth", host)
	}
	if err != nil {
		if httpjson.Status(err) == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", `Bearer realm="portolan"`)
		}
		return caller, err
	}
	if err := h.origins.Check(r); err != nil {
		return caller, httpjson.Errorf(http.StatusForbidden, "a web page of another site may change nothing here")
	}
	if h.ReadOnly {
		caller.Refs = nil
	}
	return caller, nil
}
