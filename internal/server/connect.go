package server

import (
	"context"
	"errors"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/graph"
	"portolan/internal/repo/statements"
	"portolan/internal/server/nessieapi"
	"portolan/internal/server/releaseapi"
)

// Connect reaches a server for the statement CONNECT TO. An option may give another token, also
// as Nessie's own command line takes it.
func Connect(ctx context.Context, address, token string, options map[string]string) (none statements.Target, _ error) {
	for name, value := range options {
		switch strings.TrimPrefix(name, "nessie.") {
		case "token", "authentication.token":
			token = value
		case "authentication.type":
		default:
			return none, fault.Errorf(backend.ErrInvalid,
				"CONNECT has no option %.80q; it takes token, or nessie.authentication.token", name)
		}
	}
	releaser := releaseapi.Client{Address: address, Token: token}
	client, err := nessieapi.Connect(ctx, address, token)
	if err == nil {
		return statements.Target{Catalog: client, Releaser: releaser}, nil
	}
	_, answered := errors.AsType[*graph.Error](err)
	if answered && releaser.HasNoBranches(ctx) {
		return statements.Target{Releaser: releaser, NoCatalog: err}, nil
	}
	return none, err
}
