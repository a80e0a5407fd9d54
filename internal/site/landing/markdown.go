package landing

import (
	"bytes"
	"cmp"
	"html"
	"html/template"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"portolan/internal/base/words"
)

// markdownBytes is the most of one text that a page shows.
const markdownBytes = 20_000

// dialect has no parsers of HTML, so markup in a text is shown as it was typed.
var dialect = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
	goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify),
)

func without(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return p.Value == unwanted })
}

// markdown renders a publisher's text. The result runs nothing and loads nothing: a picture becomes
// a link to it, and a link that is not safe to follow becomes its text.
func markdown(source string) template.HTML {
	clipped := []byte(words.Clip(source, markdownBytes))
	document := dialect.Parser().Parse(text.NewReader(clipped))
	var nodes []ast.Node
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			nodes = append(nodes, node)
		}
		return ast.WalkContinue, nil
	})
	for _, node := range nodes {
		tame(node, clipped)
	}
	var out bytes.Buffer
	_ = dialect.Renderer().Render(&out, clipped, document) // A buffer takes all that it is given.
	return template.HTML(out.String())
}

func tame(node ast.Node, source []byte) {
	switch n := node.(type) {
	case *ast.Heading: // The page has the first level.
		n.Level = min(n.Level+1, 6)
	case *ast.Image:
		relink(n, n.Destination)
	case *ast.Link:
		relink(n, n.Destination)
	case *ast.AutoLink:
		if n.AutoLinkType == ast.AutoLinkURL && web(string(n.URL(source))) == "" {
			n.Parent().ReplaceChild(n.Parent(), n, ast.NewString(n.Label(source)))
		}
	}
}

// relink replaces a node by a link with the same text, or by that text alone.
func relink(node ast.Node, destination []byte) {
	href := string(util.URLEscape(destination, true))
	var replacement ast.Node = ast.NewEmphasis(1)
	if cmp.Or(web(href), inSite(href)) != "" {
		link := ast.NewLink()
		link.Destination = destination
		replacement = link
	}
	if !node.HasChildren() {
		node.AppendChild(node, ast.NewString(destination))
	}
	for node.HasChildren() {
		replacement.AppendChild(replacement, node.FirstChild())
	}
	node.Parent().ReplaceChild(node.Parent(), node, replacement)
}

var tag = regexp.MustCompile(`<[^>]*>`)

// summary returns the start of a Markdown text as one line with no markup, of about that many bytes at most.
func summary(source string, most int) string {
	plain := html.UnescapeString(tag.ReplaceAllString(string(markdown(words.Clip(source, 4*most))), ""))
	return words.Clip(strings.Join(strings.Fields(plain), " "), most)
}
