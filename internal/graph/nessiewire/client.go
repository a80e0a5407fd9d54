package nessiewire

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/graph"
)

// Client is a catalog that a server has.
type Client struct {
	DefaultBranch string
	IsPortolan    bool // The server is "portolan serve".

	base  *url.URL
	token string
}

// ErrNoToken is the error of a call whose token is missing or not accepted.
var ErrNoToken = fault.Errorf(fs.ErrPermission,
	"the server needs one of its tokens; put it in PORTOLAN_TOKEN, or give CONNECT the clause USING token = '...'")

var apiPath = regexp.MustCompile(`(/api(/v\d)?|/iceberg(/.*)?)?/*$`)

// Endpoint returns the address of a path on a server, which is given by its address or by that of any of its APIs.
func Endpoint(address, path string) (*url.URL, error) {
	at, err := url.Parse(strings.TrimSpace(address))
	if err != nil || (at.Scheme != "http" && at.Scheme != "https") || at.Host == "" {
		return nil, fault.Errorf(backend.ErrInvalid, "the server's address must be like http://127.0.0.1:19120%s", Path)
	}
	root := apiPath.ReplaceAllString(at.Path, "")
	return &url.URL{Scheme: at.Scheme, User: at.User, Host: at.Host, Path: root + path}, nil
}

// WarningHeader is in the reply to a change that stands, although what should have followed it has failed.
const WarningHeader = "Portolan-Warning"

var httpClient = &http.Client{Timeout: 15 * time.Minute, CheckRedirect: checkRedirect}

// checkRedirect refuses a redirect that would turn a change into a read, whose success would pass for the change's.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const most = 10
	if next.Method != earlier[0].Method {
		return fault.Errorf(backend.ErrInvalid, "it redirects to %s://%s in a way that drops a %s request; use that address",
			next.URL.Scheme, next.URL.Host, earlier[0].Method)
	}
	if len(earlier) >= most {
		return fmt.Errorf("stopped after %d redirects", most)
	}
	return nil
}

// Send makes a request, with body as JSON unless it is nil. The caller closes the answer's body.
func Send(ctx context.Context, method, address, token string, body any) (*http.Response, error) {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body) // Strings, numbers and times always encode.
	}
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, SpecHeader: {"2"}}
	token = strings.Trim(token, "\ufeff \t\r\n") // One that was read from a file may still have its line end.
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	return httpClient.Do(request)
}

// Connect reaches a server by its address, or by that of either of its APIs.
func Connect(ctx context.Context, address, token string) (*Client, error) {
	base, err := Endpoint(address, Path)
	if err != nil {
		return nil, err
	}
	c := &Client{base: base, token: token}
	var config struct {
		MaxSupportedAPIVersion int
		DefaultBranch          string
	}
	header, err := c.call(ctx, http.MethodGet, "config", nil, &config)
	if _, refused := errors.AsType[*graph.Error](err); refused {
		return nil, fmt.Errorf("%s is not Nessie's API (%w); check the address", c.Address(), err)
	}
	if err != nil {
		return nil, err
	}
	if config.MaxSupportedAPIVersion < 2 {
		return nil, fault.Errorf(backend.ErrUnsupported, "%s is not version 2 of Nessie's API; check the address",
			c.Address())
	}
	c.DefaultBranch, c.IsPortolan = config.DefaultBranch, header.Get("Server") == "portolan"
	return c, nil
}

// Address returns the address of the server's API, without credentials.
func (c *Client) Address() string {
	base := *c.base
	base.User = nil
	return base.String()
}

// Call sends body, if it is not nil, to a path below the API's own, and decodes the answer into reply.
// Together with an error that matches backend.ErrPostAdd, the reply stands.
func (c *Client) Call(ctx context.Context, method, path string, body, reply any) error {
	header, err := c.call(ctx, method, path, body, reply)
	if err == nil && header.Get(WarningHeader) != "" {
		return fault.Errorf(backend.ErrPostAdd, "the change was made, but on the server %.300s", header.Get(WarningHeader))
	}
	return err
}

// call also returns the answer's header.
func (c *Client) call(ctx context.Context, method, path string, body, reply any) (http.Header, error) {
	response, err := Send(ctx, method, c.base.String()+"/"+path, c.token, body)
	if errors.Is(err, backend.ErrInvalid) {
		return nil, fmt.Errorf("%s: %w", c.Address(), errors.Unwrap(err))
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be reached (%w); check that the server is running there",
			c.Address(), errors.Unwrap(err))
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, limits.DocumentBytes))
	if err != nil {
		return nil, err
	}
	var f Failure
	switch response.StatusCode {
	case http.StatusUnauthorized: // Nessie's own reply has no body.
		return nil, ErrNoToken
	case http.StatusOK:
		if json.Unmarshal(data, reply) == nil {
			return response.Header, nil
		}
	default:
		if json.Unmarshal(data, &f) == nil && f.Message != "" {
			return nil, f.err()
		}
	}
	return nil, fmt.Errorf("%s answered %s, and not as Nessie's API does; check the address", c.Address(), response.Status)
}

func (f Failure) err() error {
	switch {
	case f.Status == http.StatusForbidden:
		return fault.Errorf(fs.ErrPermission, "the server refused: %s", f.Message)
	case f.Status >= http.StatusInternalServerError:
		return errors.New("the server failed: " + f.Message)
	}
	return &graph.Error{Code: f.Code, Message: f.Message}
}

// Pages calls visit with each page of a list, until it returns false.
func Pages[T any](ctx context.Context, c *Client, path string, visit func(T) Page) error {
	for next := (Page{HasMore: true}); next.HasMore; {
		var reply T
		if err := c.Call(ctx, http.MethodGet, path+"page-token="+url.QueryEscape(next.Token), nil, &reply); err != nil {
			return err
		}
		previous := next.Token
		next = visit(reply)
		if next.HasMore && next.Token == previous {
			return fmt.Errorf("%s gives the same page over and over", c.Address())
		}
	}
	return nil
}
