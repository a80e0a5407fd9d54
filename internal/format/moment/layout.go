package moment

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Layout is a way to write dates or times that a publisher has declared.
type Layout struct {
	Dated, Timed, Zoned bool

	goLayout  string
	yearFirst bool
}

var (
	layoutPart = regexp.MustCompile(`(?i)%.|y+|m+|d+|h+24|h+|s+|[.,](s{3,}|f+|%f)|am/pm|z+|x+|'t'|.`)

	// layoutParts has Go's spelling of each part, by its spelling in lower case or as in strftime.
	layoutParts = map[string]string{
		"yyyy": "2006", "yy": "06", "mmmm": "January", "mmm": "Jan", "mm": "1", "m": "1", "dd": "2", "d": "2",
		"hh": "15", "h": "15", "hh24": "15", "ss": "5", "s": "5", "a": "PM", "am/pm": "PM", "t": "T", "'t'": "T",
		"z": "Z07:00", "xxx": "Z07:00", "zz": "Z0700",
		"%Y": "2006", "%y": "06", "%B": "January", "%b": "Jan", "%m": "1", "%d": "2",
		"%H": "15", "%I": "15", "%M": "4", "%S": "5", "%p": "PM", "%z": "Z0700",
	}
	paddedParts = map[string]string{"1": "01", "2": "02", "3": "03", "4": "04", "5": "05"}
)

// NewLayout reads a format such as DD/MM/YYYY, YYYYMMDD HH:mm:ss or %d.%m.%Y.
func NewLayout(format string) (Layout, error) {
	var parts []string
	has := map[string]bool{}
	for _, written := range layoutPart.FindAllString(format, -1) {
		part, known := layoutParts[written]
		if !known && written[0] != '%' {
			part, known = layoutParts[strings.ToLower(written)]
		}
		switch {
		case part == "1" && written[0] != '%' && has["15"] && !has["4"]:
			part = "4"
		case known:
		case len(written) > 1 && strings.ContainsRune(".,", rune(written[0])): // Go reads any fraction of a second.
		case len(written) == 1 && !strings.Contains(" -/.,:", written), len(written) > 1 && written[0] < 0x80:
			return Layout{}, fmt.Errorf("%.20q means nothing in a format; write one such as DD/MM/YYYY HH:mm:ss", written)
		default:
			part = written
		}
		parts, has[part] = append(parts, part), true
	}

	hasYear, hasMonth := has["2006"] || has["06"], has["1"] || has["Jan"] || has["January"]
	l := Layout{Dated: hasYear && hasMonth && has["2"], Timed: has["15"], Zoned: has["Z07:00"] || has["Z0700"]}
	if !l.Dated && (hasYear || hasMonth || has["2"] || !l.Timed) {
		return Layout{}, fmt.Errorf("%.40q lacks the day, the month or the year; write a format such as DD/MM/YYYY", format)
	}
	l.yearFirst = parts[0] == "2006"
	l.goLayout = joinParts(parts, has["PM"])
	return l, nil
}

// joinParts gives two digits to a number that touches another, since nothing else parts them.
func joinParts(parts []string, halfDays bool) string {
	isNumber := func(i int) bool { return i >= 0 && i < len(parts) && parts[i] != "" && parts[i][0]-'0' <= 9 }
	var layout strings.Builder
	for i, part := range parts {
		if part == "15" && halfDays {
			part = "3"
		}
		if paddedParts[part] != "" && (isNumber(i-1) || isNumber(i+1)) {
			part = paddedParts[part]
		}
		layout.WriteString(part)
	}
	return layout.String()
}

// Parse reads a date or a time. It also takes an ISO date where that cannot be mistaken for the
// layout's own, because a workbook may have real dates among those that were typed.
func (l Layout) Parse(text []byte) (Moment, bool) {
	t, err := time.Parse(l.goLayout, string(text))
	switch {
	case err != nil && l.yearFirst:
		return Moment{}, false
	case err != nil && !l.Dated:
		return ParseClock(text)
	case err != nil:
		return ParseYearFirst(text)
	case !l.Dated:
		t = t.AddDate(1970, 0, 0)
	}
	return Moment{Micros: t.UnixMicro(), Timed: l.Timed, Zoned: l.Zoned, TooFine: t.Nanosecond()%1000 != 0}, t.Year() > 0
}
