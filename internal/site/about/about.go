// Package about reads and writes metadata.yaml, in which a publisher describes a
// catalog and its collections.
package about

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/yamlfile"
	"portolan/stac"
)

// About is the description of a catalog or a collection.
type About struct {
	stac.Metadata
	Attribution     string
	ProcessingNotes string
	KnownIssues     string

	// Basemap is the address of raster tiles, with {z}, {x} and {y} in it. It may be empty.
	Basemap, BasemapAttribution string
}

// Publisher returns the name of the host, or else of the first provider, or "".
func (a About) Publisher() string {
	if len(a.Providers) == 0 {
		return ""
	}
	return a.Providers[max(0, slices.IndexFunc(a.Providers, isHost))].Name
}

// document is what Portolan reads of the file.
type document struct {
	Title           string     `yaml:"title,omitempty"`
	Description     string     `yaml:"description,omitempty"`
	Contact         provider   `yaml:"contact,omitempty"`
	License         string     `yaml:"license,omitempty"`
	LicenseURL      string     `yaml:"license_url,omitempty"`
	Providers       []provider `yaml:"providers,omitempty"`
	Keywords        texts      `yaml:"keywords,omitempty"`
	Citation        string     `yaml:"citation,omitempty"`
	DOI             string     `yaml:"doi,omitempty"`
	Attribution     string     `yaml:"attribution,omitempty"`
	SourceURL       string     `yaml:"source_url,omitempty"`
	ProcessingNotes texts      `yaml:"processing_notes,omitempty"`
	KnownIssues     texts      `yaml:"known_issues,omitempty"`
	Defaults        struct {
		Temporal period `yaml:"temporal,omitempty"`
	} `yaml:"defaults,omitempty"`

	Basemap            string `yaml:"basemap,omitempty"`
	BasemapAttribution string `yaml:"basemap_attribution,omitempty"`
}

type provider struct {
	Name  string `yaml:"name,omitempty"`
	Roles texts  `yaml:"roles,flow,omitempty"`
	URL   string `yaml:"url,omitempty"`
	Email string `yaml:"email,omitempty"`
}

// texts is a list that may be written as its only item.
type texts []string

func (t *texts) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode((*[]string)(t))
	}
	if node.Value != "" {
		*t = texts{node.Value}
	}
	return nil
}

// Catalog reads the description of the catalog, or sub-catalog, in a folder.
func Catalog(dir string) (About, error) { return read(dir, About{}) }

// Collection is Read, but it refuses a description of which a part would be ignored: an
// unknown key, or a file in the wrong place. Data must not go out under other terms
// than its publisher wrote, so call it before a release and before an upload.
func Collection(root string, id backend.CollectionID) (About, error) {
	for _, folder := range layout.Folders(string(id)) {
		if err := CheckFolder(filepath.Join(root, filepath.FromSlash(folder))); err != nil {
			return About{}, err
		}
	}
	return Read(root, id)
}

// CheckFolder refuses a folder's description if a part of it would be ignored.
func CheckFolder(dir string) error {
	file, err := yamlfile.Read(filepath.Join(dir, layout.Metadata))
	if err != nil {
		return err
	}
	if err := checkKeys(file); err != nil {
		return err
	}
	return checkPlace(dir)
}

// Read reads a collection's description over its catalog's. The title and the
// description are each one's own.
func Read(root string, id backend.CollectionID) (About, error) {
	var a About
	for _, folder := range layout.Folders(string(id)) {
		var err error
		a, err = read(filepath.Join(root, filepath.FromSlash(folder)), a)
		if err != nil {
			return About{}, err
		}
	}
	return a, nil
}

func readDocument(dir string) (document, error) {
	var d document
	file, err := yamlfile.Read(filepath.Join(dir, layout.Metadata))
	if err != nil {
		return d, err
	}
	err = file.Decode(&d)
	return d, err
}

func read(dir string, parent About) (About, error) {
	d, err := readDocument(dir)
	if err != nil {
		return About{}, err
	}
	a, err := d.over(parent)
	if err != nil {
		return About{}, fault.Errorf(backend.ErrInvalid, "%s: %w", filepath.Join(dir, layout.Metadata), err)
	}
	return a, nil
}

// over returns an inherited description with the file's values put in.
func (d document) over(a About) (About, error) {
	a.Title = strings.TrimSpace(d.Title)
	a.Description = strings.TrimSpace(d.Description)
	if d.License != "" {
		license, err := canonicalLicense(strings.TrimSpace(d.License))
		if err != nil {
			return a, err
		}
		a.License = license
		a.LicenseURL = "" // The inherited address is that of another licence.
	}
	a.LicenseURL = cmp.Or(d.LicenseURL, a.LicenseURL)
	a.SourceURL = cmp.Or(d.SourceURL, a.SourceURL)
	a.Citation = cmp.Or(d.Citation, a.Citation)
	a.DOI = cmp.Or(d.DOI, a.DOI)
	a.Attribution = cmp.Or(d.Attribution, a.Attribution)
	a.ProcessingNotes = cmp.Or(strings.Join(d.ProcessingNotes, "\n"), a.ProcessingNotes)
	a.KnownIssues = cmp.Or(strings.Join(d.KnownIssues, "\n"), a.KnownIssues)
	if len(d.Keywords) > 0 {
		a.Keywords = d.Keywords
	}
	if d.Basemap != "" {
		if err := checkBasemap(d.Basemap); err != nil {
			return a, err
		}
		a.Basemap, a.BasemapAttribution = d.Basemap, "" // The inherited credit is for other tiles.
	}
	a.BasemapAttribution = cmp.Or(d.BasemapAttribution, a.BasemapAttribution)
	var err error
	a.Providers, err = d.providers(a.Providers)
	if err != nil {
		return a, err
	}
	if d.Defaults.Temporal != (period{}) {
		a.Start, a.End, err = d.Defaults.Temporal.bounds()
	}
	return a, err
}

var roles = []string{"producer", "licensor", "processor", "host"}

// providers returns the file's own or else the inherited ones. Where they name no
// host, or no way to reach it, the contact stands in.
func (d document) providers(inherited []stac.Provider) ([]stac.Provider, error) {
	all := slices.Clone(inherited)
	if len(d.Providers) > 0 {
		all = nil
	}
	for _, p := range d.Providers {
		if p.Name == "" || slices.ContainsFunc(p.Roles, func(role string) bool { return !slices.Contains(roles, role) }) {
			return nil, fmt.Errorf("provider %q needs a name, and roles from: %s", p.Name, strings.Join(roles, ", "))
		}
		all = append(all, stac.Provider{Name: p.Name, Roles: p.Roles, URL: p.URL, Email: p.Email})
	}
	if !slices.ContainsFunc(all, isHost) {
		all = append(all, d.standInHost(inherited)...)
	}
	host := slices.IndexFunc(all, isHost)
	if host >= 0 && all[host].URL == "" && all[host].Email == "" {
		all[host].URL = d.Contact.URL
		all[host].Email = d.Contact.Email
	}
	return all, nil
}

func isHost(p stac.Provider) bool { return p.Is("host") }

// standInHost returns the contact as a host, or else the inherited host, or else nobody.
func (d document) standInHost(inherited []stac.Provider) []stac.Provider {
	host := stac.Provider{Name: d.Contact.Name}
	if host.Name == "" {
		at := slices.IndexFunc(inherited, isHost)
		if at < 0 {
			return nil
		}
		host = inherited[at]
	}
	host.Roles = []string{"host"}
	return []stac.Provider{host}
}
