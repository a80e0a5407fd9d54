package arcgis_test

import (
	"fmt"
	"net/http"
	"net/url"
	"testing"

	"portolan/internal/source/arcgis"
	"portolan/internal/source/service"
	"portolan/internal/source/web"
	"portolan/internal/test/sourcetest"
	"portolan/internal/test/testenv"
)

var kind = sourcetest.Kind{Path: sourcetest.ArcGIS, New: func(client *web.Client, address *url.URL) service.Service {
	server, _ := arcgis.New(client, address) // The path is that of a layer.
	return server
}}

const failure = `{"error": {"code": 400, "message": "Unable to complete operation", "details": []}}`

func TestAReadingIsWholeOrRefused(t *testing.T) {
	refusesRanges := func(s *sourcetest.Server) {
		s.Hook = func(w http.ResponseWriter, r *http.Request, page int) bool {
			isRange := page > 0 && r.Form.Has("where")
			if isRange {
				fmt.Fprintln(w, failure)
			}
			return isRange
		}
	}
	kind.Run(t,
		sourcetest.Whole("caps its pages at one", func(s *sourcetest.Server) { s.Cap = 1 }),
		sourcetest.Whole("caps its list of IDs", func(s *sourcetest.Server) { s.CapsIDs = true }),
		sourcetest.Whole("lowers its cap", sourcetest.LowersItsCap),
		sourcetest.Whole("refuses ranges", refusesRanges),
		sourcetest.Whole("has no stable order", sourcetest.Shuffles),
		sourcetest.Refused("ignores IDs", "does not send it", sourcetest.IgnoresOffsets),
		sourcetest.Refused("caps its list of IDs, and ignores bounds", "lists 10 different IDs",
			sourcetest.IgnoresOffsets, func(s *sourcetest.Server) { s.CapsIDs = true }),
		sourcetest.Refused("has an error under status 200", "Unable to complete", sourcetest.Answer(sourcetest.Later, 200, failure)),
	)
}

func TestColumnsComeFromTheDescription(t *testing.T) {
	testenv.Equal(t, "columns", kind.Describe(t), "[id] EPSG:4289 id:int64 code:utf8(Tag) height:float64 "+
		"planted:timestamp[us, tz=UTC] state:int64(Codes: 1 = Sound; 2 = Ill) geometry:binary")
}
