package tables

import (
	"context"

	"portolan/internal/graph"
)

// Hosting is a catalog in which engines keep tables of their own beside the collections.
type Hosting interface {
	// Warehouse returns the location below which its tables are.
	Warehouse() string

	// EnginesTables returns the keys of the tables that any ref has now, by the location of their metadata.
	EnginesTables(ctx context.Context) (map[string]graph.Key, error)
}

var _ Hosting = (*sqlCatalog)(nil)

// IsEngines reports whether a key holds a table that is no collection.
func IsEngines(key graph.Key, content *graph.Content) bool {
	_, ours := CollectionAt(key)
	return !ours && content.Is(graph.Table)
}

func (c *sqlCatalog) EnginesTables(ctx context.Context) (map[string]graph.Key, error) {
	entries, err := c.Entries(ctx, "")
	found := map[string]graph.Key{}
	for _, entry := range entries {
		if IsEngines(entry.Key, entry.Content) {
			found[entry.Content.Metadata] = entry.Key
		}
	}
	return found, err
}
