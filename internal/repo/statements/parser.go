package statements

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"portolan/backend"
	"portolan/internal/graph"
	"portolan/internal/graph/filter"
)

// parser reads the parts that statements share. After an error it stays at the end
// of the script, so callers need check only once.
type parser struct {
	lexer
	token    token
	expected []string // These words would have been accepted in place of token.
	err      error
}

func (p *parser) advance() token {
	taken := p.token
	p.expected = nil
	if p.err == nil {
		p.token, p.err = p.next()
	}
	if p.err != nil {
		p.token = token{}
	}
	return taken
}

func (p *parser) failAt(t token, problem string) {
	if p.err == nil {
		p.err, p.token = &SyntaxError{Incomplete: t.isEnd(), script: p.script, offset: t.offset, problem: problem}, token{}
	}
}

// fail reports the token as none of those that were expected.
func (p *parser) fail() {
	if p.err != nil {
		return
	}
	hidden := lexer{script: hideSecrets(p.script), at: p.token.offset}
	shown, _ := hidden.next() // The same place has been read without an error.
	found := fmt.Sprintf("%.40q", shown.text)
	if p.token.isEnd() {
		found = "the end"
	}
	choices := strings.Join(p.expected, " or ")
	if last := len(p.expected) - 1; last > 1 {
		choices = strings.Join(p.expected[:last], ", ") + " or " + p.expected[last]
	}
	p.failAt(p.token, fmt.Sprintf("expected %s, but found %s", choices, found))
}

func (p *parser) is(words ...string) bool {
	return !p.token.quoted && slices.Contains(words, strings.ToUpper(p.token.text))
}

// accept takes one of the keywords, or returns "".
func (p *parser) accept(words ...string) string {
	if p.is(words...) {
		return strings.ToUpper(p.advance().text)
	}
	p.expected = append(p.expected, words...)
	return ""
}

func (p *parser) has(word string) bool { return p.accept(word) != "" }

func (p *parser) expect(words ...string) string {
	word := p.accept(words...)
	if word == "" {
		p.fail()
	}
	return word
}

// phrase takes keywords that stand or fall together, such as IF NOT EXISTS.
func (p *parser) phrase(first string, rest ...string) bool {
	found := p.has(first)
	for _, word := range rest {
		if found {
			p.expect(word)
		}
	}
	return found
}

// atEnd reports whether a statement ends here. One that starts a line needs no ";" before it.
func (p *parser) atEnd() bool {
	return p.token.isEnd() || p.is(";") || (p.token.startsLine && p.is(verbs...))
}

// clauses are the keywords that a name must be quoted to be.
var clauses = []string{"AT", "ON", "IN", "TO", "INTO", "FROM", "LIMIT", "BEHAVIOR", "BEHAVIORS", "AND", "=", ";"}

func (p *parser) hasValue(what string) bool {
	if p.atEnd() || p.is(clauses...) {
		p.expected = append(p.expected, what)
		return false
	}
	return true
}

func (p *parser) value(what string) token {
	if !p.hasValue(what) {
		p.fail()
	}
	return p.advance()
}

// text is a value that may also be a keyword.
func (p *parser) text(what string) string {
	if p.token.isEnd() || p.is(";", "=") {
		p.expected = append(p.expected, what)
		p.fail()
	}
	return p.advance().text
}

func (p *parser) check(t token, err error) {
	if err != nil {
		p.failAt(t, err.Error())
	}
}

func (p *parser) refType() backend.RefType { return backend.RefType(p.accept("BRANCH", "TAG")) }

// place is a ref as a statement gives it.
type place struct {
	Type backend.RefType // Type is empty if the statement does not say it.
	Name string          // Name is a spec, and is empty for the ref in use.
	At   string          // At is "@hash", "*time" or empty.
}

func (p *parser) refName() string {
	t := p.value("a branch, a tag or a commit")
	_, err := graph.ParseSpec(t.text)
	p.check(t, err)
	return t.text
}

func (p *parser) optionalRefName() string {
	if !p.hasValue("a branch, a tag or a commit") {
		return ""
	}
	return p.refName()
}

// at reads [AT [TIMESTAMP|COMMIT] x].
func (p *parser) at() string {
	if !p.has("AT") {
		return ""
	}
	kind := p.accept("TIMESTAMP", "COMMIT")
	t := p.value("a commit's hash or a time")
	const millisecondDigits = 13
	_, notNumber := strconv.Atoi(t.text)
	if kind == "COMMIT" || (kind == "" && graph.IsHash(t.text) && (notNumber != nil || len(t.text) != millisecondDigits)) {
		_, err := graph.ParseSpec("@" + t.text)
		p.check(t, err)
		return "@" + t.text
	}
	moment, err := graph.ParseTime(t.text)
	p.check(t, err)
	return "*" + moment.UTC().Format(time.RFC3339Nano)
}

// on reads [ON [type] ref].
func (p *parser) on() place {
	if !p.has("ON") {
		return place{}
	}
	return place{Type: p.refType(), Name: p.refName()}
}

// inCatalog passes over Spark's [IN catalog], because there is only one.
func (p *parser) inCatalog() bool {
	return p.has("IN") && p.text("a catalog's name") != ""
}

// key reads a.b.c. In a.`b.c` the quoted part is one element.
func (p *parser) key() graph.Key {
	t := p.value("a name such as portolake.parks")
	text := t.text
	if len(t.parts) > 1 {
		text = ""
		for _, part := range t.parts {
			if part.quoted {
				part.text = strings.ReplaceAll(part.text, ".", "\x1d")
			}
			text += part.text
		}
	}
	key, err := graph.ParseKey(text)
	p.check(t, err)
	return key
}

// list reads item {AND item}.
func (p *parser) list(item func()) {
	for more := true; more && p.err == nil; more = p.has("AND") {
		item()
	}
}

// properties reads [keyword k = v {AND k = v}].
func (p *parser) properties(keyword string) map[string]string {
	properties := map[string]string{}
	if p.has(keyword) {
		p.list(func() {
			name := p.text("a property's name")
			p.expect("=")
			properties[name] = p.text("a value")
		})
	}
	return properties
}

// selection is FILTER cel, or [STARTING WITH s] [CONTAINING s].
type selection struct {
	filter         *filter.Filter
	prefix, middle string
}

func (p *parser) selection(subject filter.Subject) (s selection) {
	if p.has("FILTER") {
		t := p.value("a CEL expression in quotes")
		var err error
		s.filter, err = filter.Compile(t.text, subject)
		p.check(t, err)
		return s
	}
	if p.phrase("STARTING", "WITH") {
		s.prefix = p.text("some text")
	}
	if p.has("CONTAINING") {
		s.middle = p.text("some text")
	}
	return s
}
