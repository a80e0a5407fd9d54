package stacdoc_test

import (
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
	"portolan/internal/test/testenv"
)

func outline(t *testing.T, document []byte) stacdoc.Outline {
	t.Helper()
	o, err := stacdoc.ReadOutline(document)
	testenv.Must(t, err)
	return o
}

func TestADocumentKeepsItsNumbersAndText(t *testing.T) {
	doc, err := stacdoc.Decode([]byte(`{"n": 9007199254740993, "id": "<a>"}`))
	testenv.Must(t, err)
	text, err := stacdoc.Encode(doc)
	testenv.Must(t, err)
	testenv.Equal(t, "document", string(text), "{\n  \"id\": \"<a>\",\n  \"n\": 9007199254740993\n}\n")
	for _, wrong := range []string{"null", "[]", "{} {}"} {
		_, err := stacdoc.Decode([]byte(wrong))
		testenv.Equal(t, wrong+" is refused", err != nil, true)
	}
}

func TestEditsAreOnlyWhatThePublisherDecided(t *testing.T) {
	for members, isEdit := range map[string]bool{
		`"title": "Street Trees", "version": "2.0.0", "license": "other"`: false,
		`"links": [{"rel": "root", "href": "../catalog.json"}]`:           false,
		`"table:columns": [{"name": "a", "type": "int"}]`:                 false,
		`"portolan:fetched": [{"asset": "a", "kind": "wfs"}]`:             false,
		`"title": "Trees"`: true,
		`"links": [{"rel": "self", "href": "https://example.org/a.json"}]`: true,
		`"links": [{"rel": "child", "href": "https://example.org/a"}]`:     true,
		`"table:columns": [{"name": "a", "type": "int", "unit": "m"}]`:     true,
	} {
		edits := stacdoc.Edits([]byte(`{"id": "street_trees", ` + members + `}`))
		testenv.Equal(t, members, edits != "", isEdit)
	}
}

func TestAMirrorHasItsOwnChildrenAndOneSelfLink(t *testing.T) {
	local := `{"links": [{"rel": "child", "href": "./a/collection.json"}, {"rel": "self", "href": "https://new"}]}`
	remote := `{"links": [{"rel": "child", "href": "./b/collection.json"}, {"rel": "self", "href": "https://old"}]}`
	merged, err := stacdoc.MirrorCatalog([]byte(local), []byte(remote))
	testenv.Must(t, err)
	testenv.Equal(t, "children", outline(t, merged).Children, []stacdoc.Child{{Path: "b/collection.json"}})
	testenv.Equal(t, "self", outline(t, merged).Link("self"), "https://new")
	testenv.Equal(t, "the old address", strings.Contains(string(merged), "old"), false)
}

func TestAnOlderProfileIsReplaced(t *testing.T) {
	old := `{"stac_extensions": ["https://schemas.portolan-sdi.org/portolan/v0.1.2/schema.json", "https://example.org/own"]}`
	document, err := stacdoc.Catalog{Name: "city"}.Document([]byte(old))
	testenv.Must(t, err)
	doc, err := stacdoc.Decode(document)
	testenv.Must(t, err)
	testenv.Equal(t, "extensions", stacdoc.List(doc, "stac_extensions"), []any{stacdoc.Profile, "https://example.org/own"})
}

func TestAnArchivedCollectionIsNoChild(t *testing.T) {
	catalog := `{"links": [{"rel": "child", "href": "./a%20b/collection.json"}, {"rel": "child", "href": "../c.json"}]}`
	archived, err := stacdoc.Archive([]byte(catalog), map[string]bool{"a b/collection.json": true})
	testenv.Must(t, err)
	testenv.Equal(t, "children", len(outline(t, archived).Children), 0)
	testenv.Equal(t, "archived", outline(t, archived).Archived, []stacdoc.Child{{Path: "a b/collection.json"}})
}

func TestNeighboursPassOverWithdrawnVersions(t *testing.T) {
	versions := []backend.Version{{Number: "1"}, {Number: "2", Withdrawn: true}, {Number: "3"}}
	for i, want := range []string{"-3", "1-3", "1-"} {
		state := stacdoc.StateOf(versions, versions[i])
		before, after := state.Before, state.After
		testenv.Equal(t, versions[i].Number, before+"-"+after, want)
	}
}
