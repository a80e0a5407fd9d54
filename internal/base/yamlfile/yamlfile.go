// Package yamlfile reads and edits a YAML file of settings, keeping its comments.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/bounded"
	"portolan/internal/base/durable"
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
		for i := 0; node != nil && node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			key, value := prefix+node.Content[i].Value, node.Content[i+1]
			scalar := target(value)
			if scalar.Kind == yaml.ScalarNode && scalar.ShortTag() != "!!null" {
				values[key] = scalar.Value
			}
			add(key+".", value)
		}
	}
	add("", f.Node(path))
	return values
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

// position returns the index of a key in a mapping's content, or -1.
func position(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// Get returns the text of the single value at a path.
func (f *File) Get(path string) (string, bool) {
	node := f.Node(path)
	if node == nil || node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null" {
		return "", false
	}
	return node.Value, true
}

// Set puts a value at a path.
func (f *File) Set(path string, value any) error {
	f.unshare(path)
	node := f.root()
	for _, key := range keysOf(path) {
		if node.Kind != yaml.MappingNode {
			*node = yaml.Node{Kind: yaml.MappingNode}
		}
		if position(node, key) < 0 {
			name := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key}
			node.Content = append(node.Content, name, &yaml.Node{})
		}
		node = node.Content[position(node, key)+1]
	}
	comment := node.LineComment
	if err := node.Encode(value); err != nil {
		return fmt.Errorf("set %s in %s: %w", path, f.Path, err)
	}
	node.LineComment = comment
	return nil
}

// Delete removes the value at a path, if there is one.
func (f *File) Delete(path string) {
	f.unshare(path)
	parent, key := f.root(), path
	dot := strings.LastIndex(path, ".")
	if dot >= 0 {
		parent = f.Node(path[:dot])
		key = path[dot+1:]
	}
	if parent == nil {
		return
	}
	at := position(parent, strings.ReplaceAll(key, escapedDot, "."))
	if at >= 0 {
		parent.Content = slices.Delete(parent.Content, at, at+2)
	}
}

// Prune is Delete that also removes the mappings that it leaves empty.
func (f *File) Prune(path string) {
	f.Delete(path)
	dot := strings.LastIndex(path, ".")
	if dot < 0 {
		return
	}
	parent := f.Node(path[:dot])
	if parent != nil && parent.Kind == yaml.MappingNode && len(parent.Content) == 0 {
		f.Prune(path[:dot])
	}
}

// Comment sets the comment at the top of the file.
func (f *File) Comment(text string) { f.document.HeadComment = text }

// Save replaces the file on disk.
func (f *File) Save() error {
	if f.Unread > 0 {
		return fault.Errorf(backend.ErrInvalid,
			"%s, line %d: a second YAML document would be lost; remove the line with ---", f.Path, f.Unread)
	}
	var out bytes.Buffer
	if len(f.root().Content) == 0 {
		// The encoder would write "{}", after which no key could be added by hand.
		return durable.WriteFile(f.Path, []byte(f.document.HeadComment+"\n"))
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&f.document); err != nil {
		return fmt.Errorf("write %s: %w", f.Path, err)
	}
	if err := encoder.Close(); err != nil {
		return fmt.Errorf("write %s: %w", f.Path, err)
	}
	err := bounded.CheckFile(out.Bytes(), f.Path, limits.SettingsBytes, "remove some of its settings or comments")
	if err != nil {
		return err
	}
	return durable.WriteFile(f.Path, out.Bytes())
}
