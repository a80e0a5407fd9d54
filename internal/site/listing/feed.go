package listing

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"
	"strings"
	"time"

	"github.com/google/uuid"

	"portolan/internal/base/layout"
)

// feedEntries is how many entries a feed has at most.
const feedEntries = 50

// timeFormat has a fixed length, so that times sort as text, and tells apart two changes in one second.
const timeFormat = "2006-01-02T15:04:05.000Z"

const entryStart = `<entry><category term="`

// Feed is the Atom feed of all the collections' releases.
var Feed = Format{
	Name: layout.Feed, MediaType: "application/atom+xml",
	Lists: []List{{
		Start: Always(entryStart), Ranked: true, Newest: feedEntries,
		Lines: func(in Catalog, c Collection) ([][]byte, error) { return entries(in, c, c.shortNotes()), nil },
	}},
	Frame: func(c Catalog, lists [][][]byte) ([]byte, error) {
		return feed(c, cmp.Or(c.Address, c.Outline.ID), lists[0]), nil
	},
}

// CollectionFeed returns the feed in a collection's folder. notes has what to say of each kept version
// beyond its state and its message, by snapshot.
func CollectionFeed(address string, c Collection, notes map[int64][]string) []byte {
	stamp := Stamp{Address: address, Publisher: c.provider("producer", "host").Name}
	in := Catalog{Stamp: stamp, Dir: string(c.ID), Outline: c.Outline}
	name := fmt.Sprint(c.ID, " ", c.issued().UnixMilli())
	return Feed.sign(feed(in, name, entries(in, c, notes)), stamp)
}

func feed(c Catalog, name string, entries [][]byte) []byte {
	updated := time.Unix(0, 0).UTC().Format(timeFormat)
	if len(entries) > 0 {
		_, rest, _ := bytes.Cut(entries[0], []byte("<updated>"))
		updated = escape(fmt.Sprintf("%.*s", len(timeFormat), rest))
	}
	title := clip(c.Outline.Title, titleRunes)
	head := xml.Header + fmt.Sprintf(`<feed xmlns="http://www.w3.org/2005/Atom">
<id>%s</id>
<title>%s: releases</title>
<updated>%s</updated>
<author><name>%s</name></author>
<link rel="self" type="application/atom+xml" href="%s"/>
<link rel="alternate" type="text/html" href="%s"/>`,
		urn(name), escape(title), updated, escape(cmp.Or(c.Publisher, title)),
		escape(c.Own(layout.Feed)), escape(c.Own(layout.Landing)))
	return Between(head, entries, "", "</feed>\n")
}

func entries(in Catalog, c Collection, notes map[int64][]string) (lines [][]byte) {
	for _, e := range c.events(feedEntries) {
		page := layout.Landing
		if e.version != "" {
			e.text = append(e.text, notes[e.snapshot]...)
		}
		if e.version != "" && c.Paged {
			page = layout.VersionPage(e.version)
		}
		text := cmp.Or(strings.Join(e.text, "\n"), "Released.")
		lines = append(lines, fmt.Appendf(nil, `%s%s"/><updated>%s</updated><published>%s</published><id>%s</id>`+
			`<title>%s</title><link rel="alternate" type="text/html" href="%s"/><summary>%s</summary></entry>`,
			entryStart, c.ID, e.updated.Format(timeFormat), e.published.Format(timeFormat), urn(string(c.ID)+" "+e.name),
			escape(c.Title()+" "+e.heading), escape(in.Href(c.Path(page))), escape(text)))
	}
	return lines
}

// urn returns an ID that does not change when the catalog moves.
func urn(name string) string { return uuid.NewSHA1(uuid.NameSpaceURL, []byte("portolan:"+name)).URN() }

// escape returns text as XML spells it, on one line and without the characters that XML forbids.
func escape(text string) string {
	var out strings.Builder
	_ = xml.EscapeText(&out, []byte(text)) // Writing to memory cannot fail.
	return out.String()
}
