package workbook

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strings"
	"time"
)

// style is what the format of a cell says its number is. The zero value is a plain number.
type style struct {
	date, clock bool
	elapsed     bool // hours run past 24
	digits      int  // a code is padded with zeros to so many
}

// builtIn has, for the formats that a workbook only numbers, one that means the same.
var builtIn = func() map[int]string {
	codes := map[int]string{}
	for code, numbers := range map[string][]int{
		"d":   {14, 15, 16, 17, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58, 71, 72, 73, 74, 81},
		"h":   {18, 19, 20, 21, 32, 33, 34, 35, 45, 47, 55, 56, 75, 76, 78, 80},
		"d h": {22, 77},
		"[h]": {46, 79},
	} {
		for _, n := range numbers {
			codes[n] = code
		}
	}
	return codes
}()

// styleSheet is the part that gives each style its number format.
type styleSheet struct {
	Formats []numberFormat `xml:"numFmts>numFmt"`
	Styles  []numberFormat `xml:"cellXfs>xf"`
}

type numberFormat struct {
	ID   int    `xml:"numFmtId,attr"`
	Code string `xml:"formatCode,attr"`
}

// readStyles lists the styles by the number that cells give. Their part may be absent, or empty.
func (b *book) readStyles(part string) error {
	if part == "" {
		return nil
	}
	var sheet styleSheet
	err := b.decode(part, &sheet)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	formats := map[int]style{}
	for n, code := range builtIn {
		formats[n] = parseFormat(code)
	}
	for _, f := range sheet.Formats {
		formats[f.ID] = parseFormat(f.Code)
	}
	for _, f := range sheet.Styles {
		b.styles = append(b.styles, formats[f.ID])
	}
	return nil
}

var (
	elapsedUnit = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	decoration  = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general|am/pm|a/p`)
	fraction    = regexp.MustCompile(`s[.,]0+`)
)

func parseFormat(code string) style {
	if len(code) > 1 && len(code) <= 30 && strings.Trim(code, "0") == "" {
		return style{digits: len(code)}
	}
	code = elapsedUnit.ReplaceAllString(strings.ToLower(code), "h!")
	code, _, _ = strings.Cut(decoration.ReplaceAllString(code, ""), ";")
	if strings.ContainsAny(fraction.ReplaceAllString(code, "s"), "0#?") { // Any letters are then a unit.
		return style{}
	}
	clock := strings.ContainsAny(code, "hs")
	date := strings.ContainsAny(code, "dy") || !clock && strings.Contains(code, "m")
	return style{date: date, clock: clock, elapsed: clock && strings.Contains(code, "h!")}
}

// epoch is a workbook's date system.
type epoch struct{ is1904 bool }

const (
	dayMillis = 86_400_000
	midnight  = "T00:00:00"
)

// appendMoment appends a number of days as a date with its time. It reports false for one that is no date.
func (e epoch) appendMoment(out []byte, days float64) (_ []byte, ok bool) {
	start := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	switch {
	case e.is1904:
		start = time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	case days >= 1 && days < 60: // Excel counts a 29 February 1900, which never was.
		days++
	}
	const farthest = 3e6
	at := time.UnixMilli(start.UnixMilli() + int64(math.Round(days*dayMillis))).UTC()
	if !(math.Abs(days) < farthest) || at.Year() < 1 || at.Year() > 9999 {
		return out, false
	}
	return at.AppendFormat(out, "2006-01-02T15:04:05.999"), true
}

// appendClock appends a number of days as hours, minutes and seconds.
func appendClock(out []byte, days float64) []byte {
	if days < 0 {
		out = append(out, '-')
	}
	millis := int64(math.Round(math.Abs(days) * dayMillis))
	out = fmt.Appendf(out, "%02d", millis/time.Hour.Milliseconds())
	return time.UnixMilli(millis).UTC().AppendFormat(out, ":04:05.999")
}
