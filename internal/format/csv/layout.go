package csv

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

// The start of a file is sampled until it has given this many rows or bytes.
const (
	sampleRows  = 1000
	sampleBytes = 1 << 20
)

// layout is how a file's start reads with one delimiter.
type layout struct {
	delimiter string
	titles    []*record // above the header
	header    *record   // nil if there are no rows at all
	sample    []*record // below it
	width     int       // the usual number of cells
	broken    error     // what ended the sample early

	place   place
	unclear error // why there is no place, if there should be one
}

var (
	delimiterNames = map[string]string{"tab": "\t", `\t`: "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}
	excelHint      = regexp.MustCompile(`(?i)^"?sep=([^"\n])"?[,;\t]*(\n|$)`)
)

// sniff finds the delimiter, the header and the columns that hold the geometry.
func sniff(ctx context.Context, path string, opts rows.Options) (*layout, error) {
	candidates, hinted, err := delimiters(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	var best *layout
	var wide error // It is set if any of the delimiters gives too many cells.
	for _, delimiter := range candidates {
		l := &layout{delimiter: delimiter}
		if err := l.read(ctx, path, opts); err != nil {
			return nil, err
		}
		if errors.Is(l.broken, errWide) {
			wide = l.broken
		}
		if hinted && len(l.sample) > 0 && l.sample[0].line == 1 {
			l.sample = l.sample[1:]
		}
		l.findHeader(opts)
		if best == nil || slices.Compare(l.score(), best.score()) > 0 {
			best = l
		}
	}
	if wide != nil && errors.Is(best.unclear, rows.ErrNotData) {
		best.unclear = rows.NotDataf("%v", wide)
	} else if wide != nil && best.unclear != nil {
		best.unclear = wide
	}
	return best, nil
}

// delimiters returns those to try, the likeliest first, and whether line 1 is Excel's hint.
func delimiters(ctx context.Context, path string, opts rows.Options) (_ []string, hinted bool, err error) {
	source, err := text.Open(ctx, path, opts.Encoding)
	if err != nil {
		return nil, false, err
	}
	defer source.Close()
	head := make([]byte, 256)
	n, _ := source.Read(head) // The sample meets any error again.
	hint := excelHint.FindSubmatch(head[:n])
	asked := cmp.Or(delimiterNames[strings.ToLower(opts.Delimiter)], opts.Delimiter)
	isCharacter := utf8.RuneCountInString(asked) == 1 && utf8.ValidString(asked)
	switch {
	case asked != "" && (!isCharacter || strings.ContainsAny(asked, "\"\r\n")):
		return nil, false, rows.Invalidf("%.20q cannot separate cells; give --delimiter one character, or tab", asked)
	case asked != "":
		return []string{asked}, hint != nil, nil
	case hint != nil:
		return []string{string(hint[1])}, true, nil
	}
	switch strings.ToLower(filepath.Ext(path)) {
	case ".tsv", ".tab":
		return []string{"\t", ",", ";", "|"}, false, nil
	case ".psv":
		return []string{"|", ",", ";", "\t"}, false, nil
	}
	return []string{",", ";", "\t", "|"}, false, nil
}

// needsSample reports whether a sample of so many bytes should have another row.
func (l *layout) needsSample(size int) bool {
	return len(l.sample) < sampleRows && (size < sampleBytes || len(l.sample) < 3)
}

// read takes the sample, and finds its usual width.
func (l *layout) read(ctx context.Context, path string, opts rows.Options) error {
	source, err := text.Open(ctx, path, opts.Encoding)
	if err != nil {
		return err
	}
	defer source.Close()
	all, widths := newRecords(source, l.delimiter), map[int]int{}
	for size := 0; l.needsSample(size); {
		r, err := all.next()
		if r == nil {
			l.broken = err
			if !errors.Is(err, backend.ErrInvalid) {
				return err
			}
			break
		}
		l.sample = append(l.sample, r.clone())
		size += r.size
		n := len(r.cells)
		if !r.commented() || len(l.sample) == 1 {
			widths[n]++
			if widths[n] > widths[l.width] || widths[n] == widths[l.width] && n > l.width {
				l.width = n
			}
		}
	}
	return nil
}

// findHeader takes the first row that names a geometry, or else the first that is no title.
func (l *layout) findHeader(opts rows.Options) {
	all := l.sample
	if len(all) == 0 {
		return
	}
	fullest := 0
	for _, r := range all {
		if len(r.cells) == l.width {
			fullest = max(fullest, r.filled())
		}
	}
	plain, at := -1, -1 // These are the first row that is no title, and the row that names a geometry.
	full := 0
	for i, r := range all[:min(len(all), limits.TitleRows+1)] {
		if (len(pairs(r, nil, opts)) > 0 || namesAsked(r, opts)) && (plain < 0 || !hasValues(r)) {
			at = i
			if !r.commented() {
				break
			}
		}
		if !l.isTitle(r, fullest) {
			if plain < 0 {
				plain = i
			}
			full++
			if full > 1 { // The table has begun.
				break
			}
		}
	}
	if at < 0 || at < plain && len(all[at].cells) != len(all[plain].cells) && all[at].commented() {
		at = max(plain, 0)
	}
	l.titles, l.sample = all[:at], all[at+1:]
	l.header = all[at]
	l.place, l.unclear = locate(l.header, l.sample, opts)
}

// hasValues reports whether a row has a number or a geometry, as a second row of names would not.
func hasValues(r *record) bool {
	var m infer.Measurer
	return slices.ContainsFunc(r.cells, func(cell []byte) bool {
		_, isNumber := m.Float(cell, infer.Point)
		return isNumber || resemblesShape(cell)
	})
}

func (l *layout) isTitle(r *record, fullest int) bool {
	filled := r.filled()
	isComment := r.commented() && len(r.cells) != l.width
	isHeading := filled == 1 && fullest > 1 && len(r.cell(0)) > 0
	isSparse := fullest > 2 && filled*2 <= fullest
	return isComment || isHeading || isSparse
}

// score ranks the readings of a file with different delimiters. What counts first is that the header
// has several cells, then that a geometry is found, and then how many rows have the header's width.
func (l *layout) score() []int {
	if l.header == nil {
		return nil
	}
	var split, located int
	matching := 1
	if len(l.header.cells) > 1 && !slices.ContainsFunc(l.header.cells, resemblesShape) {
		split = 1
	}
	if l.place.found() {
		located = 1
	}
	for _, r := range l.sample {
		if len(r.cells) == len(l.header.cells) {
			matching++
		}
	}
	const grades = 4
	return []int{split, located, grades * matching / (1 + len(l.sample)), -len(l.titles), len(l.header.cells)}
}

// padded reports whether a space follows each delimiter in the header.
func (l *layout) padded() bool {
	spaces := 0
	for i, cell := range l.header.cells[1:] {
		if len(l.header.cell(i+1)) == 0 {
			continue
		}
		if cell[0] != ' ' {
			return false
		}
		spaces++
	}
	return spaces > 0
}
