package words

import "strings"

// Clip returns valid UTF-8 of about that many bytes at most, and shows where it was cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return strings.ToValidUTF8(text, "\ufffd")
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}
