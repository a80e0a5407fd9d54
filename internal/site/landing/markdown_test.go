package landing

import (
	"strings"
	"testing"

	"portolan/internal/test/testenv"
)

func TestMarkdownRunsAndLoadsNothing(t *testing.T) {
	for source, want := range map[string]string{
		"# A *b*":                       "<h2>A <em>b</em></h2>",
		"<div onclick=x>\n\na <b>":      "<p>&lt;div onclick=x&gt;</p>\n<p>a &lt;b&gt;</p>",
		"![a](https://example.org/a)":   `<p><a href="https://example.org/a">a</a></p>`,
		"[a](java&#115;cript:alert(1))": "<p><em>a</em></p>",
		"[](javascript:<b>)":            "<p><em>javascript:&lt;b&gt;</em></p>",
		"<javascript:alert(1)>":         "<p>javascript:alert(1)</p>",
	} {
		testenv.Equal(t, source, strings.TrimSpace(string(markdown(source))), want)
	}
	testenv.Equal(t, "summary", summary("# Parks\n\nOf **the** <city>, & more", 22), "Parks Of the <city>, &…")
}
