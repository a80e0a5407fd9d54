package rows

import (
	"context"
	"fmt"
	"strings"
)

// Lister returns the names of a file's layers that have rows to publish.
type Lister func(ctx context.Context, path string, opts Options) ([]string, error)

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
