package limits

// JSONShape is what decoding a JSON text costs beyond its length.
type JSONShape struct {
	Depth      int
	Containers int // Containers counts the objects and lists.
	Values     int // Values counts what is in them. An empty one counts as having one.
}

// MeasureJSON decodes nothing, and does not check that the text is JSON.
func MeasureJSON[Text string | []byte](text Text) (s JSONShape) {
	depth, quoted := 0, false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '{' || c == '[':
			depth++
			s = JSONShape{max(s.Depth, depth), s.Containers + 1, s.Values + 1}
		case c == '}' || c == ']':
			depth--
		case c == ',':
			s.Values++
		}
	}
	return s
}
