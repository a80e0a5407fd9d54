package crs

import (
	"regexp"
	"slices"
	"strings"
)

var (
	wktStart     = regexp.MustCompile(`^([A-Za-z_]+)\s*\[\s*(?:"([^"]*)")?`)
	wktID        = regexp.MustCompile(`(?i)^\s*(?:ID|AUTHORITY)\s*\[\s*"([^"]+)"\s*,\s*"?([^",\]]+)`)
	wktMeridian  = regexp.MustCompile(`(?i)PRIMEM\s*\[\s*"[^"]*"\s*,\s*([-+0-9.]+)`)
	wktAngleUnit = regexp.MustCompile(`(?i)\b(?:ANGLE)?UNIT\s*\[\s*"[^"]*"\s*,\s*0\.01745329`)
)

func wktKeyword(text string) string {
	if match := wktStart.FindStringSubmatch(text); match != nil {
		return strings.ToUpper(match[1])
	}
	return ""
}

func wktName(text string) string {
	if match := wktStart.FindStringSubmatch(text); match != nil {
		return match[2]
	}
	return ""
}

// wktCode returns the identifier of the outermost node. Inner ones name the
// datum, the units or the base CRS.
func wktCode(text string) string {
	depth, quoted := 0, false
	for i, r := range text {
		switch {
		case r == '"':
			quoted = !quoted
		case quoted:
		case r == '[':
			depth++
		case r == ']':
			depth--
		case r == ',' && depth == 1:
			if match := wktID.FindStringSubmatch(text[i+1:]); match != nil {
				return strings.ToUpper(match[1] + ":" + strings.TrimSpace(match[2]))
			}
		}
	}
	return ""
}

func wktIsLonLat(text string) bool {
	if !slices.Contains([]string{"GEOGCS", "GEOGCRS", "GEOGRAPHICCRS", "GEODCRS", "GEODETICCRS"}, wktKeyword(text)) {
		return false
	}
	if match := wktMeridian.FindStringSubmatch(text); match != nil && strings.Trim(match[1], "+-0.") != "" {
		return false
	}
	// A rotated pole is derived from a base CRS; a geocentric one is Cartesian.
	upper := strings.ToUpper(text)
	return wktAngleUnit.MatchString(text) && !strings.Contains(upper, "DERIVINGCONVERSION") && !strings.Contains(upper, "CARTESIAN")
}
