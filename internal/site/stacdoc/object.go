// Package stacdoc reads and merges STAC documents that a publisher may have edited,
// and knows which parts of them are generated.
package stacdoc

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
)

// object is a JSON object. Documents are built with go-stac's types but merged as
// objects, because those types drop unknown fields and round large integers.
type object = map[string]any

// Decode reads a document. Numbers keep their digits, and an empty one is an empty object.
func Decode(data []byte) (object, error) {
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

// LeadingID returns a document's ID, or "". It reads no further, which spares it a large catalog's links.
func LeadingID(data []byte) (id string) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, err := decoder.Token()
	for err == nil {
		var key json.Token
		key, err = decoder.Token()
		if key == "id" {
			_ = decoder.Decode(&id) // An ID that is not text is none.
			return id
		}
		if err == nil {
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	return ""
}

// Convert copies a value into another Go type by way of JSON.
func Convert(from, to any) error {
	data, err := json.Marshal(from)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(to)
}

// Text returns a string member of an object, or "".
func Text(o any, key string) string {
	members, _ := o.(object)
	s, _ := members[key].(string)
	return s
}

// List returns an array member of an object, or nil.
func List(o object, key string) []any {
	items, _ := o[key].([]any)
	return items
}

// The long members go last, so that the top of a document says what it is.
var memberOrder = map[string]int{
	"type": -7, "stac_version": -6, "stac_extensions": -5, "id": -4, "title": -3, "description": -2, "version": -1,
	"table:columns": 1, "assets": 2, "links": 3,
}

// Encode writes a document, indented.
func Encode(doc object) ([]byte, error) {
	keys := slices.Sorted(maps.Keys(doc))
	slices.SortStableFunc(keys, func(a, b string) int { return cmp.Compare(memberOrder[a], memberOrder[b]) })
	var compact, out bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	separator := "{"
	for _, key := range keys {
		compact.WriteString(separator)
		if err := encoder.Encode(key); err != nil {
			return nil, err
		}
		compact.WriteString(":")
		if err := encoder.Encode(doc[key]); err != nil {
			return nil, err
		}
		separator = ","
	}
	err := json.Indent(&out, append(compact.Bytes(), "}\n"...), "", "  ")
	return out.Bytes(), err
}

// MergeLinks returns the generated links, and then the existing ones that are not among
// them. It drops an existing link that was generated with one of the owned relations.
func MergeLinks(generated, existing object, owned ...string) []any {
	links := List(generated, "links")
	byTarget := map[string]object{}
	target := func(link any) string { return Text(link, "rel") + " " + strings.TrimPrefix(Text(link, "href"), "./") }
	for _, link := range links {
		byTarget[target(link)], _ = link.(object)
	}
	for _, link := range List(existing, "links") {
		same := byTarget[target(link)]
		if same != nil {
			KeepExtras(same, link)
		} else if !isGeneratedLink(link, owned) {
			links = append(links, link)
		}
	}
	return links
}

// isGeneratedLink reports whether a link has one of the relations and could be Portolan's
// own. Those are all relative, so a link to a web address is the publisher's.
func isGeneratedLink(link any, relations []string) bool {
	href := Text(link, "href")
	isWeb := strings.HasPrefix(href, "https://") || strings.HasPrefix(href, "http://")
	return !isWeb && slices.Contains(relations, Text(link, "rel"))
}

// DropLinks removes the links of a document for which unwanted is true.
func DropLinks(doc object, unwanted func(link any) bool) {
	doc["links"] = slices.DeleteFunc(List(doc, "links"), unwanted)
}

// KeepExtras adds the members that only the existing object has.
func KeepExtras(generated object, existing any) {
	members, _ := existing.(object)
	for key, value := range members {
		_, set := generated[key]
		if !set {
			generated[key] = value
		}
	}
}
