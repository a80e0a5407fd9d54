package stac

import (
	"maps"
	"time"

	"portolan/backend"
)

// fetchedField lists where and when a version's assets were fetched.
const fetchedField = "portolan:fetched"

// describeFetches sets that field, and takes an earlier version's out of the existing document.
func describeFetches(generated, existing object, r backend.Release) {
	delete(existing, fetchedField)
	var fetches []any
	for _, a := range r.Assets {
		f := a.Fetched
		if f.IsZero() {
			continue
		}
		fields := object{
			"asset": a.Name, "kind": f.Kind, "datetime": f.Time.UTC().Format(time.RFC3339),
			"href": f.Address, "layer": f.Layer, "where": f.Where,
		}
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == "" })
		fetches = append(fetches, fields)
	}
	if fetches != nil {
		generated[fetchedField] = fetches
	}
}
