// Package source fetches data from where it lives, as a file that a publish can take. Nothing that leaves
// it as a message or as provenance has a secret, or the address of a database or a private host.
package source

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/remote/store"
	"portolan/internal/source/arcgis"
	"portolan/internal/source/ogcapi"
	"portolan/internal/source/postgis"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
	"portolan/internal/source/wfs"
)

// Env is what a source needs of the catalog.
type Env struct {
	Setting  func(key string) string // It finds credentials.
	Buckets  *store.Opener
	Warn     func(string)
	Progress func(backend.Progress)
}

// Source is an open address. The caller closes it.
type Source struct {
	Spec
	env     Env
	address *url.URL // It has no secrets.
	secrets []string
	client  *web.Client
	service service.Service // It is nil for a file.
}

var argument = regexp.MustCompile(`(?s)^(?:([^=:]*)=)?((?:[A-Za-z][\w+.-]+://|PG:).*)$`)

// Split takes [NAME=]ADDRESS apart. The address is empty if the argument is a path.
func Split(arg string) (name, address string) {
	parts := argument.FindStringSubmatch(arg)
	if parts == nil {
		return "", ""
	}
	return parts[1], parts[2]
}

// Name opens an address that the user has typed, and finds out what is there.
func Name(ctx context.Context, address string, env Env) (*Source, error) {
	s, err := Open(Spec{Address: address}, env)
	if err != nil || s.Kind != File || !isWeb(s.address) || !mayBeService(s.address) {
		return s, err
	}
	var start []byte
	accept := http.Header{"Accept": {"application/json, */*;q=0.5"}}
	err = s.client.Do(ctx, web.Request{URL: s.address, Header: accept}, func(r *http.Response) (err error) {
		start, err = io.ReadAll(io.LimitReader(r.Body, 1<<20))
		return err
	})
	if err == nil && ogcapi.IsLandingPage(start) {
		s.Kind = OGCAPI
		err = s.connect()
	}
	if err != nil {
		s.Close()
		return nil, s.explain(err)
	}
	return s, nil
}

// mayBeService reports whether a path ends in no extension, though perhaps in a version such as v1.0.
func mayBeService(u *url.URL) bool { return strings.Trim(path.Ext(u.Path), ".0123456789") == "" }

func isWeb(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

func kindOf(u *url.URL) (string, error) {
	switch {
	case u.Scheme == "postgres" || u.Scheme == "postgresql":
		return PostGIS, nil
	case slices.Contains([]string{"s3", "s3a", "gs", "azblob"}, u.Scheme) && u.Host != "":
		return File, nil
	case !isWeb(u) || u.Host == "":
		return "", fault.Errorf(backend.ErrUnsupported,
			"that kind of address is not supported; use https://, s3://, gs://, azblob:// or postgresql://")
	case wfs.Is(u):
		return WFS, nil
	case arcgis.Path.MatchString(u.Path):
		return ArcGIS, nil
	case ogcapi.Path.MatchString(u.Path) && (path.Ext(u.Path) == "" || !hasKnownExtension(u.Path)):
		return OGCAPI, nil
	}
	return File, nil
}

// Open opens a source, and sends no request. Any secrets in its address serve only until it is closed.
func Open(spec Spec, env Env) (*Source, error) {
	given, err := url.Parse(spec.Address)
	if err != nil { // The parser's own message would quote the address.
		return nil, service.Invalidf("its address cannot be read; percent-encode any special character in a password")
	}
	kind, err := kindOf(given)
	if err != nil {
		return nil, err
	}
	s := &Source{Spec: spec, env: env}
	s.Kind = cmp.Or(s.Kind, kind)
	var credentials web.Credentials
	if s.Kind == PostGIS {
		s.service = postgis.New(s.takeLogin(given))
	} else {
		credentials, err = s.takeCredentials(given)
	}
	if err != nil {
		return nil, err
	}
	s.Address = s.address.String()
	s.client = web.New(s.address, credentials, s.Accepted)
	return s, s.connect()
}

// connect makes the client of a source that is a web service.
func (s *Source) connect() (err error) {
	switch s.Kind {
	case File, PostGIS:
	case ArcGIS:
		s.service, err = arcgis.New(s.client, s.address)
	case OGCAPI:
		s.service = ogcapi.New(s.client, s.address)
	case WFS:
		s.service = wfs.New(s.client, s.address)
	default:
		err = fault.Errorf(backend.ErrUnsupported, "its kind, %.40q, is not known; upgrade portolan", s.Kind)
	}
	return err
}

// Close closes the connections.
func (s *Source) Close() { s.client.Close() }
