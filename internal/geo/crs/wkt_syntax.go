package crs

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/base/limits"
)

// node is a WKT keyword and what is in its brackets. A nil *node is an empty one.
type node struct {
	keyword  string
	values   []string // The values are texts, numbers and bare words.
	children []*node
}

func (n *node) all(keywords ...string) (found []*node) {
	if n != nil {
		for _, child := range n.children {
			if slices.Contains(keywords, child.keyword) {
				found = append(found, child)
			}
		}
	}
	return found
}

func (n *node) child(keywords ...string) *node {
	if found := n.all(keywords...); len(found) > 0 {
		return found[0]
	}
	return nil
}

func (n *node) text(i int) string {
	if n == nil || i >= len(n.values) {
		return ""
	}
	return n.values[i]
}

// number returns value i, or zero if there is none. The scanner has checked those that matter.
func (n *node) number(i int) float64 {
	value, _ := finite(n.text(i))
	return value
}

func finite(text string) (float64, bool) {
	value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(math.Abs(value) < 1e30) {
		return 0, false
	}
	return value, true
}

// numbersAt gives the first and last of a keyword's values that must be numbers, with no more after them.
var numbersAt = map[string][2]int{
	"SPHEROID": {1, 2}, "ELLIPSOID": {1, 2}, "PRIMEM": {1, 1}, "PARAMETER": {1, 1}, "TOWGS84": {0, 6},
	"UNIT": {1, 1}, "LENGTHUNIT": {1, 1}, "ANGLEUNIT": {1, 1}, "SCALEUNIT": {1, 1},
}

type wktScanner struct {
	text string
	at   int
}

// scanWKT returns the outermost nodes. Esri writes a vertical system as a second one.
func scanWKT(text string) ([]*node, error) {
	s, top := &wktScanner{text: text}, &node{}
	for s.peek() != 0 {
		if err := s.item(top, 0); err != nil {
			return nil, err
		}
		if len(top.values) > 0 {
			return nil, s.fail("text follows the definition")
		}
		if s.peek() == ',' {
			s.at++
		}
	}
	return top.children, nil
}

func (s *wktScanner) fail(cause string) error {
	return fmt.Errorf("its WKT is damaged at byte %d: %s", s.at, cause)
}

// peek skips white space and returns the next byte, or zero at the end.
func (s *wktScanner) peek() byte {
	for ; s.at < len(s.text); s.at++ {
		if s.text[s.at] > ' ' {
			return s.text[s.at]
		}
	}
	return 0
}

// item adds the next value or node to parent.
func (s *wktScanner) item(parent *node, depth int) error {
	if s.peek() == '"' {
		return s.quoted(parent)
	}
	start := s.at
	for s.at < len(s.text) && s.text[s.at] > ' ' && strings.IndexByte(`,[]()"`, s.text[s.at]) < 0 {
		s.at++
	}
	word := s.text[start:s.at]
	next := s.peek()
	switch {
	case word == "":
		return s.fail("a value is missing")
	case next != '[' && next != '(':
		parent.values = append(parent.values, word)
		return nil
	case depth >= limits.CRSDepth:
		return errTooDeep
	default:
		child := &node{keyword: strings.ToUpper(word)}
		parent.children = append(parent.children, child)
		return s.contents(child, depth+1)
	}
}

func (s *wktScanner) contents(n *node, depth int) error {
	for {
		s.at++ // This passes the bracket or a comma.
		if err := s.item(n, depth); err != nil {
			return err
		}
		switch s.peek() {
		case ',':
		case ']', ')':
			s.at++
			return s.checkNumbers(n)
		default:
			return s.fail(fmt.Sprintf("%.30s is not closed", n.keyword))
		}
	}
}

func (s *wktScanner) checkNumbers(n *node) error {
	span, hasNumbers := numbersAt[n.keyword]
	if !hasNumbers {
		return nil
	}
	for i := span[0]; i < len(n.values); i++ {
		if _, ok := finite(n.values[i]); !ok {
			return s.fail(fmt.Sprintf("%s has %.30q for a number", n.keyword, n.values[i]))
		}
		if i > span[1] {
			return s.fail(n.keyword + " has too many numbers, as decimal commas would give it")
		}
	}
	return nil
}

// quoted reads a text, in which two quotes stand for one.
func (s *wktScanner) quoted(parent *node) error {
	start := s.at + 1
	for s.at < len(s.text) && s.text[s.at] == '"' {
		length := strings.IndexByte(s.text[s.at+1:], '"')
		if length < 0 {
			return s.fail("a quote is not closed")
		}
		s.at += length + 2
	}
	parent.values = append(parent.values, strings.ReplaceAll(s.text[start:s.at-1], `""`, `"`))
	return nil
}
