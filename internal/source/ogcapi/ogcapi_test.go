package ogcapi_test

import (
	"fmt"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/source/ogcapi"
	"portolan/internal/test/sourcetest"
	"portolan/internal/test/testenv"
)

var kind = sourcetest.Kind{Path: sourcetest.OGCAPI, New: ogcapi.New}

func TestAReadingIsWholeOrRefused(t *testing.T) {
	const failure = `{"error": {"code": 400, "message": "Unable to complete operation", "details": []}}`
	uncounted := func(s *sourcetest.Server) { s.Uncounted = true }
	cursors := func(s *sourcetest.Server) { s.Cursors = true }
	kind.Run(t,
		sourcetest.Whole("caps its pages at one", func(s *sourcetest.Server) { s.Cap = 1 }),
		sourcetest.Whole("caps its pages without a word", uncounted, func(s *sourcetest.Server) { s.Unlinked = true }),
		sourcetest.Whole("lowers its cap", sourcetest.LowersItsCap),
		sourcetest.Whole("refuses large pages", sourcetest.Answer(func(page int) bool { return page < 3 }, 400, "limit")),
		sourcetest.Whole("has cursors", cursors, uncounted),
		sourcetest.Whole("has the latitude first", func(s *sourcetest.Server) { s.OwnCRS = true }),
		sourcetest.Refused("ignores offsets", "ignores offsets", sourcetest.IgnoresOffsets),
		sourcetest.Refused("ignores offsets and has no count", "ignores offsets", sourcetest.IgnoresOffsets, uncounted),
		sourcetest.Refused("ignores cursors", "a feature twice", sourcetest.IgnoresOffsets, cursors),
		sourcetest.Refused("has no stable order", "no stable order", sourcetest.Shuffles),
		sourcetest.GivenUp("has an error under status 200", "Unable to complete", sourcetest.Answer(sourcetest.Later, 200, failure)),
	)
}

func TestColumnsComeFromTheDescription(t *testing.T) {
	testenv.Equal(t, "columns", kind.Describe(t), "[id] OGC:CRS84 id:int64 code:utf8 height:float64(In metres) geometry:binary")
}

func TestAServerWithoutIDsOrPagesIsReadWhole(t *testing.T) {
	var features []string
	for _, id := range []int{1, 2} {
		x, y := sourcetest.Place(id)
		features = append(features, fmt.Sprintf(`{"type": "Feature", "properties": {"code": "%05d"},
			"geometry": {"type": "Point", "coordinates": [%v, %v]}}`, id, x, y))
	}
	s := sourcetest.New(t, 2)
	s.Edit(func() { sourcetest.Answer(sourcetest.Every, 200, `{"features": [`+strings.Join(features, ",")+`]}`)(s) })
	r, err := kind.Read(t, s, "")
	testenv.Must(t, err)
	testenv.Equal(t, "trees", sourcetest.Trees(t, r.Path), s.IDs)
	testenv.Equal(t, "key", r.Key, nil)
}

func TestAFilterThatTheServerIgnoresHoldsOrIsRefused(t *testing.T) {
	s := sourcetest.New(t, 35)
	r, err := kind.Read(t, s, "code >= '00033' and height <> 3.5 AND id < '100'")
	testenv.Must(t, err)
	testenv.Equal(t, "trees", sourcetest.Trees(t, r.Path), []int{33, 34, 35})
	_, err = kind.Read(t, s, "code = '1' OR height > 3")
	testenv.Fails(t, err, backend.ErrInvalid, "joined by AND")
	_, err = kind.Read(t, s, "Code = '1'")
	testenv.Fails(t, err, backend.ErrInvalid, "no such column")
}
