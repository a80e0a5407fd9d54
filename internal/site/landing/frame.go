// Package landing writes the web pages of catalogs, collections and versions.
package landing

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"

	"portolan/internal/base/words"
	"portolan/internal/site/pages"
)

//go:embed *.html *.css *.js
var files embed.FS

// Frame is what all of Portolan's web pages share: the head, the look, and a policy
// under which only the page's own script runs and nothing comes from another site.
type Frame struct {
	load          func() (*template.Template, error)
	style, script func() string
}

// Head is what the template "head" is given. All but the title may be empty.
type Head struct {
	Title       string
	Description string // Description is Markdown, whose start search engines show.
	Feed        string // Feed is the href of an Atom feed.
	LinkedData  any    // LinkedData is written as JSON-LD.
	Basemap     string // Basemap is the one other origin from which pictures may come.
}

// NewFrame returns the frame of the templates in own whose names start with one of the prefixes, which
// have spaces between. They call "head" and "script", which hold the styles and the scripts of the
// libraries, and then those with the prefixes.
func NewFrame(own fs.FS, prefixes string, libraries ...fs.FS) Frame {
	return newFrame(links{}, own, prefixes, libraries...)
}

// links has the hrefs of a page's style and script. They are in the page itself if these are empty.
type links struct {
	Style, Script string
	OnlyStyle     string // If it is set, this file takes the place of all the usual style.
}

func newFrame(to links, own fs.FS, prefixes string, libraries ...fs.FS) Frame {
	all := func(extension string) (text string) {
		for _, library := range libraries {
			text += joined(library, "*"+extension)
		}
		for prefix := range strings.FieldsSeq(prefixes) {
			text += joined(own, prefix+"*"+extension)
		}
		return text
	}
	f := Frame{
		style:  sync.OnceValue(func() string { return joined(files, "base.css") + all(".css") }),
		script: sync.OnceValue(func() string { return all(".js") }),
	}
	if to.OnlyStyle != "" {
		f.style = sync.OnceValue(func() string { return joined(own, to.OnlyStyle) })
	}
	f.load = sync.OnceValues(func() (*template.Template, error) {
		script := f.script()
		if to.Script != "" { // The policy lets a script run only if the page's own has added it.
			script = fmt.Sprintf(`document.head.append(Object.assign(document.createElement("script"), { src: %q }));`,
				to.Script)
		}
		sum := sha256.Sum256([]byte(script))
		return template.New("").Funcs(template.FuncMap{
			"style":     func() template.CSS { return template.CSS(f.style()) },
			"styleHref": func() string { return to.Style },
			"script":    func() template.JS { return template.JS(script) },
			"hash":      func() string { return base64.StdEncoding.EncodeToString(sum[:]) },
			"comma":     comma,
			"clip":      func(most int, text string) string { return words.Clip(text, most) },
			"markdown":  markdown,
			"summary":   func(most int, text string) string { return summary(text, most) },
		}).Parse(joined(files, "frame.html") + all(".html"))
	})
	return f
}

// signed returns the page of that name, marked as generated.
func (f Frame) signed(name string, data any) ([]byte, error) {
	var page bytes.Buffer
	err := f.Write(&page, name, data)
	return pages.Sign(page.Bytes()), err
}

// Write writes the page of that name.
func (f Frame) Write(w io.Writer, name string, data any) error {
	t, err := f.load()
	if err != nil {
		return err
	}
	return t.ExecuteTemplate(w, name, data)
}

// joined drops carriage returns, as a browser does before it checks a script's hash.
func joined(from fs.FS, pattern string) string {
	var all []byte
	names, _ := fs.Glob(from, pattern) // Reading embedded files cannot fail.
	for _, name := range names {
		data, _ := fs.ReadFile(from, name)
		all = append(all, bytes.ReplaceAll(data, []byte("\r"), nil)...)
	}
	return string(all)
}

func comma(number any) string {
	switch n := number.(type) {
	case int:
		return humanize.Comma(int64(n))
	case int64:
		return humanize.Comma(n)
	}
	return fmt.Sprint(number)
}
