package geojson

import "fmt"

// compact appends sound JSON without white space, and with only the escapes that it needs,
// so that a value's text does not depend on what wrote it.
func compact(out, text []byte) []byte {
	s := scanner{data: text}
	for c := s.peek(); s.at < len(text); c = s.peek() {
		if c != '"' {
			out = append(out, c)
			s.at++
			continue
		}
		s.arena = s.arena[:0]
		content, _ := s.string() // It has been checked.
		out = appendQuoted(out, content)
	}
	return out
}

func appendQuoted(out, content []byte) []byte {
	out = append(out, '"')
	for _, c := range content {
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c == '\n':
			out = append(out, `\n`...)
		case c == '\r':
			out = append(out, `\r`...)
		case c == '\t':
			out = append(out, `\t`...)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}
