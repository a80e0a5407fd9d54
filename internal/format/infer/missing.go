package infer

import (
	"bytes"
	"strings"
)

const longestMark = len("not available")

// missingMarks are the usual ways to write that there is no value, in lower case.
var missingMarks = func() map[string]bool {
	set := map[string]bool{}
	for mark := range strings.FieldsSeq(`na n/a n.a. n.a <na> nan nat null (null) <null> none nil missing (missing) \n
		- -- --- – — ? . .. ... k.a. n.v.t. #n/a #na #nv #div/0! #value! #ref! #name? #num! #null! #spill! #calc!
		#n/b #n/d #wert! #bezug! #zahl! #waarde! #deel/0! #valeur! #¡valor! #valor! #valore!
		n.d. n/d s/d nodata no_data unknown`) {
		set[mark] = true
	}
	set["no data"], set["not available"] = true, true
	return set
}()

// Missing reports whether a trimmed cell is a usual way to write that there is no value.
func Missing(cell []byte) bool {
	if len(cell) == 0 || len(cell) > longestMark || isDigit(cell[len(cell)-1]) {
		return false
	}
	var lower [longestMark]byte
	for i, c := range cell {
		if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		lower[i] = c
	}
	return missingMarks[string(lower[:len(cell)])]
}

// isNothing reports whether a value is null in any column that is not text.
func isNothing(kind Kind, v []byte) bool {
	return kind <= String && (len(v) == 0 || !startsValue[v[0]]) && isBlankOrMark(v)
}

func isBlankOrMark(v []byte) bool {
	const zeroDate = "0000-00-00" // MySQL writes it for a date that is missing.
	v = bytes.TrimSpace(v)
	return len(v) == 0 || Missing(v) || string(v) == zeroDate || string(v) == zeroDate+" 00:00:00"
}

// startsValue has the first bytes of numbers, dates and booleans that no mark starts with.
var startsValue = func() (table [256]bool) {
	for _, c := range []byte("123456789tfTF") {
		table[c] = true
	}
	return table
}()
