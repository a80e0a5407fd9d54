package stac

import (
	gostac "github.com/planetlabs/go-stac"

	"portolan/internal/site/stacdoc"
)

// Documents declare these extensions.
const (
	icebergExtension    = "https://schemas.portolan-sdi.org/incubating/iceberg/v1.1.0/schema.json"
	tableExtension      = "https://stac-extensions.github.io/table/v1.2.0/schema.json"
	versionExtension    = "https://stac-extensions.github.io/version/v1.2.0/schema.json"
	fileExtension       = "https://stac-extensions.github.io/file/v2.1.0/schema.json"
	projectionExtension = "https://stac-extensions.github.io/projection/v2.0.0/schema.json"
	scientificExtension = "https://stac-extensions.github.io/scientific/v1.0.0/schema.json"
	webMapExtension     = "https://stac-extensions.github.io/web-map-links/v1.3.0/schema.json"

	pythonIcebergExtension = "https://portolan-sdi.github.io/stac-iceberg-extension/v1.0.0/schema.json"
)

type object = map[string]any

// extend declares an extension, unless it has no fields.
func extend(typed *gostac.Collection, uri string, fields object) {
	if len(fields) > 0 {
		typed.Extensions = append(typed.Extensions, stacdoc.Extension{Address: uri, Fields: fields})
	}
}
