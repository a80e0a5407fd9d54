package access

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/rights"
	"portolan/internal/server/httpjson"
)

const (
	issuerTime = 10 * time.Second // This bounds one request to the issuer.
	// The issuer is asked for a document at most this often, however many unknown tokens arrive.
	askingTime = time.Second
	// Its keys are read again this often, so that one which it has withdrawn stops working.
	keysTime = 10 * time.Minute
)

// issuer checks the tokens of an OIDC issuer.
type issuer struct {
	Options
	documents *documents

	mu       sync.Mutex
	verifier *oidc.IDTokenVerifier // It is nil until the issuer has answered.
	madeAt   time.Time
}

func newIssuer(ctx context.Context, opts Options) (*issuer, error) {
	address, err := url.Parse(opts.Issuer)
	if err != nil || !isSafe(address) {
		return nil, fault.Errorf(backend.ErrInvalid,
			"--oidc-issuer must be an https address, exactly as the claim iss has it; http is only for loopback")
	}
	if opts.Audience == "" {
		return nil, fault.Errorf(backend.ErrInvalid,
			"--oidc-issuer needs --oidc-audience, or a token that was meant for another service would work here")
	}
	i := &issuer{Options: opts, documents: &documents{answers: map[string]answer{}}}
	_, err = i.current(ctx)
	if mismatch, ok := errors.AsType[*oidc.IssuerMismatchError](err); ok {
		return nil, fault.Errorf(backend.ErrInvalid, "the issuer at %s calls itself %.200q; give --oidc-issuer exactly that",
			opts.Issuer, mismatch.Discovered)
	}
	if err != nil {
		opts.Log.Error("the OIDC issuer cannot be read, so its tokens are refused for now", "error", clip(err))
	}
	return i, nil
}

func clip(err error) string { return fmt.Sprintf("%.300v", err) }

// isSafe reports whether nobody on the way could replace what is read from an address.
func isSafe(address *url.URL) bool {
	host := address.Hostname()
	isLoopback := host == "localhost" || net.ParseIP(host).IsLoopback()
	return host != "" && (address.Scheme == "https" || (address.Scheme == "http" && isLoopback))
}

// current returns a verifier with fresh keys. While the issuer is down, it returns the last one.
func (i *issuer) current(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.verifier != nil && time.Since(i.madeAt) < keysTime {
		return i.verifier, nil
	}
	ctx = oidc.ClientContext(context.WithoutCancel(ctx), &http.Client{Transport: i.documents, Timeout: issuerTime})
	provider, err := oidc.NewProvider(ctx, i.Issuer)
	switch {
	case err == nil:
		i.verifier = provider.Verifier(&oidc.Config{ClientID: i.Audience})
	case i.verifier == nil:
		return nil, err
	default:
		i.Log.Warn("the OIDC issuer cannot be read, so its last keys stay in use", "error", clip(err))
	}
	i.madeAt = time.Now()
	return i.verifier, nil
}

func (i *issuer) forget() {
	i.mu.Lock()
	defer i.mu.Unlock()
	i.madeAt = time.Time{}
	i.documents.mu.Lock()
	defer i.documents.mu.Unlock()
	clear(i.documents.answers)
}

// identify gives the bearer of a token the rights of all the rules that its claims meet.
func (i *issuer) identify(ctx context.Context, raw string, rules []rule) (caller rights.Caller, err error) {
	if len(raw) > limits.BearerBytes {
		return caller, httpjson.Errorf(http.StatusUnauthorized, "the token is longer than the limit of %d KiB",
			limits.BearerBytes>>10)
	}
	verifier, err := i.current(ctx)
	if err != nil {
		i.Log.Error("the OIDC issuer cannot be read", "error", clip(err))
		return caller, httpjson.Errorf(http.StatusServiceUnavailable, "the token's issuer cannot be reached; try again")
	}
	var held claims
	token, err := verifier.Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&held)
	}
	if err != nil {
		return caller, httpjson.Errorf(http.StatusUnauthorized, "the token is not valid here (%s); get a new one", clip(err))
	}
	// Many issuers let a person type any address.
	verified := held["email_verified"]
	if verified != true && verified != "true" {
		delete(held, "email")
	}
	matched := false
	for _, r := range rules {
		if !held.meet(r.claims) {
			continue
		}
		matched = true
		caller.Refs = append(caller.Refs, r.caller.Refs...)
		if caller.Name == "" {
			caller.Name = r.caller.Name
		}
	}
	if caller.Name == "" {
		caller.Name = held.name(i.NameClaim)
	}
	if !matched {
		// The claims that the rules ask for are for the server's keeper to know, so only the log has them.
		i.Log.Warn("no rule for OIDC applies to a valid token", "caller", caller.Name,
			"claims_lacking", held.lacking(rules), "claims_held", slices.Sorted(maps.Keys(held)))
		return rights.Caller{Name: caller.Name}, httpjson.Errorf(http.StatusForbidden,
			"the token is valid, but no rule gives %q any rights; ask for a line in the server's file of tokens", caller.Name)
	}
	if caller.Name == "" {
		return rights.Caller{}, httpjson.Errorf(http.StatusForbidden, "the token has no claim that can name its bearer")
	}
	return caller, nil
}

// documents reads from the issuer within limits, and repeats each answer for a moment.
type documents struct {
	mu      sync.Mutex
	answers map[string]answer // They are kept by address.
}

type answer struct {
	http.Response
	body []byte
	err  error
	at   time.Time
}

func (d *documents) RoundTrip(r *http.Request) (*http.Response, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	a := d.answers[r.URL.String()]
	if time.Since(a.at) >= askingTime {
		a = fetch(r)
		a.at = time.Now()
		d.answers[r.URL.String()] = a
	}
	if a.err != nil {
		return nil, a.err
	}
	a.Body = io.NopCloser(bytes.NewReader(a.body))
	return &a.Response, nil
}

func fetch(r *http.Request) answer {
	if !isSafe(r.URL) {
		return answer{err: errors.New("keys are read only over https")}
	}
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return answer{err: err}
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, limits.IssuerBytes))
	return answer{Response: *response, body: body, err: err}
}
