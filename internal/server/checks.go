package server

import (
	"context"
	"net/http"
	"time"

	"portolan/internal/base/secret"
	"portolan/internal/catalog/tables"
	"portolan/internal/server/httpjson"
)

// checkTime bounds a check of the server's health.
const checkTime = 5 * time.Second

// check is something that the server needs.
type check struct {
	failure string
	run     func(*handler, context.Context) error
}

var (
	alive = []check{{"the catalog cannot be read", (*handler).readCatalog}}
	ready = []check{
		alive[0],
		{"the warehouse cannot be read", (*handler).readWarehouse},
		{"no token is in force", (*handler).readTokens},
	}
)

// openRoutes need no token, and tell nothing of what the catalog holds.
var openRoutes = map[string][]check{"/health": alive, "/healthz": alive, "/ready": ready, "/readyz": ready}

func (h *handler) pass(w http.ResponseWriter, r *http.Request, checks []check) error {
	ctx, cancel := context.WithTimeout(r.Context(), checkTime)
	defer cancel()
	for _, c := range checks {
		if err := c.run(h, ctx); err != nil {
			// Anybody may ask, so only the log has the cause.
			h.Log.Error(c.failure, "error", secret.Mask(err.Error()))
			return httpjson.Errorf(http.StatusServiceUnavailable, "%s", c.failure)
		}
	}
	httpjson.Write(w, http.StatusOK, map[string]string{"status": "ok"})
	return nil
}

func (h *handler) readCatalog(ctx context.Context) error {
	line, err := h.catalog.At(ctx, "")
	if err != nil {
		return err
	}
	_, err = line.Content(ctx, tables.KeyOf("health"))
	return err
}

func (h *handler) readWarehouse(ctx context.Context) error {
	files, err := h.catalog.Main.OpenStore(ctx, h.catalog.Warehouse)
	if err != nil {
		return err
	}
	// A listing, unlike a read, tells a missing bucket from a missing file.
	_, err = files.List(ctx, ".portolan-ready")
	return err
}

func (h *handler) readTokens(context.Context) error {
	if h.Access == nil {
		return nil
	}
	return h.Access.Closed()
}
