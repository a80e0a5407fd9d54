package shapefile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

// languages gives the values of the language driver byte that stand for each encoding.
// Programs write 87, "ANSI", whatever they mean, so it is not here.
var languages = map[string][]byte{
	"437": {1, 9, 11, 13, 15, 17, 21, 24, 25, 27}, "850": {2, 10, 14, 16, 18, 20, 22, 26, 29, 55},
	"852": {31, 34, 35, 64, 100, 135}, "860": {36}, "861": {103}, "863": {28, 108}, "865": {8, 23, 102},
	"866": {38, 101}, "737": {106, 134}, "857": {107, 136}, "895": {104}, "620": {105}, "874": {80, 124},
	"932": {19, 123}, "936": {77, 122}, "949": {78, 121}, "950": {79, 120},
	"1250": {200}, "1251": {201}, "1252": {3, 88, 89}, "1253": {203}, "1254": {202}, "1255": {125},
	"1256": {126}, "1257": {204}, "macintosh": {4}, "x-mac-cyrillic": {150}, "10029": {151}, "10006": {152},
}

func languageName(driver byte) string {
	for name, drivers := range languages {
		if slices.Contains(drivers, driver) {
			return name
		}
	}
	return ""
}

// evidence is how a file's text beyond ASCII fares as UTF-8.
type evidence struct {
	text.Tally
	cut bool // a text that fills its field ends in what may be a part of a character
}

func (e *evidence) add(value []byte, full bool) {
	whole := text.WithoutCut(value)
	if full && len(whole) < len(value) {
		e.cut, value = true, whole
	}
	e.Add(value)
}

func isASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= 8; text = text[8:] {
		all |= little.Uint64(text)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&0x8080808080808080 == 0
}

// chooseEncoding goes by --encoding, the .cpg or the .dbf's language driver, or else takes UTF-8.
func chooseEncoding(opts rows.Options, cpg *rows.File, driver byte, seen evidence) (*decoder, error) {
	if opts.Encoding != "" {
		return newDecoder(seen.Current(opts), "--encoding")
	}
	if seen == (evidence{}) { // ASCII is the same in every encoding that a .dbf can have.
		return newDecoder("", "")
	}
	name, err := smallText(cpg)
	if err != nil {
		return nil, rows.Invalidf("its .cpg cannot be read: %v; name the encoding with --encoding", err)
	}
	source := "the .cpg"
	if number, ok := strings.CutPrefix(strings.ToUpper(name), "LDID/"); ok {
		n, _ := strconv.ParseUint(number, 10, 8)
		name, driver = "", byte(n)
	}
	if slices.Contains([]string{"", "ansi", "oem", "system"}, strings.ToLower(name)) {
		name, source = languageName(driver), "the .dbf's language driver"
		if name == "1252" && seen.IsUTF8() { // Programs that write UTF-8 often leave this mark, their default.
			name = ""
		}
	}
	d, err := newDecoder(name, source)
	if err != nil {
		return nil, err
	}
	// A Latin letter that ends a field looks like a cut character, so that takes a whole one as proof.
	d.neverCut = name == "" && !seen.IsUTF8()
	if !d.IsUTF8() && seen.IsUTF8() && seen.Faults == 0 {
		opts.Notef("its text was read as %s (from %s) but looks like UTF-8; "+
			"if letters look wrong, give --encoding utf-8", name, source)
	}
	return d, nil
}

// decoder turns a field's bytes into UTF-8.
type decoder struct {
	*text.Decoder
	neverCut bool
	cut      int // texts that lost a part of a character
}

func newDecoder(name, source string) (*decoder, error) {
	d, err := text.NewDecoder(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	const probe = "a \x1b$B" // UTF-16 and ISO 2022 do not read this as ASCII.
	read, _, _ := d.Decode([]byte(probe), false)
	if string(read) != probe {
		return nil, rows.Invalidf("a .dbf cannot be in %s (from %s); "+
			"give --encoding a name such as utf-8 or windows-1252", name, source)
	}
	return &decoder{Decoder: d}, nil
}

// decode returns UTF-8 that is valid until the next call. A text that is full may end
// in a part of a character.
func (d *decoder) decode(value []byte, full bool) ([]byte, error) {
	if isASCII(value) {
		return value, nil
	}
	decoded, wasCut, err := d.Decode(value, full && !d.neverCut)
	if wasCut {
		d.cut++
	}
	return decoded, err
}
