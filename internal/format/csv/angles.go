package csv

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/infer"
)

// angle matches degrees with any minutes and seconds, and a sign or a hemisphere before or after them.
var angle = regexp.MustCompile(`^([-+−NSEW]?)\s*(\d{1,3}(?:[.,]\d+)?)` +
	`(?:(?:\s*[°º˚d:-]\s*|\s+)(\d{1,2}(?:[.,]\d+)?)(?:(?:\s*['′’m:-]\s*|\s+)(\d{1,2}(?:[.,]\d+)?))?)?` +
	`\s*(?:[°º˚"″”ms]|['′’]{1,2})?\s*([NSEW]?)$`)

// hemispheres has the letters for each axis, the negative one last.
var hemispheres = [2]string{"EW", "NS"}

// parseAngle reads a longitude or a latitude such as 52°4′12″N, for axis 0 or 1.
func parseAngle(cell []byte, axis int) (float64, bool) {
	if !bytes.ContainsAny(cell, "°º˚:NSEW") { // Anything else is a number, or could be one.
		return 0, false
	}
	match := angle.FindStringSubmatch(string(cell))
	if match == nil || match[1] != "" && match[5] != "" {
		return 0, false
	}
	var degrees float64
	unit := 1.0
	for i, part := range match[2:5] {
		v, _ := strconv.ParseFloat(strings.Replace(part, ",", ".", 1), 64) // A part that is absent is zero.
		followsFraction := part != "" && i > 0 && strings.ContainsAny(match[i+1], ".,")
		if followsFraction || i > 0 && v > 60 {
			return 0, false
		}
		degrees += v / unit
		unit *= 60
	}
	switch match[1] + match[5] {
	case "", "+", hemispheres[axis][:1]:
		return degrees, true
	case "-", "−", hemispheres[axis][1:]:
		return -degrees, true
	}
	return 0, false
}

func resemblesCoordinate(cell []byte) bool {
	var p positions
	_, isX := p.read(cell, 0, infer.Point)
	_, isY := p.read(cell, 1, infer.Comma)
	return isX || isY
}

// parseBoth reads a cell such as "52.07, 5.11", which has the latitude first unless its column's name says otherwise.
func (p place) parseBoth(cell []byte) (x, y float64, ok bool) {
	cell = bytes.TrimPrefix(bytes.Trim(cell, "() "), []byte("geo:"))
	parts := bytes.SplitN(cell, []byte(";"), 3)
	if len(parts) == 2 { // Any commas are then decimal ones.
		cell = bytes.ReplaceAll(cell, []byte(","), []byte("."))
		parts = bytes.Split(cell, []byte(";"))
	} else {
		parts = bytes.SplitN(cell, []byte(","), 3)
	}
	if len(parts) == 1 {
		parts = bytes.Fields(cell)
	}
	// With no point and no space, as in 52,07, the comma may be a decimal one.
	if len(parts) != 2 || !bytes.ContainsAny(cell, ". °") {
		return 0, 0, false
	}
	if p.lonFirst {
		slices.Reverse(parts)
	}
	var reader positions
	y, okY := reader.read(bytes.TrimSpace(parts[0]), 1, infer.Point)
	x, okX := reader.read(bytes.TrimSpace(parts[1]), 0, infer.Point)
	return x, y, okX && okY
}
