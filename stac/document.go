package stac

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"

	gostac "github.com/planetlabs/go-stac"

	"portolan/internal/layout"
	"portolan/internal/mediatype"
)

const stacVersion = "1.1.0"

// The extensions that documents declare.
const (
	profileExtension    = "https://schemas.portolan-sdi.org/portolan/v0.1.2/schema.json"
	icebergExtension    = "https://schemas.portolan-sdi.org/incubating/iceberg/v1.1.0/schema.json"
	tableExtension      = "https://stac-extensions.github.io/table/v1.2.0/schema.json"
	versionExtension    = "https://stac-extensions.github.io/version/v1.2.0/schema.json"
	fileExtension       = "https://stac-extensions.github.io/file/v2.1.0/schema.json"
	projectionExtension = "https://stac-extensions.github.io/projection/v2.0.0/schema.json"
	scientificExtension = "https://stac-extensions.github.io/scientific/v1.0.0/schema.json"

	pythonIcebergExtension = "https://portolan-sdi.github.io/stac-iceberg-extension/v1.0.0/schema.json"
)

// object is a JSON object. Documents are built with go-stac's types but merged as
// objects, because those types drop unknown fields and round large integers.
type object = map[string]any

func decode(data []byte) (object, error) {
	doc := object{}
	if len(bytes.TrimSpace(data)) == 0 {
		return doc, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&doc); err != nil {
		return nil, err
	}
	if doc == nil || decoder.More() {
		return nil, errors.New("it is not one JSON object")
	}
	return doc, nil
}

// convert copies a value into another Go type by way of JSON.
func convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(to)
}

func text(o any, key string) string {
	members, _ := o.(object)
	s, _ := members[key].(string)
	return s
}

func list(o object, key string) []any {
	items, _ := o[key].([]any)
	return items
}

// The long members go last, so that the top of a document says what it is.
var memberOrder = map[string]int{
	"type": -7, "stac_version": -6, "stac_extensions": -5, "id": -4, "title": -3, "description": -2, "version": -1,
	"table:columns": 1, "assets": 2, "links": 3,
}

func encode(doc object) ([]byte, error) {
	keys := slices.Sorted(maps.Keys(doc))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(memberOrder[a], memberOrder[b]) })
	var compact, out bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	separator := "{"
	for _, key := range keys {
		compact.WriteString(separator)
		err := encoder.Encode(key)
		compact.WriteString(":")
		if err := errors.Join(err, encoder.Encode(doc[key])); err != nil {
			return nil, err
		}
		separator = ","
	}
	err := json.Indent(&out, append(compact.Bytes(), "}\n"...), "", "  ")
	return out.Bytes(), err
}

// extension is a set of fields in the form that go-stac takes.
type extension struct {
	uri    string
	fields object
}

func (e extension) URI() string           { return e.uri }
func (e extension) Decode(object) error   { return gostac.ErrExtensionDoesNotApply }
func (e extension) Encode(o object) error { maps.Copy(o, e.fields); return nil }

// mergeExtensions returns the generated extensions and those that the publisher added.
func mergeExtensions(generated, existing object, owned ...string) []any {
	all := list(generated, "stac_extensions")
	for _, uri := range list(existing, "stac_extensions") {
		if s, ok := uri.(string); ok && !slices.Contains(owned, s) && !slices.Contains(all, uri) {
			all = append(all, uri)
		}
	}
	return all
}

// mergeLinks returns the generated links, then the existing ones that are neither
// among them nor of an owned relation.
func mergeLinks(generated, existing object, owned ...string) []any {
	links, byTarget := list(generated, "links"), map[string]object{}
	target := func(link any) string { return text(link, "rel") + " " + strings.TrimPrefix(text(link, "href"), "./") }
	for _, link := range links {
		byTarget[target(link)], _ = link.(object)
	}
	for _, link := range list(existing, "links") {
		if same := byTarget[target(link)]; same != nil {
			keepExtras(same, link)
		} else if !slices.Contains(owned, text(link, "rel")) {
			links = append(links, link)
		}
	}
	return links
}

// keepExtras adds the members that only the existing object has.
func keepExtras(generated object, existing any) {
	members, _ := existing.(object)
	for key, value := range members {
		if _, set := generated[key]; !set {
			generated[key] = value
		}
	}
}

// escape percent-encodes a relative path for use as an href.
func escape(path string) string {
	parts := strings.Split(path, "/")
	for i, part := range parts {
		parts[i] = url.PathEscape(part)
	}
	return strings.Join(parts, "/")
}

// up returns the prefix that climbs that many folders.
func up(levels int) string { return cmp.Or(strings.Repeat("../", levels), "./") }

// depth returns how many folders lie between the catalog's root and a path's end.
func depth(path string) int {
	if path == "" {
		return 0
	}
	return strings.Count(path, "/") + 1
}

// commonLinks returns the links of a document that lies nested folders below the
// folder of the catalog or collection at path.
func commonLinks(path string, nested int) []*gostac.Link {
	links := []*gostac.Link{{Rel: "root", Href: up(depth(path)+nested) + layout.Catalog, Type: mediatype.JSON, Title: "Root catalog"}}
	if path != "" {
		links = append(links, &gostac.Link{Rel: "parent", Href: up(1+nested) + layout.Catalog, Type: mediatype.JSON, Title: "Parent catalog"})
	}
	return append(links,
		&gostac.Link{Rel: "describedby", Href: up(nested) + layout.Readme, Type: mediatype.Markdown, Title: "Description"},
		&gostac.Link{Rel: "agents", Href: up(nested) + layout.Agents, Type: mediatype.Markdown, Title: "Guide for agents"})
}
