package infer

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"golang.org/x/text/width"
)

// Notation is a way to write numbers.
type Notation uint8

// These are the notations, named for their decimal mark. Each may use the other's between thousands.
const (
	Point Notation = iota
	Comma
)

const (
	exactDigits   = 15 // that a float64 always holds
	doubleDigits  = 17 // that tell every float64 from the next
	decimalDigits = 38
)

// trait is something about how a number is written.
type trait uint16

const (
	fraction  trait = 1 << iota // it has a decimal mark
	exponent                    // as in 1.5e3 or 1E+5
	codeLike                    // as in 1E5, which may be a code
	grouped                     // the other notation's mark is between its thousands
	spaced                      // plain spaces are, as in a telephone number
	typeset                     // another separator, a typographic minus or wide digits
	padded                      // it has a leading zero or a plus sign
	nonFinite                   // NaN or infinity
	finite

	notInt64
	notFloat64 // a float64 would change its whole digits
	rounded    // a float64 would drop some of its decimals
	notPrevious
)

// number is a parsed number. Its buffer is reused.
type number struct {
	text          []byte // as strconv reads it
	traits        trait
	whole, digits int // before the mark, and in all
}

var (
	minus      = []byte("\u2212")
	separators = []string{"\u00a0", "\u202f", "\u2009", "'", "\u2019"}
	nonFinites = []string{"NaN", "Inf", "Infinity"}
)

func isDigit(c byte) bool { return c-'0' <= 9 }

func countDigits(v []byte) int {
	n := 0
	for n < len(v) && isDigit(v[n]) {
		n++
	}
	return n
}

// parse reads v, which is trimmed and not empty.
func (n *number) parse(v []byte, notation Notation) bool {
	*n = number{text: n.text[:0]}
	if v[len(v)-1] >= utf8.RuneSelf { // East Asian keyboards type digits at full width.
		v = width.Narrow.Bytes(v)
		n.traits = typeset
	}
	switch {
	case v[0] == '-':
		n.text, v = append(n.text, '-'), v[1:]
	case v[0] == '+':
		n.traits, v = n.traits|padded, v[1:]
	case bytes.HasPrefix(v, minus):
		n.text = append(n.text, '-')
		n.traits, v = typeset, v[len(minus):]
	}
	if len(v) > 0 && v[0] > '9' {
		return n.parseNonFinite(v)
	}
	v = n.parseWhole(v, ",."[notation])
	n.digits = n.whole
	if len(v) > 1 && v[0] == ".,"[notation] && isDigit(v[1]) {
		count := countDigits(v[1:])
		n.text = append(append(n.text, '.'), v[1:1+count]...)
		n.traits |= fraction
		n.digits += count
		v = v[1+count:]
	}
	n.traits |= finite
	return n.digits > 0 && (len(v) == 0 || n.parseExponent(v))
}

func (n *number) parseNonFinite(v []byte) bool {
	for i, name := range nonFinites {
		if bytes.EqualFold(v, []byte(name)) && (i > 0 || len(n.text) == 0) {
			n.text, n.traits = append(n.text, name...), n.traits|nonFinite
			return true
		}
	}
	return false
}

func (n *number) parseWhole(v []byte, groupMark byte) (rest []byte) {
	n.whole = countDigits(v)
	n.text, rest = append(n.text, v[:n.whole]...), v[n.whole:]
	if n.whole > 1 && v[0] == '0' {
		n.traits |= padded
	}
	if n.whole == 0 || n.whole > 3 || v[0] == '0' || len(rest) < 4 {
		return rest
	}
	separator, how := rest[:1], grouped
	if rest[0] == ' ' {
		how = spaced
	} else if rest[0] != groupMark {
		separator, how = nil, typeset
		for _, s := range separators {
			if bytes.HasPrefix(rest, []byte(s)) {
				separator = rest[:len(s)]
			}
		}
	}
	size := len(separator)
	for size > 0 && bytes.HasPrefix(rest, separator) && countDigits(rest[size:]) == 3 {
		n.text = append(n.text, rest[size:size+3]...)
		n.whole += 3
		n.traits |= how
		rest = rest[size+3:]
	}
	return rest
}

func (n *number) parseExponent(v []byte) bool {
	if len(v) < 2 || v[0]|0x20 != 'e' {
		return false
	}
	power := v[1:]
	if power[0] == '+' || power[0] == '-' {
		power = power[1:]
	} else if n.traits&fraction == 0 {
		n.traits |= codeLike
	}
	n.text, n.traits = append(append(n.text, 'e'), v[1:]...), n.traits|exponent
	return len(power) > 0 && len(power) <= 4 && countDigits(power) == len(power)
}

// measure adds the traits that say which types hold the number.
func (n *number) measure() {
	if n.traits&(fraction|exponent|nonFinite) != 0 {
		n.traits |= notInt64
	} else if n.whole > exactDigits {
		if _, err := strconv.ParseInt(string(n.text), 10, 64); err != nil {
			n.traits |= notInt64
		}
	}
	if n.digits <= exactDigits && n.traits&exponent == 0 {
		return
	}
	if n.digits > doubleDigits && len(significant(n.text)) > doubleDigits {
		n.traits |= rounded
	}
	switch {
	case n.traits&exponent != 0:
		v := n.float()
		if math.IsInf(v, 0) || v == 0 && len(significant(n.text)) > 0 {
			n.traits |= notFloat64
		}
	case n.whole > exactDigits && !n.printsAs(n.float(), 64):
		n.traits |= notFloat64
	}
}

// significant returns the digits of a number from its first to its last that is not zero.
func significant(text []byte) []byte {
	text, _, _ = bytes.Cut(text, []byte("e"))
	return bytes.ReplaceAll(bytes.Trim(text, "-0."), []byte("."), nil)
}

// printsAs reports whether the shortest spelling of v has the number's digits.
func (n *number) printsAs(v float64, bits int) bool {
	return bytes.Equal(significant(strconv.AppendFloat(nil, v, 'e', -1, bits)), significant(n.text))
}

// float divides the digits by a power of ten where a float64 holds both exactly. That rounds as
// strconv does, without reading the text a second time in full.
func (n *number) float() float64 {
	if n.digits > exactDigits || n.traits&(exponent|nonFinite) != 0 {
		return Float(n.text)
	}
	var digits int64
	for _, c := range n.text {
		if isDigit(c) {
			digits = digits*10 + int64(c-'0')
		}
	}
	v := float64(digits) / math.Pow10(n.digits-n.whole)
	if n.text[0] == '-' {
		return -v
	}
	return v
}

func (n *number) fitsFloat32() bool {
	v := n.float()
	narrowed := float64(float32(v))
	return n.traits&notFloat64 == 0 && (n.traits&nonFinite != 0 || narrowed == v || n.printsAs(narrowed, 32))
}

// scaled returns the number times 10^scale and its count of digits, if that is whole.
func (n *number) scaled(scale int) (v decimal128.Num, digits int, ok bool) {
	mantissa, power, _ := bytes.Cut(bytes.TrimPrefix(n.text, []byte("-")), []byte("e"))
	shift := scale - (n.digits - n.whole)
	if len(power) > 0 {
		by, _ := strconv.Atoi(string(power)) // The parser has checked it.
		shift += by
	}
	all := bytes.TrimLeft(bytes.ReplaceAll(mantissa, []byte("."), nil), "0")
	kept := bytes.TrimRight(all, "0")
	if len(kept) == 0 {
		return v, 0, true
	}
	shift += len(all) - len(kept)
	if n.traits&nonFinite != 0 || shift < 0 || len(kept)+shift > decimalDigits {
		return v, 0, false
	}
	for _, c := range kept {
		v = v.Mul(decimal128.FromU64(10)).Add(decimal128.FromU64(uint64(c - '0')))
	}
	v = v.IncreaseScaleBy(int32(shift))
	if n.text[0] == '-' {
		v = v.Negate()
	}
	return v, len(kept) + shift, true
}

// integer returns the number if it is whole and an int64 holds it.
func (n *number) integer() (int64, bool) {
	if n.traits&(fraction|exponent|nonFinite) == 0 {
		v, err := strconv.ParseInt(string(n.text), 10, 64)
		return v, err == nil
	}
	v, _, ok := n.scaled(0)
	low := int64(v.LowBits())
	return low, ok && v == decimal128.FromI64(low)
}

// Float returns the float64 nearest to a number that has Go's syntax.
func Float(text []byte) float64 {
	v, _ := strconv.ParseFloat(string(text), 64) // A number out of range gives infinity, which callers look for.
	return v
}

// Measurer reads numbers that cannot be codes, such as coordinates.
type Measurer struct{ n number }

// Float returns the finite number in a cell.
func (m *Measurer) Float(cell []byte, notation Notation) (float64, bool) {
	cell = bytes.TrimSpace(cell)
	if len(cell) == 0 || !m.n.parse(cell, notation) {
		return 0, false
	}
	v := m.n.float()
	return v, !math.IsNaN(v) && !math.IsInf(v, 0)
}
