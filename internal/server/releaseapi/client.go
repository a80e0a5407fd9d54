package releaseapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/secret"
	"portolan/internal/graph/nessiewire"
	"portolan/internal/repo/clients"
)

// Client releases through a server.
type Client struct {
	Address string // Address is that of the server, or of either of its catalog APIs.
	Token   string
}

var families = map[int]error{
	http.StatusBadRequest: backend.ErrInvalid, http.StatusNotFound: backend.ErrNotFound,
	http.StatusConflict: backend.ErrConflict, http.StatusUnauthorized: fs.ErrPermission,
	http.StatusForbidden: fs.ErrPermission,
}

// HasNoBranches reports whether the server answers, and has the iceberg backend.
func (c Client) HasNoBranches(ctx context.Context) bool {
	reply := about{Branches: true}
	return c.call(ctx, http.MethodGet, nil, &reply) == nil && !reply.Branches
}

// Release is clients.Releaser's.
func (c Client) Release(ctx context.Context, asked clients.Release) (done clients.Released, err error) {
	if err := c.call(ctx, http.MethodPost, asked, &done); err != nil {
		return done, err
	}
	if done.Warning != "" {
		return done, fault.Errorf(backend.ErrPostAdd, "on the server, %s", done.Warning)
	}
	return done, nil
}

func (c Client) call(ctx context.Context, method string, body, reply any) error {
	at, err := nessiewire.Endpoint(c.Address, Path)
	if err != nil {
		return err
	}
	response, err := nessiewire.Send(ctx, method, at.String(), c.Token, body)
	if errors.Is(err, backend.ErrInvalid) {
		return fmt.Errorf("%s: %w", at.Host, errors.Unwrap(err))
	}
	if err != nil {
		return fmt.Errorf("no answer came (%s); run RELEASE again, which makes no second version", secret.Mask(err.Error()))
	}
	defer response.Body.Close()
	decoder := json.NewDecoder(io.LimitReader(response.Body, limits.DocumentBytes))
	if response.StatusCode == http.StatusOK && decoder.Decode(reply) == nil {
		return nil
	}
	var f failure
	if decoder.Decode(&f) != nil || f.Message == "" {
		return fault.Errorf(backend.ErrUnsupported,
			"%s answered %s; only 'portolan serve' can release", secret.Mask(at.String()), response.Status)
	}
	if family := families[response.StatusCode]; family != nil {
		return fault.Errorf(family, "the server refused: %s", f.Message)
	}
	return errors.New("the server failed: " + f.Message)
}
