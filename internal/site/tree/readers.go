package tree

import (
	"bytes"
	"html/template"
	"os"
	"regexp"
	"strconv"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/site/pages"
)

// These match the start of a link from a collection's page to a stored file, in the catalog's
// own warehouse and in a team's.
var (
	storedLink = regexp.MustCompile(`href="(\.\./)+` + regexp.QuoteMeta(layout.Warehouse) + `/portolake/[^."]+/data/`)
	teamLink   = regexp.MustCompile(`(\.\./)+[^"()\s]*warehouse/portolake/[^."()\s]+/data/`)
)

// ForReaders points a publisher's own page at the remote. One that began as a generated page
// has queries on the files in the catalog's folder, or in the team's warehouse.
func (s *Tree) ForReaders(page []byte) []byte {
	root := string(s.Catalog)
	if s.IsLocal() || root == string(os.PathSeparator) {
		return page
	}
	address := pages.Address(s.Address)
	if s.Warehouse != "" {
		page = teamLink.ReplaceAll(page, []byte("./"+layout.IcebergDir+"/data/"))
		for _, spelling := range spellingsOf(pages.Address(s.Warehouse)) {
			page = pointTables(page, spelling, address)
		}
	}
	page = storedLink.ReplaceAll(page, []byte(`href="./`+layout.IcebergDir+"/data/"))
	for _, spelling := range spellingsOf(root) {
		page = pointTables(page, spelling+"/"+layout.Warehouse, address)
		page = bytes.ReplaceAll(page, []byte(spelling+"/"), []byte(address+"/"))
	}
	return page
}

// spellingsOf returns a path as the queries and the markup of a page may have it.
func spellingsOf(path string) []string {
	spellings := []string{path, strings.ReplaceAll(path, "'", "''"), strings.Trim(strconv.Quote(path), `"`)}
	for _, spelling := range spellings {
		spellings = append(spellings, strings.ReplaceAll(template.HTMLEscapeString(spelling), "+", "&#43;"))
	}
	return spellings
}

// pointTables replaces the locations of tables and their files in a warehouse by those at an address.
func pointTables(page []byte, warehouse, address string) []byte {
	inTable := regexp.MustCompile(`(?:file://)?` + regexp.QuoteMeta(warehouse) +
		`/portolake/([^.'"\n]+?)(?:/metadata/(?:engine/)?[\w.-]+\.json|(/data/[\w.-]+))`)
	return inTable.ReplaceAll(page, []byte(strings.ReplaceAll(address, "$", "$$")+"/${1}/"+layout.IcebergDir+"${2}"))
}
