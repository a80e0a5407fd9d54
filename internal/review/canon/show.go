package canon

import (
	"encoding/hex"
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
	return AppendQuoted(nil, WKT(v))
}

// WKT returns a geometry as well-known text, or as hex if it has no such form.
func WKT(v Value) string {
	geometry, err := wkb.Unmarshal(v, wkbcommon.WKBOptionEmptyPointHandling(wkbcommon.EmptyPointHandlingNaN))
	var text string
	if err == nil {
		text, err = wkt.Marshal(geometry)
	}
	if err != nil {
		return hex.EncodeToString(v)
	}
	return text
}
