// Package source fetches data from where it lives, as a file that a publish can take. Nothing that leaves
// it as a message or as provenance has a secret, or the address of a database or a private host.
package source

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/retry"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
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
		err = s.connect(nil)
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
	credentials, login, err := s.takeCredentials(given)
	if err != nil {
		return nil, err
	}
	s.client = web.New(s.address, credentials, s.Accepted)
	return s, s.connect(login)
}

// connect makes the service's client. login is the whole address of a database.
func (s *Source) connect(login *url.URL) (err error) {
	switch {
	case s.Kind == File:
	case s.Kind == PostGIS && login != nil:
		s.service = postgis.New(login)
	case s.Kind == ArcGIS:
		s.service, err = arcgis.New(s.client, s.address)
	case s.Kind == OGCAPI:
		s.service = ogcapi.New(s.client, s.address)
	case s.Kind == WFS:
		s.service = wfs.New(s.client, s.address)
	default:
		err = fault.Errorf(backend.ErrUnsupported, "its kind, %.40q, is not known; upgrade portolan", s.Kind)
	}
	return err
}

// Close closes the connections.
func (s *Source) Close() { s.client.Close() }

// Layers lists the layers of a source that is not a file.
func (s *Source) Layers(ctx context.Context) ([]service.Layer, error) {
	layers, err := s.service.Layers(ctx)
	if err == nil && len(layers) == 0 {
		err = fault.Errorf(backend.ErrNotFound, "it has no layers of features that may be read; check the address")
	}
	return layers, s.explain(err)
}

// Choose sets the layer to the one with an ID or a name, or to the only one if that is empty.
func (s *Source) Choose(ctx context.Context, wanted string) error {
	if s.Kind == PostGIS && wanted != "" { // It may be a table without geometry, which is not listed.
		s.Layer = wanted
		return nil
	}
	layers, err := s.Layers(ctx)
	if err != nil {
		return err
	}
	var names, matching []string
	for _, l := range layers {
		if l.ID == wanted || wanted == "" && len(layers) == 1 {
			s.Layer = l.ID
			return nil
		}
		if strings.EqualFold(l.Name, wanted) {
			matching = append(matching, l.ID)
		}
		names = append(names, l.Name)
	}
	switch {
	case len(matching) == 1:
		s.Layer = matching[0]
	case matching != nil:
		err = service.Invalidf("several layers are named %q; give --layer one of %s", wanted, rows.List(matching))
	case wanted == "":
		err = service.Invalidf("it has %d layers: %s; choose one with --layer, or publish each with --all-layers",
			len(names), rows.List(names))
	default:
		err = service.Invalidf("it has no layer %q; give --layer one of %s", wanted, rows.List(names))
	}
	return s.explain(err)
}

// Result is what has been fetched.
type Result struct {
	Spec
	service.About
	Path string // It is empty if the source has not changed.
	Time time.Time
}

var untilSteady = retry.Policy{
	Tries: limits.SourceReadings, FirstPause: 500 * time.Millisecond, LongestPause: 10 * time.Second,
	Retryable: func(err error) bool { return errors.Is(err, service.ErrUnsteady) },
}

// Fetch puts the whole source in a file in dir, unless it still has a revision.
// The source has a Name by now, or else is a file, which gets one like stem if its address gives none.
func (s *Source) Fetch(ctx context.Context, dir, stem, revision string) (*Result, error) {
	r := new(Result)
	err := retry.Do(ctx, untilSteady, func() error {
		r.Time = time.Now().UTC().Truncate(time.Second)
		if s.service == nil {
			return s.download(ctx, r, dir, stem, revision)
		}
		return s.read(ctx, r, dir, revision)
	})
	s.env.Progress(backend.Progress{Name: s.Name})
	if errors.Is(err, service.ErrUnchanged) {
		r.Path, r.Revision, err = "", revision, nil
	}
	if errors.Is(err, service.ErrUnsteady) {
		err = fault.Errorf(backend.ErrConflict, "no whole copy could be had in %d readings: %v; try again later",
			limits.SourceReadings, err)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	r.Spec = s.Spec
	r.Private = s.isPrivate()
	r.Title, r.License = s.hide(web.Clip(r.Title)), s.hide(web.Clip(r.License))
	return r, nil
}

func (s *Source) read(ctx context.Context, r *Result, dir, revision string) error {
	r.Path = filepath.Join(dir, strings.TrimSuffix(path.Base(s.Name), path.Ext(s.Name))+spool.Extension)
	out, err := spool.Create(r.Path)
	if err != nil {
		return err
	}
	defer out.Close()
	progress := func(done, total, bytes int64) {
		whole := float64(bytes) * float64(max(total, done+1)) / float64(max(done, 1))
		s.env.Progress(backend.Progress{Name: s.Name, Done: bytes, Total: int64(whole)})
	}
	sink := &service.Sink{Writer: out, Progress: progress}
	request := service.Request{Layer: s.Layer, Where: s.Where, Revision: revision, Scratch: dir, Notef: s.notef}
	r.About, err = s.service.Read(ctx, request, sink)
	if err != nil {
		return err
	}
	isService := s.Kind != PostGIS // A database has no standard that it could have mistaken, and echoes no request.
	if isService || s.Axes != "" {
		if err := sink.SettleAxes(s.Axes, r.Box, s.notef); err != nil {
			return err
		}
	}
	for i, c := range out.Columns {
		if isService && c.Description != "" {
			out.Columns[i].Description = s.hide(c.Description)
		}
	}
	return errors.Join(out.Finish(), out.Close())
}
