package yamlfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"portolan/backend"
	"portolan/internal/base/bounded"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
)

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
	if len(f.root().Content) == 0 {
		// The encoder would write "{}", after which no key could be added by hand.
		return durable.WriteFile(f.Path, []byte(f.document.HeadComment+"\n"))
	}
	var out bytes.Buffer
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

// position returns the index of a key in a mapping's content, or -1.
func position(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}
