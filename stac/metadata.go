// Package stac describes versions as STAC 1.1 documents in the Portolan profile.
// It does no I/O: callers pass in the document that exists, and store the result.
//
// A publisher may edit a document. Fields, links and assets that this package does
// not generate are carried into the next one.
package stac

import (
	"slices"
	"strings"
	"time"

	"portolan/internal/site/stacdoc"
)

// Metadata is what a publisher says of a catalog or a collection. An empty field
// leaves the document's own value alone.
type Metadata struct {
	Title       string
	Description string
	License     string // License is an SPDX identifier, or "other".
	LicenseURL  string
	Providers   []Provider // The host is put last in a document.
	Keywords    []string
	Citation    string
	DOI         string
	SourceURL   string    // SourceURL is where a mirror's data comes from.
	Start, End  time.Time // These bound the period that the data covers. Zero leaves an end open.
}

// Terms are the conditions under which a version may be used.
type Terms = stacdoc.Terms

// under returns the metadata for the document of a version with those terms.
func (m Metadata) under(t Terms) Metadata {
	m.License = t.LicenseID()
	m.LicenseURL = t.LicenseURL
	m.Citation = t.Citation
	// A link to a file in the collection's folder must climb out of the versions' folder.
	name, inFolder := strings.CutPrefix(t.LicenseURL, "./")
	if inFolder {
		m.LicenseURL = stacdoc.Up(1) + name
	}
	return m
}

// Provider is an organisation with a part in the data.
type Provider struct {
	Name  string   `json:"name"`
	Roles []string `json:"roles,omitempty"` // Each is producer, licensor, processor or host.
	URL   string   `json:"url,omitempty"`
	Email string   `json:"email,omitempty"`
}

// Is reports whether the provider has a role.
func (p Provider) Is(role string) bool { return stacdoc.Provider(p).Is(role) }

func hostLast(providers []Provider) []Provider {
	isHost := func(p Provider) bool { return p.Is("host") }
	others := slices.DeleteFunc(slices.Clone(providers), isHost)
	return append(others, slices.DeleteFunc(slices.Clone(providers), func(p Provider) bool { return !isHost(p) })...)
}

// isMirror reports whether the host is none of the producers.
func isMirror(providers []Provider) bool {
	host := slices.IndexFunc(providers, func(p Provider) bool { return p.Is("host") })
	return host >= 0 && !slices.ContainsFunc(providers, func(p Provider) bool {
		return p.Is("producer") && strings.EqualFold(p.Name, providers[host].Name)
	})
}
