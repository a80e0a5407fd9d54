package text

import (
	"regexp"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"

	"portolan/internal/format/rows"
)

// Esri writes code pages as bare numbers, and ISO 8859-n as 8859n.
var (
	codePage = regexp.MustCompile(`^(?:ansi|oem|cp|windows|ibm)?[ _-]?(\d{3,5})$`)
	isoPart  = regexp.MustCompile(`^(?:iso)?[ _-]?8859[ _-]?(\d{1,2})$`)

	namedPages = map[string]string{
		"65001": "utf-8", "932": "shift_jis", "936": "gbk", "949": "euc-kr", "950": "big5",
		"20866": "koi8-r", "10000": "macintosh",
	}
)

// Encoding returns the text encoding with a name such as "utf-8", "latin1" or "1252".
func Encoding(name string) (encoding.Encoding, error) {
	spelled := strings.ToLower(strings.TrimSpace(name))
	candidates := []string{spelled, strings.ReplaceAll(spelled, "-", ""), strings.TrimSuffix(spelled, "-sig")}
	part, page := isoPart.FindStringSubmatch(spelled), codePage.FindStringSubmatch(spelled)
	if part != nil {
		candidates = []string{"iso-8859-" + part[1]}
	} else if page != nil {
		candidates = []string{namedPages[page[1]], "windows-" + page[1], "ibm" + page[1], "ibm00" + page[1]}
	}
	for _, candidate := range candidates {
		e, err := htmlindex.Get(candidate)
		if err != nil || e == encoding.Replacement {
			e, _ = ianaindex.IANA.Encoding(candidate) // It is nil for a name that is unknown, or has no decoder.
		}
		if e != nil {
			return e, nil
		}
	}
	return nil, rows.Invalidf("the encoding %.40q is not known; "+
		"give --encoding a name such as utf-8, windows-1252 or shift_jis", name)
}
