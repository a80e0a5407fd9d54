package shapefile

import (
	"strconv"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
)

// kind is how a field's bytes are read.
type kind int

const (
	unknownKind kind = iota // bytes that are kept as they are
	memoKind
	blobKind    // a memo that is not text
	spelledKind // a date field that holds something else
	textKind
	wholeKind
	wideKind   // whole numbers past 64 bits
	digitsKind // numbers that only text can hold
	realKind
	dateKind
	logicalKind

	// These are the binary types of Visual FoxPro.
	int32Kind
	doubleKind
	currencyKind
	momentKind
)

const wideDigits = 38

// types has Iceberg's name for the type of each kind.
var types = map[kind]string{
	textKind: "string", digitsKind: "string", memoKind: "string", blobKind: "binary", unknownKind: "binary",
	wholeKind: "long", int32Kind: "long", realKind: "double", doubleKind: "double", logicalKind: "boolean",
	wideKind: columns.Decimal(wideDigits, 0), currencyKind: "decimal(19, 4)", dateKind: "date", momentKind: "timestamp",
}

var (
	textKinds = map[byte]kind{
		'C': textKind, 'D': dateKind, 'L': logicalKind, 'M': memoKind, 'G': blobKind, 'P': blobKind, 'B': blobKind,
	}
	binaryKinds = map[byte]kind{'B': doubleKind, 'O': doubleKind, 'Y': currencyKind, 'T': momentKind, '@': momentKind}
)

func kindOf(f *field) kind {
	number := f.letter == 'N' || f.letter == 'F'
	switch {
	case number && f.decimals == 0:
		return wholeKind
	case number:
		return realKind
	case f.letter == 'I' && f.width == 4:
		return int32Kind
	case f.width == 8 && binaryKinds[f.letter] != unknownKind:
		return binaryKinds[f.letter]
	}
	return textKinds[f.letter]
}

// numberSize is what a field that is declared without decimals really holds.
type numberSize struct {
	digits          int // of the longest whole number
	wide, fractions bool
}

func (s *numberSize) add(text []byte) {
	if len(text) == 0 {
		return
	}
	whole, digits := wholePart(text)
	if digits == 0 {
		_, err := parseReal(text) // What is no number at all is reported when it is read.
		s.fractions = s.fractions || err == nil
		return
	}
	s.digits = max(s.digits, digits)
	if digits > 18 && !s.wide {
		_, err := strconv.ParseInt(string(whole), 10, 64)
		s.wide = err != nil
	}
}

// wholeKind returns the first kind that keeps every digit of the field.
func (f *field) wholeKind(opts rows.Options) kind {
	const exactDigits = 15 // A float64 always holds this many.
	previous := columns.Find(opts.Previous, f.name)
	s := f.size
	switch {
	case s.digits > wideDigits, s.fractions && s.digits > exactDigits:
		opts.Notef("the field %q was read as text, as no type of number holds all its digits", f.name)
		return digitsKind
	case s.fractions:
		opts.Notef("the field %q is declared without decimals but has some, so it was read as float64", f.name)
		return realKind
	case s.wide, previous != nil && previous.Type == types[wideKind]:
		return wideKind
	}
	return wholeKind
}
