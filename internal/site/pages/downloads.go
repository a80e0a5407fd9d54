package pages

import (
	"net/url"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
)

// downloads lists the current version's files. A name that is a link has the size and the hash of
// the bytes that it leads to.
func (c Collection) downloads(p *page) {
	var rows [][]string
	linked := map[string]bool{}
	offered := c.Outline.Downloads()
	for _, d := range offered {
		linked[d.Key] = true
		if d.SHA256 != "" {
			rows = append(rows, []string{fileLink(d), humanize.Bytes(uint64(max(0, d.Size))), d.SHA256})
		}
	}
	for _, a := range c.Current.Assets {
		if !linked[a.Name] {
			rows = append(rows, []string{plain(a.Name), humanize.Bytes(uint64(a.Size)), plain(Checksum(a))})
		}
	}
	if len(rows) == 0 {
		return
	}
	p.block("## Files")
	p.table([]string{"Name", "Size", "SHA-256"}, rows[:min(len(rows), rowsInTable)])
	more(p, len(rows))
	if slices.ContainsFunc(offered, func(d stacdoc.Download) bool { return d.Latest }) {
		p.block("A file that is marked as the latest keeps its address, and changes with each version.")
	}
}

// inTarget escapes what an address may have, and would end a link or a cell.
var inTarget = strings.NewReplacer("(", "%28", ")", "%29", "|", "%7C", " ", "%20", "<", "%3C", ">", "%3E")

func fileLink(d stacdoc.Download) string {
	target, err := url.Parse(d.Href)
	if err != nil || (target.Scheme != "" && target.Scheme != "https" && target.Scheme != "http") {
		return plain(d.Name)
	}
	text := "[" + plain(d.Name) + "](" + inTarget.Replace(target.String()) + ")"
	if d.Latest {
		return text + " (latest)"
	}
	return text
}

// Checksum returns an asset's SHA-256, or says that it has a digest of its rows in place of one.
func Checksum(a backend.Asset) string {
	if a.Incremental {
		return a.SHA256 + " (of its rows)"
	}
	return a.SHA256
}
