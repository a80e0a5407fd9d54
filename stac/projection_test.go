package stac_test

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/test/testenv"
	"portolan/stac"
)

func TestADocumentKeepsNoCRSOfAnEarlierVersion(t *testing.T) {
	parks := stac.Collection{ID: "parks"}
	located := backend.Release{Table: &backend.Table{GeometryColumn: "geometry", CRS: "EPSG:28992"}}
	before, err := parks.Document(located, nil)
	testenv.Must(t, err)
	testenv.Equal(t, "the CRS is given", strings.Contains(string(before), "EPSG:28992"), true)

	plain := backend.Release{Table: &backend.Table{}}
	after, err := parks.Document(plain, before)
	testenv.Must(t, err)
	fresh, err := parks.Document(plain, nil)
	testenv.Must(t, err)
	testenv.Equal(t, "the document", string(after), string(fresh))
}

func TestThePublishersCRSIsKeptWhereTheFilesHaveNone(t *testing.T) {
	const extension = "https://stac-extensions.github.io/projection/v2.0.0/schema.json"
	edited := `{"stac_extensions": ["` + extension + `"], "proj:code": "EPSG:2056"}`
	document, err := stac.Collection{ID: "scans"}.Document(backend.Release{}, []byte(edited))
	testenv.Must(t, err)
	for _, kept := range []string{extension, "EPSG:2056"} {
		testenv.Equal(t, kept, strings.Contains(string(document), kept), true)
	}
}
