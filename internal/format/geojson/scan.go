package geojson

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
)

// errShort means that a value goes on beyond the bytes that the scanner has.
var errShort = errors.New("the JSON is cut short")
var errDeep = fmt.Errorf("values nest deeper than the limit of %d", limits.ValueDepth)

// scanner reads JSON from memory. It also takes NaN and Infinity, as Python writes them.
type scanner struct {
	data []byte
	at   int

	// arena holds strings that had escapes, and compacted values. What it has handed out
	// stays valid until it is emptied, since growing leaves the old array alone.
	arena    []byte
	replaced bool // a lone surrogate became U+FFFD
}

// value is a JSON value as text. Null has no text.
type value struct {
	kind infer.Kind
	text []byte
}

func (v value) null() bool { return v.kind == infer.Cell }

// peek returns the next byte that is not white space, or zero at the end.
func (s *scanner) peek() byte {
	for data, at := s.data, s.at; at < len(data); at++ {
		c := data[at]
		if c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			s.at = at
			return c
		}
	}
	s.at = len(s.data)
	return 0
}

func (s *scanner) take(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) expect(c byte, what string) error {
	if s.take(c) {
		return nil
	}
	return s.expected(what)
}

func (s *scanner) expected(what string) error {
	s.peek()
	if s.at == len(s.data) {
		return errShort
	}
	found, _, _ := bytes.Cut(s.data[s.at:min(s.at+80, len(s.data))], []byte{'\n'})
	return fmt.Errorf("%.20q is where %s should be", found, what)
}

// more reports whether an array or an object has another item, and consumes what precedes it.
func (s *scanner) more(first bool, closer byte) (bool, error) {
	c := s.peek()
	switch {
	case c == closer:
		s.at++
		return false, nil
	case first && s.at < len(s.data):
		return true, nil
	case c == ',':
		s.at++
		return true, nil
	}
	return false, s.expected(`"," or "` + string(closer) + `"`)
}

func (s *scanner) key() ([]byte, error) {
	if s.peek() != '"' {
		return nil, s.expected("a name in double quotes")
	}
	key, err := s.string()
	if err != nil {
		return nil, err
	}
	return key, s.expect(':', `":"`)
}

// object calls member with each key, for it to read the value.
func (s *scanner) object(member func(key []byte) error) error {
	if err := s.expect('{', "an object"); err != nil {
		return err
	}
	for first := true; ; first = false {
		more, err := s.more(first, '}')
		if !more {
			return err
		}
		key, err := s.key()
		if err == nil {
			err = member(key)
		}
		if err != nil {
			return err
		}
	}
}

func (s *scanner) array(item func() error) error {
	if err := s.expect('[', `"["`); err != nil {
		return err
	}
	for first := true; ; first = false {
		more, err := s.more(first, ']')
		if !more {
			return err
		}
		if err := item(); err != nil {
			return err
		}
	}
}

// string reads the string whose opening quote is next.
func (s *scanner) string() ([]byte, error) {
	data, start := s.data, s.at+1
	kept := -1 // Once the string has had an escape, this is where it starts in the arena.
	for at := start; at < len(data); at++ {
		switch data[at] {
		case '"':
			s.at = at + 1
			if kept < 0 {
				return data[start:at], nil
			}
			s.arena = append(s.arena, data[start:at]...)
			return s.arena[kept:], nil
		case '\\':
			if kept < 0 {
				kept = len(s.arena)
			}
			s.arena, s.at = append(s.arena, data[start:at]...), at
			if err := s.escape(); err != nil {
				return nil, err
			}
			start, at = s.at, s.at-1
		case '\n':
			s.at = at
			return nil, errors.New("the line ends inside a string")
		}
	}
	return nil, errShort
}

func (s *scanner) escape() error {
	rest := s.data[s.at:]
	if len(rest) < 2 || rest[1] == 'u' && len(rest) < 6 {
		return errShort
	}
	i := bytes.IndexByte([]byte(`"\/bfnrt`), rest[1])
	if i >= 0 {
		s.arena, s.at = append(s.arena, "\"\\/\b\f\n\r\t"[i]), s.at+2
		return nil
	}
	r := codeUnit(rest)
	if r < 0 {
		return s.expected("a valid escape")
	}
	s.at += 6
	if utf16.IsSurrogate(r) {
		r = utf16.DecodeRune(r, codeUnit(rest[6:]))
		if r != utf8.RuneError {
			s.at += 6
		} else if len(rest) >= 12 {
			s.replaced = true
		}
	}
	s.arena = utf8.AppendRune(s.arena, r)
	return nil
}

// codeUnit reads an escape such as \u00e9, or returns -1.
func codeUnit(text []byte) rune {
	if len(text) >= 6 && text[0] == '\\' && text[1] == 'u' {
		unit, err := strconv.ParseUint(string(text[2:6]), 16, 16)
		if err == nil {
			return rune(unit)
		}
	}
	return -1
}

var literals = []struct {
	text string
	kind infer.Kind
}{
	{"null", infer.Cell}, {"true", infer.Boolean}, {"false", infer.Boolean},
	{"NaN", infer.Number}, {"Infinity", infer.Number}, {"-Infinity", infer.Number},
}

// scalar reads anything but an object or an array.
func (s *scanner) scalar() (value, error) {
	if s.peek() == '"' {
		text, err := s.string()
		return value{infer.String, text}, err
	}
	rest := s.data[s.at:]
	size, complete := numberSize(rest)
	if size == len(rest) {
		return value{}, errShort
	}
	if complete {
		s.at += size
		return value{infer.Number, rest[:size]}, nil
	}
	for _, l := range literals {
		size = min(len(l.text), len(rest))
		if string(rest[:size]) != l.text[:size] {
			continue
		}
		if size < len(l.text) {
			return value{}, errShort
		}
		s.at += size
		return value{l.kind, rest[:size]}, nil
	}
	return value{}, s.expected("a value")
}

// numberSize returns how much of text can be part of a number, and whether that is one.
func numberSize(text []byte) (at int, complete bool) {
	digits := func() bool {
		start := at
		for at < len(text) && text[at]-'0' <= 9 {
			at++
		}
		return at > start
	}
	take := func(a, b byte) bool {
		if at == len(text) || text[at] != a && text[at] != b {
			return false
		}
		at++
		return true
	}
	take('-', '-')
	complete = digits()
	if complete && take('.', '.') {
		complete = digits()
	}
	if complete && take('e', 'E') {
		take('+', '-')
		complete = digits()
	}
	return at, complete
}

// skip checks a value and passes over it.
func (s *scanner) skip(depth int) error {
	c := s.peek()
	switch {
	case c != '{' && c != '[':
		kept := len(s.arena)
		_, err := s.scalar()
		s.arena = s.arena[:kept]
		return err
	case depth >= limits.ValueDepth:
		return errDeep
	case c == '{':
		return s.object(func([]byte) error { return s.skip(depth + 1) })
	}
	return s.array(func() error { return s.skip(depth + 1) })
}

// value reads any value. An object or an array comes as compact JSON.
func (s *scanner) value() (value, error) {
	c := s.peek()
	if c != '{' && c != '[' {
		return s.scalar()
	}
	start := s.at
	if err := s.skip(0); err != nil {
		return value{}, err
	}
	kept := len(s.arena)
	s.arena = compact(s.arena, s.data[start:s.at])
	return value{infer.Nested, s.arena[kept:]}, nil
}
