// Package moment reads dates and times from text, for every format that spells them out. It does
// without time.Parse, which would take most of the time spent on a file with dates.
package moment

import (
	"bytes"
	"time"
)

// Order says which of a date's first two numbers is the day, where the year is last.
type Order uint8

// These are the two orders.
const (
	DayFirst Order = iota
	MonthFirst
)

const microsPerDay = 24 * 60 * 60 * 1e6

// Moment is a date, a time of day, or both.
type Moment struct {
	Micros  int64 // since 1970, in UTC if it is zoned
	Timed   bool  // it has a time of day
	Zoned   bool
	TooFine bool // digits below a microsecond were dropped

	Ordered   bool // the other Order would give another day
	yearFirst bool
}

// Days returns the number of days since 1970, for a moment at midnight.
func (m Moment) Days() int32 { return int32(m.Micros / microsPerDay) }

// IsMidnight reports whether a date holds the moment.
func (m Moment) IsMidnight() bool { return m.Micros%microsPerDay == 0 }

// Parse reads a date with a year of four digits, and any time and zone after it.
func Parse(text []byte, order Order) (Moment, bool) {
	s := scanner{rest: text}
	year, month, day := s.date(order)
	if year < 1 || month < 1 || month > 12 || day < 1 {
		return Moment{}, false
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if day > 28 && date.Day() != day {
		return Moment{}, false
	}
	s.Micros = date.UnixMicro()
	if s.done() {
		return s.Moment, true
	}
	s.Timed = s.take('T') || s.take(' ') || s.take('t') || s.takeWord(", ")
	ok := s.Timed && s.clock() && (s.done() || s.zone()) && s.done()
	return s.Moment, ok
}

// ParseYearFirst is Parse for a column that is declared to hold dates, whose year must come first.
func ParseYearFirst(text []byte) (Moment, bool) {
	m, ok := Parse(text, DayFirst)
	return m, ok && m.yearFirst
}

// ParseClock reads a time of day alone.
func ParseClock(text []byte) (Moment, bool) {
	s := scanner{rest: text}
	ok := s.clock() && s.done()
	return s.Moment, ok
}

// scanner is a moment as far as it has been read. Its methods consume only what matches.
type scanner struct {
	Moment
	rest []byte
}

func (s *scanner) done() bool { return len(s.rest) == 0 }

func (s *scanner) take(c byte) bool {
	if s.done() || s.rest[0] != c {
		return false
	}
	s.rest = s.rest[1:]
	return true
}

func (s *scanner) takeWord(word string) bool {
	if len(s.rest) < len(word) || !bytes.EqualFold(s.rest[:len(word)], []byte(word)) {
		return false
	}
	s.rest = s.rest[len(word):]
	return true
}

// mark reads what may come between the parts of a date, or returns zero.
func (s *scanner) mark() byte {
	if s.done() {
		return 0
	}
	c := s.rest[0]
	switch c {
	case '-', '/', '.', ' ':
		s.rest = s.rest[1:]
		return c
	}
	return 0
}

func (s *scanner) digits() int {
	count := 0
	for count < len(s.rest) && s.rest[count]-'0' <= 9 {
		count++
	}
	return count
}

// number reads between least and most digits, or returns -1.
func (s *scanner) number(least, most int) int {
	value, count := 0, 0
	for _, c := range s.rest {
		if count == most || c-'0' > 9 {
			break
		}
		value = value*10 + int(c-'0')
		count++
	}
	if count < least {
		return -1
	}
	s.rest = s.rest[count:]
	return value
}

// month reads an English month's name, whole or in three letters, or returns -1.
func (s *scanner) month() int {
	for m := time.January; m <= time.December; m++ {
		if s.takeWord(m.String()) || m == time.September && s.takeWord("Sept") || s.takeWord(m.String()[:3]) {
			return int(m)
		}
	}
	return -1
}

// date reads a date. At least one part is negative if there is none.
func (s *scanner) date(order Order) (year, month, day int) {
	switch s.digits() {
	case 0:
		return s.dateFromName()
	case 1, 2:
		return s.dateFromDay(order)
	case 4:
		return s.dateFromYear()
	}
	return -1, -1, -1
}

// dateFromName reads a date such as Jan 31, 2024.
func (s *scanner) dateFromName() (year, month, day int) {
	month = s.month()
	if month < 0 || !s.take(' ') {
		return -1, -1, -1
	}
	day = s.number(1, 2)
	if !s.takeWord(", ") && !s.take(' ') {
		return -1, -1, -1
	}
	return s.number(4, 4), month, day
}

// dateFromDay reads a date such as 31 Jan 2024, 31/01/2024 or 01/31/2024.
func (s *scanner) dateFromDay(order Order) (year, month, day int) {
	day = s.number(1, 2)
	mark := s.mark()
	month = s.number(1, 2)
	if month < 0 {
		month = s.month()
	} else {
		s.Ordered = day != month
		if order == MonthFirst {
			day, month = month, day
		}
	}
	if mark == 0 || s.mark() != mark {
		return -1, -1, -1
	}
	return s.number(4, 4), month, day
}

// dateFromYear reads a date such as 2024-01-31.
func (s *scanner) dateFromYear() (year, month, day int) {
	year = s.number(4, 4)
	mark := s.mark()
	least := 1
	if mark == '.' {
		least = 2 // 2024.1.5 is more likely a version.
	}
	month = s.number(least, 2)
	if mark == 0 || mark == ' ' || s.mark() != mark {
		return -1, -1, -1
	}
	day = s.number(least, 2)
	s.yearFirst = true
	return year, month, day
}

// clock adds a time of day.
func (s *scanner) clock() bool {
	hour := s.number(1, 2)
	if !s.take(':') {
		return false
	}
	minute := s.number(2, 2)
	second := 0
	if s.take(':') {
		second = s.number(2, 2)
		if (s.take('.') || s.take(',')) && !s.decimals() {
			return false
		}
	}
	if len(s.rest) > 1 && s.rest[0] != '+' && s.rest[0] != '-' {
		hour = s.halfDay(hour)
	}
	s.Micros += int64(hour*3600+minute*60+second) * 1e6
	return min(hour, minute, second) >= 0 && hour < 24 && minute < 60 && second < 60
}

// halfDay reads any AM or PM, and returns the hour of 24, or -1.
func (s *scanner) halfDay(hour int) int {
	afternoon := s.takeWord(" PM") || s.takeWord("PM")
	if !afternoon && !s.takeWord(" AM") && !s.takeWord("AM") {
		return hour
	}
	switch {
	case hour < 1 || hour > 12:
		return -1
	case afternoon:
		return hour%12 + 12
	}
	return hour % 12
}

func (s *scanner) decimals() bool {
	count := s.digits()
	unit := int64(1e5)
	for _, digit := range s.rest[:count] {
		s.Micros += int64(digit-'0') * unit
		s.TooFine = s.TooFine || unit == 0 && digit != '0'
		unit /= 10
	}
	s.rest = s.rest[count:]
	return count > 0
}

func (s *scanner) zone() bool {
	s.Zoned = true
	s.take(' ')
	var sign int64
	switch {
	case s.take('+'):
		sign = 1
	case s.take('-'):
		sign = -1
	default:
		return s.take('Z') || s.take('z') || s.takeWord("UTC") || s.takeWord("GMT")
	}
	hours := s.number(2, 2)
	minutes := 0
	if s.take(':') || !s.done() {
		minutes = s.number(2, 2)
	}
	s.Micros -= sign * int64(hours*60+minutes) * 60e6
	return min(hours, minutes) >= 0 && hours < 24 && minutes < 60
}
