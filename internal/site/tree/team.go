package tree

import (
	"regexp"
	"strconv"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/location"
	"portolan/internal/site/landing"
)

// teamLink matches the start of a link from a collection's page to a file in a team's folder.
var teamLink = regexp.MustCompile(`(\.\./)+[^"()\s]*warehouse/portolake/[^."()\s]+/data/`)

// withoutTeam points a page at the remote, which has that address, wherever it names the team's warehouse.
func (s *Tree) withoutTeam(page []byte, address string) []byte {
	if s.Warehouse == "" {
		return page
	}
	warehouse := s.Warehouse
	if path, local := location.Path(warehouse); local {
		warehouse = path
	}
	page = teamLink.ReplaceAll(page, []byte("./"+layout.IcebergDir+"/data/"))
	for _, spelling := range spellingsOf(warehouse) {
		page = pointTables(page, spelling, address)
	}
	return page
}

// spellingsOf returns a path as the queries and the markup of a page may have it.
func spellingsOf(path string) []string {
	spellings := []string{path, strings.ReplaceAll(path, "'", "''"), strings.Trim(strconv.Quote(path), `"`)}
	for _, spelling := range spellings {
		spellings = append(spellings, landing.Escape(spelling))
	}
	return spellings
}

// pointTables replaces the locations of tables and their files in a warehouse by those at an address.
func pointTables(page []byte, warehouse, address string) []byte {
	inTable := regexp.MustCompile(`(?:file://)?` + regexp.QuoteMeta(warehouse) +
		`/portolake/([^.'"\n]+?)(?:/metadata/(?:engine/)?[\w.-]+\.json|(/data/[\w.-]+))`)
	return inTable.ReplaceAll(page, []byte(strings.ReplaceAll(address, "$", "$$")+"/${1}/"+layout.IcebergDir+"${2}"))
}
