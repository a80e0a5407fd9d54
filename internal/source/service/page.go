package service

import (
	"strconv"
	"strings"

	"portolan/internal/source/web"
)

// Unknown stands for a count that a service does not state.
const Unknown = -1

// Count reads a count, which may be in quotes. Anything else is [Unknown].
func Count(text string) int {
	n, err := strconv.Atoi(strings.Trim(text, `"`))
	if err != nil || n < 0 {
		return Unknown
	}
	return n
}

// LastingID returns a feature's ID, or "" for one that GeoServer makes up anew for each reply.
func LastingID(id string) string {
	if strings.Contains(id, ".fid-") {
		return ""
	}
	return id
}

// Page is one reply of a service.
type Page struct {
	Features []Feature
	Matched  int    // It counts the features of all the pages, or is Unknown.
	Next     string // It is the link to the next page, or empty.
	System   System
}

// System is what a page says of its coordinates. It is zero if pages say nothing.
type System struct {
	CRS        string
	NorthFirst bool
}

// CheckLength refuses a page that states another number of features than it has.
func (p Page) CheckLength(stated int) error {
	if stated == Unknown || stated == len(p.Features) {
		return nil
	}
	return web.Garbled("a page states %d features, and has %d", stated, len(p.Features))
}

// NotAPage returns the failure for a reply that says something else.
func NotAPage(said string) error {
	return web.Garbled("the reply is not a list of features (%s)", web.Clip(said))
}
