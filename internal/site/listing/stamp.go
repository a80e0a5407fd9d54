package listing

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"

	"portolan/internal/base/digest"
	"portolan/internal/site/pages"
)

// Stamp is what a file remembers of the catalog, for publishers who share it and know less.
type Stamp struct {
	Address   string // Address is that of the root on the web. It is empty if that is not known.
	Publisher string // Publisher may be empty.
}

// stampStart has the number of the lines' form. Raise it when that changes, and every line is made again.
const stampStart = "portolan lists 1 "

// A JSON object has no comments, so its last member holds the stamp and a hash of all that is before that.
const (
	jsonNotice = `"generator":"Edit this file and portolan leaves it alone; delete it to have it generated again. `
	jsonEnd    = "\"}\n"
	hashDigits = 16
)

func (f Format) isJSON() bool { return strings.HasSuffix(f.MediaType, "json") }

func (f Format) sign(body []byte, s Stamp) []byte {
	values := url.Values{"address": {s.Address}, "publisher": {s.Publisher}}
	// Two hyphens may not stand in a comment.
	stamp := stampStart + strings.ReplaceAll(values.Encode(), "-", "%2D")
	if !f.isJSON() {
		return pages.Sign(fmt.Appendf(body, "<!-- %s -->\n", stamp))
	}
	body = fmt.Appendf(body, ",\n%s%s ", jsonNotice, stamp)
	return append(body, digest.Bytes(body)[:hashDigits]+jsonEnd...)
}

// IsGenerated reports whether a file is as it was written, line ends aside, or is empty.
func (f Format) IsGenerated(file []byte) bool {
	if !f.isJSON() || len(file) == 0 {
		return pages.IsGenerated(file)
	}
	if bytes.HasSuffix(file, []byte("\r\n")) {
		file = bytes.ReplaceAll(file, []byte("\r"), nil)
	}
	end := len(file) - hashDigits - len(jsonEnd)
	return end > 0 && string(file[end:]) == digest.Bytes(file[:end])[:hashDigits]+jsonEnd
}

// StampOf reads a generated file's stamp. It has none if its lines have another form than today's.
func StampOf(file []byte) (Stamp, bool) {
	const lastLines = 2
	start := len(file) - 1
	for range lastLines { // A publisher's text may look like a stamp, but is never in these.
		start = bytes.LastIndexByte(file[:max(0, start)], '\n')
	}
	_, rest, found := bytes.Cut(file[start+1:], []byte(stampStart))
	query, _, _ := bytes.Cut(rest, []byte(" "))
	values, _ := url.ParseQuery(string(query))
	return Stamp{Address: Web(values.Get("address")), Publisher: values.Get("publisher")}, found
}
