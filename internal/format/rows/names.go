package rows

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

// Names hands out column names that differ by more than case, as most engines need.
// The zero value has none taken.
type Names struct {
	taken map[string]bool
	last  map[string]int // the highest suffix tried
}

// Reserve takes a name as it is.
func (n *Names) Reserve(name string) {
	if n.taken == nil {
		n.taken, n.last = map[string]bool{}, map[string]int{}
	}
	n.taken[strings.ToLower(name)] = true
}

// Has reports whether a name is taken.
func (n *Names) Has(name string) bool { return n.taken[strings.ToLower(name)] }

// Take returns the name, or else the first of name_2, name_3... that is free.
func (n *Names) Take(name string) string {
	free := name
	for key := strings.ToLower(name); n.Has(free); {
		n.last[key] = max(n.last[key], 1) + 1
		free = fmt.Sprintf("%s_%d", name, n.last[key])
	}
	n.Reserve(free)
	return free
}

// TakeAll returns a name for each of a file's columns. Repeats are renamed last, so that they take
// no name that another column has. So is a column without a name, which becomes column_1 or the like.
func (n *Names) TakeAll(wanted []string) []string {
	names := make([]string, len(wanted))
	for i, name := range wanted {
		if name != "" && !n.Has(name) {
			names[i] = n.Take(name)
		}
	}
	for i, name := range wanted {
		if names[i] == "" {
			names[i] = n.Take(cmp.Or(name, fmt.Sprint("column_", i+1)))
		}
	}
	return names
}

// Geometry takes a name for a geometry column that its format leaves unnamed. Call it
// after the other columns have theirs.
func (n *Names) Geometry() string { return n.Take("geometry") }

// IndexOf returns the place of a name that a publisher has given, spelled exactly or else in another case, or -1.
func IndexOf(names []string, name string) int {
	exact := slices.Index(names, name)
	if exact >= 0 {
		return exact
	}
	return slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// Lister returns the names of a file's layers that have rows to publish.
type Lister func(ctx context.Context, path string, opts Options) ([]string, error)

// SeveralLayers returns the error for a file that has those layers, when none was chosen.
func SeveralLayers(names []string) error {
	return Invalidf("it has %d layers: %s; "+
		"choose one with --layer, or publish each with --all-layers or the whole file with --raw", len(names), List(names))
}

// NoSuchLayer returns the error for a --layer that is not one of those that a file has.
func NoSuchLayer(wanted string, names []string) error {
	return Invalidf("it has no layer %q; give --layer one of %s", wanted, List(names))
}

// List quotes the first of some names for a message.
func List(names []string) string {
	const most = 50
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
