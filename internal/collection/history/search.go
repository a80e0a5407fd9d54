package history

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/limits"
	"portolan/internal/catalog/ledger"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/featurekey"
)

// search finds the rows with one key in any of a head's versions. It reads each stored file once,
// however many versions share it.
type search struct {
	ws     *workspace.Workspace
	head   *state.Head
	key    []string
	typed  string
	latest []columns.Field // These are the columns of the latest version.

	files map[string]*found

	keyed    bool     // Some version has the key's columns.
	keyless  []string // These versions lack one of them.
	columns  []string // These are the columns of the last such version.
	repeated bool     // Several rows of some version have the key.
}

// found is the rows of a stored file that have the key, whether or not they are dead.
type found struct {
	fields []columns.Field
	rows   []uint32
	values [][]canon.Value
}

// featuresIn returns a version's rows that have the key, if the version can tell. The zero entry has none.
func (s *search) featuresIn(ctx context.Context, entry ledger.Entry) (features []feature, readable bool, _ error) {
	if !entry.Kept() {
		return nil, entry.Version == "", nil
	}
	v, err := contents.Of(ctx, s.ws, s.head, entry)
	if err != nil {
		return nil, false, err
	}
	defer v.Close()
	if v.Unreadable() != nil {
		return nil, false, ctx.Err()
	}
	set := v.Glance(v.Record.Assets)
	key := s.keyIn(set.Fields)
	if len(set.Files) > 0 && !s.hasKey(entry, key, set.Fields) {
		return nil, false, nil
	}

	for _, f := range set.Files {
		more, err := s.featuresOf(ctx, f, key, featurediff.Visible(set.Fields))
		if err != nil {
			return nil, false, err
		}
		features = append(features, more...)
	}
	s.repeated = s.repeated || len(features) > 1
	return features, true, s.checkCount(len(features))
}

// keyIn returns the names that the key's columns have in a version, which a declared rename changes.
func (s *search) keyIn(fields []columns.Field) []string {
	key := slices.Clone(s.key)
	for newer, older := range featurediff.Counterparts(fields, s.latest) {
		at := slices.IndexFunc(s.key, func(name string) bool {
			return name == s.latest[newer].Name || (name == s.latest[newer].FirstName && columns.Find(s.latest, name) == nil)
		})
		if at >= 0 && older >= 0 {
			key[at] = fields[older].Name
		}
	}
	return key
}

func (s *search) hasKey(entry ledger.Entry, key []string, fields []columns.Field) bool {
	if !slices.ContainsFunc(key, func(name string) bool { return columns.Find(fields, name) == nil }) {
		s.keyed = true
		return true
	}
	s.keyless, s.columns = append(s.keyless, entry.Version), columns.Names(fields)
	return false
}

// featuresOf returns a file's live rows that have the key, with the columns of a version.
func (s *search) featuresOf(ctx context.Context, f dataset.File, key []string, fields []columns.Field,
) (features []feature, _ error) {
	in, err := s.read(ctx, f, key)
	if err != nil || len(in.rows) == 0 {
		return nil, err
	}
	live, err := f.LiveRows(ctx)
	if err != nil {
		return nil, err
	}
	for i, row := range in.rows {
		if live.Contains(row) {
			features = append(features, newFeature(fields, in.fields, in.values[i]))
		}
	}
	return features, nil
}

func (s *search) read(ctx context.Context, f dataset.File, key []string) (*found, error) {
	name := cmp.Or(f.Key, f.Identity)
	if in := s.files[name]; in != nil {
		return in, nil
	}
	f.Dead, f.DeadRows = nil, 0
	rows, err := featurekey.Rows(ctx, f, key, s.typed)
	if err != nil {
		return nil, err
	}
	in := &found{fields: featurediff.Visible(f.Fields), rows: rows.ToArray()}
	if err := s.checkCount(len(in.rows)); err != nil {
		return nil, err
	}
	s.files[name] = in
	return in, in.readValues(ctx, f, rows)
}

func (in *found) readValues(ctx context.Context, f dataset.File, rows *roaring.Bitmap) error {
	return canon.Read(ctx, f.Only(rows), in.fields, func(_ int64, values []canon.Value) error {
		kept := make([]canon.Value, len(values))
		for i, v := range values {
			kept[i] = bytes.Clone(v)
		}
		in.values = append(in.values, kept)
		return nil
	})
}

func (s *search) checkCount(rows int) error {
	if rows <= limits.RowsOfFeature {
		return nil
	}
	return fault.Errorf(backend.ErrInvalid, "more than the limit of %d rows of %s have the key %.80q, so it does not "+
		"name a feature; choose other columns with --key", limits.RowsOfFeature, s.head.ID, s.typed)
}
