package flatgeobuf

import (
	"portolan/internal/format/columns"
	"portolan/internal/format/moment"
)

// heldForms has the forms that each type of column can hold, by Iceberg's name for it.
var heldForms = map[string]moment.Form{
	"date":        moment.DateForm | moment.MidnightForm,
	"timestamp":   moment.DateForm | moment.MidnightForm | moment.LocalForm,
	"timestamptz": moment.ZonedForm,
	"string":      ^moment.Form(0),
}

// timeType returns the type of a DateTime column. That is its previous one, if that holds its values.
func (s *schema) timeType(c *column) string {
	forms := c.times
	if s.opts.TruncateNanos {
		forms &^= moment.TooFineForm
	}
	fits := func(kind string) bool { return heldForms[kind] != 0 && forms&^heldForms[kind] == 0 }
	previous := columns.Find(s.opts.Previous, c.name)
	switch {
	case previous != nil && fits(previous.Type):
		return previous.Type
	case forms == moment.DateForm:
		return "date"
	case fits("timestamp"):
		return "timestamp"
	case fits("timestamptz"):
		return "timestamptz"
	}
	s.opts.Notef("the DateTime column %q was read as text, "+
		"as its values are not all ISO 8601 times to the microsecond, all with a zone or all without", c.name)
	return "string"
}
