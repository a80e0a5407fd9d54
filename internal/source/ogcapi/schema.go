package ogcapi

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"portolan/internal/format/geojson"
	"portolan/internal/format/spool"
)

// types gives Iceberg's type for each of JSON Schema's, with its format.
var types = map[string]string{
	"integer": "long", "number": "double", "boolean": "boolean", "string": "string",
	"string date": "date", "string date-time": "timestamp", "string time": "time",
}

// schema is what a collection says of its properties.
type schema struct {
	columns  []spool.Column
	complete bool   // The features have all these columns.
	idColumn string // It is empty unless the schema names it.
}

func (a *api) schemaOf(ctx context.Context, c *collection, path string) (s schema, _ error) {
	switch {
	case find(c.Links, "schema") != nil:
		s.complete = true
		path += "/schema"
	case find(c.Links, "queryables") != nil:
		path += "/queryables"
	default:
		return s, nil
	}
	document, err := describe[struct{ Properties json.RawMessage }](ctx, a, path)
	if err != nil && !isRefusal(err) {
		return s, err
	}
	properties, _ := new(geojson.Parts).Members(document.Properties) // Without them, the values show their types.
	for _, p := range properties {
		var said struct {
			Type, Format, Title, Description string
			Role                             string `json:"x-ogc-role"`
			Reference                        string `json:"$ref"`
		}
		_ = json.Unmarshal(p.Text, &said) // A list of types says nothing here.
		if strings.HasPrefix(said.Format, "geometry") || said.Role == "primary-geometry" || said.Reference != "" {
			continue
		}
		column := spool.Column{Name: p.Name, Type: cmp.Or(types[said.Type+" "+said.Format], types[said.Type])}
		if description := cmp.Or(said.Description, said.Title); !strings.EqualFold(description, p.Name) {
			column.Description = description
		}
		if said.Role == "id" {
			s.idColumn = p.Name
		}
		s.columns = append(s.columns, column)
	}
	return s, nil
}
