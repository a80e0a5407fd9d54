package stac_test

import (
	"encoding/json"
	"fmt"
	"log"

	"portolan/backend"
	"portolan/stac"
)

// Describe a version, keeping a field that its publisher added.
func ExampleCollection_Document() {
	release := backend.Release{
		Version: backend.Version{Number: "1.1.0", Rows: 110, Current: true},
		Table:   &backend.Table{Columns: []backend.Column{{Name: "id", Type: "int64"}}},
	}
	parks := stac.Collection{ID: "city_parks", Versions: []backend.Version{release.Version}, Metadata: stac.Metadata{License: "CC0-1.0"}}
	data, err := parks.Document(release, []byte(`{"city:ward": "north", "table:row_count": 100}`))
	var doc map[string]any
	if err != nil || json.Unmarshal(data, &doc) != nil {
		log.Fatal(err)
	}
	fmt.Println(doc["title"], doc["version"], doc["license"], doc["table:row_count"], doc["city:ward"])
	// Output: City Parks 1.1.0 CC0-1.0 110 north
}
