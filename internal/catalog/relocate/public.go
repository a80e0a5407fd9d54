package relocate

import (
	"encoding/json"
	"maps"
	"strings"
)

// makePublic removes what must not cross between a catalog and a remote. Table
// properties can hold credentials, and can name code for an engine to load. The
// Python tool's asset lists can hold the publisher's own paths.
func makePublic(doc map[string]any) {
	properties, _ := doc["properties"].(map[string]any)
	maps.DeleteFunc(properties, func(key string, _ any) bool {
		return !strings.HasPrefix(key, "portolake.") && key != "gc.enabled" && key != "schema.name-mapping.default"
	})
	snapshots, _ := doc["snapshots"].([]any)
	for _, s := range snapshots {
		snapshot, _ := s.(map[string]any)
		summary, _ := snapshot["summary"].(map[string]any)
		listed, _ := summary["portolake.assets"].(string)
		if strings.Contains(listed, `"source_path"`) {
			summary["portolake.assets"] = withoutSourcePaths(listed)
		}
	}
	unlinkReleases(snapshots)
}

// unlinkReleases takes the parent from each snapshot that replaced an engine's, which the copy
// lacks. It no longer lists the files that left, so an engine that read that parent would find no
// conflict in it. Without the link, the engine cannot trace the history and fails instead.
func unlinkReleases(snapshots []any) {
	present := map[json.Number]bool{}
	for _, s := range snapshots {
		snapshot, _ := s.(map[string]any)
		id, _ := snapshot["snapshot-id"].(json.Number)
		present[id] = true
	}
	for _, s := range snapshots {
		snapshot, _ := s.(map[string]any)
		summary, _ := snapshot["summary"].(map[string]any)
		parent, _ := snapshot["parent-snapshot-id"].(json.Number)
		if summary["operation"] == "replace" && !present[parent] {
			delete(snapshot, "parent-snapshot-id")
		}
	}
}

func withoutSourcePaths(listed string) string {
	var assets map[string]map[string]json.RawMessage
	_ = json.Unmarshal([]byte(listed), &assets) // The table has been read, so the list is sound.
	for _, asset := range assets {
		delete(asset, "source_path")
	}
	data, _ := json.Marshal(assets)
	return string(data)
}

// PrivateEnding ends the name of a manifest that lists only files which have left the table.
// Writers need it to find conflicts, and readers do not. Its paths and partition values are
// those of rows that may never have been published, so a public copy of the table omits it.
const PrivateEnding = "-left.avro"

// IsPrivate reports whether a key or a location is that of such a manifest.
func IsPrivate(at string) bool { return strings.HasSuffix(FirstName(at), PrivateEnding) }
