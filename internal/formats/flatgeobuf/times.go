package flatgeobuf

import (
	"bytes"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/columns"
)

// forms is a set of the ways in which DateTime values are written.
type forms uint8

const (
	dateForm     forms = 1 << iota
	midnightForm       // a local time that a date can hold
	localForm
	zonedForm
	otherForm
)

// parseTime reads an ISO 8601 date, or date and time.
func parseTime(text []byte, truncateNanos bool) (time.Time, forms) {
	const dateBytes, minuteBytes = len(time.DateOnly), len("2006-01-02T15:04")
	if len(text) < minuteBytes {
		if t, err := time.Parse(time.DateOnly, string(text)); err == nil {
			return t, dateForm
		}
		return time.Time{}, otherForm
	}
	var space [40]byte
	layout, form := append(space[:0], "2006-01-02T15:04"...), localForm
	if text[dateBytes] == ' ' {
		layout[dateBytes] = ' '
	}
	if len(text) > minuteBytes && text[minuteBytes] == ':' {
		layout = append(layout, ":05"...)
	}
	if at := bytes.IndexAny(text[minuteBytes:], "Z+-"); at >= 0 {
		zone := "Z07:00"
		switch len(text) - minuteBytes - at {
		case len("+07"):
			zone = "Z07"
		case len("+0700"):
			zone = "Z0700"
		}
		layout, form = append(layout, zone...), zonedForm
	}
	t, err := time.ParseInLocation(string(layout), string(text), time.UTC)
	switch {
	case err != nil, t.Nanosecond()%1000 != 0 && !truncateNanos:
		return t, otherForm
	case form == localForm && t.Equal(t.Truncate(24*time.Hour)):
		return t, midnightForm
	}
	return t, form
}

// timeTypes are in order of preference, each with the forms that it can hold.
var timeTypes = []struct {
	name  string // as Iceberg spells it
	holds forms
	arrow arrow.DataType
}{
	{"date", dateForm | midnightForm, arrow.FixedWidthTypes.Date32},
	{"timestamp", dateForm | midnightForm | localForm, &arrow.TimestampType{Unit: arrow.Microsecond}},
	{"timestamptz", zonedForm, arrow.FixedWidthTypes.Timestamp_us},
	{"string", ^forms(0), arrow.BinaryTypes.String},
}

func (s *schema) timeType(c *column, previous *columns.Field) arrow.DataType {
	for _, t := range timeTypes {
		if previous != nil && previous.Type == t.name && c.times&^t.holds == 0 {
			return t.arrow
		}
	}
	if c.times == dateForm {
		return timeTypes[0].arrow
	}
	for _, t := range timeTypes[1:3] {
		if c.times&^t.holds == 0 {
			return t.arrow
		}
	}
	s.opts.Notef("the DateTime column %q was read as text, as its values are not all ISO 8601 times to the microsecond, all with a zone or all without", c.name)
	return arrow.BinaryTypes.String
}
