package canon

import (
	"context"
	"errors"
	"io"
	"math"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/review/dataset"
)

// Visit is given a row's number in its file, from zero, and its value for each field that
// was asked for. The values last only for the call.
type Visit func(row int64, values []Value) error

// Read visits every live row of a file. The fields are any of its version's, in any order, and
// no other column is read. An error from visit is returned as it is.
func Read(ctx context.Context, f dataset.File, fields []columns.Field, visit Visit) error {
	return ReadSome(ctx, f, fields, func(row int64) (int64, bool) { return row, true }, visit)
}

// Selection returns the first row that is wanted at or after the one given, if any is.
// It is never asked about an earlier row than before.
type Selection func(row int64) (wanted int64, found bool)

// ReadSome is Read for some of the rows. It skips the row groups that have none of them.
func ReadSome(ctx context.Context, f dataset.File, fields []columns.Field, next Selection, visit Visit) error {
	if f.Dead != nil {
		live, err := f.LiveRows(ctx)
		if err != nil {
			return err
		}
		if live.IsEmpty() {
			return nil
		}
		next = among(live, next)
	}
	var stopped error
	err := f.With(ctx, func(footer *parquetfile.File, data io.ReaderAt) error {
		r := newReader(footer, data, fields)
		r.next, r.visit = next, visit
		err := r.read(ctx)
		stopped = r.stopped
		return err
	})
	if stopped != nil {
		return stopped
	}
	return err
}

// among narrows a selection to some rows.
func among(rows *roaring.Bitmap, next Selection) Selection {
	ahead := rows.Iterator()
	return func(row int64) (int64, bool) {
		for {
			wanted, found := next(row)
			if !found || wanted > math.MaxUint32 {
				return 0, false
			}
			ahead.AdvanceIfNeeded(uint32(wanted))
			if !ahead.HasNext() {
				return 0, false
			}
			row = int64(ahead.PeekNext())
			if row == wanted {
				return row, true
			}
		}
	}
}

// reader is one reading of a file.
type reader struct {
	footer *parquetfile.File
	data   io.ReaderAt
	names  []string // These columns are read. The list is never nil, which would mean all.
	stored []column // These are the same columns, in the file's order.
	values []Value

	next    Selection
	wanted  int64 // This is the next row to visit, if there are more.
	more    bool
	visit   Visit
	stopped error // This is the error that visit returned.
}

// column is a top-level column of the file.
type column struct {
	field     *columns.Field
	places    []place
	direct    int // This is the index of its only place if its values go there unconverted, or else -1.
	leaf      *records.Leaf
	tidy      tidier
	assembler *assembler // This is nil unless the column is nested.
}

// place is where a column's value goes.
type place struct {
	index   int
	convert Converter
	misfit  bool // Only a null can go there.
}

func newReader(footer *parquetfile.File, data io.ReaderAt, fields []columns.Field) *reader {
	r := &reader{footer: footer, data: data, names: []string{}, values: make([]Value, len(fields))}
	indexes := map[string][]int{}
	for i, f := range fields {
		indexes[f.Name] = append(indexes[f.Name], i)
	}
	for i := range footer.Fields {
		c := column{field: &footer.Fields[i], direct: -1}
		for _, index := range indexes[c.field.Name] {
			to := &fields[index]
			p := place{index: index, misfit: !fits(c.field, to) || (to.Geometry != nil && c.field.Geometry == nil)}
			if !p.misfit {
				p.convert = NewConverter(c.field, to)
			}
			c.places = append(c.places, p)
		}
		if len(c.places) == 1 && !c.places[0].misfit && c.places[0].convert == nil {
			c.direct = c.places[0].index
		}
		if c.places != nil {
			r.names = append(r.names, c.field.Name)
			r.stored = append(r.stored, c)
		}
	}
	layout := r.table(nil).Layout
	for i, leaf := range layout.Leaves {
		if c := &r.stored[leaf.Field]; !nested(c.field) {
			c.leaf, c.tidy = &layout.Leaves[i], newTidier(c.field, leaf.Type)
		} else if c.assembler == nil {
			c.assembler = newAssembler(c.field, layout.Fields[leaf.Field], layout.Leaves[i:])
		}
	}
	return r
}

func (r *reader) table(groups []int) *records.Table {
	return r.footer.Records(r.data, parquetfile.Reading{Columns: r.names, Groups: groups, TruncateNanos: true})
}

func (r *reader) wants(before int64) bool { return r.more && r.wanted < before }

func (r *reader) emit() error {
	r.stopped = r.visit(r.wanted, r.values)
	if r.stopped != nil {
		return r.stopped
	}
	r.wanted, r.more = r.next(r.wanted + 1)
	return nil
}

func (r *reader) read(ctx context.Context) error {
	pages, err := r.footer.Chunks(r.data)
	if err != nil {
		return err
	}
	var end int64
	leaves := r.flatLeaves()
	r.wanted, r.more = r.next(0)
	for g, group := range r.footer.RowGroups() {
		start := end
		end += group.Rows
		if !r.wants(end) {
			continue
		}
		err := errUnusual
		if leaves != nil {
			err = r.readFlat(ctx, pages, g, leaves, start, end)
		}
		if errors.Is(err, errUnusual) {
			err = r.readRecords(ctx, g, start, end)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var errEnough = errors.New("no more rows are wanted")

func (r *reader) readRecords(ctx context.Context, group int, row, end int64) error {
	err := r.table([]int{group}).Read(ctx, func(record []byte) error {
		if !r.wants(end) {
			return errEnough
		}
		row++
		if row <= r.wanted {
			return nil
		}
		if err := r.decode(record); err != nil {
			return err
		}
		return r.emit()
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (r *reader) decode(record []byte) error {
	for i := range r.stored {
		c := &r.stored[i]
		var v Value
		v, record = c.cut(record)
		if c.assembler != nil && c.assembler.damaged {
			return fault.Errorf(backend.ErrInvalid,
				"the Parquet file is damaged: the parts of column %q disagree in row %d; export or copy it again",
				c.field.Name, r.wanted+1)
		}
		if err := r.put(c, v); err != nil {
			return err
		}
	}
	return nil
}

// cut returns the column's value at the start of a record, and the rest of the record.
func (c *column) cut(record []byte) (Value, []byte) {
	if c.assembler != nil {
		return c.assembler.cut(record)
	}
	_, v, rest := c.leaf.Next(record)
	if v == nil || c.tidy == nil {
		return v, rest
	}
	return c.tidy(v), rest
}

func (r *reader) put(c *column, v Value) error {
	for _, p := range c.places {
		if p.misfit && v != nil {
			return fault.Errorf(backend.ErrInvalid,
				"column %q in row %d does not have the type that the version gives it; publish the file again",
				c.field.Name, r.wanted+1)
		}
		r.values[p.index] = p.convert.Apply(v)
	}
	return nil
}
