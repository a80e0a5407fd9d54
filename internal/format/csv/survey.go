package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

var (
	totalLabel = regexp.MustCompile(`(?i)^((grand|sub) ?)?` +
		`(totals?|totaal|totale|totaux|sum|summe|suma|somme|gesamt|gesamtergebnis|insgesamt)` +
		`( general| général)?\s*(:|$)`)
	remark = regexp.MustCompile(`(?i)^(#|©|\*|\(?\d+ (rows?|records?)\b|` +
		`(sources?|notes?|quelle|stand|bron|fuente)\s*:|(copyright|exported|generated|total)\b)`)
	unit = regexp.MustCompile(`(?i)^[(\[]?(-|°.?|(decimal[ _])?deg[a-z_ ]*|dd|grad|m|met(re|er)s?|ft|feet)[)\]]?$`)

	bracketedUnit = regexp.MustCompile(`^\[[^\d\]"][^\]]*\]$`)
)

// survey is the first pass over the rows: it checks them, and learns their types.
type survey struct {
	*layout
	positions *positions
	columns   []*infer.Column // by cell; nil for a geometry
	opts      rows.Options

	held  []*record // rows that are a footer if no data follows them
	after int       // the line of the header, or of a row of units below it
	upTo  int       // the line on which the last row of data starts

	short, long, comment int // the first line of each kind
	enclosures           rows.Enclosures
}

func newSurvey(l *layout, opts rows.Options) *survey {
	p := &positions{place: l.place, header: l.header}
	for n, i := range l.place.axes {
		p.axis[n].missing = opts.Declared.OfFile(string(l.header.cell(i))).Missing
	}
	return &survey{layout: l, opts: opts, positions: p}
}

// leaveOut takes account of lines that are not rows of the table. Their empty cells do not count.
func (s *survey) leaveOut(lines ...*record) {
	for _, r := range lines {
		var cells []byte
		for i := range r.cells {
			if len(r.cell(i)) > 0 {
				cells = fmt.Appendf(cells, "%q", r.cell(i))
			}
		}
		s.enclosures.Add("line", cells)
	}
}

func (s *survey) run(all cursor) error {
	s.after = s.header.line
	for first := true; ; {
		r, err := all.next()
		switch {
		case err != nil:
			return err
		case r == nil:
			s.leaveOut(s.titles...)
			s.leaveOut(s.held...)
			s.report()
			return nil
		case r.line <= s.after:
			continue
		case s.isComment(r):
			s.leaveOut(r)
			s.comment = cmp.Or(s.comment, r.line)
		case first && s.isUnits(r):
			s.leaveOut(r)
			s.after = r.line
			s.opts.Notef("line %d gives units, and was left out", r.line)
		case len(s.held) < limits.TitleRows && s.mayBeFooter(r):
			s.held = append(s.held, r.clone())
		default:
			for _, r := range append(s.held, r) {
				if err := s.observe(r); err != nil {
					return err
				}
			}
			s.held = slices.Grow(s.held[:0], 1)
		}
		first = false
	}
}

// isComment is true of a line that starts with # and has too few cells to be a row.
func (l *layout) isComment(r *record) bool {
	return len(r.cells) == 1 && len(l.header.cells) > 1 && r.ended && r.commented()
}

func (s *survey) isUnits(r *record) bool {
	if s.place.isShape() && s.positions.absent(r) {
		return !slices.ContainsFunc(r.cells, func(cell []byte) bool {
			cell = bytes.TrimSpace(cell)
			return len(cell) > 0 && !unit.Match(cell) && !bracketedUnit.Match(cell)
		})
	}
	if !s.place.isPair() || !unit.Match(r.cell(s.place.axes[0])) || !unit.Match(r.cell(s.place.axes[1])) {
		return false
	}
	isValue := func(cell []byte) bool {
		isWord := bytes.ContainsFunc(cell, unicode.IsLetter) && !unit.Match(cell)
		return isWord || bytes.ContainsAny(cell, "0123456789")
	}
	return !s.positions.absent(r) || !slices.ContainsFunc(r.cells, isValue)
}

func (s *survey) mayBeFooter(r *record) bool {
	const longestLabel = 30
	absent := s.positions.absent(r)
	label := r.label()
	// The test of the first letter spares most rows the pattern.
	if len(label) < longestLabel && strings.IndexByte("tsgi", label[0]|0x20) >= 0 && totalLabel.Match(label) {
		return absent || s.positions.isSum(r)
	}
	if len(s.header.cells) == 1 || !absent && !s.place.isShape() || r.filled() > 1 {
		return false
	}
	if !absent && resemblesShape(r.label()) {
		return false
	}
	return remark.Match(r.label()) || len(r.cells) == 1 && r.ended && s.short == 0 && absent && s.place.found()
}

// checkQuotes refuses a cell of several lines if two of those lines would be rows on their own.
func (s *survey) checkQuotes(r *record) error {
	if bytes.IndexByte(r.raw, '\n') < 0 {
		return nil
	}
	count := 0
	for line := range bytes.Lines(r.raw) {
		alone := &record{cells: bytes.SplitN(line, []byte(s.delimiter), len(s.columns)+1)}
		if len(alone.cells) == len(s.columns) && len(s.columns) > 1 && s.resemblesRow(alone) {
			count++
		}
	}
	if count < 2 {
		return nil
	}
	return rows.Invalidf(`line %d: a quote is closed only on a later line, and so would swallow the rows between; `+
		`put quotes around the whole cell, and write a quote inside it as ""`, r.line)
}

// resemblesRow reports whether a line has a position, or without one has some number.
func (s *survey) resemblesRow(r *record) bool {
	if s.positions.absent(r) {
		return hasValues(r)
	}
	for _, i := range s.place.axes {
		cell := bytes.Trim(r.cell(i), `"`)
		if !resemblesCoordinate(cell) && !resemblesShape(cell) {
			return false
		}
	}
	return true
}

// lacksCoordinate reports whether a row ends with one of its two coordinates, as when a cell before them is left out.
func (s *survey) lacksCoordinate(r *record) bool {
	if !s.place.isPair() {
		return false
	}
	return len(r.cell(slices.Min(s.place.axes))) > 0 && len(r.cells) <= slices.Max(s.place.axes)
}

func (s *survey) observe(r *record) error {
	if r.fault != nil {
		return r.fault
	}
	if err := s.checkQuotes(r); err != nil {
		return err
	}
	isRagged := len(r.cells) != len(s.columns) && len(r.cells) != s.width
	if len(r.cells) != len(s.columns) {
		if err := s.ragged(r); err != nil {
			return err
		}
	}
	for i, c := range s.columns[:min(len(s.columns), len(r.cells))] {
		if c != nil {
			c.Observe(r.kind(i), r.cells[i], r.line)
		}
		if c != nil && isRagged && c.Misfits(r.line) {
			return s.shifted(r)
		}
	}
	s.upTo = r.line
	err := s.positions.observe(r)
	if !s.positions.absent(r) && s.positions.shapes.json.LeftOut() {
		s.leaveOut(r)
	}
	return err
}

// ragged checks a row that has more or fewer cells than the header.
func (s *survey) ragged(r *record) error {
	count, named := len(r.cells), len(s.columns)
	for i := named; i < count; i++ {
		if len(r.cell(i)) > 0 {
			return rows.Invalidf("line %d has %d cells, but the header on line %d has %d; "+
				"put quotes around values that contain %q, or give the right --delimiter",
				r.line, count, s.header.line, named, s.delimiter)
		}
	}
	for named > 0 && len(s.header.cell(named-1)) == 0 {
		named--
	}
	switch {
	case count < named && !r.ended && s.short == 0:
		return rows.Invalidf(
			"line %d has %d of %d cells, so the file is cut short; copy or export it again", r.line, count, named)
	case count < named && s.lacksCoordinate(r):
		return s.shifted(r)
	case count < named:
		s.short = cmp.Or(s.short, r.line)
	case count > max(len(s.columns), s.width):
		s.long = cmp.Or(s.long, r.line)
	}
	return nil
}

// shifted is the error for a row whose count of cells is wrong, and whose values do not suit their columns.
func (s *survey) shifted(r *record) error {
	return rows.Invalidf("line %d has %d cells for %d columns, and its values seem to have moved; "+
		"give it a cell for each column, and put quotes around values that contain %q or a line end",
		r.line, len(r.cells), len(s.columns), s.delimiter)
}

func (s *survey) report() {
	if len(s.titles) > 0 {
		s.opts.Notef("the header is on line %d; what is above it, starting with %.40q, was left out",
			s.header.line, s.titles[0].label())
	}
	if len(s.held) > 0 {
		s.opts.Notef("a footer from line %d on, starting with %.40q, was left out", s.held[0].line, s.held[0].label())
	}
	if s.comment > 0 {
		s.opts.Notef("comments that start with # were left out; the first is on line %d", s.comment)
	}
	if s.short > 0 {
		s.opts.Notef("some rows have fewer cells than the header, and their last columns were left empty; "+
			"the first is on line %d", s.short)
	}
	if s.long > 0 {
		s.opts.Notef("some rows have extra empty cells; check that no value has moved, starting with line %d", s.long)
	}
}
