package rows

import (
	"context"
	"fmt"
	"strings"
)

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
