package basis

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/durable"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/state"
	"portolan/internal/collection/workspace"
	"portolan/internal/format/columns"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
	"portolan/internal/review/rowset"
)

// This file remembers an export that was merged with other people's features.
//
// The publisher's own data still lacks those, and so will their next export. That is based on the last
// one, which no version has. Basing it on the merged version would undo the others' work. Basing it on the
// version before would repeat the publisher's own edits, even after somebody had corrected them.

// lag gives an export's rows by how they differ from those of a stored asset.
type lag struct {
	From string `json:"from"` // This is that asset's fingerprint.

	// Stem starts the names of two files: the rows that only the export has, and the hashes of those
	// that it lacks. It is empty if the export has just the asset's rows.
	Stem      string          `json:"stem"`
	ExtraRows int64           `json:"extra_rows"`
	GoneRows  int64           `json:"gone_rows"`
	Keyed     bool            `json:"keyed"`
	Fields    []columns.Field `json:"fields"`
	Meanings  rowset.Meanings `json:"meanings,omitempty"`

	Seen bool `json:"seen,omitempty"` // The publisher has since run sync.
}

const extraEnding, goneEnding = ".parquet", ".hashes"

func (l *lag) differs() bool { return l.Stem != "" }

// stateOf returns the rows of an asset that a point stands for.
func (p *point) stateOf(name string) *lag {
	if l := p.Lags[name]; l != nil {
		return l
	}
	return &lag{From: p.Assets[name]}
}

func (p *point) setLag(name string, l *lag) {
	lags := map[string]*lag{} // Points may share their map.
	maps.Copy(lags, p.Lags)
	delete(lags, name)
	if l != nil {
		lags[name] = l
	}
	p.Lags = lags
}

// lagFolder has the files of a collection's lags.
func lagFolder(f *workspace.Folder, id backend.CollectionID) string {
	return strings.TrimSuffix(fileOf(f, id), ".json")
}

func (b *bases) pathOf(l *lag, ending string) string {
	return filepath.Join(lagFolder(b.folder, b.id), l.Stem+ending)
}

// goneOf returns the hashes of the rows that an export lacked.
func (b *bases) goneOf(l *lag) []rowset.Hashes {
	open := func(context.Context) (io.ReadCloser, error) { return os.Open(b.pathOf(l, goneEnding)) }
	return []rowset.Hashes{{Rows: l.GoneRows, Keyed: l.Keyed, Open: open}}
}

// isRefreshed reports whether an export has a row that the last one lacked and a colleague had published.
// Its publisher has then taken the merged version in.
func (b *bases) isRefreshed(ctx context.Context, l *lag, export Export) (bool, error) {
	d, err := matchExport(ctx, b.goneOf(l), export.Features)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && d.Gone.Count() < l.GoneRows, err
}

// Erase deletes the rows that are remembered of a collection's exports, as a purge must. An export that
// was based on them is then a conflict of its whole asset.
func Erase(f *workspace.Folder, id backend.CollectionID) error { return os.RemoveAll(lagFolder(f, id)) }

// newLag stores how an export differs from an asset of a head's current version.
func (b *bases) newLag(ctx context.Context, ws *workspace.Workspace, h *state.Head, name string,
	export *contents.Features,
) (*lag, error) {
	v, err := contents.Of(ctx, ws, h, h.EntryOf(h.Current))
	if err != nil {
		return nil, err
	}
	defer v.Close()
	a, _ := v.Record.Assets.Find(name)
	if a.Set == nil {
		return nil, nil
	}
	stored, err := v.Set(a).Hashes(ctx)
	if err != nil {
		return nil, err
	}
	d, err := matchExport(ctx, stored, export)
	if err != nil {
		return nil, err
	}

	l := &lag{
		From: fingerprintOf(a), Stem: durable.Token(), ExtraRows: d.Added.Count(), GoneRows: d.Gone.Count(),
		Keyed: len(stored) > 0 && stored[0].Keyed, Fields: featurediff.Visible(export.Fields), Meanings: export.Meanings,
	}
	extra := rowset.Described{Set: new(rowset.Set), Fields: l.Fields}
	if err := extra.Write(ctx, b.pathOf(l, extraEnding), d.Added.Of(export.Files)); err != nil {
		return nil, err
	}
	gone, err := durable.Create(b.pathOf(l, goneEnding))
	if err != nil {
		return nil, err
	}
	err = rowset.Copy(ctx, gone, d.Gone.OfHashes(stored))
	if err := errors.Join(err, gone.Close()); err != nil {
		return nil, err
	}
	err = errors.Join(syncFile(b.pathOf(l, extraEnding)), syncFile(gone.Name()))
	return l, errors.Join(err, durable.SyncDir(lagFolder(b.folder, b.id)))
}

func syncFile(path string) error {
	f, err := durable.Open(path, os.O_WRONLY)
	if err != nil {
		return err
	}
	return errors.Join(durable.Sync(f), f.Close())
}

// matchExport compares some hashes with those of an export's rows.
func matchExport(ctx context.Context, older []rowset.Hashes, export *contents.Features,
) (none rowset.Difference, _ error) {
	scratch, err := os.MkdirTemp("", "portolan-")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(scratch)
	newer, err := contents.HashLive(ctx, export.Files, scratch)
	if err != nil {
		return none, err
	}
	return rowset.Match(ctx, older, newer, scratch)
}

// featuresOf returns the rows that a lag stands for, given a version that has its asset. They are nil if
// they have been erased, or the asset is not incremental.
func (b *bases) featuresOf(ctx context.Context, l *lag, v *contents.Version, name string) (*contents.Features, error) {
	asset := v.Features(name)
	if asset == nil || !l.differs() {
		return asset, nil
	}
	a, _ := v.Record.Assets.Find(name)
	stored, err := v.Set(a).Hashes(ctx)
	if err != nil {
		return nil, err
	}
	d, err := rowset.Match(ctx, b.goneOf(l), stored, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	extra := dataset.File{Asset: name, Rows: l.ExtraRows, Open: dataset.Local(b.pathOf(l, extraEnding))}
	files := append(d.Added.Of(asset.Files), extra)
	for i := range files {
		files[i].Fields = l.Fields
	}
	described := rowset.Described{Set: &rowset.Set{Meanings: l.Meanings}, Fields: l.Fields}
	return &contents.Features{Described: described, Files: files}, nil
}

// points returns all the points that are remembered.
func (b *bases) points() []*point {
	points := slices.Collect(maps.Values(b.Seen))
	for _, w := range b.Working {
		points = append(points, &w.point)
	}
	return points
}

// dropUnusedLags deletes the files of the lags that no point has any more. One that stays costs only space.
func (b *bases) dropUnusedLags() {
	used := map[string]bool{}
	for _, p := range b.points() {
		for _, l := range p.Lags {
			used[l.Stem] = true
		}
	}
	folder := lagFolder(b.folder, b.id)
	files, _ := os.ReadDir(folder)
	for _, f := range files {
		if !used[strings.TrimSuffix(f.Name(), filepath.Ext(f.Name()))] {
			_ = os.Remove(filepath.Join(folder, f.Name()))
		}
	}
	_ = os.Remove(folder)
}
