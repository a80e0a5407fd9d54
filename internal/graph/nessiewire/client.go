package nessiewire

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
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
	http  *http.Client
}

// ErrNoToken is the error of a call whose token is missing or not accepted.
var ErrNoToken = fault.Errorf(fs.ErrPermission,
	"the server needs one of its tokens; put it in PORTOLAN_TOKEN, or give CONNECT the clause USING token = '...'")

// historyPage is how many commits are asked for at once.
const historyPage = 250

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

// Authorize gives a request a token, if there is one. A token that was read from a file may still have its line end.
func Authorize(request *http.Request, token string) {
	token = strings.Trim(token, "\ufeff \t\r\n")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
}

// Connect reaches a server by its address, or by that of either of its APIs.
func Connect(ctx context.Context, address, token string) (*Client, error) {
	base, err := Endpoint(address, Path)
	if err != nil {
		return nil, err
	}
	c := &Client{base: base, token: token, http: &http.Client{Timeout: 15 * time.Minute}}
	var config struct {
		MaxSupportedAPIVersion int
		DefaultBranch          string
	}
	header := http.Header{}
	err = c.call(ctx, http.MethodGet, "config", nil, &config, header)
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

// Tree returns the path of a ref.
func Tree(ref graph.Ref) string {
	if ref.Hash == "" {
		return "trees/" + url.PathEscape(ref.Name)
	}
	return "trees/" + url.PathEscape(ref.Name+"@"+string(ref.Hash))
}

// Call sends body, if it is not nil, to a path below the API's own, and decodes the answer into reply.
func (c *Client) Call(ctx context.Context, method, path string, body, reply any) error {
	return c.call(ctx, method, path, body, reply, http.Header{})
}

// call also copies the answer's header.
func (c *Client) call(ctx context.Context, method, path string, body, reply any, header http.Header) error {
	var data []byte
	if body != nil {
		data, _ = json.Marshal(body) // Strings, numbers and times always encode.
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base.String()+"/"+path, bytes.NewReader(data))
	if err != nil {
		return err
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}, SpecHeader: {"2"}}
	Authorize(request, c.token)
	response, err := c.http.Do(request)
	if err != nil {
		return fmt.Errorf("%s cannot be reached (%w); check that the server is running there",
			c.Address(), errors.Unwrap(err))
	}
	defer response.Body.Close()
	maps.Copy(header, response.Header)
	data, err = io.ReadAll(io.LimitReader(response.Body, limits.DocumentBytes))
	if err != nil {
		return err
	}
	if response.StatusCode == http.StatusUnauthorized { // Nessie's own reply has no body.
		return ErrNoToken
	}
	var f Failure
	if response.StatusCode == http.StatusOK {
		err = json.Unmarshal(data, reply)
	} else if err = json.Unmarshal(data, &f); err == nil && f.Message != "" {
		return f.err()
	}
	if err != nil || response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s, and not as Nessie's API does; check the address",
			c.Address(), response.Status)
	}
	return nil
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

// Refs returns all branches and tags.
func (c *Client) Refs(ctx context.Context) (refs []graph.Ref, err error) {
	err = Pages(ctx, c, "trees?", func(reply References) Page {
		for _, r := range reply.References {
			refs = append(refs, r.Ref())
		}
		return reply.Page
	})
	return refs, err
}

// Resolve returns what a spec names.
func (c *Client) Resolve(ctx context.Context, spec string) (graph.Ref, error) {
	var reply Entries
	err := c.Call(ctx, http.MethodGet, "trees/"+url.PathEscape(spec)+"/entries?max-records=1", nil, &reply)
	return reply.Effective.Ref(), err
}

// Create makes a branch or a tag.
func (c *Client) Create(ctx context.Context, t backend.RefType, name string, from graph.Ref) (graph.Ref, error) {
	var reply OneReference
	query := url.Values{"name": {name}, "type": {string(t)}}
	err := c.Call(ctx, http.MethodPost, "trees?"+query.Encode(), ReferenceOf(from), &reply)
	return reply.Reference.Ref(), err
}

func (c *Client) move(ctx context.Context, method string, expected graph.Ref, body any) (graph.Ref, error) {
	now, err := c.Resolve(ctx, expected.Name)
	if err != nil {
		return now, err
	}
	var reply OneReference
	expected.Hash = cmp.Or(expected.Hash, now.Hash)
	err = c.Call(ctx, method, Tree(expected)+"?type="+string(expected.Type), body, &reply)
	return reply.Reference.Ref(), err
}

// Assign moves a branch or a tag.
func (c *Client) Assign(ctx context.Context, expected, to graph.Ref) (graph.Ref, error) {
	return c.move(ctx, http.MethodPut, expected, ReferenceOf(to))
}

// Delete removes a branch or a tag.
func (c *Client) Delete(ctx context.Context, expected graph.Ref) (graph.Ref, error) {
	return c.move(ctx, http.MethodDelete, expected, nil)
}

// Log returns commits, newest first. A limit of zero is none.
func (c *Client) Log(ctx context.Context, at graph.Ref, limit int) (commits []*graph.Commit, err error) {
	path := fmt.Sprintf("%s/history?max-records=%d&", Tree(at), cmp.Or(limit, historyPage))
	err = Pages(ctx, c, path, func(reply History) Page {
		for _, e := range reply.Entries {
			m := ValueOf(e.Meta)
			meta := graph.Meta{
				Message:     m.Message,
				Authors:     m.Authors,
				SignedOffBy: m.SignedOffBy,
				AuthorTime:  m.AuthorTime,
				Committer:   m.Committer,
				Properties:  m.Properties,
			}
			commits = append(commits, &graph.Commit{Hash: m.Hash, Meta: meta, Time: m.CommitTime, Parent: e.Parent})
			if len(commits) == limit {
				return Page{}
			}
		}
		return reply.Page
	})
	return commits, err
}

// Entries returns the keys of a commit, with their contents' types and IDs.
func (c *Client) Entries(ctx context.Context, at graph.Ref) (found []graph.Entry, err error) {
	err = Pages(ctx, c, Tree(at)+"/entries?", func(reply Entries) Page {
		for _, e := range reply.Entries {
			content := &graph.Content{Type: e.Type, ID: e.ID}
			found = append(found, graph.Entry{Key: graph.KeyOf(e.Name.Elements...), Content: content})
		}
		return reply.Page
	})
	return found, err
}

// Content returns what a key holds, or nil.
func (c *Client) Content(ctx context.Context, at graph.Ref, key graph.Key) (*graph.Content, error) {
	var reply struct{ Contents []OneContent }
	body := map[string]any{"requestedKeys": []ContentKey{KeyOf(key)}}
	err := c.Call(ctx, http.MethodPost, Tree(at)+"/contents", body, &reply)
	if err != nil || len(reply.Contents) == 0 {
		return nil, err
	}
	return reply.Contents[0].Content.Content()
}

// Commit makes a commit on a branch, against the hash at which it was seen. It returns the new head.
func (c *Client) Commit(ctx context.Context, seen graph.Ref, meta graph.Meta, operations []graph.Operation,
) (graph.Ref, error) {
	body := CommitRequest{Meta: MetaOf(&graph.Commit{Meta: meta})}
	for _, op := range operations {
		content := ContentOf(op.Key, op.Content, func(at string) string { return at })
		body.Operations = append(body.Operations, Operation{op.Action, KeyOf(op.Key), content})
	}
	var reply Committed
	err := c.Call(ctx, http.MethodPost, Tree(seen)+"/history/commit", body, &reply)
	return reply.Target.Ref(), err
}
