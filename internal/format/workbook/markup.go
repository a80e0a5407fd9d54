package workbook

import (
	"archive/zip"
	"bufio"
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"io"
	"regexp"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"portolan/internal/base/limits"
)

// markup steps through the tags of XML. Unlike encoding/xml it allocates nothing for each, and a
// sheet has several for every cell.
type markup struct {
	io.Closer
	ctx    context.Context
	source *bufio.Reader
	window []byte    // what is left of the bytes that source had ready
	taken  int       // how many that was
	spare  [2][]byte // hold a text and a tag that are not in the window
	depth  int

	text    []byte // what precedes the tag, as it is written
	tag     []byte // without its brackets
	name    []byte // without its prefix
	closing bool
	empty   bool // the tag closes itself, so the next step gives it again as a closing one
}

func openMarkup(ctx context.Context, part *zip.File) (*markup, error) {
	content, err := part.Open()
	if err != nil {
		return nil, err
	}
	decoded := transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	return &markup{Closer: content, ctx: ctx, source: bufio.NewReaderSize(decoded, 64<<10)}, nil
}

var errLong = fmt.Errorf("a cell or a tag is longer than the limit of %d MiB", limits.CellBytes>>20)

// through appends up to a byte, and that too.
func (m *markup) through(out []byte, end byte) ([]byte, error) {
	for {
		part, err := m.source.ReadSlice(end)
		out = append(out, part...)
		switch {
		case len(out) > limits.CellBytes:
			return nil, errLong
		case err == nil:
			return out, nil
		case errors.Is(err, io.EOF):
			return nil, errors.New("its XML is cut short")
		case !errors.Is(err, bufio.ErrBufferFull):
			return nil, err
		}
	}
}

// next goes to the next tag. After the last it returns io.EOF, once the part has matched its checksum.
func (m *markup) next() error {
	m.text = nil
	if m.empty {
		m.empty, m.closing = false, true
		m.depth--
		return nil
	}
	if m.closing && m.depth <= 0 {
		_, err := io.Copy(io.Discard, m.source)
		if err != nil {
			return err
		}
		return io.EOF
	}
	if !m.takePlainTag() {
		if err := m.readAnyTag(); err != nil {
			return err
		}
	}
	m.closing = m.tag[0] == '/'
	m.empty = !m.closing && m.tag[len(m.tag)-1] == '/'
	start, end := 0, 0
	if m.closing {
		start, end = 1, 1
		m.depth--
	} else {
		m.depth++
	}
	for ; end < len(m.tag) && m.tag[end] > ' ' && m.tag[end] != '/'; end++ {
		if m.tag[end] == ':' {
			start = end + 1
		}
	}
	m.name = m.tag[start:end]
	return nil
}

// takePlainTag takes the next text and tag from the window, if they are wholly in it and need no care.
func (m *markup) takePlainTag() bool {
	w := m.window
	start := 0
	for start < len(w) && w[start] != '<' {
		start++
	}
	quoted := false
	for end := start + 1; end < len(w); end++ {
		c := w[end]
		if c == '"' {
			quoted = !quoted
		} else if c == '>' && !quoted {
			if end == start+1 || w[start+1] == '!' || w[start+1] == '?' {
				return false
			}
			m.text, m.tag = w[:start], w[start+1:end]
			m.window = w[end+1:]
			return true
		}
	}
	return false
}

// readAnyTag reads the next text and tag from the source, and makes a new window of what follows.
func (m *markup) readAnyTag() error {
	_, _ = m.source.Discard(m.taken - len(m.window)) // They are in its buffer.
	m.text, m.tag = m.spare[0][:0], m.spare[1]
	err := m.readTag()
	m.spare = [2][]byte{m.text, m.tag}
	m.taken = m.source.Buffered()
	m.window, _ = m.source.Peek(m.taken)
	return err
}

// readTag reads text and then a tag, and passes over comments and declarations.
func (m *markup) readTag() (err error) {
	for {
		if m.ctx.Err() != nil {
			return m.ctx.Err()
		}
		m.text, err = m.through(m.text, '<')
		if err != nil {
			return err
		}
		m.text = m.text[:len(m.text)-1]
		if err := m.readBrackets(); err != nil {
			return err
		}
		switch {
		case len(m.tag) == 0:
			return errors.New("its XML has an empty tag")
		case m.tag[0] != '!' && m.tag[0] != '?':
			return nil
		case bytes.HasPrefix(m.tag, []byte(literal)):
			m.text = append(m.text, html.EscapeString(string(m.tag[len(literal):len(m.tag)-2]))...)
		case m.tag[0] == '!' && !bytes.HasPrefix(m.tag, []byte(comment)):
			return errors.New("its XML has a document type")
		}
	}
}

const (
	literal = "![CDATA["
	comment = "!--"
)

// readBrackets reads up to the ">" that ends a tag, which is not one inside a value or a comment.
func (m *markup) readBrackets() (err error) {
	m.tag = m.tag[:0]
	for quotes, ended := 0, false; !ended; {
		start := len(m.tag)
		m.tag, err = m.through(m.tag, '>')
		switch {
		case err != nil:
			return err
		case m.tag[0] != '!':
			quotes += bytes.Count(m.tag[start:], []byte(`"`))
			ended = quotes%2 == 0
		case bytes.HasPrefix(m.tag, []byte(literal)):
			ended = bytes.HasSuffix(m.tag, []byte("]]>"))
		default:
			ended = !bytes.HasPrefix(m.tag, []byte(comment)) || bytes.HasSuffix(m.tag, []byte("-->"))
		}
	}
	m.tag = m.tag[:len(m.tag)-1]
	return nil
}

func (m *markup) opens(name string) bool { return !m.closing && string(m.name) == name }

// attributes yields those of the tag, with their values as they are written.
func (m *markup) attributes(yield func(name, value []byte) bool) {
	tag := m.tag
	start, end := 0, 0 // These bound the last word.
	for i := 0; i < len(tag); i++ {
		c := tag[i]
		switch {
		case c == '"' || c == '\'':
			from := i + 1
			for i = from; i < len(tag) && tag[i] != c; {
				i++
			}
			if !yield(tag[start:end], tag[from:i]) {
				return
			}
		case c <= ' ' || c == '=':
		case i > end:
			start, end = i, i+1
		default:
			end = i + 1
		}
	}
}

func (m *markup) attribute(wanted string) []byte {
	for name, value := range m.attributes {
		if string(name) == wanted {
			return value
		}
	}
	return nil
}

// within calls visit at each tag inside the element that has just been opened.
func (m *markup) within(visit func() error) error {
	for outer := m.depth - 1; ; {
		err := m.next()
		if err != nil || m.depth <= outer {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
}

// appendString appends the text of a string that has just been opened, without the hints on how to say it.
func (m *markup) appendString(out []byte) ([]byte, error) {
	start := len(out)
	err := m.within(func() (err error) {
		switch {
		case m.opens("rPh"):
			return m.within(func() error { return nil })
		case m.closing && string(m.name) == "t":
			out, err = m.appendText(out)
		}
		if len(out)-start > limits.CellBytes {
			return errLong
		}
		return err
	})
	return out, err
}

// escapes are how a workbook writes the characters that XML cannot hold, as in _x000D_.
var escapes = regexp.MustCompile(`(_x[0-9A-Fa-f]{4}_)+`)

// appendText appends what the text before the tag stands for.
func (m *markup) appendText(out []byte) ([]byte, error) {
	text := m.text
	if !slices.ContainsFunc(text, func(c byte) bool { return c >= utf8.RuneSelf || c == '&' || c == '\r' || c == '_' }) {
		return append(out, text...), nil
	}
	if !utf8.Valid(text) {
		return nil, errors.New("some text is not UTF-8")
	}
	if bytes.IndexByte(text, '&') >= 0 || bytes.IndexByte(text, '\r') >= 0 {
		var plain string
		if err := xml.Unmarshal(fmt.Appendf(nil, "<t>%s</t>", text), &plain); err != nil {
			return nil, err
		}
		text = []byte(plain)
	}
	if bytes.Contains(text, []byte("_x")) {
		text = escapes.ReplaceAllFunc(text, unescape)
	}
	return append(out, text...), nil
}

func unescape(run []byte) []byte {
	var units []uint16
	for ; len(run) > 0; run = run[len("_x0000_"):] {
		unit, _ := strconv.ParseUint(string(run[2:6]), 16, 16) // The pattern has checked it.
		units = append(units, uint16(unit))
	}
	return []byte(string(utf16.Decode(units)))
}
