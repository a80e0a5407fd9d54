package stac_test

import (
	"testing"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
	"portolan/internal/test/testenv"
	"portolan/stac"
)

// However a publisher has edited a document, writing it once more changes nothing.
func FuzzEditedDocument(f *testing.F) {
	f.Add(`{"title": "Parks", "links": [{"rel": "child", "href": "./a/collection.json"}, 7], "n": 9007199254740993}`)
	f.Add(`{"assets": {"a.txt": [], "mine": {"href": "x"}}, "table:columns": [{"name": "id", "note": 1}], "extent": {}}`)
	release := backend.Release{
		Version: backend.Version{Number: "1.0.0", Current: true},
		Assets:  []backend.Asset{{Name: "a.txt", Stored: backend.StoredFile{Path: "data/a.txt"}}},
		Table:   &backend.Table{Columns: []backend.Column{{Name: "id", Type: "int64"}}},
	}
	parks := stac.Collection{ID: "parks", TableDir: "parks/iceberg", Versions: []backend.Version{release.Version}}
	collection := func(existing []byte) ([]byte, error) { return parks.Document(release, existing) }
	f.Fuzz(func(t *testing.T, edited string) {
		for _, write := range []func([]byte) ([]byte, error){collection, stacdoc.Catalog{Name: "city"}.Document} {
			first, err := write([]byte(edited))
			if err != nil {
				continue
			}
			second, err := write(first)
			testenv.Must(t, err)
			testenv.Equal(t, "document", string(second), string(first))
			testenv.Equal(t, "edits", stacdoc.Edits(second), stacdoc.Edits(first))
			_, err = stacdoc.ReadOutline(first)
			testenv.Must(t, err)
		}
	})
}
