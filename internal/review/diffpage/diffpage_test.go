package diffpage

import (
	"math"
	"strings"
	"testing"

	"portolan/internal/review/featurediff"
	"portolan/internal/site/notes"
	"portolan/internal/site/webmap"
	"portolan/internal/test/fixture"
	"portolan/internal/test/testenv"
)

func write(t *testing.T, s Summary, key string, added ...webmap.Row) string {
	t.Helper()
	changes := webmap.NewChanges(webmap.Options{Key: []string{key}, Room: webmap.ReviewRoom, Complete: true})
	for _, row := range added {
		testenv.Must(t, changes.Add(featurediff.Change{Kind: featurediff.Added, After: row}))
	}
	var page strings.Builder
	testenv.Must(t, Write(&page, s, changes))
	return page.String()
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = "</script><b>x<!--"
	item := []notes.Item{{Name: markup, Change: "changed", From: markup, To: markup}}
	page := write(t, Summary{
		Collection: markup, From: markup, To: markup, Reasons: []string{markup}, Warnings: []string{markup},
		Schema: item, Assets: item, Columns: []featurediff.ColumnCount{{Name: markup}},
	}, markup, webmap.Row{Values: []featurediff.Property{{Name: markup, Text: markup}}})
	testenv.Equal(t, "tags", []int{strings.Count(page, "</script>"), strings.Count(page, "<b>"), strings.Count(page, "<!--")}, []int{2, 0, 0})
}

func TestPagesWithNothingToDraw(t *testing.T) {
	for name, geometry := range map[string][]byte{"none": nil, "empty": fixture.Point(math.NaN(), math.NaN()), "damaged": {1, 2}} {
		page := write(t, Summary{}, "id", webmap.Row{Shape: geometry})
		testenv.Equal(t, name, []bool{strings.Contains(page, `"kind":0`), strings.Contains(page, "<canvas")}, []bool{true, false})
	}
	testenv.Equal(t, "no changes", strings.Contains(write(t, Summary{}, "id"), "No features were added"), true)
}
