package source

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/naming"
	"portolan/internal/base/secret"
	"portolan/internal/source/web"
)

// These are the kinds of source.
const (
	File    = "file"
	ArcGIS  = "arcgis"
	OGCAPI  = "ogcapi"
	WFS     = "wfs"
	PostGIS = "postgis"
)

// Spec is all that it takes to fetch a source again, but for its secrets. It never leaves the catalog.
type Spec struct {
	Name    string `json:"name"` // It is what the publish is given the file as.
	Kind    string `json:"kind"`
	Address string `json:"address"`
	Layer   string `json:"layer,omitempty"`
	Where   string `json:"where,omitempty"`
	Axes    string `json:"axes,omitempty"`
	// Lacks names the parameters that were left out of the address as secrets, with "&" between them.
	Lacks string `json:"lacks,omitempty"`

	Private  bool `json:"private,omitempty"`  // No version tells of its address, its layer or its filter.
	Accepted bool `json:"accepted,omitempty"` // It came from the remote, and so may lead to no private host.
}

// canBePublic reports whether nothing in an address shows that it is private.
func canBePublic(u *url.URL) bool {
	switch {
	case isWeb(u):
		return !web.IsPrivate(u.Hostname()) && !strings.Contains(u.Path, ";") && secret.Mask(u.Path) == u.Path
	case strings.HasPrefix(u.Scheme, "postgres"):
		return false
	}
	return u.RawQuery == "" || onlyRegion.MatchString(u.RawQuery) // A bucket's other options may name a server.
}

var onlyRegion = regexp.MustCompile(`^region=[a-z0-9-]+$`)

// harmless matches the parameters that are known not to be secrets.
var harmless = regexp.MustCompile(`(?i)^(service|version|request|acceptversions|typenames?|map|f|format|outputformat|` +
	`srsname|crs|bbox|datetime|sortby|lang|region|download|dl|raw|accesstype)=`)

// Fetch returns what a version says of the result.
func (r *Result) Fetch() backend.Fetch {
	f := backend.Fetch{Name: r.Name, Kind: r.Kind, Time: r.Time, Filtered: r.Where != "", Revision: r.Revision}
	if !r.Private {
		f.Address, f.Layer = r.Address, r.Layer
		f.Where, f.Axes = r.Where, r.Axes
		f.Partial = r.Lacks != ""
	}
	plain, query, _ := strings.Cut(f.Address, "?")
	for pair := range strings.SplitSeq(query, "&") {
		if pair != "" && !harmless.MatchString(pair) {
			f.Address, f.Partial = plain, true
		}
	}
	layer := strings.TrimPrefix(r.Layer, "public.") // Colleagues may name one table with its schema and without.
	f.ID = digest.Bytes(fmt.Appendf(nil, "%q", []string{r.Kind, f.Address, layer, r.Where, r.Axes}))[:12]
	return f
}

// specOf returns the source that a version tells of, or false unless that is a whole public address.
// A version may come from anybody who can write to the remote.
func specOf(f backend.Fetch) (Spec, bool) {
	u, err := url.Parse(f.Address)
	if err != nil || f.Partial || u.User != nil || !canBePublic(u) || naming.CheckAsset(f.Name) != nil {
		return Spec{}, false
	}
	_, err = kindOf(u)
	spec := Spec{Name: f.Name, Kind: f.Kind, Address: f.Address, Layer: f.Layer, Where: f.Where, Axes: f.Axes}
	spec.Accepted = true
	return spec, err == nil && (f.Kind == File || isWeb(u) && f.Kind != PostGIS)
}
