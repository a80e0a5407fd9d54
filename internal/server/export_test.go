package server

import (
	"slices"

	"portolan/internal/server/facade"
)

// Routes returns the pattern of every route that a server of the catalog has.
func Routes(catalog *facade.Catalog) []string {
	patterns := []string{"GET " + metricsPath, "GET /{file}"}
	for path := range openRoutes {
		patterns = append(patterns, "GET "+path)
	}
	for _, m := range mounts(catalog) {
		patterns = append(patterns, m.Patterns()...)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}
