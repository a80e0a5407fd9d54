package intake_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"

	"portolan/backend"
	"portolan/internal/collection/intake"
	"portolan/internal/test/catalogtest"
	"portolan/internal/test/testenv"
)

// workbook returns a spreadsheet with the sheets "Bus stops" and "Parks", each of which has one point.
func workbook(t *testing.T) []byte {
	const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	const sheet = `<worksheet><sheetData><row><c t="inlineStr"><is><t>lon</t></is></c>` +
		`<c t="inlineStr"><is><t>lat</t></is></c></row><row><c><v>4.5</v></c><c><v>52.5</v></c></row></sheetData></worksheet>`
	relation := func(id, kind, target string) string {
		return fmt.Sprintf(`<Relationship Id=%q Type="%s/%s" Target=%q/>`, id, relations, kind, target)
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range map[string]string{
		"_rels/.rels": "<Relationships>" + relation("w", "officeDocument", "xl/workbook.xml") + "</Relationships>",
		"xl/workbook.xml": `<workbook xmlns:r="` + relations + `"><sheets><sheet name="Bus stops" r:id="a"/>` +
			`<sheet name="Parks" r:id="b"/></sheets></workbook>`,
		"xl/_rels/workbook.xml.rels": "<Relationships>" + relation("a", "worksheet", "a.xml") +
			relation("b", "worksheet", "b.xml") + "</Relationships>",
		"xl/a.xml": sheet, "xl/b.xml": sheet,
	} {
		part, err := archive.Create(name)
		testenv.Must(t, err)
		_, err = part.Write([]byte(text))
		testenv.Must(t, err)
	}
	testenv.Must(t, archive.Close())
	return out.Bytes()
}

func TestOnlyALayerThatIsPublishedAloneGetsANoteOnTheOthers(t *testing.T) {
	var notes strings.Builder
	c := catalogtest.OpenWith(t, backend.Options{Dir: t.TempDir(), Warn: func(note string) { notes.WriteString(note) }})
	changes, err := intake.ByLayer(t.Context(), "city", catalogtest.File(t, "city.xlsx", workbook(t)))
	testenv.Must(t, err)
	for _, id := range []backend.CollectionID{"city/Bus_stops", "stops"} {
		_, err := c.Publish(t.Context(), id, changes["city/Bus_stops"])
		testenv.Must(t, err)
		testenv.Equal(t, "a note for "+string(id), strings.Contains(notes.String(), "only layer"), id == "stops")
	}
}
