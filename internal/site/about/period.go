package about

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// period is the time that the data covers, as the file has it.
type period struct {
	Year  string `yaml:"year,omitempty"`
	Start string `yaml:"start,omitempty"`
	End   string `yaml:"end,omitempty"`
}

func (p period) bounds() (start, end time.Time, err error) {
	if p.Year != "" {
		year, err := strconv.Atoi(p.Year)
		if err != nil || year < 2 || year > 9999 {
			return start, end, fmt.Errorf("defaults.temporal.year is %q; write a year such as 2025", p.Year)
		}
		p.Start = cmp.Or(p.Start, fmt.Sprintf("%04d-01-01", year))
		p.End = cmp.Or(p.End, fmt.Sprintf("%04d-12-31", year))
	}
	start, err = parseTime(p.Start, 0)
	if err != nil {
		return start, end, err
	}
	end, err = parseTime(p.End, 24*time.Hour-time.Second)
	if err != nil {
		return start, end, err
	}
	if !end.IsZero() && end.Before(start) {
		return start, end, errors.New("defaults.temporal ends before it starts; swap the two")
	}
	return start, end, nil
}

// parseTime reads a time, or a date and then adds intoDay.
func parseTime(text string, intoDay time.Duration) (time.Time, error) {
	day, err := time.Parse(time.DateOnly, text)
	if err == nil {
		return day.Add(intoDay), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil && text != "" {
		return t, fmt.Errorf("defaults.temporal has the date %q; write it as YYYY-MM-DD", text)
	}
	return t, nil
}
