package columns

import "cmp"

// Settled is what reading a file has shown of a column, beyond its type. It is stored with the
// column, so that the next export is read in the same way.
type Settled struct {
	// Untyped says that the column has held nothing yet, and is text only for want of a type.
	Untyped bool `json:"untyped,omitempty"`
	// Counter says that the column is a row ID which only counts the rows, as any export would.
	Counter bool `json:"counter,omitempty"`
	// Gapped says that the column is a row ID which would be a counter, had no rows been deleted.
	Gapped bool `json:"gapped,omitempty"`
	// Spelling says how text gave its values: the order of day and month, or the decimal mark.
	Spelling string `json:"spelling,omitempty"`
	// Uneven says that it is known to hold numbers, although it spells some of them in two ways.
	Uneven bool `json:"uneven,omitempty"`
	// Zoned says that a column which is still text, and is declared to hold times, gives them a zone.
	Zoned bool `json:"-"`
}

// Mixed is the spelling of a column whose files disagree.
const Mixed = "mixed"

// join returns what is settled of a column that two files have.
func (s Settled) join(other Settled) Settled {
	if s.Spelling != "" && other.Spelling != "" && s.Spelling != other.Spelling {
		s.Spelling = Mixed
	}
	s.Untyped = s.Untyped && other.Untyped
	s.Counter = s.Counter && other.Counter
	return s.After(other)
}

// After returns s with the habits of an earlier file where it shows none of its own.
func (s Settled) After(earlier Settled) Settled {
	s.Spelling = cmp.Or(s.Spelling, earlier.Spelling)
	s.Uneven = s.Uneven || earlier.Uneven
	return s
}
