package stac

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/site/stacdoc"
)

// addDownloads adds the files that the setting downloads has made, and returns the links that go with them.
func (c Collection) addDownloads(assets map[string]*asset) (links []any) {
	hasData := false
	for _, a := range assets {
		hasData = hasData || a.role == "data"
	}
	for _, name := range slices.Sorted(maps.Keys(c.Made)) {
		if !layout.IsDownload(name) {
			continue
		}
		// The role is not data, so that a client that reads all such assets gets each row once.
		a := &asset{
			title: path.Base(name), mediaType: mediatype.Of(name), role: "download",
			href: "./" + stacdoc.Escape(name), sha256: c.Made[name].SHA256, size: c.Made[name].Size,
		}
		key := "download-" + path.Ext(name)[1:]
		switch {
		case a.mediaType == mediatype.Parquet && !hasData:
			a.role = "data"
		case strings.HasSuffix(name, layout.StyleEnding):
			key, a.role, a.mediaType = "download-style", "style", "application/vnd.mapbox.style+json"
		case a.mediaType == mediatype.PMTiles:
			a.role = "visual"
			links = append(links, object{
				"rel": "pmtiles", "href": a.href, "type": a.mediaType, "title": "Map tiles",
				"pmtiles:layers": []any{layout.TilesLayer},
			})
		}
		for assets[key] != nil {
			key = "_" + key
		}
		assets[key] = a
	}
	return links
}

// linkTiles puts links to made tiles in a document, in place of those that it had. It declares their
// extension for as long as any link needs it.
func linkTiles(doc object, links []any) {
	hadLinks := len(stacdoc.List(doc, "links"))
	stacdoc.DropLinks(doc, stacdoc.IsDownloadLink)
	if len(links) == 0 && hadLinks == len(stacdoc.List(doc, "links")) {
		return
	}
	stacdoc.AddLinks(doc, links...)
	isOwn := func(uri any) bool { return uri == webMapExtension }
	extensions := slices.DeleteFunc(stacdoc.List(doc, "stac_extensions"), isOwn)
	isWebMap := func(link any) bool {
		return slices.Contains([]string{"pmtiles", "xyz", "wms", "wmts", "tilejson", "3d-tiles"}, stacdoc.Text(link, "rel"))
	}
	if slices.ContainsFunc(stacdoc.List(doc, "links"), isWebMap) {
		extensions = append(extensions, webMapExtension)
	}
	doc["stac_extensions"] = extensions
}
