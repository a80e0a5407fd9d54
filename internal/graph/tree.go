package graph

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"sort"
)

// A commit's keys are in a B-tree whose nodes are named by their hashes. A change
// writes only the path to its leaf, and shares all other nodes with its parent.

// Hash names a commit or a node, in hex.
type Hash string

func hashOf(data []byte) Hash {
	sum := sha256.Sum256(data)
	return Hash(hex.EncodeToString(sum[:]))
}

// Short returns enough of the hash to type.
func (h Hash) Short() string { return string(h[:min(len(h), 12)]) }

// node is a leaf at level 0, whose values are contents. Above, an item has a
// child's least key, and the 32 bytes of its hash.
type node struct {
	level int
	items []item
}

type item struct {
	key   Key
	value []byte // The value is nil in an edit that deletes.
}

func byKey(a, b item) int { return cmp.Compare(a.key, b.key) }

func (i item) child() Hash { return Hash(hex.EncodeToString(i.value)) }

// widthAt returns the most items in a node. Small nodes keep a commit small: it rewrites one of each level.
func widthAt(level int) int {
	if level == 0 {
		return 16
	}
	return 32
}

func (n *node) encode() []byte {
	data := []byte{byte(n.level)}
	for _, i := range n.items {
		data = append(binary.AppendUvarint(data, uint64(len(i.key))), i.key...)
		data = append(binary.AppendUvarint(data, uint64(len(i.value))), i.value...)
	}
	return data
}

// decodeNode takes data that has been checked against its hash.
func decodeNode(data []byte) *node {
	n, rest := &node{level: int(data[0])}, data[1:]
	next := func() []byte {
		length, width := binary.Uvarint(rest)
		field := rest[width : width+int(length)]
		rest = rest[width+int(length):]
		return field
	}
	for len(rest) > 0 {
		n.items = append(n.items, item{Key(next()), next()})
	}
	return n
}

// node returns an empty leaf for the empty hash.
func (v *View) node(ctx context.Context, h Hash) (*node, error) {
	if h == "" {
		return new(node), nil
	}
	cached, _ := v.cache.Get(h)
	if n, ok := cached.(*node); ok {
		return n, nil
	}
	data, err := v.getByHash(ctx, nodePrefix+string(h))
	if err != nil {
		return nil, err
	}
	if hashOf(data) != h {
		return nil, v.damaged(nodePrefix + string(h))
	}
	return v.remember(h, data), nil
}

// largestCached bounds the cache in bytes as well as in entries.
const largestCached = 8 << 10

func (v *View) remember(h Hash, data []byte) *node {
	n := decodeNode(data)
	if len(data) <= largestCached {
		v.cache.Add(h, n)
	}
	return n
}

// floor returns the last item at or below a key, or else the first.
func (n *node) floor(key Key) int {
	return max(0, sort.Search(len(n.items), func(i int) bool { return n.items[i].key > key })-1)
}

// edit returns the root of a tree after edits, which are sorted and distinct.
func (t *Tx) edit(ctx context.Context, root Hash, edits []item) (Hash, error) {
	n, err := t.node(ctx, root)
	if err != nil {
		return "", err
	}
	items, err := t.edited(ctx, n, edits)
	if err != nil || len(items) == 0 {
		return "", err
	}
	for level := n.level; level == 0 || len(items) > 1; level++ {
		items = t.pack(level, items)
	}
	return items[0].child(), nil
}

// edited returns a node's items after the edits. Nodes that shrink are not joined:
// the tree is never deeper than it has been.
func (t *Tx) edited(ctx context.Context, n *node, edits []item) (items []item, err error) {
	if n.level == 0 {
		items = slices.Concat(edits, n.items)
		slices.SortStableFunc(items, byKey) // An edit stays before the item that it replaces.
		items = slices.CompactFunc(items, func(a, b item) bool { return a.key == b.key })
		return slices.DeleteFunc(items, func(i item) bool { return i.value == nil }), nil
	}
	for at, i := range n.items {
		count := len(edits)
		if at+1 < len(n.items) {
			count = sort.Search(count, func(e int) bool { return edits[e].key >= n.items[at+1].key })
		}
		if count == 0 {
			items = append(items, i)
			continue
		}
		child, err := t.node(ctx, i.child())
		if err != nil {
			return nil, err
		}
		below, err := t.edited(ctx, child, edits[:count])
		if err != nil {
			return nil, err
		}
		items = append(items, t.pack(child.level, below)...)
		edits = edits[count:]
	}
	return items, nil
}

// pack stores items in nodes of even size, and returns the items that name those.
func (t *Tx) pack(level int, items []item) (parents []item) {
	for left := (len(items) + widthAt(level) - 1) / widthAt(level); left > 0; left-- {
		n := &node{level, items[:len(items)/left]}
		items = items[len(n.items):]
		data := n.encode()
		sum := sha256.Sum256(data)
		parent := item{n.items[0].key, sum[:]}
		t.set(nodePrefix+string(parent.child()), data)
		t.remember(parent.child(), data)
		parents = append(parents, parent)
	}
	return parents
}
