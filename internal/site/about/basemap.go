package about

import (
	"fmt"
	"regexp"
	"strings"
)

// tileAddress has a plain host, because a page's security policy repeats that.
var tileAddress = regexp.MustCompile(`^https?://[A-Za-z0-9.-]+(:\d+)?/[^\s"<>\\]*$`)

func checkBasemap(address string) error {
	has := func(part string) bool { return strings.Contains(address, part) }
	if tileAddress.MatchString(address) && has("{z}") && has("{x}") && has("{y}") {
		return nil
	}
	return fmt.Errorf("the basemap %.200q is not an address of tiles; "+
		"write one such as https://tiles.example.org/{z}/{x}/{y}.png", address)
}
