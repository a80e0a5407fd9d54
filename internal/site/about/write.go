package about

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/base/yamlfile"
	"portolan/internal/site/stacdoc"
)

const template = `# Describes this catalog in STAC. A file of the same name in a collection's folder,
# <collection>/.portolan/metadata.yaml, overrides it there. For example:
#
# title: City open data
# description: Maps and registers kept by the city.
# license: CC-BY-4.0
# providers:
#   - name: City GIS office
#     roles: [producer, host]
#     email: gis@example.org`

// Start is what "portolan init" is told of a catalog.
type Start struct {
	Title    string
	License  string
	Provider string // Provider both produces and hosts the data.
	Contact  string // Contact is an email address or a URL.
}

// Check refuses a licence or a contact that STAC could not hold.
func (s Start) Check() error {
	listed, _ := isSPDX(s.License)
	if !listed {
		return fault.Errorf(backend.ErrInvalid, "%w", errLicense(s.License))
	}
	if s.Contact != "" && !strings.Contains(s.Contact, "://") && !strings.Contains(s.Contact, "@") {
		return fault.Errorf(backend.ErrInvalid,
			"the contact %q is neither an email address nor a URL that starts with https://", s.Contact)
	}
	return nil
}

// Write puts the values that are not empty in the catalog's metadata.yaml.
func (s Start) Write(root string) error {
	file, err := yamlfile.Read(filepath.Join(root, layout.Metadata))
	if err != nil {
		return err
	}
	_, err = os.Stat(file.Path)
	if err != nil {
		file.Comment(template)
	} else if s == (Start{}) {
		return nil
	}
	contactKey := "contact.email"
	if strings.Contains(s.Contact, "://") {
		contactKey = "contact.url"
	}
	settings := []struct {
		given, key string
		value      any
	}{
		{s.Title, "title", s.Title},
		{s.License, "license", s.License},
		{s.Provider, "providers", []provider{{Name: s.Provider, Roles: texts{"producer", "host"}}}},
		{s.Contact, contactKey, strings.TrimPrefix(s.Contact, "mailto:")},
	}
	for _, setting := range settings {
		if setting.given == "" {
			continue
		}
		if err := file.Set(setting.key, setting.value); err != nil {
			return err
		}
	}
	return file.Save()
}

// Missing lists what a collection still needs to meet the Portolan profile.
func (a About) Missing(o stacdoc.Outline) (missing []string) {
	listed, _ := isSPDX(o.License)
	if !listed || (o.License == "other" && a.LicenseURL == "") {
		missing = append(missing, "a license from the SPDX list")
	}
	if !slices.ContainsFunc(o.Providers, func(p stacdoc.Provider) bool { return p.Is("producer") }) {
		missing = append(missing, "a provider with the role producer")
	}
	isReachableHost := func(p stacdoc.Provider) bool { return p.Is("host") && p.URL+p.Email != "" }
	if !slices.ContainsFunc(o.Providers, isReachableHost) {
		missing = append(missing, "a provider with the role host and a url or an email")
	}
	return missing
}
