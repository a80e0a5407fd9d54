// Package yamlfile reads and edits a YAML file of settings, keeping its comments.
package yamlfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
)

// File is a YAML mapping. Its keys are addressed by dotted paths.
type File struct {
	Path   string
	Unread int // Unread is the line of a second document, which is ignored, or zero.

	text     []byte // text is the file as it was read.
	document yaml.Node
}

const escapedDot = "\x00"

// Escape returns a key that may have dots as one part of a path.
func Escape(key string) string { return strings.ReplaceAll(key, ".", escapedDot) }

func keysOf(path string) []string {
	keys := strings.Split(path, ".")
	for i, key := range keys {
		keys[i] = strings.ReplaceAll(key, escapedDot, ".")
	}
	return keys
}

// New returns an empty file that is not yet saved.
func New(path string) *File {
	root := &yaml.Node{Kind: yaml.MappingNode}
	return &File{Path: path, document: yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{root}}}
}

// Read parses a file. A missing or blank one is empty.
func Read(path string) (*File, error) { return New(path).Reread() }

// Reread returns the file as it is now on disk. That is f, which must not have been
// edited, if nothing has changed.
func (f *File) Reread() (*File, error) {
	path := f.Path
	data, err := textfile.Read(path, limits.SettingsBytes)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return New(path), nil
	}
	if err != nil {
		return nil, err
	}
	if bytes.Equal(data, f.text) {
		return f, nil
	}
	return parse(path, data)
}

func parse(path string, data []byte) (*File, error) {
	f := &File{Path: path, text: data}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&f.document)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, f.invalid(err)
	}
	f.Unread = nextDocumentLine(decoder, data)
	if len(f.document.Content) == 0 || f.root().ShortTag() == "!!null" {
		f.document = New(path).document
		if f.Unread == 0 && bytes.HasPrefix(bytes.TrimSpace(data), []byte("#")) {
			f.document.HeadComment = strings.TrimSpace(string(data))
		}
		return f, nil
	}
	// Decoding finds repeated keys, and a document that is not a mapping.
	return f, f.Decode(new(map[string]any))
}

// nextDocumentLine returns the line of the next document in data that is not empty, or zero.
func nextDocumentLine(decoder *yaml.Decoder, data []byte) int {
	for {
		var next yaml.Node
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			return 0
		}
		if err != nil {
			lastStart := bytes.LastIndex(data, []byte("\n---")) + 1
			return bytes.Count(data[:lastStart], []byte("\n")) + 1
		}
		if next.Content[0].ShortTag() != "!!null" {
			return next.Line
		}
	}
}

func (f *File) root() *yaml.Node { return f.document.Content[0] }

func (f *File) invalid(err error) error {
	cause := strings.NewReplacer("yaml: ", "", "unmarshal errors:", "").Replace(err.Error())
	cause = strings.Join(strings.Fields(cause), " ")
	return fault.Errorf(backend.ErrInvalid,
		"%s: %.1000s; write it as YAML, indenting with spaces and quoting text that has a colon", f.Path, cause)
}

// Decode decodes the whole file into a struct or a map.
func (f *File) Decode(into any) error {
	root, err := narrower{}.narrow(f.root())
	if err == nil {
		err = root.Decode(into)
	}
	if err != nil {
		return f.invalid(err)
	}
	return nil
}

// Flatten returns the single values below a path, by the rest of their paths.
func (f *File) Flatten(path string) map[string]string {
	values := map[string]string{}
	var add func(prefix string, node *yaml.Node)
	add = func(prefix string, node *yaml.Node) {
		for _, e := range Entries(node) {
			if isSingle(e.Value) {
				values[prefix+e.Key.Value] = e.Value.Value
			}
			add(prefix+e.Key.Value+".", e.Value)
		}
	}
	add("", f.Node(path))
	return values
}

func isSingle(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() != "!!null"
}

// Node returns the value at a path, or nil.
func (f *File) Node(path string) *yaml.Node {
	node := f.root()
	for _, key := range keysOf(path) {
		entries := Entries(node)
		at := slices.IndexFunc(entries, func(e Entry) bool { return e.Key.Value == key })
		if at < 0 {
			return nil
		}
		node = entries[at].Value
	}
	return node
}

// Entries returns the file's top-level keys and their values.
func (f *File) Entries() []Entry { return Entries(f.root()) }

// Get returns the text of the single value at a path.
func (f *File) Get(path string) (string, bool) {
	node := f.Node(path)
	if node == nil || !isSingle(node) {
		return "", false
	}
	return node.Value, true
}
