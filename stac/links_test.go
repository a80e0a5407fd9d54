package stac_test

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
	"portolan/internal/test/testenv"
	"portolan/stac"
)

func TestThePublishersLinksAreKept(t *testing.T) {
	const edited = `{"links": [
		{"rel": "self", "href": "https://example.org/self.json"},
		{"rel": "parent", "href": "https://example.org/parent.json"},
		{"rel": "predecessor-version", "href": "https://example.org/2019.json"},
		{"rel": "root", "href": "../../stale.json"}]}`
	catalog, err := stacdoc.Catalog{Name: "city"}.Document([]byte(edited))
	testenv.Must(t, err)
	collection, err := stac.Collection{ID: "parks"}.Document(backend.Release{}, []byte(edited))
	testenv.Must(t, err)
	for _, document := range []string{string(catalog), string(collection)} {
		testenv.Equal(t, "the publisher's links", strings.Count(document, "https://example.org/"), 3)
		testenv.Equal(t, "a stale generated link", strings.Contains(document, "stale.json"), false)
	}
}

func TestTheLinkToAnEarlierLicenceGoes(t *testing.T) {
	c := stac.Collection{ID: "parks", Metadata: stac.Metadata{License: "other", LicenseURL: "https://example.org/old"}}
	first, err := c.Document(backend.Release{}, nil)
	testenv.Must(t, err)
	for _, c.Metadata = range []stac.Metadata{{License: "MIT"}, {License: "other", LicenseURL: "https://example.org/new"}} {
		second, err := c.Document(backend.Release{}, first)
		testenv.Must(t, err)
		testenv.Equal(t, "the old link", strings.Contains(string(second), "example.org/old"), false)
	}
}
