package csv

import (
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// Placer makes geometries of the cells that the options name: x and y, or the one of --geometry.
// Give it every row with Observe, then call Settle, and then give it every row again with Shape.
type Placer struct {
	positions *positions
	opts      rows.Options
}

// NewPlacer returns a Placer for rows that have only those cells.
func NewPlacer(opts rows.Options) (*Placer, error) {
	header := headerOf(asked(opts))
	place, err := locate(header, nil, opts)
	s := newSurvey(&layout{place: place, header: header}, opts)
	return &Placer{positions: s.positions, opts: noteInRows(opts)}, errorInRows(err)
}

// Observe checks a row.
func (p *Placer) Observe(row Row) error {
	r := row.record()
	return errorInRows(p.positions.observe(&r))
}

// Settle returns the CRS that the rows declare or suggest.
func (p *Placer) Settle() (crs.CRS, error) {
	if p.positions.isPair() {
		if err := p.positions.settle(&infer.Habits{Delimiter: gridDelimiter}, p.opts); err != nil {
			return crs.CRS{}, err
		}
	}
	system, err := p.positions.crs(p.opts)
	return system, errorInRows(err)
}

// Shape returns a row's geometry, or nothing. It is valid until the next call.
func (p *Placer) Shape(row Row) ([]byte, error) {
	r := row.record()
	shape, err := p.positions.shape(&r)
	return shape, errorInRows(err)
}
