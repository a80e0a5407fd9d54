package yamlfile

import (
	"cmp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Entry is a key of a mapping and its value, which is not an alias.
type Entry struct{ Key, Value *yaml.Node }

// Entries returns what a mapping holds, followed by what it takes in with "<<".
// Any other node has none.
func Entries(mapping *yaml.Node) []Entry {
	if mapping == nil || target(mapping).Kind != yaml.MappingNode {
		return nil
	}
	var entries []Entry
	var merged []*yaml.Node
	seen := map[string]bool{}
	for pair := range slices.Chunk(target(mapping).Content, 2) {
		key, value := target(pair[0]), target(pair[1])
		switch {
		case key.ShortTag() != "!!merge":
			entries = append(entries, Entry{key, value})
			seen[key.Value] = true
		case value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		default:
			merged = append(merged, value)
		}
	}
	for _, other := range merged {
		for _, e := range Entries(other) {
			if !seen[e.Key.Value] {
				entries = append(entries, e)
				seen[e.Key.Value] = true
			}
		}
	}
	return entries
}

func target(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

// unshare writes out the file's aliases if an edit at path would otherwise change
// another place too, or lose what the path takes from one.
func (f *File) unshare(path string) {
	node, shared := f.root(), false
	for _, key := range keysOf(path) {
		shared = shared || node.Anchor != "" || node.Alias != nil || position(node, "<<") >= 0
		at := position(node, key)
		if at < 0 {
			node = &yaml.Node{}
			break
		}
		node = node.Content[at+1]
	}
	if shared || hasAnchor(node) {
		plain := expand(f.root())
		// An anchor on a top-level value is kept, because it shows what an unknown key is for.
		for i := 0; i < len(plain.Content); i += 2 {
			at := position(f.root(), plain.Content[i].Value)
			if at >= 0 {
				plain.Content[i+1].Anchor = f.root().Content[at+1].Anchor
			}
		}
		f.document.Content[0] = plain
	}
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}

// expand copies a node without aliases. Read has refused a file in which they loop
// or multiply.
func expand(node *yaml.Node) *yaml.Node {
	node = target(node)
	plain := *node
	plain.Anchor = ""
	plain.Content = nil
	for _, e := range Entries(node) {
		plain.Content = append(plain.Content, expand(e.Key), expand(e.Value))
	}
	for i := 0; node.Kind == yaml.SequenceNode && i < len(node.Content); i++ {
		plain.Content = append(plain.Content, expand(node.Content[i]))
	}
	return &plain
}
