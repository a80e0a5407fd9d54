package increment

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/digest"
	"portolan/internal/base/fault"
	"portolan/internal/collection/intake"
	"portolan/internal/collection/state"
	"portolan/internal/format/columns"
	"portolan/internal/format/convert"
	"portolan/internal/format/ingest"
	"portolan/internal/format/records"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// takeExport reads and hashes a fresh tabular input, and puts an incremental asset in its place.
func (t *taking) takeExport(ctx context.Context, in *intake.Input) error {
	if err := t.files.Skim(ctx, in); err != nil {
		return err
	}
	if err := in.CheckPlace(); err != nil {
		return err
	}
	name := nameOf(in.Name)
	if t.drafts[name] != nil {
		return fault.Errorf(backend.ErrInvalid,
			"%s and another file would both be the asset %q; name one of them with NAME=FILE", in.Name, name)
	}
	described := t.describe(in, name)
	data := in.Data()
	data.Fields = described.Fields
	hashes, err := t.hash(ctx, hashing{in, described.Columns(), fmt.Sprintf("%q", t.Key)}, data)
	if err != nil {
		return err
	}
	sum, err := rowset.Digest(ctx, hashes)
	if err != nil {
		return err
	}

	d := t.newDraft(assetOf(in, name, described, sum), described.Fields)
	d.export, d.data, d.hashes = in, []dataset.File{data}, []rowset.Hashes{hashes}
	t.drafts[name] = d

	s := t.selection
	s.Fresh = slices.DeleteFunc(s.Fresh, func(other *intake.Input) bool { return other == in })
	t.dropCarried(func(a state.Asset) bool { return a.Name == name && a.Tabular })
	d.asset.Shape = len(s.Shapes)
	s.Carried, s.Shapes = append(s.Carried, d.asset), append(s.Shapes, described.Fields)
	if in.About.Source != "" { // Intake has dealt with the source of a layer, and rows that were put together have none.
		return nil
	}
	return t.settleOriginal(in, d)
}

func (t *taking) hash(ctx context.Context, what hashing, data dataset.File) (rowset.Hashes, error) {
	if hashes, known := t.hashed[what]; known {
		return hashes, nil
	}
	path, err := t.newPath()
	if err != nil {
		return rowset.Hashes{}, err
	}
	hashes, err := rowset.Hash(ctx, data, t.Key, path)
	if err != nil {
		return rowset.Hashes{}, err
	}
	t.hashed[what] = hashes
	return hashes, nil
}

// describe returns the columns that an export gives its asset.
func (t *taking) describe(in *intake.Input, name string) rowset.Described {
	fields, meanings := columns.Clone(in.Fields()), rowset.MeaningsOf(in.Table().Parquet)
	if in.Table().Copy.Scan.StaleCovering { // Its values are then data like any other.
		for i := range fields {
			fields[i].Covering = false
		}
		for _, meaning := range meanings {
			delete(meaning, "covering")
		}
		maps.DeleteFunc(meanings, func(_ string, meaning records.Geometry) bool { return len(meaning) == 0 })
	}
	old, _ := t.Base.Assets.Find(name)
	if old.Set != nil {
		keepCovering(fields, meanings, t.Base.Described(old))
	}
	fields = slices.DeleteFunc(fields, func(f columns.Field) bool { return t.onlyCounts(f, name) })
	return rowset.Described{Set: &rowset.Set{Meanings: meanings}, Fields: fields}
}

// keepCovering describes an export's covering as the stored pieces have it, if it is only narrower or
// spelt otherwise. Those pieces can then stay when another program has written the export.
func keepCovering(fields []columns.Field, meanings rowset.Meanings, old rowset.Described) {
	for i, f := range fields {
		was := columns.Find(old.Fields, f.Name)
		if !f.Covering || was == nil || !was.Covering || len(was.Children) != len(f.Children) {
			continue
		}
		both, err := columns.Union([]columns.Source{{Fields: was.Children}, {Fields: f.Children}})
		if err == nil && len(both) == len(f.Children) {
			fields[i].Children = both
		}
	}
	for name, meaning := range meanings {
		var is, was any
		_ = json.Unmarshal(meaning["covering"], &is) // One that is absent stays nil.
		_ = json.Unmarshal(old.Meanings[name]["covering"], &was)
		if is != nil && reflect.DeepEqual(is, was) {
			meaning["covering"] = old.Meanings[name]["covering"]
		}
	}
}

// onlyCounts reports whether a column is a row number, which another order of the export would change
// in every row. It stays if it is the key, or if the asset has it already. One that was left out stays
// out when deleted rows leave gaps in it.
func (t *taking) onlyCounts(f columns.Field, asset string) bool {
	old, _ := t.Base.Assets.Find(asset)
	isNumber := f.Settled.Counter || (f.Settled.Gapped && old.Set != nil)
	if !isNumber || slices.Contains(t.Key, f.Name) {
		return false
	}
	was := columns.Find(t.AfterFields, f.Name)
	if was != nil && !was.Settled.Counter {
		return false
	}
	if old.Set != nil && columns.Find(t.Base.Shapes[old.Shape], f.Name) != nil {
		return false
	}
	if old.Set == nil || f.Settled.Gapped {
		t.Notef("column %q only counts the rows, and would change whenever their order does, so %s leaves it out; "+
			"--key %[1]s would keep it", f.Name, asset)
	}
	return true
}

// assetOf returns the record of an export's asset, which has no files yet.
func assetOf(in *intake.Input, name string, described rowset.Described, sum string) state.Asset {
	read := in.Asset()
	a := state.Asset{
		Name: name, Extent: read.Extent, LonLat: read.LonLat, Flags: read.Flags, Declared: read.Declared,
		Enclosed: read.Enclosed, Set: described.Set, WholeSource: read.Source == "" || read.WholeSource,
	}
	a.Declarations = read.Declarations
	a.Flags = cmp.Or(a.Flags, new(convert.Flags))
	a.SHA256, a.Tabular, a.Rows = sum, true, read.Rows
	a.Source, a.SourceSHA256 = cmp.Or(read.Source, in.Name), cmp.Or(read.SourceSHA256, read.SHA256)
	a.Reading = ReadingOf(sum, described)
	return a
}

// ReadingOf returns what stands for an incremental asset's rows and columns together.
func ReadingOf(rowsDigest string, described rowset.Described) string {
	return state.ShortHash(digest.Bytes([]byte(rowsDigest + described.Columns())))
}

// OriginalName returns the name under which the export of an incremental asset is kept, if it is.
func OriginalName(export, asset string) string {
	if export != asset {
		return export
	}
	return strings.TrimSuffix(export, path.Ext(export)) + ".source" + path.Ext(export)
}

// settleOriginal stores an export's own files too if that is asked, and else leaves them out.
func (t *taking) settleOriginal(in *intake.Input, d *Draft) error {
	name := OriginalName(in.Name, d.asset.Name)
	old, had := t.Base.Assets.Find(name)
	keep := had && !old.Tabular && d.old.Set != nil
	if t.Input.KeepSource != nil {
		keep = *t.Input.KeepSource
	}

	s := t.selection
	unchanged := had && !d.Edited()
	t.dropCarried(func(a state.Asset) bool { return a.Name == name || (!keep && a.PartOf == name) })
	if !keep {
		s.Fresh = slices.DeleteFunc(s.Fresh, func(side *intake.Input) bool { return side.About.PartOf == name })
		return nil
	}
	source, err := ingest.Stat(name, in.Path)
	if err != nil {
		return err
	}
	original := t.files.NewInput(source)
	original.About.Flags = &convert.Flags{Raw: true}
	s.Fresh = append(s.Fresh, original)
	for _, part := range s.Fresh {
		if part == original || part.About.PartOf == name {
			part.SameRows = unchanged
		}
	}
	return nil
}
