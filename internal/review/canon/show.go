package canon

import (
	"encoding/json"

	"github.com/twpayne/go-geom/encoding/wkb"
	"github.com/twpayne/go-geom/encoding/wkbcommon"
	"github.com/twpayne/go-geom/encoding/wkt"

	"portolan/internal/format/columns"
)

// Show returns a value as JSON for people to read, in which a geometry is WKT.
func Show(v Value, f *columns.Field) json.RawMessage {
	if v == nil || f.Geometry == nil {
		return AppendJSON(nil, v, f)
	}
	geometry, err := wkb.Unmarshal(v, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN))
	var text string
	if err == nil {
		text, err = wkt.Marshal(geometry)
	}
	if err != nil { // It is shown as hex.
		return AppendJSON(nil, v, f)
	}
	return AppendQuoted(nil, text)
}
