package landing

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/site/pages"
	"portolan/internal/site/stacdoc"
	"portolan/internal/test/testenv"
)

type object = map[string]any

func outlineOf(t *testing.T, document object) stacdoc.Outline {
	data, err := json.Marshal(document)
	testenv.Must(t, err)
	o, err := stacdoc.ReadOutline(data)
	testenv.Must(t, err)
	return o
}

func expect(t *testing.T, page []byte, err error, present map[string]bool) {
	t.Helper()
	testenv.Must(t, err)
	testenv.Equal(t, "marked as generated", pages.IsGenerated(page), true)
	for text, want := range present {
		testenv.Equal(t, text, strings.Contains(string(page), text), want)
	}
}

func TestMetadataIsTextAndLinksAreSafe(t *testing.T) {
	const markup = "</script><b>x\r\n"
	page, err := Collection(pages.Collection{
		ID: "green/parks", Versions: []backend.Version{{}},
		History: pages.History{Entries: []pages.Entry{{Version: backend.Version{Message: markup}}}},
		Outline: outlineOf(t, object{
			"title": markup, "description": markup, "license": markup, "keywords": []string{markup}, "deprecated": true,
			"table:columns": []object{{"name": markup, "type": markup, "description": markup}},
			"links":         []object{{"rel": "license", "href": "javascript:alert(1)"}},
			"providers":     []object{{"name": "A", "url": " javascript:alert(2)"}, {"name": "B", "url": "https://example.org"}, {"name": "C", "email": "c@example.org"}},
			"assets": object{
				"thumbnail":     object{"href": "https://example.org/t.png", "roles": []string{"thumbnail"}},
				"other":         object{"href": "//example.org/u.png", "roles": []string{"thumbnail"}},
				"script":        object{"href": "data:text/html,alert(3)", "title": markup},
				"parks.parquet": object{"href": "./iceberg/data/parks-abcdefghijklmnop.parquet", "roles": []string{"data"}, "file:size": 5120},
				"parks.gpkg":    object{"href": "./iceberg/data/parks-bcdefghijklmnopq.gpkg", "roles": []string{"source"}},
			},
		}),
	})
	expect(t, page, err, map[string]bool{
		"<b>": false, "alert": false, "ZgotmplZ": false, "<img src": false, "<strong>Deprecated.": true,
		`<a href="https://example.org">B`: true, `<a href="mailto:c@example.org">C`: true,
		`<a href="./iceberg/data/parks-abcdefghijklmnop.parquet" download="parks.parquet">`: true, "5.1 kB": true,
		`</a> <span class="badge">original`:                                            true,
		`<a href="../../index.html">Catalog</a></li><li><a href="../index.html">Green`: true,
	})
}

func TestAHugeCollectionHasASmallPage(t *testing.T) {
	assets, c := object{}, pages.Collection{ID: "parks"}
	for i := range 5000 {
		assets[fmt.Sprint(i)] = object{"href": fmt.Sprintf("./%d.parquet", i)}
		c.History.Entries = append(c.History.Entries, pages.Entry{Version: backend.Version{Message: strings.Repeat("x", 3000)}})
	}
	c.Outline = outlineOf(t, object{"assets": assets})
	page, err := Collection(c)
	expect(t, page, err, map[string]bool{"lists all 5,000 files": true, "has those before these": true, "Deprecated": false})
	if len(page) > 100_000 {
		t.Errorf("the page has %d bytes", len(page))
	}
}
