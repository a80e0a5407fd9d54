package graph

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"portolan/internal/base/limits"
)

// Key names a table, a view, a function or a namespace. Keys sort element by element, and the
// empty key is the root.
type Key string

const separator = "\x00"

// NewKey joins elements that may come from anywhere.
func NewKey(elements ...string) (Key, error) {
	text := strings.Join(elements, "")
	switch {
	case len(elements) > limits.KeyElements || utf8.RuneCountInString(text) > limits.KeyCharacters:
		return "", Invalidf("the key %.80q is past the limit of %d characters in %d parts",
			strings.Join(elements, "."), limits.KeyCharacters, limits.KeyElements)
	case len(elements) == 0 || slices.Contains(elements, ""):
		return "", Invalidf("the key %q is empty or has an empty part", strings.Join(elements, "."))
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return "", Invalidf("the key %q has a control character, or is not UTF-8", strings.Join(elements, "."))
	}
	return KeyOf(elements...), nil
}

var unescape = strings.NewReplacer("**", "*", "*.", "\x1d", "*{", "/", "*}", `\`, "*[", "%")

// ParseKey reads elements joined by dots, as in a Nessie URL. A dot in an element is
// the byte 0x1D, or "*." if the text starts with a dot.
func ParseKey(text string) (Key, error) {
	if escaped, ok := strings.CutPrefix(text, "."); ok {
		text = unescape.Replace(escaped)
	}
	elements := strings.Split(text, ".")
	for i := range elements {
		elements[i] = strings.ReplaceAll(elements[i], "\x1d", ".")
	}
	return NewKey(elements...)
}

// Encoded is the reverse of ParseKey.
func (k Key) Encoded() string {
	return toPath.Replace(string(k))
}

var toPath = strings.NewReplacer(".", "\x1d", separator, ".")

// KeyOf joins elements that are known to be valid.
func KeyOf(elements ...string) Key { return Key(strings.Join(elements, separator)) }

// Elements returns the key's parts.
func (k Key) Elements() []string {
	if k == "" {
		return []string{}
	}
	return strings.Split(string(k), separator)
}

// Parent returns the key's namespace.
func (k Key) Parent() Key { return k[:max(0, strings.LastIndex(string(k), separator))] }

// Name returns the last element.
func (k Key) Name() string { return string(k[strings.LastIndex(string(k), separator)+1:]) }

// Within reports whether k is other or lies below it.
func (k Key) Within(other Key) bool {
	return other == "" || k == other || strings.HasPrefix(string(k), string(other)+separator)
}

// Next returns the least key above k, which is below all of k's children.
func (k Key) Next() Key { return k + separator }

// Past returns the least key above k and all that lies below it.
func (k Key) Past() Key { return k + "\x01" }

func (k Key) String() string { return strings.ReplaceAll(string(k), separator, ".") }

// Type is the kind of a content.
type Type string

// These are the types of content.
const (
	Table     Type = "ICEBERG_TABLE"
	SQLView   Type = "ICEBERG_VIEW"
	Function  Type = "UDF"
	Namespace Type = "NAMESPACE"
)

// Content is what a key holds. It is not changed once it is in a commit.
type Content struct {
	Type Type `json:"type"`
	// ID survives updates and renames.
	ID string `json:"id"`

	// Metadata is the file of a table or a view. A function may have one.
	Metadata string `json:"metadata,omitempty"`
	// Snapshot is a table's current snapshot, or a view's version.
	Snapshot  int64 `json:"snapshot,omitempty,string"`
	Schema    int   `json:"schema,omitempty"`
	Spec      int   `json:"spec,omitempty"`
	SortOrder int   `json:"sort_order,omitempty"`
	// Release is the snapshot of a collection's current version.
	Release int64 `json:"release,omitempty,string"`

	SQL     string `json:"sql,omitempty"`
	Dialect string `json:"dialect,omitempty"`

	// Properties are those of a namespace, or the IDs of a function's version and signature.
	Properties map[string]string `json:"properties,omitempty"`
}

// Is reports whether there is a content, and it has that type.
func (c *Content) Is(t Type) bool { return c != nil && c.Type == t }

// WithProperties returns a namespace with some properties set, and others removed.
func (c Content) WithProperties(set map[string]string, remove []string) *Content {
	properties := map[string]string{}
	maps.Copy(properties, c.Properties)
	maps.Copy(properties, set)
	for _, name := range remove {
		delete(properties, name)
	}
	c.Properties = properties
	return &c
}

// Equal compares contents, either of which may be nil.
func (c *Content) Equal(other *Content) bool {
	return c == other || bytes.Equal(c.encode(), other.encode())
}

func (c *Content) encode() []byte {
	if c == nil {
		return nil
	}
	// Strings and numbers always encode.
	data, _ := json.Marshal(c)
	return data
}
