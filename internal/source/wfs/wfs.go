// Package wfs reads a feature type of a WFS 2.0, as GML.
package wfs

import (
	"bytes"
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"portolan/internal/format/text"
	"portolan/internal/geo"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
)

var usualPath = regexp.MustCompile(`(?i)/(wfs|ows|WFSServer)/?$`)

// Is reports whether an address says that it is of a WFS.
func Is(u *url.URL) bool {
	return strings.EqualFold(web.Param(u, "service"), "wfs") || usualPath.MatchString(u.Path)
}

type server struct {
	client   *web.Client
	address  *url.URL
	typeName string // It is empty unless the address names one.

	capabilities *capabilities // It is nil until it has been read.
}

// New returns the service at an address, which may be that of any of its requests.
func New(client *web.Client, address *url.URL) service.Service {
	s := &server{client: client, typeName: cmp.Or(web.Param(address, "typeNames"), web.Param(address, "typeName"))}
	for _, name := range []string{
		"request", "acceptVersions", "typeName", "typeNames", "outputFormat", "resultType", "count", "maxFeatures",
		"startIndex",
	} {
		address = web.With(address, name, "")
	}
	s.address = web.With(address, "SERVICE", "WFS", "VERSION", "2.0.0")
	return s
}

type capabilities struct {
	Version string        `xml:"version,attr"`
	Terms   []string      `xml:"ServiceIdentification>AccessConstraints"`
	Types   []featureType `xml:"FeatureTypeList>FeatureType"`
}

type featureType struct {
	Name, Title, DefaultCRS string

	Lower string `xml:"WGS84BoundingBox>LowerCorner"`
	Upper string `xml:"WGS84BoundingBox>UpperCorner"`
}

var (
	declaration = regexp.MustCompile(`^\s*<\?xml[^>]*\?>`)
	charset     = regexp.MustCompile(`encoding=["']([^"']+)`)
	exception   = regexp.MustCompile(`<(\w+:)?(Service)?ExceptionReport\b`)
)

// get returns what parse makes of a document, which is in UTF-8 and has no declaration.
func get[T any](ctx context.Context, s *server, address *url.URL, parse func([]byte) (T, error)) (T, error) {
	return web.Get(ctx, s.client, web.Request{URL: address}, func(r web.Reply) (none T, _ error) {
		start := declaration.Find(r.Body)
		document := r.Body[len(start):]
		name := charset.FindSubmatch(start)
		if name != nil && !bytes.EqualFold(name[1], []byte("utf-8")) {
			named, err := text.Encoding(string(name[1]))
			if err != nil {
				return none, web.Garbled("the reply is in an encoding that is not known")
			}
			document, _ = named.NewDecoder().Bytes(document) // Decoders replace what they cannot read.
		}
		// An error can also follow the first features, when the status has been sent.
		if bytes.Contains(document, []byte("ExceptionReport")) && exception.Match(document) {
			return none, web.Refused(http.StatusBadRequest, string(document[exception.FindIndex(document)[0]:]))
		}
		return parse(document)
	})
}

func decode[T any](document []byte) (decoded T, _ error) {
	err := xml.Unmarshal(document, &decoded)
	return decoded, garbled(err)
}

func garbled(err error) error {
	if err == nil {
		return nil
	}
	return web.Garbled("the reply is empty, cut short, or not the XML that was asked for")
}

func (s *server) readCapabilities(ctx context.Context) error {
	if s.capabilities != nil {
		return nil
	}
	address := web.With(s.address, "REQUEST", "GetCapabilities", "ACCEPTVERSIONS", "2.0.0")
	c, err := get(ctx, s, address, decode[capabilities])
	if err != nil {
		return err
	}
	if !strings.HasPrefix(c.Version, "2.") {
		return service.Invalidf("it does not offer WFS 2.0; copy the layer with ogr2ogr, and publish that file")
	}
	s.capabilities = &c
	return nil
}

func local(name string) string { return name[strings.IndexByte(name, ':')+1:] }

func (s *server) Layers(ctx context.Context) (layers []service.Layer, _ error) {
	if err := s.readCapabilities(ctx); err != nil {
		return nil, err
	}
	for _, t := range s.capabilities.Types {
		name := strings.TrimSpace(t.Name)
		if s.typeName == "" || s.typeName == name || s.typeName == local(name) {
			layers = append(layers, service.Layer{ID: name, Name: local(name)})
		}
	}
	return layers, nil
}

func (t featureType) box() *geo.Extent {
	var west, south, east, north float64
	if _, err := fmt.Sscan(t.Lower+" "+t.Upper, &west, &south, &east, &north); err != nil {
		return nil
	}
	return service.Box(west, south, east, north)
}

func (s *server) Read(ctx context.Context, r service.Request, into *service.Sink) (about service.About, _ error) {
	if err := s.readCapabilities(ctx); err != nil {
		return about, err
	}
	at := slices.IndexFunc(s.capabilities.Types, func(t featureType) bool { return strings.TrimSpace(t.Name) == r.Layer })
	if at < 0 {
		return about, service.Invalidf("it no longer has the layer %q; publish from another", r.Layer)
	}
	t := s.capabilities.Types[at]
	about = service.About{Title: t.Title, Box: t.box()}
	terms := strings.Join(s.capabilities.Terms, " ")
	if !strings.EqualFold(strings.TrimSpace(terms), "none") {
		about.License = terms
	}
	f := &features{server: s, into: into, request: r}
	f.crs = strings.TrimSpace(cmp.Or(web.Param(s.address, "srsName"), t.DefaultCRS))
	var err error
	f.schema, err = s.describe(ctx, r.Layer)
	if err != nil {
		return about, err
	}

	f.query = web.With(s.address, "REQUEST", "GetFeature", "TYPENAMES", r.Layer)
	if err := f.filter(ctx, r.Where); err != nil {
		return about, err
	}
	about.Key, err = f.read(ctx)
	return about, err
}
