package wfs_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/backend"
	"portolan/internal/source/wfs"
	"portolan/internal/test/sourcetest"
	"portolan/internal/test/testenv"
)

var kind = sourcetest.Kind{Path: sourcetest.WFS, New: wfs.New}

func TestAReadingIsWholeOrRefused(t *testing.T) {
	sourcetest.NeedsGDAL(t, kind.Path)
	const failure = `<ows:ExceptionReport><ows:ExceptionText>Unable to complete operation</ows:ExceptionText></ows:ExceptionReport>`
	kind.Run(t,
		sourcetest.Refused("ignores offsets", "ignores offsets", sourcetest.IgnoresOffsets),
		sourcetest.Refused("has no stable order", "no stable order", sourcetest.Shuffles),
		sourcetest.Refused("has an error under status 200", "Unable to complete", sourcetest.Answer(sourcetest.Later, 200, failure)),
		sourcetest.Refused("sends only empty pages", "states 35 features, and sent 0",
			sourcetest.Answer(sourcetest.Every, 200, "<FeatureCollection/>")),
	)
}

func TestColumnsComeFromTheDescription(t *testing.T) {
	sourcetest.NeedsGDAL(t, kind.Path)
	testenv.Equal(t, "columns", kind.Describe(t), "[gml_id] EPSG:4289 gml_id:utf8 code:utf8 height:float64 geometry:binary")
}

func TestAFilterThatCannotBeTrustedIsRefused(t *testing.T) {
	s := sourcetest.New(t, 35)
	for where, refusal := range map[string]string{
		"code = '00001'": "ignores filters", "code = '1' OR height > 3": "joined by AND", "Code = '1'": "no such column",
	} {
		_, err := kind.Read(t, s, where)
		testenv.Fails(t, err, backend.ErrInvalid, refusal)
	}
}

// readPage reads a layer that is one page, and returns its key and the values of its first row.
func readPage(t *testing.T, page string) (path, values string) {
	sourcetest.NeedsGDAL(t, kind.Path)
	s := sourcetest.New(t, 1)
	s.Edit(func() { sourcetest.Answer(sourcetest.Every, 200, page)(s) })
	r, err := kind.Read(t, s, "")
	testenv.Must(t, err)
	values = fmt.Sprint(r.Key)
	testenv.Must(t, sourcetest.Open(t, r.Path).Read(t.Context(), func(batch arrow.RecordBatch) error {
		for i, column := range batch.Columns()[:batch.NumCols()-1] {
			values += " " + batch.ColumnName(i) + "=" + column.ValueStr(0)
		}
		return nil
	}))
	return r.Path, values
}

func TestNoPropertyIsLost(t *testing.T) {
	path, values := readPage(t, `<?xml version="1.0" encoding="ISO-8859-1"?><FeatureCollection numberMatched="1"><member>
		<trees gml:id="trees.fid--1a"><gml:boundedBy><gml:Envelope><gml:lowerCorner>1 2</gml:lowerCorner></gml:Envelope></gml:boundedBy>
		<crown><gml:Point gml:id="p"><gml:pos>1 2</gml:pos></gml:Point></crown>
		<at><gml:Point><gml:pos>52.00048828125 5.0009765625</gml:pos></gml:Point></at>
		<code>00001</code><height uom="m" xsi:nil="true"/><name>Ch`+"\xea"+`ne</name><name>Oak</name>
		<owner><Person><number>007</number></Person></owner></trees></member></FeatureCollection>`)
	testenv.Equal(t, "trees", sourcetest.Trees(t, path), []int{1})
	testenv.Equal(t, "key and values", values, `[] code=00001 height=(null) crown=<gml:Point><gml:pos>1 2</gml:pos></gml:Point> `+
		`height_uom=m name=["Chêne","Oak"] owner_number=007`)
}

func TestAFeatureMayHaveNothing(t *testing.T) {
	_, values := readPage(t, `<FeatureCollection numberMatched="1"><member><trees/></member></FeatureCollection>`)
	testenv.Equal(t, "key and values", values, "[] code=(null) height=(null)")
}
