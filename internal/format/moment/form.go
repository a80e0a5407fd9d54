package moment

// Form is what a text is in a column that its format declares to hold dates or times. Each form is a
// bit, so that a set of them is a Form too.
type Form uint8

// These are the forms. Only TooFineForm goes together with another in one text.
const (
	DateForm     Form = 1 << iota
	MidnightForm      // a time without a zone that a date can hold
	LocalForm         // any other time without a zone
	ZonedForm
	TooFineForm // it has digits below a microsecond
	OtherForm   // it is no date that has its year first
)

// FormOf returns the form of a text.
func FormOf(text []byte) Form {
	m, ok := ParseYearFirst(text)
	form := LocalForm
	switch {
	case !ok:
		return OtherForm
	case m.Zoned:
		form = ZonedForm
	case !m.Timed:
		form = DateForm
	case m.IsMidnight():
		form = MidnightForm
	}
	if m.TooFine {
		form |= TooFineForm
	}
	return form
}
