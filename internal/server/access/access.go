// Package access tells who has sent a request, from a file of tokens and from an OIDC issuer.
package access

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"portolan/internal/base/rights"
	"portolan/internal/server/httpjson"
)

// Options says whom to let in.
type Options struct {
	File string // File has the tokens, and the rules for the issuer's.

	Issuer    string // Issuer is the address of an OIDC issuer, or empty.
	Audience  string // The issuer's tokens must be meant for this.
	NameClaim string // If it is empty, a person's name is their verified email, or else their subject.

	Log *slog.Logger
}

// Gate is safe for concurrent use.
type Gate struct {
	file   *tokenFile
	issuer *issuer // It is nil if there is none.
}

// Open reads the file of tokens. An issuer that cannot be reached yet is tried again when a client
// brings one of its tokens, so that the file's own tokens do not depend on it.
func Open(ctx context.Context, opts Options) (g *Gate, err error) {
	g = new(Gate)
	g.file, err = openFile(opts.File, opts.Issuer != "", opts.Log)
	if err != nil {
		return nil, err
	}
	if opts.Issuer != "" {
		g.issuer, err = newIssuer(ctx, opts)
	}
	return g, err
}

// Identify returns the sender of a request, whose token is a bearer's or the password in an address.
func (g *Gate) Identify(r *http.Request) (rights.Caller, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if user, password, basic := r.BasicAuth(); basic {
		secret = cmp.Or(password, user)
	} else if !strings.EqualFold(scheme, "Bearer") {
		secret = ""
	}
	secret = strings.TrimSpace(secret)
	rules := g.file.current(false)
	if caller, known := rules.tokens[sha256.Sum256([]byte(secret))]; known {
		return caller, nil
	}
	if g.issuer != nil && strings.Count(secret, ".") == 2 {
		return g.issuer.identify(r.Context(), secret, rules.oidc)
	}
	return rights.Caller{}, httpjson.Errorf(http.StatusUnauthorized,
		"this server needs one of its tokens, as 'Authorization: Bearer TOKEN'")
}

// Reload reads the file of tokens now, and forgets the issuer's keys.
func (g *Gate) Reload() {
	g.file.current(true)
	if g.issuer != nil {
		g.issuer.forget()
	}
}

// Broken returns what is wrong with the file of tokens, or nil.
func (g *Gate) Broken() error { return g.file.current(false).problem }

// Closed returns an error if no rule is in force, so that nobody can get in.
func (g *Gate) Closed() error {
	rules := g.file.current(false)
	if len(rules.tokens)+len(rules.oidc) > 0 {
		return nil
	}
	return errors.Join(errors.New("no token is in force"), rules.problem)
}
