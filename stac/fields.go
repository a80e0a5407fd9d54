package stac

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/site/stacdoc"
)

// plain returns a value as a document that was read would have it. One that is not JSON stays as it
// is, and fails when the document is encoded.
func plain(value any) any {
	var decoded any
	if err := stacdoc.Convert(value, &decoded); err != nil {
		return value
	}
	return decoded
}

func tableFields(r backend.Release) object {
	if r.Table == nil {
		return nil
	}
	fields := object{"table:columns": plain(append([]backend.Column{}, r.Table.Columns...)), "table:row_count": r.Rows}
	if r.Table.GeometryColumn != "" {
		fields["table:primary_geometry"] = r.Table.GeometryColumn
	}
	return fields
}

func icebergFields(r backend.Release) object {
	if r.Table == nil || r.Table.Iceberg == nil {
		return nil
	}
	t := r.Table.Iceberg
	fields := object{
		"iceberg:catalog_type": t.CatalogType, "iceberg:table_id": t.ID, "iceberg:format_version": t.FormatVersion,
		"iceberg:current_snapshot_id": strconv.FormatInt(r.SnapshotID, 10),
		"iceberg:partition_spec":      plain(append([]backend.PartitionField{}, t.PartitionSpec...)),
	}
	if t.CatalogURI != "" {
		fields["iceberg:catalog_uri"] = t.CatalogURI
	}
	if t.CatalogType == "static" {
		fields["iceberg:metadata_location"] = t.MetadataLocation
	}
	return fields
}

func projectionFields(t *backend.Table) object {
	switch {
	case t == nil || (t.GeometryColumn == "" && t.CRS == ""):
		return nil
	case t.CRS != "":
		return object{"proj:code": t.CRS}
	case strings.HasPrefix(t.CRSDefinition, "{"):
		return object{"proj:code": nil, "proj:projjson": plain(json.RawMessage(t.CRSDefinition))}
	case t.CRSDefinition != "":
		return object{"proj:code": nil, "proj:wkt2": t.CRSDefinition}
	}
	return object{"proj:code": nil}
}

// fetchesOf says where and when a version's assets were fetched.
func fetchesOf(r backend.Release) (fetches []any) {
	for _, a := range r.Assets {
		f := a.Fetched
		if !f.IsZero() {
			fetches = append(fetches, stacdoc.Filled(object{
				"asset": a.Name, "kind": f.Kind, "datetime": f.Time.UTC().Format(time.RFC3339),
				"href": f.Address, "layer": f.Layer, "where": f.Where,
			}))
		}
	}
	return fetches
}
