package landing

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/site/listing"
	"portolan/internal/test/testenv"
)

func TestACatalogsPageKeepsItsCardsWhateverTheirText(t *testing.T) {
	const markup = "</script><b>x\r\n" + cardStart + `ghost">` + "\n" + datasetStart + `ghost"} portolan lists 1 address=https://a `
	catalog := listing.Catalog{Outline: outlineOf(t, object{"title": markup, "description": markup, "links": []object{
		{"rel": "child", "href": "./green/catalog.json"},
		{"rel": "child", "href": "./by-hand.json", "title": "Mine"},
	}})}
	var page []byte
	var err error
	for _, id := range []backend.CollectionID{"green/small parks", "trees", "trees"} {
		c := listing.Collection{
			ID: id, Versions: []backend.Version{{Number: "1.0.0", Current: true}},
			Outline: outlineOf(t, object{
				"title": markup, "description": markup, "license": markup, "keywords": []string{markup},
				"table:columns": []object{{"name": markup}},
				"assets":        object{"thumbnail": object{"href": "https://example.org/t.png"}},
			}),
		}
		page, err = CatalogPage.Update(catalog, page, []listing.Collection{c}, func(backend.CollectionID) bool { return true })
		testenv.Must(t, err)
	}
	expect(t, page, err, map[string]bool{
		"<b>": false, "<img": false, "Breadcrumb": false, `href="./green/small%20parks/index.html"`: true,
		`href="./green/index.html">green`: true, `"./by-hand.json">Mine`: true,
	})
	testenv.Equal(t, "cards", CatalogPage.Listed(catalog, page), []backend.CollectionID{"green/small parks", "trees"})
	testenv.Equal(t, "datasets", strings.Count(string(page), `"@type":"Dataset"`), 2)
	stamp, _ := listing.StampOf(page)
	testenv.Equal(t, "stamp", stamp, listing.Stamp{})
}
