package statements

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"portolan/backend"
)

// token is a word, ";" or "=". A word may have quoted parts: portolake.`city parks`.
type token struct {
	// The text has no quotes. Unless it was quoted, it is empty only at the end of the script.
	text       string
	parts      []part
	offset     int
	quoted     bool // It is set if any of the text was quoted.
	startsLine bool
}

type part struct {
	text   string
	quoted bool
}

func (t token) isEnd() bool { return t.text == "" && !t.quoted }

// SyntaxError is a script that cannot be read.
type SyntaxError struct {
	Incomplete bool // Incomplete is set if more text could mend the script.

	script  string
	offset  int
	problem string
}

func (e *SyntaxError) Unwrap() error { return backend.ErrInvalid }

// Error shows the line, with a mark under the place.
func (e *SyntaxError) Error() string {
	const shown = 60
	script := hideSecrets(e.script)
	before := script[:e.offset]
	line := []rune(before[strings.LastIndex(before, "\n")+1:])
	after, _, _ := strings.Cut(script[e.offset:], "\n")
	left := string(line[max(0, len(line)-shown):])
	text := strings.NewReplacer("\t", " ", "\r", "").Replace(left + fmt.Sprintf("%.*s", shown, after))
	indent := strings.Repeat(" ", runewidth.StringWidth(strings.ReplaceAll(left, "\t", " ")))
	return fmt.Sprintf("syntax error at line %d, column %d: %s\n  %s\n  %s^",
		strings.Count(before, "\n")+1, len(line)+1, e.problem, text, indent)
}

// secrets matches the token or the password of a CONNECT, even of one that is mistyped. Either is one of its groups.
var secrets = regexp.MustCompile(`(?i)(?:\bUSING\s+(?:[\w.-]+\s*=|[\w.]*token\b)?|token\s*=)\s*` +
	`(?:'([^'\n]*)|"([^"\n]*)|([^\s;]+))|://(\S*)@`)

// hideSecrets puts a star in place of each byte of a secret, so that offsets stay as they are.
func hideSecrets(script string) string {
	hidden := []byte(script)
	for _, match := range secrets.FindAllStringSubmatchIndex(script, -1) {
		for group := range slices.Chunk(match[2:], 2) {
			for at := group[0]; at < group[1]; at++ {
				hidden[at] = '*'
			}
		}
	}
	return string(hidden)
}

// lexer reads one token at a time.
type lexer struct {
	script string
	at     int
}

func (l *lexer) unfinished(offset int, problem string) error {
	return &SyntaxError{Incomplete: true, script: l.script, offset: offset, problem: problem}
}

// skip passes over spaces and comments, and reports whether a line ended in them.
func (l *lexer) skip() (newLine bool, err error) {
	for start := l.at; ; {
		rest := strings.TrimLeftFunc(l.script[l.at:], unicode.IsSpace)
		l.at = len(l.script) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--") || strings.HasPrefix(rest, "//"):
			comment, _, _ := strings.Cut(rest, "\n")
			l.at += len(comment)
		case strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return false, l.unfinished(l.at, "this comment is never closed with */")
			}
			l.at += len(comment) + 4
		default:
			return start == 0 || strings.Contains(l.script[start:l.at], "\n"), nil
		}
	}
}

const quotes = "'\"`"

func (l *lexer) next() (t token, err error) {
	end := l.at
	t.startsLine, err = l.skip()
	if err != nil || l.at == len(l.script) {
		return token{offset: end}, err
	}
	t.offset = l.at
	if l.script[l.at] == ';' || l.script[l.at] == '=' {
		l.at++
		t.text = l.script[t.offset:l.at]
		return t, nil
	}
	ends := func(r rune) bool { return unicode.IsSpace(r) || r == ';' || r == '=' }
	var text strings.Builder
	for l.at < len(l.script) {
		rest := l.script[l.at:]
		first, _ := utf8.DecodeRuneInString(rest)
		if ends(first) {
			break
		}
		p := part{quoted: strings.ContainsAny(rest[:1], quotes)}
		if p.quoted {
			p.text, err = l.quoted()
			if err != nil {
				return t, err
			}
		} else {
			length := strings.IndexFunc(rest, func(r rune) bool { return ends(r) || strings.ContainsRune(quotes, r) })
			if length < 0 {
				length = len(rest)
			}
			p.text, l.at = rest[:length], l.at+length
		}
		text.WriteString(p.text)
		t.parts, t.quoted = append(t.parts, p), t.quoted || p.quoted
	}
	t.text = text.String()
	return t, nil
}

// quoted reads text up to its closing quote. A quote in it is doubled, or follows a backslash.
func (l *lexer) quoted() (string, error) {
	var text []byte
	start, quote := l.at, l.script[l.at]
	for l.at++; l.at < len(l.script); l.at++ {
		c := l.script[l.at]
		if (c == quote || c == '\\') && l.at+1 < len(l.script) && l.script[l.at+1] == quote {
			c = quote
			l.at++
		} else if c == quote {
			l.at++
			return string(text), nil
		}
		text = append(text, c)
	}
	return "", l.unfinished(start, "this quote is never closed")
}
