package canon

import (
	"context"
	"io"
	"slices"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/dataset"
)

// ReadExcerpt visits up to so many live rows of the excerpt in a stored file's sketch, in random order.
// Long values are cut short there. It visits none if the sketch has no excerpt.
func ReadExcerpt(ctx context.Context, f dataset.File, sketch []byte, fields []columns.Field, most int64, visit Visit,
) error {
	live, err := f.LiveRows(ctx)
	if err != nil {
		return err
	}
	return f.With(ctx, func(footer *parquetfile.File, data io.ReaderAt) (err error) {
		defer func() {
			if recover() != nil { // Decoding trusts a record, and nothing has checked these.
				err = fault.Errorf(backend.ErrDamaged, "its sample of rows is damaged; run 'portolan verify --repair'")
			}
		}()
		r := newReader(footer, data, withOthers(fields, footer.Fields))
		parquetfile.Excerpt(sketch, func(row int64, record []byte) bool {
			if !live.Contains(uint32(row)) {
				return true
			}
			most--
			err = r.decode(record)
			if err == nil {
				err = visit(row, r.values[:len(fields)])
			}
			return err == nil && most > 0
		})
		return err
	})
}

// withOthers returns the wanted fields and then the rest of a file's, all of which a record has.
func withOthers(wanted, stored []columns.Field) []columns.Field {
	names := map[string]bool{}
	for _, f := range wanted {
		names[f.Name] = true
	}
	others := slices.DeleteFunc(slices.Clone(stored), func(f columns.Field) bool { return names[f.Name] })
	return slices.Concat(wanted, others)
}
