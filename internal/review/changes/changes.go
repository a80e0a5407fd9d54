// Package changes compares the features of two versions, and writes the files and the
// page that show them.
package changes

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/geo"
	"portolan/internal/review/dataset"
	"portolan/internal/review/diffpage"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/featurediff/changefile"
	"portolan/internal/site/notes"
	"portolan/internal/site/webmap"
)

// Request is one comparison.
type Request struct {
	From, To dataset.Set
	Key      []string

	Output string // Output names a GeoParquet or GeoJSON file for the features that differ.
	HTML   string
	// Summary is what the page says beyond the features.
	Summary diffpage.Summary
}

// Report is what became of the features.
type Report struct {
	Features notes.Features            `json:"features"`
	Key      []string                  `json:"key"`
	Columns  []featurediff.ColumnCount `json:"changed_columns"`
	Geometry int64                     `json:"changed_geometries"`
	// BBox holds the features that differ. It is nil if there are none, or if they cannot be placed.
	BBox *backend.BBox `json:"bbox"`

	FromKeys featurediff.KeyProblems `json:"from_keys"`
	ToKeys   featurediff.KeyProblems `json:"to_keys"`
	Warnings []string                `json:"warnings"`
}

// Run compares. No file is replaced unless all are complete.
func (r Request) Run(ctx context.Context) (*Report, error) {
	var page *webmap.Changes
	if r.HTML != "" {
		page = r.newPage(webmap.ReviewRoom)
	}
	var report *Report
	compare := func(visit func(featurediff.Change) error) (err error) {
		report, err = r.compare(ctx, page, visit)
		return err
	}
	var files pending
	defer files.discard()
	var err error
	if r.Output == "" {
		err = compare(nil)
	} else {
		err = files.write(r.Output, func(out io.Writer) error { return r.writeFeatures(ctx, out, compare) })
	}
	if err != nil {
		return nil, err
	}
	if page != nil {
		err := files.write(r.HTML, func(out io.Writer) error { return r.writePage(ctx, out, page, report) })
		if err != nil {
			return nil, err
		}
	}
	return report, files.commit()
}

func (r Request) newPage(room webmap.Room) *webmap.Changes {
	return webmap.NewChanges(webmap.Options{
		Key: r.Key, Before: placing(r.From, r.To), After: placing(r.To, r.From), Room: room, Complete: true,
	})
}

func (r Request) compare(ctx context.Context, page *webmap.Changes, visit func(featurediff.Change) error,
) (*Report, error) {
	opts := featurediff.Options{Key: r.Key, Visit: alsoTo(page, visit)}
	if visit == nil {
		opts.Vertices = webmap.HeldVertices
	}
	found, err := featurediff.Compare(ctx, r.From, r.To, opts)
	return r.reportOf(found), err
}

// alsoTo returns a function that passes each change to a page and to visit. Either may be nil.
func alsoTo(page *webmap.Changes, visit func(featurediff.Change) error) func(featurediff.Change) error {
	if page == nil {
		return visit
	}
	return func(c featurediff.Change) error {
		err := page.Add(c)
		if err != nil || visit == nil {
			return err
		}
		return visit(c)
	}
}

// placing returns a side's way to degrees. One that has no geometry borrows the other's.
func placing(side, other dataset.Set) func(x, y float64) (lon, lat float64) {
	if columns.Primary(side.Fields) == nil {
		return other.ToLonLat()
	}
	return side.ToLonLat()
}

func (r Request) reportOf(found featurediff.Result) *Report {
	// The lists are never nil, so that they are lists in JSON.
	report := &Report{
		Features: found.Features, Geometry: found.Geometry, FromKeys: found.From.Keys, ToKeys: found.To.Keys,
		Key:      append([]string{}, r.Key...),
		Columns:  append([]featurediff.ColumnCount{}, found.Columns...),
		Warnings: append([]string{}, r.describeKeys(r.Summary.From, found.From.Keys)...),
	}
	report.Warnings = append(report.Warnings, r.describeKeys(r.Summary.To, found.To.Keys)...)
	extent := geo.Union(r.From.Place(found.From.Extent), r.To.Place(found.To.Extent))
	if extent != nil {
		report.BBox = new(backend.BBox(extent.Degrees()))
	}
	return report
}

func (r Request) describeKeys(side string, p featurediff.KeyProblems) (warnings []string) {
	const consequence = ", and those rows are matched by their content"
	key := strings.Join(r.Key, ", ")
	if p.Duplicates > 0 {
		var examples []string
		for _, e := range p.DuplicateExamples {
			examples = append(examples, e.Key)
		}
		warnings = append(warnings, fmt.Sprintf("%s has %s of %s in %s (%s)"+consequence,
			side, words.Count(p.Duplicates, "duplicate value"), key, words.Count(p.DuplicateRows, "row"), words.Few(examples)))
	}
	if p.Nulls > 0 {
		first := p.NullExamples[0]
		warnings = append(warnings, fmt.Sprintf("%s has a null %s in %s (first in %s, row %d)"+consequence,
			side, key, words.Count(p.Nulls, "row"), first.Asset, first.Row))
	}
	return warnings
}

func (r Request) writeFeatures(ctx context.Context, out io.Writer, source changefile.Source) error {
	format, err := changefile.FormatOf(r.Output)
	if err != nil {
		return err
	}
	var sides [2]changefile.Side
	for i, set := range []dataset.Set{r.From, r.To} {
		sides[i] = changefile.Side{Fields: set.Fields, LonLat: set.ToLonLat()}
		primary := columns.Primary(set.Fields)
		if format == changefile.GeoJSON && primary != nil && sides[i].LonLat == nil {
			return fault.Errorf(backend.ErrUnsupported,
				"GeoJSON is in WGS84, and %s cannot be placed there; write %s as .parquet", primary.Geometry.CRS, r.Output)
		}
	}
	return changefile.Write(ctx, out, format, sides[0], sides[1], source)
}

func (r Request) writePage(ctx context.Context, out io.Writer, page *webmap.Changes, report *Report) error {
	if err := r.To.Sample(ctx, webmap.BackdropShapes, page.Context); err != nil {
		return err
	}
	return diffpage.Write(out, r.summarize(report), page)
}

func (r Request) summarize(report *Report) diffpage.Summary {
	s := r.Summary
	s.Features, s.GeometryChanged = report.Features, report.Geometry
	s.Columns, s.Warnings = report.Columns, slices.Concat(s.Warnings, report.Warnings)
	return s
}

// pending is files that are written but not yet in place.
type pending []*durable.Pending

func (p *pending) write(path string, write func(io.Writer) error) error {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return fault.Errorf(backend.ErrInvalid, "%s is a folder; name a file", path)
	}
	f, err := durable.Begin(path)
	if err != nil {
		return err
	}
	*p = append(*p, f)
	out := bufio.NewWriter(f)
	if err := write(out); err != nil {
		return err
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return f.Finish()
}

func (p *pending) commit() error {
	for _, f := range *p {
		if err := f.Commit(); err != nil {
			return err
		}
	}
	return nil
}

func (p *pending) discard() {
	for _, f := range *p {
		f.Discard()
	}
}
