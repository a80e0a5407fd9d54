package stacdoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"portolan/internal/base/textfile"
)

// noLicense is what STAC has in place of an SPDX identifier. It states nothing without a link.
const noLicense = "other"

// AttributionField has the credit that users must give.
const AttributionField = "attribution"

// Terms are the conditions under which a version may be used.
type Terms struct {
	License     string   `json:"license,omitempty"`
	LicenseURL  string   `json:"license_url,omitempty"`
	Attribution string   `json:"attribution,omitempty"`
	Citation    string   `json:"citation,omitempty"`
	Licensors   []string `json:"licensors,omitempty"` // These are the names of the providers with that role.
}

// ParseTerms reads what Encode wrote. Any other text states no terms.
func ParseTerms(text string) (t Terms) {
	_ = json.Unmarshal([]byte(text), &t)
	return t
}

// Encode returns the terms as JSON, which is the same for equal terms.
func (t Terms) Encode() string {
	data, _ := json.Marshal(t) // Strings cannot fail.
	return string(data)
}

// Licensed reports whether the terms name a licence, or link to one.
func (t Terms) Licensed() bool { return t.License != "" || t.LicenseURL != "" }

// LicenseID returns the licence as a document's license field has it.
func (t Terms) LicenseID() string { return cmp.Or(t.License, noLicense) }

// Gaining returns terms that have no licence with another's, and with whatever else they lack.
func (t Terms) Gaining(other Terms) Terms {
	other.Attribution = cmp.Or(t.Attribution, other.Attribution)
	other.Citation = cmp.Or(t.Citation, other.Citation)
	if len(t.Licensors) > 0 {
		other.Licensors = t.Licensors
	}
	return other
}

// OnlyTerms returns the members of a document that can state terms, without the cost of reading
// its assets. A document that cannot be read has none.
func OnlyTerms(document []byte) []byte {
	var members struct {
		License     any `json:"license,omitempty"`
		Attribution any `json:"attribution,omitempty"`
		Citation    any `json:"sci:citation,omitempty"`
		Providers   any `json:"providers,omitempty"`
		Links       any `json:"links,omitempty"`
	}
	text, _ := textfile.Decode(document)
	_ = json.Unmarshal(text, &members)
	data, _ := json.Marshal(members)
	return data
}

// TermsOf returns the terms that a collection's or a version's document states.
func TermsOf(document []byte) Terms {
	outline, _ := ReadOutline(OnlyTerms(document)) // That is always an object.
	t := Terms{
		License: outline.License, LicenseURL: outline.Link("license"),
		Attribution: Text(outline.doc, AttributionField), Citation: Text(outline.doc, "sci:citation"),
	}
	if t.License == noLicense {
		t.License = ""
	}
	for _, provider := range outline.Providers {
		if provider.Is("licensor") {
			t.Licensors = append(t.Licensors, provider.Name)
		}
	}
	return t
}

// SetLicensors makes those, and no others, the licensors among a document's providers.
func SetLicensors(doc object, names []string) {
	providers := providersOf(doc)
	var kept []Provider
	for _, name := range names {
		if !slices.ContainsFunc(providers, func(p Provider) bool { return p.Name == name }) {
			kept = append(kept, Provider{Name: name, Roles: []string{"licensor"}})
		}
	}
	changed := len(kept) > 0
	for _, p := range providers {
		at := slices.Index(p.Roles, "licensor")
		wanted := slices.Contains(names, p.Name)
		changed = changed || wanted != (at >= 0)
		switch {
		case wanted && at < 0:
			p.Roles = append(p.Roles, "licensor")
		case !wanted && at >= 0 && len(p.Roles) == 1:
			continue
		case !wanted && at >= 0:
			p.Roles = slices.Delete(p.Roles, at, at+1)
		}
		kept = append(kept, p)
	}
	if changed {
		doc["providers"] = append([]Provider{}, kept...)
	}
}

// IsPlainlyUnlicensed reports, without parsing it, whether a document is as Encode writes one that has no licence.
func IsPlainlyUnlicensed(document []byte) bool {
	return bytes.Count(document, []byte(`"license"`)) == 1 &&
		bytes.Contains(document, []byte(topMember("license")+`"`+noLicense+`"`))
}
