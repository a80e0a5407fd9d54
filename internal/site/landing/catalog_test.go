package landing

import "testing"

func TestACatalogLinksToItsChildrensPages(t *testing.T) {
	page, err := Catalog("", outlineOf(t, object{"links": []object{
		{"rel": "child", "href": "./small%20parks/collection.json", "title": "<b>"},
		{"rel": "child", "href": "./green/catalog.json"},
		{"rel": "child", "href": "./by-hand.json", "title": "Mine"},
	}}))
	expect(t, page, err, map[string]bool{
		`"./small%20parks/index.html"><strong>&lt;b&gt;`: true, `"./green/index.html"><strong>green`: true, `"./by-hand.json"`: true, "Breadcrumb": false,
	})
}
